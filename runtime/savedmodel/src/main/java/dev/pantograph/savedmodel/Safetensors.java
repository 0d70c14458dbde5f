package dev.pantograph.savedmodel;

import static dev.pantograph.graph.internal.Errors.require;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.savedmodel.internal.bundle.SafetensorsFile;
import dev.pantograph.tracing.Structures;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TracingContext;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.dispatch.Components;
import dev.pantograph.tracing.internal.dispatch.Literals;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;

/**
 * Reads and writes safetensors files, in which PyTorch, JAX and model hubs exchange named tensors.
 * A file is not trusted: a damaged one gives DATA_LOSS.
 */
public final class Safetensors {
  private Safetensors() {}

  /** All of a file's tensors, in the order of their names. */
  public static Map<String, Tensor> read(Path file) {
    requireEager();
    Map<String, Tensor> tensors = new TreeMap<>();
    SafetensorsFile.read(file, types -> {})
        .forEach((name, value) -> tensors.put(name, Literals.of(value)));
    return tensors;
  }

  /**
   * Replaces the file whole or not at all. To save a model, pass {@link Structures#variables}. A
   * variable on several devices is stored once, and its components must be equal.
   */
  public static void write(Path file, Map<String, ? extends Tensor> tensors) {
    requireEager();
    Map<String, TensorType> types = new HashMap<>();
    Map<String, Supplier<HostArray>> values = new HashMap<>();
    tensors.forEach(
        (name, tensor) -> {
          values.put(name, Components.common(tensor, name));
          TensorType type = new TensorType(tensor.dtype(), tensor.shape());
          types.put(name, type.isStatic() ? type : requireNonNull(values.get(name)).get().type());
        });
    SafetensorsFile.write(file, types, name -> requireNonNull(values.get(name)).get());
  }

  /**
   * Assigns each of the {@link Structures#variables} of an object the tensor that is named by its
   * path. Unless the names, dtypes and shapes all match and the file is intact, it throws and
   * changes none.
   */
  public static void restore(Path file, Object root) {
    requireEager();
    Map<String, Variable> variables = Structures.variables(root);
    SourceLines.require(
        !variables.isEmpty(), "this %s leads to no variable.", root.getClass().getSimpleName());
    SafetensorsFile.read(
            file,
            types -> {
              List<String> problems = mismatches(variables, types);
              require(
                  problems.isEmpty(),
                  "it does not match the variables: %s.",
                  String.join("; ", problems));
            })
        .forEach((path, value) -> Components.assign(requireNonNull(variables.get(path)), value));
  }

  private static List<String> mismatches(
      Map<String, Variable> variables, Map<String, TensorType> stored) {
    List<String> problems = new ArrayList<>();
    variables.forEach(
        (path, variable) -> {
          TensorType found = stored.get(path);
          TensorType wanted = new TensorType(variable.dtype(), variable.shape());
          if (found == null || !wanted.isCompatibleWith(found)) {
            problems.add(
                path + (found == null ? " is missing" : " is " + found + ", not " + wanted));
          }
        });
    stored.keySet().stream()
        .filter(name -> !variables.containsKey(name))
        .sorted()
        .forEach(name -> problems.add(name + " has no variable"));
    return problems;
  }

  private static void requireEager() {
    if (TracingContext.current().isTracing()) {
      throw SourceLines.locate(
          Errors.failedPrecondition(
              "a safetensors file cannot be read or written inside a trace."));
    }
  }
}
