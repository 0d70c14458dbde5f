package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.runtime.internal.codegen.RowProduct;
import org.jspecify.annotations.Nullable;

/**
 * The plain tier, which takes one stretch at a time, with each of its rows in an array.
 *
 * @param stride between the rows of the result
 */
record RowMultiplier(RowProduct code, Object identities, Matrices right, int stride)
    implements Multiplier {
  /** Columns that lie apart are packed so many at a time, which keeps their lines in L1. */
  private static final int SCATTERED_COLUMNS = 16;

  @Override
  public int height(int rows) {
    return Math.min(rows, RowProduct.ROWS);
  }

  @Override
  public void packRight(
      Object source,
      int matrix,
      int firstRow,
      int depth,
      int firstColumn,
      int width,
      Panels panels,
      int target) {
    Object[] rows = panels.rows(depth);
    Axis columns = right.columns();
    int most = columns.stride == 1 ? width : SCATTERED_COLUMNS;
    for (int column = 0, count; column < width; column += count) {
      count = Math.min(Math.min(most, width - column), columns.run(firstColumn + column));
      int top = right.offset(matrix) + columns.offset(firstColumn + column);
      for (int row = 0; row < depth; ) {
        int height = Math.min(depth - row, right.rows().run(firstRow + row));
        int start = top + right.rows().offset(firstRow + row);
        Blocks.copyApart(
            source, start, right.rows().stride, columns.stride, rows, row, column, height, count);
        row += height;
      }
    }
  }

  @Override
  public void multiply(
      Panels panels,
      Object left,
      @Nullable Object packed,
      int first,
      int depth,
      boolean adds,
      Object out,
      int corner,
      int rows,
      int width) {
    code.run(
        left,
        panels.rows(depth),
        depth,
        panels.sums,
        height(rows),
        width,
        adds ? out : identities,
        adds ? -1 : 0,
        out,
        corner,
        stride);
  }
}
