package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.compiler.internal.kernel.Lanes;
import dev.pantograph.graph.DType;
import dev.pantograph.runtime.internal.codegen.LeftOrder;
import dev.pantograph.runtime.internal.codegen.ProductCode;
import dev.pantograph.runtime.internal.codegen.RunCopy;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Copies parts of a product's operands into the panels that its tiles read. Past a matrix's edge, a
 * panel holds leftovers.
 */
final class Packer {
  /** A run of this many elements repays a call of {@link System#arraycopy}. */
  private static final int LONG_RUN = 48;

  /** So many rows of the right operand stay in L1 until every panel has had its part of them. */
  private static final int BAND = 16;

  private static final int MAX_LANES = Lanes.grain(DType.FLOAT32);

  private final Matrices left;
  private final Matrices right;
  private final LeftOrder order;
  private final int tileColumns;
  private final @Nullable RunCopy vectors;

  /** For each stretch, the offset and the length of each run of the left operand's columns. */
  private final int[][] stretches;

  Packer(Matrices left, Matrices right, ProductCode.Kernels kernels, int stretch) {
    Axis inner = left.columns();
    stretches = new int[Blocking.ceilDiv(inner.size, stretch)][];
    Arrays.setAll(
        stretches, i -> inner.runs(i * stretch, (int) Math.min(inner.size, (i + 1L) * stretch)));
    this.left = left;
    this.right = right;
    order = kernels.order();
    tileColumns = kernels.tall().columns();
    vectors = kernels.copy();
  }

  /**
   * Some rows of the stretch with an index. It copies one block for each pair of runs, which for a
   * plain matrix is one in all.
   */
  void packLeft(Object source, int matrix, int firstRow, int height, int index, Object panel) {
    Axis rows = left.rows();
    int[] runs = stretches[index];
    int columnStride = left.columns().stride;
    int base = left.offset(matrix);
    for (int row = 0; row < height; ) {
      int tall = Math.min(height - row, rows.run(firstRow + row));
      int offset = base + rows.offset(firstRow + row);
      for (int run = 0, column = 0; run < runs.length; run += 2) {
        int start = offset + runs[run];
        int wide = runs[run + 1];
        int target = row * order.rowStride() + column * order.columnStride();
        if (order == LeftOrder.BY_ROW) {
          copy(
              source,
              start,
              rows.stride,
              columnStride,
              panel,
              target,
              order.rowStride(),
              tall,
              wide);
        } else if (row == 0) {
          copy(
              source,
              start,
              columnStride,
              rows.stride,
              panel,
              target,
              order.columnStride(),
              wide,
              tall);
        } else {
          // A whole vector would reach into the next column.
          Blocks.copy(
              source,
              start,
              columnStride,
              rows.stride,
              panel,
              target,
              order.columnStride(),
              wide,
              tall);
        }
        column += wide;
      }
      row += tall;
    }
  }

  /** One stretch of some columns, into one panel after another from {@code target} on. */
  void packRight(
      Object source,
      int matrix,
      int firstRow,
      int depth,
      int firstColumn,
      int width,
      Object panels,
      int target) {
    int rowStride = right.rows().stride;
    int columnStride = right.columns().stride;
    int corner = right.offset(matrix) + firstRow * rowStride + firstColumn * columnStride;
    int band = columnStride == 1 ? BAND : depth;
    for (int row = 0; row < depth; row += band) {
      for (int column = 0; column < width; column += tileColumns) {
        copy(
            source,
            corner + row * rowStride + column * columnStride,
            rowStride,
            columnStride,
            panels,
            target + column * depth + row * tileColumns,
            tileColumns,
            Math.min(band, depth - row),
            Math.min(tileColumns, width - column));
      }
    }
  }

  /** Like {@link Blocks#copy}, but it may write on to the end of each row's last vector. */
  private void copy(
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
      Blocks.copy(from, start, rowStride, columnStride, to, target, targetStride, rows, columns);
    }
  }
}
