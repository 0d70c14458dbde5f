package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.compiler.internal.kernel.Lanes;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.runtime.internal.codegen.LeftOrder;
import dev.pantograph.runtime.internal.codegen.MicroKernel;
import dev.pantograph.runtime.internal.codegen.ProductTile;
import java.util.EnumMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One thread's room for packed operands. */
final class Panels {
  /** The size of the packed right operand: half of a common L2. */
  static final int BLOCK_BYTES = 512 << 10;

  /** A block's width is a multiple of this, which every tile's divides. */
  static final int WIDTH_BYTES = 2 * Lanes.GRAIN_BYTES;

  /** By dtype. Every matmul on a thread shares them, so they stay in its cache. */
  private static final ThreadLocal<Map<DType, Panels>> CURRENT =
      ThreadLocal.withInitial(() -> new EnumMap<>(DType.class));

  final Object left;
  final Object right;

  /** For a tile that reaches past the edge of the result. */
  private final Object edge;

  /** Which block the right panels hold. */
  private @Nullable Object round;

  private int block;

  private Panels(DType dtype) {
    int widest = WIDTH_BYTES / ArrayBytes.width(dtype);
    left = HostArray.allocate(dtype, LeftOrder.PANEL_SIZE);
    right = HostArray.allocate(dtype, BLOCK_BYTES / ArrayBytes.width(dtype));
    edge = HostArray.allocate(dtype, LeftOrder.BY_COLUMN.columnStride() * widest);
  }

  static Panels forThread(DType dtype) {
    return CURRENT.get().computeIfAbsent(dtype, Panels::new);
  }

  /** Whether a block has yet to be packed. */
  boolean turnTo(Object nextRound, int nextBlock) {
    boolean differs = round != nextRound || block != nextBlock;
    round = nextRound;
    block = nextBlock;
    return differs;
  }

  /**
   * Multiplies the left panel by those from {@code first} on. It writes that to {@code height} by
   * {@code width} elements of the result, or adds it to them.
   */
  void multiply(
      MicroKernel kernel,
      Object identities,
      Object panels,
      int first,
      int depth,
      boolean adds,
      Object out,
      int corner,
      int stride,
      int height,
      int width) {
    ProductTile code = kernel.code();
    int tile = kernel.columns();
    int mask = adds ? -1 : 0;
    for (int column = 0; column < width; column += tile) {
      int used = Math.min(tile, width - column);
      if (height == kernel.rows() && used == tile) {
        code.run(
            left,
            panels,
            first + column * depth,
            depth,
            adds ? out : identities,
            mask,
            out,
            corner + column,
            stride);
      } else {
        Blocks.copy(out, corner + column, stride, 1, edge, 0, tile, adds ? height : 0, used);
        code.run(
            left,
            panels,
            first + column * depth,
            depth,
            adds ? edge : identities,
            mask,
            edge,
            0,
            tile);
        Blocks.copy(edge, 0, tile, 1, out, corner + column, stride, height, used);
      }
    }
  }
}
