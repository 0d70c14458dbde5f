package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.runtime.internal.codegen.MicroKernel;
import dev.pantograph.runtime.internal.codegen.ProductCode;
import org.jspecify.annotations.Nullable;

/**
 * The vector tier. A stretch is packed into one panel after another, each as wide as a tile. Past a
 * matrix's edge the panels hold leftovers, which reach only the part of a tile that is thrown away.
 */
record TileMultiplier(ProductCode code, ProductCode.Tiles tiles, Matrices right)
    implements Multiplier {
  /** So many rows of the right operand stay in L1 until every panel has had its part of them. */
  private static final int BAND = 16;

  @Override
  public int height(int rows) {
    return Math.min(rows, tiles.forRows(rows).rows());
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
    packInto(panels.right(), target, source, matrix, firstRow, depth, firstColumn, width);
  }

  void packInto(
      Object panels,
      int target,
      Object source,
      int matrix,
      int firstRow,
      int depth,
      int firstColumn,
      int width) {
    int tile = tiles.tall().columns();
    int rowStride = right.rows().stride;
    int columnStride = right.columns().stride;
    int corner = right.offset(matrix) + firstRow * rowStride + firstColumn * columnStride;
    int band = columnStride == 1 ? BAND : depth;
    for (int row = 0; row < depth; row += band) {
      for (int column = 0; column < width; column += tile) {
        Blocks.copyOver(
            tiles.copy(),
            source,
            corner + row * rowStride + column * columnStride,
            rowStride,
            columnStride,
            panels,
            target + column * depth + row * tile,
            tile,
            Math.min(band, depth - row),
            Math.min(tile, width - column));
      }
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
    MicroKernel kernel = tiles.forRows(rows);
    Object source = packed != null ? packed : panels.right();
    Object identities = code.identities();
    int height = Math.min(rows, kernel.rows());
    int tile = kernel.columns();
    int stride = right.columns().size;
    int mask = adds ? -1 : 0;
    for (int column = 0; column < width; column += tile) {
      int used = Math.min(tile, width - column);
      if (height == kernel.rows() && used == tile) {
        kernel
            .code()
            .run(
                panels.left,
                source,
                first + column * depth,
                depth,
                adds ? out : identities,
                mask,
                out,
                corner + column,
                stride,
                0);
      } else {
        Blocks.copy(out, corner + column, stride, 1, panels.edge, 0, tile, adds ? height : 0, used);
        kernel
            .code()
            .run(
                panels.left,
                source,
                first + column * depth,
                depth,
                adds ? panels.edge : identities,
                mask,
                panels.edge,
                0,
                tile,
                0);
        Blocks.copy(panels.edge, 0, tile, 1, out, corner + column, stride, height, used);
      }
    }
  }
}
