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
  /** A block of more panels than this is packed row by row, so that it is read in order. */
  private static final int FEW_PANELS = 4;

  /**
   * The rows that a panel takes up. They are odd in number, so that the same row of each panel
   * falls in another set of the cache.
   */
  static int pitch(int depth) {
    return depth | 1;
  }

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
    int spacing = pitch(depth) * tile;
    int whole = columnStride == 1 && width > FEW_PANELS * tile ? width / tile : 0;
    for (int row = 0; whole > 0 && row < depth; row++) {
      Blocks.copyOver(
          tiles.copy(),
          source,
          corner + row * rowStride,
          tile,
          1,
          panels,
          target + row * tile,
          spacing,
          whole,
          tile);
    }
    for (int panel = whole; panel * tile < width; panel++) {
      Blocks.copyOver(
          tiles.copy(),
          source,
          corner + panel * tile * columnStride,
          rowStride,
          columnStride,
          panels,
          target + panel * spacing,
          tile,
          depth,
          Math.min(tile, width - panel * tile));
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
    MicroKernel kernel = tiles.forRows(rows);
    Object source = packed != null ? packed : panels.right();
    Object identities = code.identities();
    int height = Math.min(rows, kernel.rows());
    int tile = kernel.columns();
    int stride = right.columns().size;
    int mask = adds ? -1 : 0;
    for (int column = 0; column < width; column += tile) {
      int used = Math.min(tile, width - column);
      boolean whole = height == kernel.rows() && used == tile;
      Object target = whole ? out : panels.edge;
      if (!whole && adds) {
        Blocks.copy(out, corner + column, stride, 1, target, 0, tile, height, used);
      }
      kernel
          .code()
          .run(
              left,
              source,
              first + column * pitch(depth),
              depth,
              adds ? target : identities,
              mask,
              target,
              whole ? corner + column : 0,
              whole ? stride : tile,
              0);
      if (!whole) {
        Blocks.copy(target, 0, tile, 1, out, corner + column, stride, height, used);
      }
    }
  }
}
