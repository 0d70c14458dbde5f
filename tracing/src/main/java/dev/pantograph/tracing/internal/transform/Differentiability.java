package dev.pantograph.tracing.internal.transform;

import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.guard.Snapshots;
import dev.pantograph.tracing.internal.structure.Structure;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the parts of a structure that look like parameters, but have no derivative. Settings beside
 * tensors, such as a size, a name or an activation, are no obstacle.
 */
final class Differentiability {
  private Differentiability() {}

  /** What is wrong, as the rest of a sentence; null if nothing is. */
  static @Nullable String obstacle(Structure whole, boolean hasTensors) {
    for (Structure part : partsOf(whole).toList()) {
      if (part instanceof Structure.ByIdentity opaque) {
        Object object = opaque.rebuild(Collections.emptyIterator());
        if (object != null && (!hasTensors || hidesTensors(object))) {
          return "has a "
              + object.getClass().getSimpleName()
              + ", which is no record and cannot be taken apart";
        }
      } else if (part instanceof Structure.Sequence array
          && (array.kind() == float[].class || array.kind() == double[].class)) {
        return "has a " + array.kind().getSimpleName() + ", whose numbers are constants";
      } else if (!hasTensors
          && part instanceof Structure.Fixed fixed
          && fixed.value() instanceof Number number) {
        return "has no tensor, only the " + number.getClass().getSimpleName() + " " + number;
      }
    }
    return null;
  }

  private static Stream<Structure> partsOf(Structure structure) {
    Collection<Structure> parts =
        structure instanceof Structure.Sequence sequence
            ? sequence.parts()
            : structure instanceof Structure.Dictionary dictionary
                ? dictionary.parts().values()
                : List.of();
    return Stream.concat(Stream.of(structure), parts.stream().flatMap(Differentiability::partsOf));
  }

  /** A lambda is code, whatever it has captured. */
  private static boolean hidesTensors(Object root) {
    Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    for (Deque<Object> pending = new ArrayDeque<>(List.of(root)); !pending.isEmpty(); ) {
      Object object = pending.pop();
      if (object instanceof Tensor tensor && tensor.dtype().isFloating()) {
        return true;
      }
      if (!object.getClass().isHidden() && seen.add(object)) {
        Snapshots.partsOf(object).forEach(pending::push);
      }
    }
    return false;
  }
}
