package dev.pantograph.tracing.internal.bytecode;

import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.dispatch.Aliases;
import dev.pantograph.tracing.internal.guard.Reads;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The JDK's methods that go by which object a tensor is, and would take a stand-in for another. */
final class Lookups {
  private static final Pattern SEARCHING = Pattern.compile("contains|indexOf|lastIndexOf|remove");

  private Lookups() {}

  /**
   * Replaces a tensor among the arguments by the object that the callee must see, to answer as it
   * would in eager code.
   */
  static void identify(Callee callee, @Nullable Object[] arguments, Reads reads) {
    String name = callee.name();
    Object first = arguments.length > 0 ? arguments[0] : null;
    if (first instanceof Tensor tensor
        && (name.equals("identityHashCode") || name.equals("hashCode"))) {
      arguments[0] = Aliases.current().pin(tensor);
    } else if (arguments.length > 1 && arguments[1] instanceof Tensor sought) {
      Collection<?> candidates =
          first instanceof Tensor && name.equals("equals")
              ? List.of(first)
              : !callee.hasReceiver()
                  ? null
                  : first instanceof Map<?, ?> map
                      ? (name.equals("containsValue") ? map.values() : map.keySet())
                      : first instanceof Collection<?> items
                              && (items instanceof Set<?> || SEARCHING.matcher(name).matches())
                          ? items
                          : null;
      if (candidates != null) {
        arguments[1] = among(candidates, sought, first != null && reads.isOlder(first));
      }
    }
  }

  /** An older collection may come to hold what is sought, and so gets no variable's stand-in. */
  private static Object among(Collection<?> candidates, Tensor sought, boolean older) {
    Aliases aliases = Aliases.current();
    for (Object candidate : candidates) {
      if (candidate instanceof Tensor tensor && aliases.areSame(tensor, sought)) {
        return tensor;
      }
    }
    return older && sought instanceof Variable && candidates instanceof Set<?>
        ? aliases.pin(sought)
        : sought;
  }
}
