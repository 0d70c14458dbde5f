package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.compiler.internal.kernel.Lanes;
import dev.pantograph.graph.DType;
import dev.pantograph.runtime.internal.codegen.RunCopy;
import org.jspecify.annotations.Nullable;

/**
 * Copies a block into rows that are contiguous. The dtypes are apart so that the JIT knows the
 * arrays' type.
 */
final class Blocks {
  /** A run this short is copied faster by a loop than by a call. */
  private static final int SHORT_RUN = 4;

  /** A run this long is copied as fast by a call as by vectors. */
  private static final int LONG_RUN = 48;

  private static final int MAX_LANES = Lanes.grain(DType.FLOAT32);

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

  /** The same by vectors if there are any, which may write on to the end of each row's last one. */
  static void copyOver(
      @Nullable RunCopy vectors,
      Object from,
      int start,
      int rowStride,
      int columnStride,
      Object to,
      int target,
      int targetStride,
      int rows,
      int columns) {
    if (vectors != null
        && columnStride == 1
        && columns < LONG_RUN
        && Math.max(start, start + (rows - 1) * rowStride) + columns
            <= java.lang.reflect.Array.getLength(from) - MAX_LANES) {
      vectors.run(from, start, rowStride, to, target, targetStride, rows, columns);
    } else {
      copy(from, start, rowStride, columnStride, to, target, targetStride, rows, columns);
    }
  }

  /** The same into an array for each row. Those of a transposed block are filled four at a time. */
  static void copyApart(
      Object from,
      int start,
      int rowStride,
      int columnStride,
      Object[] to,
      int firstRow,
      int target,
      int rows,
      int columns) {
    int row = 0;
    for (;
        from instanceof float[] source && rowStride == 1 && columnStride != 1 && row + 4 <= rows;
        row += 4) {
      float[] first = (float[]) to[firstRow + row];
      float[] second = (float[]) to[firstRow + row + 1];
      float[] third = (float[]) to[firstRow + row + 2];
      float[] fourth = (float[]) to[firstRow + row + 3];
      for (int i = target, at = start + row; i < target + columns; i++, at += columnStride) {
        first[i] = source[at];
        second[i] = source[at + 1];
        third[i] = source[at + 2];
        fourth[i] = source[at + 3];
      }
    }
    for (; row < rows; row++) {
      copyRow(from, start + row * rowStride, columnStride, to[firstRow + row], target, columns);
    }
  }

  private static void copyRow(
      Object from, int start, int stride, Object to, int target, int count) {
    if (stride == 1) {
      System.arraycopy(from, start, to, target, count);
    } else if (from instanceof float[] source && to instanceof float[] floats) {
      for (int i = 0; i < count; i++) {
        floats[target + i] = source[start + i * stride];
      }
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
