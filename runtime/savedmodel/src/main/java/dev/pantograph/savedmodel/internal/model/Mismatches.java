package dev.pantograph.savedmodel.internal.model;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.savedmodel.internal.bundle.BundleReader;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.dispatch.VariableHandle;
import dev.pantograph.tracing.internal.structure.VariableFinder;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/** Why a checkpoint cannot be restored into some variables. */
public final class Mismatches {
  /** What follows a variable's path in its key. */
  public static final String SUFFIX = "/.ATTRIBUTES/VARIABLE_VALUE";

  private Mismatches() {}

  /** Unless the match must be {@code whole}, either side may have more. */
  public static List<String> between(
      VariableFinder.Found found, BundleReader bundle, boolean whole) {
    Set<String> stored = new TreeSet<>(bundle.names());
    List<String> problems = new ArrayList<>();
    List<String> unpaired = whole ? problems : new ArrayList<>();
    found
        .variables()
        .forEach(
            (path, variable) -> {
              if (!stored.remove(path + SUFFIX)) {
                unpaired.add(path + " is missing");
              } else if (!fits(bundle.typeOf(path + SUFFIX), variable)) {
                problems.add(
                    path + " is " + bundle.typeOf(path + SUFFIX) + ", not " + typeOf(variable));
              }
            });
    stored.forEach(name -> unpaired.add(name.replace(SUFFIX, "") + " has no variable"));
    found
        .aliases()
        .forEach(
            (alias, now) -> {
              String then = bundle.aliases().getOrDefault(alias, now);
              if (!then.equals(now) && (whole || isRestored(alias, bundle))) {
                problems.add(describe(alias, then, now));
              }
            });
    return problems;
  }

  /**
   * Whether an alias tells of a place that the checkpoint has values for. A further path has none
   * of its own.
   */
  private static boolean isRestored(String alias, BundleReader bundle) {
    String path = alias.replace(VariableFinder.SERVED, "").replace(VariableFinder.HASH, "") + "/";
    return bundle.names().stream().anyMatch(name -> name.startsWith(path));
  }

  private static TensorType typeOf(Variable variable) {
    return new TensorType(variable.dtype(), variable.shape());
  }

  /** Release 0.1.0 kept an optimizer's state in the 16-bit dtype of its variable. */
  private static boolean fits(TensorType stored, Variable variable) {
    Variable served = ((VariableHandle) variable).served();
    boolean widens =
        served != null && stored.dtype() == served.dtype() && Precision.isNarrow(stored);
    return typeOf(variable).isCompatibleWith(widens ? stored.with(DType.FLOAT32) : stored);
  }

  private static String describe(String alias, String then, String now) {
    if (alias.endsWith(VariableFinder.HASH)) {
      return alias.replace(VariableFinder.HASH, "")
          + " is in a set whose order differs from run to run. Use a list or a map";
    }
    return "%s was %s when it was saved, but is %s now. Keep lists in the order that they had"
        .formatted(alias.replace(VariableFinder.SERVED, "'s variable"), then, now);
  }
}
