package dev.pantograph.runtime.internal.cpu;

/**
 * Copies a block into rows that are contiguous. The dtypes are apart so that the JIT knows the
 * arrays' type.
 */
final class Blocks {
  /** A run this short is copied faster by a loop than by a call. */
  private static final int SHORT_RUN = 4;

  private Blocks() {}

  static void copy(
      Object from,
      int start,
      int rowStride,
      int columnStride,
      Object to,
      int target,
      int targetStride,
      int rows,
      int columns) {
    if (from instanceof float[] source && to instanceof float[] floats) {
      if (columnStride == 1 && columns > SHORT_RUN) {
        for (int row = 0; row < rows; row++) {
          System.arraycopy(
              source, start + row * rowStride, floats, target + row * targetStride, columns);
        }
      } else {
        gather(source, start, rowStride, columnStride, floats, target, targetStride, rows, columns);
      }
    } else {
      for (int row = 0; row < rows; row++) {
        copyRow(
            from, start + row * rowStride, columnStride, to, target + row * targetStride, columns);
      }
    }
  }

  private static void copyRow(
      Object from, int start, int stride, Object to, int target, int count) {
    if (stride == 1) {
      System.arraycopy(from, start, to, target, count);
    } else if (from instanceof double[] source && to instanceof double[] doubles) {
      for (int i = 0; i < count; i++) {
        doubles[target + i] = source[start + i * stride];
      }
    } else if (from instanceof int[] source && to instanceof int[] ints) {
      for (int i = 0; i < count; i++) {
        ints[target + i] = source[start + i * stride];
      }
    } else if (from instanceof long[] source && to instanceof long[] longs) {
      for (int i = 0; i < count; i++) {
        longs[target + i] = source[start + i * stride];
      }
    }
  }

  /** Four columns at a time, which are read in order if the block is transposed. */
  private static void gather(
      float[] from,
      int start,
      int rowStride,
      int columnStride,
      float[] to,
      int target,
      int targetStride,
      int rows,
      int columns) {
    int column = 0;
    for (; rowStride == 1 && column + 4 <= columns; column += 4) {
      int first = start + column * columnStride;
      int second = first + columnStride;
      int third = second + columnStride;
      int fourth = third + columnStride;
      for (int row = 0, at = target + column; row < rows; row++, at += targetStride) {
        to[at] = from[first + row];
        to[at + 1] = from[second + row];
        to[at + 2] = from[third + row];
        to[at + 3] = from[fourth + row];
      }
    }
    for (int row = 0; column < columns && row < rows; row++) {
      for (int i = column, at = start + row * rowStride + column * columnStride;
          i < columns;
          i++, at += columnStride) {
        to[target + row * targetStride + i] = from[at];
      }
    }
  }
}
