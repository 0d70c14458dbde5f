package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.graph.internal.value.HostArray;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A scatter's updates, grouped by the row that they are for. Each group keeps its order.
 *
 * @param positions of the updates, group by group
 * @param starts where each group starts among the positions, and then where the last ends
 * @param rows the row of each group
 */
@SuppressWarnings("ArrayRecordComponent") // Kernels take the arrays, and nothing compares them.
record RowGroups(int count, int[] positions, int[] starts, int[] rows) {
  /**
   * Counting takes time for each row, and so pays only if there are at most so many for an update.
   */
  private static final int DENSE = 16;

  /** Null if an index is out of range. */
  static @Nullable RowGroups of(HostArray indices, int length, boolean dropsNegatives) {
    int[] own = new int[indices.size()];
    int kept = 0;
    for (int i = 0; i < own.length; i++) {
      long index = indices.getLong(i);
      if (index >= length || (index < 0 && !dropsNegatives)) {
        return null;
      }
      own[i] = (int) Math.max(index, -1);
      kept += index < 0 ? 0 : 1;
    }
    int[] positions = length / DENSE <= kept ? byCounting(own, kept, length) : bySorting(own, kept);
    int[] starts = new int[kept + 1];
    int[] rows = new int[kept];
    int count = 0;
    for (int i = 0; i < kept; i++) {
      if (count == 0 || rows[count - 1] != own[positions[i]]) {
        rows[count++] = own[positions[i]];
      }
      starts[count] = i + 1;
    }
    return new RowGroups(count, positions, starts, rows);
  }

  private static int[] byCounting(int[] indices, int kept, int length) {
    int[] next = new int[length + 1];
    for (int index : indices) {
      next[index + 1] += index < 0 ? 0 : 1;
    }
    for (int row = 1; row < length; row++) {
      next[row] += next[row - 1];
    }
    int[] positions = new int[kept];
    for (int i = 0; i < indices.length; i++) {
      if (indices[i] >= 0) {
        positions[next[indices[i]]++] = i;
      }
    }
    return positions;
  }

  private static int[] bySorting(int[] indices, int kept) {
    long[] pairs = new long[indices.length];
    Arrays.setAll(pairs, i -> ((long) indices[i] << Integer.SIZE) | i);
    Arrays.sort(pairs);
    int[] positions = new int[kept];
    Arrays.setAll(positions, i -> (int) pairs[pairs.length - kept + i]);
    return positions;
  }
}
