package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.runtime.internal.codegen.LeftOrder;
import dev.pantograph.runtime.internal.codegen.RunCopy;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Copies a few rows of a product's left operand into a panel. */
final class LeftPacker {
  private final Matrices left;
  private final LeftOrder order;
  private final @Nullable RunCopy vectors;

  /** For each stretch, the offset and the length of each run of columns. */
  private final int[][] stretches;

  LeftPacker(Matrices left, LeftOrder order, @Nullable RunCopy vectors, int stretch) {
    this.left = left;
    this.order = order;
    this.vectors = vectors;
    Axis inner = left.columns();
    stretches = new int[Blocking.ceilDiv(inner.size, stretch)][];
    Arrays.setAll(
        stretches, i -> inner.runs(i * stretch, (int) Math.min(inner.size, (i + 1L) * stretch)));
  }

  /** It copies one block for each pair of runs, which for a plain matrix is one in all. */
  void pack(Object source, int matrix, int firstRow, int height, int stretch, Object panel) {
    Axis rows = left.rows();
    int[] runs = stretches[stretch];
    int columnStride = left.columns().stride;
    int base = left.offset(matrix);
    for (int row = 0; row < height; ) {
      int tall = Math.min(height - row, rows.run(firstRow + row));
      int offset = base + rows.offset(firstRow + row);
      for (int run = 0, column = 0; run < runs.length; column += runs[run + 1], run += 2) {
        int target = row * order.rowStride() + column * order.columnStride();
        if (order == LeftOrder.BY_ROW) {
          Blocks.copyOver(
              vectors,
              source,
              offset + runs[run],
              rows.stride,
              columnStride,
              panel,
              target,
              order.rowStride(),
              tall,
              runs[run + 1]);
        } else {
          // A later run's vector would reach into the next column.
          Blocks.copyOver(
              row == 0 ? vectors : null,
              source,
              offset + runs[run],
              columnStride,
              rows.stride,
              panel,
              target,
              order.columnStride(),
              runs[run + 1],
              tall);
        }
      }
      row += tall;
    }
  }
}
