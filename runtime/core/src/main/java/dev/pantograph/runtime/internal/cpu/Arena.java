package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.value.HostArray;
import java.lang.ref.SoftReference;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The arrays that calls borrow for their temporaries. A device lends an arena to each running call,
 * so plans own no memory, and any number of them need no more than the largest.
 */
final class Arena {
  /** An array may serve a buffer that is smaller by up to so many powers of two. */
  private static final int MAX_SLACK = 2;

  /** Arrays that lie a multiple of a page apart would compete for the same places in the cache. */
  private static final int SKEW = 76;

  final SoftReference<Arena> reference = new SoftReference<>(this);
  final PreallocatedOutputs outputs = new PreallocatedOutputs();

  /** The idle arrays of each dtype, by the length of the binary number that is their length. */
  private final Map<DType, List<List<Object>>> idle = new EnumMap<>(DType.class);

  private List<Object> shelf(DType dtype, int order) {
    return idle.computeIfAbsent(
            dtype,
            key -> Stream.<List<Object>>generate(ArrayList::new).limit(Integer.SIZE).toList())
        .get(order);
  }

  private static int orderOf(int length) {
    return Integer.SIZE - Integer.numberOfLeadingZeros(length);
  }

  /**
   * Takes the array that was given back last, which is the likeliest to be in cache. A new one
   * replaces one that is a little too short.
   */
  Object borrow(DType dtype, int size) {
    int order = orderOf((int) Math.min(Limits.MAX_LENGTH, (long) size + SKEW));
    for (int each = order; each <= Math.min(order + MAX_SLACK, Integer.SIZE - 1); each++) {
      List<Object> shelf = shelf(dtype, each);
      for (int i = shelf.size() - 1; i >= 0; i--) {
        if (java.lang.reflect.Array.getLength(shelf.get(i)) >= size) {
          return shelf.remove(i);
        }
      }
    }
    for (int each = order; each >= Math.max(0, order - MAX_SLACK); each--) {
      if (!shelf(dtype, each).isEmpty()) {
        shelf(dtype, each).remove(0);
        break;
      }
    }
    // Sizes that grow a little with each call then mostly fit.
    int step = Math.max(1, Integer.highestOneBit(size) / 8);
    return HostArray.allocate(
        dtype, (int) Math.min(Limits.MAX_LENGTH, ((long) size + step - 1) / step * step + SKEW));
  }

  void giveBack(DType dtype, Object array) {
    shelf(dtype, orderOf(java.lang.reflect.Array.getLength(array))).add(array);
  }
}
