package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.compiler.internal.kernel.Lanes;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ThreadState;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.runtime.internal.codegen.LeftOrder;
import dev.pantograph.runtime.internal.codegen.ProductTile;
import dev.pantograph.runtime.internal.codegen.RowProduct;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One thread's room for packed operands. */
final class Panels {
  /** The size of the packed right operand: half of a common L2. */
  static final int BLOCK_BYTES = 512 << 10;

  /** A block's width is a multiple of this, which every tile's divides. */
  static final int WIDTH_BYTES = 2 * Lanes.GRAIN_BYTES;

  /** By dtype. Every matmul on a thread shares them, so they stay in its cache. */
  private static final ThreadState<Map<DType, Panels>> CURRENT =
      new ThreadState<>(() -> new EnumMap<>(DType.class));

  /** The widest block, in units of {@link #WIDTH_BYTES}. */
  static final int MAX_UNITS = 16;

  private static final AtomicLong ROUNDS = new AtomicLong();

  /** For a tile that reaches past the edge of the result. */
  final Object edge;

  /** For the plain tier's rows of the result. */
  final Object[] sums;

  private final DType dtype;

  private final List<Object> lefts = new ArrayList<>();

  /** The right operand's block in each tier's form, once that tier has run. */
  private @Nullable Object right;

  private Object[] rows = {};

  /** Which block is packed: one of the right operand, or else all the rows of the left. */
  private long round;

  private int block;

  private Panels(DType dtype) {
    this.dtype = dtype;
    edge = allocate(LeftOrder.BY_COLUMN.columnStride() * WIDTH_BYTES);
    sums = newRows(RowProduct.ROWS);
  }

  private Object allocate(int bytes) {
    return HostArray.allocate(dtype, bytes / ArrayBytes.width(dtype));
  }

  private Object[] newRows(int count) {
    return Stream.generate(() -> allocate(MAX_UNITS * WIDTH_BYTES)).limit(count).toArray();
  }

  /** One of the panels for the left operand, which are first asked for in order. */
  Object left(int index) {
    if (index == lefts.size()) {
      lefts.add(HostArray.allocate(dtype, LeftOrder.PANEL_SIZE));
    }
    return lefts.get(index);
  }

  Object right() {
    if (right == null) {
      // Each stretch has a spare row, and all but the last have half the greatest depth or more.
      right = allocate(BLOCK_BYTES + BLOCK_BYTES / (ProductTile.DEPTH / 4));
      rows = new Object[0];
    }
    return right;
  }

  /** At least so many arrays. Those that it gave before keep their places. */
  Object[] rows(int depth) {
    if (rows.length < depth) {
      rows = Stream.concat(Stream.of(rows), Stream.of(newRows(depth - rows.length))).toArray();
    }
    return rows;
  }

  static Panels forThread(DType dtype) {
    return CURRENT.get().computeIfAbsent(dtype, Panels::new);
  }

  /** A number that no other round of any product has. */
  static long newRound() {
    return ROUNDS.incrementAndGet();
  }

  /** Whether a block has yet to be packed. */
  boolean turnTo(long nextRound, int nextBlock) {
    boolean differs = round != nextRound || block != nextBlock;
    round = nextRound;
    block = nextBlock;
    return differs;
  }
}
