package dev.pantograph.runtime.internal.codegen;

/**
 * How the rows of a {@link ProductTile} are packed. Each suits one way in which a matrix may lie in
 * memory.
 */
public enum LeftOrder {
  /** One row after another, each with room for a vector that reaches past its end. */
  BY_ROW(ProductTile.DEPTH + 16, 1),
  /** The rows' first elements, then their second ones, and so on. */
  BY_COLUMN(1, 8);

  /** The elements that a panel in either order needs. */
  public static final int PANEL_SIZE = 8 * (ProductTile.DEPTH + 16);

  private final int rowStride;
  private final int columnStride;

  LeftOrder(int rowStride, int columnStride) {
    this.rowStride = rowStride;
    this.columnStride = columnStride;
  }

  public int rowStride() {
    return rowStride;
  }

  public int columnStride() {
    return columnStride;
  }
}
