package dev.pantograph.savedmodel;

import static dev.pantograph.graph.internal.Errors.failedPrecondition;
import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.savedmodel.internal.model.Mismatches.SUFFIX;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.savedmodel.internal.bundle.BundleReader;
import dev.pantograph.savedmodel.internal.bundle.BundleWriter;
import dev.pantograph.savedmodel.internal.model.Mismatches;
import dev.pantograph.tracing.TracingContext;
import dev.pantograph.tracing.internal.dispatch.Components;
import dev.pantograph.tracing.internal.structure.VariableFinder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/**
 * The variables that some objects hold, saved in TensorFlow's checkpoint format. A root is a
 * variable, an optimizer, an {@code Rng}, a loaded model, or an object, record, list, map or array
 * that leads to them. Each variable goes by its path, such as {@code 0/layers/2/bias}. Transient
 * and static fields are passed over.
 */
public final class Checkpoint {

  private final List<Object> roots;

  private Checkpoint(List<Object> roots) {
    this.roots = roots;
  }

  /** The order of the roots is part of each variable's name. */
  public static Checkpoint of(Object... roots) {
    return new Checkpoint(List.of(roots));
  }

  /** Whether a checkpoint has been saved under a prefix. */
  public static boolean exists(Path prefix) {
    return Files.exists(BundleReader.indexOf(prefix));
  }

  private VariableFinder.Found find() {
    if (TracingContext.current().isTracing()) {
      throw failedPrecondition("a checkpoint cannot be saved or restored inside a trace.");
    }
    VariableFinder.Found found = VariableFinder.find(roots);
    require(!found.variables().isEmpty(), "the checkpoint's roots lead to no variable.");
    return found;
  }

  /**
   * Writes {@code prefix.index} and {@code prefix.data-*}. If it is cut short, the checkpoint that
   * was there stays whole. A variable on several devices is stored once, and its components must be
   * equal.
   */
  public void save(Path prefix) {
    Map<String, Supplier<HostArray>> values = new LinkedHashMap<>();
    VariableFinder.Found found = find();
    found
        .variables()
        .forEach((path, variable) -> values.put(path + SUFFIX, Components.common(variable, path)));
    try {
      Files.createDirectories(requireNonNull(prefix.toAbsolutePath().getParent()));
    } catch (IOException e) {
      throw new PantographException(Code.UNKNOWN, prefix + ": its folder cannot be made: " + e, e);
    }
    BundleWriter.write(prefix, values, found.aliases());
  }

  /**
   * Assigns every variable. Unless the names, dtypes and shapes all match and the files are intact,
   * it throws and changes none. It also throws if a path now leads to another variable than it did,
   * as after a list was reordered. While another thread or process saves, it gets one whole
   * checkpoint.
   */
  public void restore(Path prefix) {
    restore(prefix, true);
  }

  /**
   * Like {@link #restore}, for a checkpoint of another model. It assigns the variables whose paths
   * are stored, and ignores the other entries. A dtype or shape that differs is still refused, and
   * changes nothing.
   *
   * @return the sorted paths of the variables that were left alone, such as {@code 0/head}
   */
  public List<String> restoreMatching(Path prefix) {
    return restore(prefix, false);
  }

  private List<String> restore(Path prefix, boolean whole) {
    VariableFinder.Found found = find();
    Map<String, HostArray> values = new HashMap<>();
    try (BundleReader bundle = BundleReader.open(prefix, file -> file)) {
      List<String> problems = Mismatches.between(found, bundle, whole);
      require(
          problems.isEmpty(),
          "the checkpoint %s does not match: %s.",
          prefix,
          String.join("; ", problems));
      Set<String> stored = Set.copyOf(bundle.names());
      found.variables().keySet().stream()
          .filter(path -> stored.contains(path + SUFFIX))
          .forEach(path -> values.put(path, bundle.read(path + SUFFIX)));
    }
    values.forEach(
        (path, value) -> Components.assign(requireNonNull(found.variables().get(path)), value));
    return found.variables().keySet().stream()
        .filter(path -> !values.containsKey(path))
        .sorted()
        .toList();
  }
}
