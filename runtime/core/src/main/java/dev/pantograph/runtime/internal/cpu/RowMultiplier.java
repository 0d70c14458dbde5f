package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.runtime.internal.codegen.ProductCode;
import dev.pantograph.runtime.internal.codegen.RowProduct;
import org.jspecify.annotations.Nullable;

/** The plain tier, which takes one stretch at a time, with each of its rows in an array. */
record RowMultiplier(ProductCode code, Matrices right) implements Multiplier {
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
    int corner =
        right.offset(matrix)
            + firstRow * right.rows().stride
            + firstColumn * right.columns().stride;
    for (int row = 0; row < depth; row++) {
      Blocks.copy(
          source,
          corner + row * right.rows().stride,
          0,
          right.columns().stride,
          rows[row],
          0,
          0,
          1,
          width);
    }
  }

  @Override
  public void multiply(
      Panels panels,
      @Nullable Object packed,
      int first,
      int depth,
      boolean adds,
      Object out,
      int corner,
      int rows,
      int width) {
    code.plain()
        .run(
            panels.left,
            panels.rows(depth),
            depth,
            panels.sums,
            height(rows),
            width,
            adds ? out : code.identities(),
            adds ? -1 : 0,
            out,
            corner,
            right.columns().size);
  }
}
