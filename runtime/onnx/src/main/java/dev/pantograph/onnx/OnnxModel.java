package dev.pantograph.onnx;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.exporting.ExportNames;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.onnx.internal.model.Model;
import dev.pantograph.onnx.internal.rules.OnnxFunction;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.internal.context.NamedFunction;
import dev.pantograph.runtime.internal.context.RegisteredFunction;
import dev.pantograph.tracing.Tensor;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;

/**
 * A model in the ONNX format. It can be called eagerly, under a tape, or inside a trace, and runs
 * on the device of the scope. It is safe to share between threads, and is freed by the garbage
 * collector. Its file is not trusted: it reads no other outside that file's folder.
 */
public final class OnnxModel {
  private final Model model;
  private final NamedFunction function;

  private OnnxModel(Context context, Model model) {
    OnnxFunction source = OnnxFunction.of(model);
    this.model = model;
    this.function =
        new NamedFunction(
            "the model",
            context.call(() -> RegisteredFunction.unlisted(source.definition(), source.callees())),
            specs(model.graph().inputs(), name -> requireNonNull(model.types().get(name))),
            List.of());
  }

  /**
   * Reads a model, and any external data beside it. Throws NOT_FOUND with every op that is not
   * supported, and DATA_LOSS for a corrupt file.
   */
  public static OnnxModel load(Context context, Path file) {
    return new OnnxModel(context, Model.read(file));
  }

  /** The same for the bytes of a file that has no external data. */
  public static OnnxModel load(Context context, byte[] bytes) {
    return new OnnxModel(context, Model.read(bytes));
  }

  /** By name, in alphabetical order. A symbolic size is unknown. */
  public Map<String, TensorSpec> inputs() {
    return function.inputs();
  }

  /** By name, in alphabetical order. */
  public Map<String, TensorSpec> outputs() {
    List<String> names = model.graph().outputs();
    return specs(
        names,
        name ->
            Objects.requireNonNullElseGet(
                model.types().get(name),
                () -> function.lower().results().get(names.indexOf(name)).tensorType()));
  }

  /** Takes a tensor for each input, and gives one for each output, in the order of their names. */
  public Map<String, Tensor> call(Map<String, ? extends Tensor> arguments) {
    return function.call(arguments);
  }

  /**
   * Compiles for inputs of these types, and waits for the fastest code. Nothing is run. An input
   * that is left out is taken as it is declared.
   */
  public void warmUp(Map<String, TensorSpec> specs) {
    function.warmUp(specs);
  }

  /**
   * The model as TensorFlow's ops, with its weights as constants. Inputs and outputs are in the
   * order of their names, in which any character that TensorFlow forbids becomes an underscore.
   */
  public GraphFunction toFunction() {
    return ExportedFunction.hashed(
        "onnx_model",
        function.lower(),
        new ExportNames(model.graph().inputs(), model.graph().outputs()));
  }

  private static Map<String, TensorSpec> specs(
      List<String> names, Function<String, TensorType> types) {
    return NamedFunction.specs(names, i -> types.apply(names.get(i)));
  }
}
