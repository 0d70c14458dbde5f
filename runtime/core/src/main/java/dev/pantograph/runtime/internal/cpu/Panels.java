package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.compiler.internal.kernel.Lanes;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.runtime.internal.codegen.MicroKernel;
import dev.pantograph.runtime.internal.codegen.ProductTile;
import java.util.EnumMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One thread's packed operands for a {@link MicroKernel}. Past a matrix's edge the panels hold
 * leftovers, which reach only the part of an edge tile that is thrown away.
 */
final class Panels {
  private static final int DEPTH = ProductTile.DEPTH;

  /** The size of the packed right operand: half of a common L2. */
  static final int BLOCK_BYTES = 512 << 10;

  /** A block's width is a multiple of this, which every tile's divides. */
  static final int WIDTH_BYTES = 2 * Lanes.GRAIN_BYTES;

  static final int MAX_UNITS = 16;

  /** By dtype. Every matmul on a thread shares them, so they stay in its cache. */
  private static final ThreadLocal<Map<DType, Panels>> CURRENT =
      ThreadLocal.withInitial(() -> new EnumMap<>(DType.class));

  private final MicroKernel kernel;
  private final Object left;
  private final Object right;
  private final Object edge;
  private final Object zeros;

  /** Which block the right panels hold. */
  private @Nullable Object round;

  private int block;

  private Panels(DType dtype, MicroKernel kernel) {
    this.kernel = kernel;
    left = HostArray.allocate(dtype, kernel.rows() * DEPTH);
    right = HostArray.allocate(dtype, BLOCK_BYTES / ArrayBytes.width(dtype));
    edge = HostArray.allocate(dtype, kernel.rows() * kernel.columns());
    zeros = HostArray.allocate(dtype, kernel.columns());
  }

  static Panels forThread(DType dtype, MicroKernel kernel) {
    Panels panels = CURRENT.get().get(dtype);
    if (panels == null || panels.kernel.code() != kernel.code()) {
      panels = new Panels(dtype, kernel);
      CURRENT.get().put(dtype, panels);
    }
    return panels;
  }

  /** Whether a block has yet to be packed. */
  boolean turnTo(Object nextRound, int nextBlock) {
    boolean differs = round != nextRound || block != nextBlock;
    round = nextRound;
    block = nextBlock;
    return differs;
  }

  /** Packs one block for each pair of runs, which for a plain matrix is one in all. */
  void packLeft(
      Object source,
      Matrices where,
      int start,
      int firstRow,
      int height,
      int firstColumn,
      int depth) {
    Axis rows = where.rows();
    Axis columns = where.columns();
    for (int row = 0; row < height; ) {
      int tall = Math.min(height - row, rows.run(firstRow + row));
      int offset = start + rows.offset(firstRow + row);
      for (int column = 0; column < depth; ) {
        int wide = Math.min(depth - column, columns.run(firstColumn + column));
        Blocks.copy(
            source,
            offset + columns.offset(firstColumn + column),
            rows.stride,
            columns.stride,
            left,
            row * DEPTH + column,
            DEPTH,
            tall,
            wide);
        column += wide;
      }
      row += tall;
    }
  }

  /** One stretch, into the panels from {@code first} on. */
  void packRight(
      int first, Object source, int offset, int rowStride, int columnStride, int depth, int width) {
    int tile = kernel.columns();
    // Bands of a few rows keep the source in L1 until every panel has had its part of them.
    int band = columnStride == 1 ? 8 : depth;
    for (int row = 0; row < depth; row += band) {
      for (int column = 0; column < width; column += tile) {
        Blocks.copy(
            source,
            offset + row * rowStride + column * columnStride,
            rowStride,
            columnStride,
            right,
            first + column * depth + row * tile,
            tile,
            Math.min(band, depth - row),
            Math.min(tile, width - column));
      }
    }
  }

  /**
   * Writes the product of the panels to {@code height} by {@code width} elements of the result, or
   * adds it to them.
   */
  void multiply(
      int first,
      int depth,
      boolean adds,
      Object out,
      int corner,
      int stride,
      int height,
      int width) {
    int tile = kernel.columns();
    for (int column = 0; column < width; column += tile) {
      int used = Math.min(tile, width - column);
      if (height == kernel.rows() && used == tile) {
        run(first + column * depth, depth, adds, out, corner + column, stride);
      } else {
        Blocks.copy(out, corner + column, stride, 1, edge, 0, tile, adds ? height : 0, used);
        run(first + column * depth, depth, adds, edge, 0, tile);
        Blocks.copy(edge, 0, tile, 1, out, corner + column, stride, height, used);
      }
    }
  }

  private void run(int panel, int depth, boolean adds, Object out, int corner, int stride) {
    kernel
        .code()
        .run(left, right, panel, depth, adds ? out : zeros, adds ? -1 : 0, out, corner, stride);
  }
}
