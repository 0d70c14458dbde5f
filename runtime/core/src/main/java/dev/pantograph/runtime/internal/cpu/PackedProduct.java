package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.compiler.internal.kernel.Pairing;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.runtime.internal.codegen.ProductCode;
import dev.pantograph.runtime.internal.device.Frame;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A matmul of known sizes, or a convolution as one. A thread packs a block of the right operand's
 * columns, which stays in its L2, and multiplies it by a few rows of the left operand at a time,
 * which stay in L1. A task is a band of such rows; the next task usually finds the block still
 * packed.
 */
final class PackedProduct {
  /**
   * The most stretches that are added up in float32. Their sums then move to doubles, so that the
   * error does not grow with the depth.
   */
  private static final int MAX_STRETCHES = 256;

  /**
   * The plain tier's loops run along the rows of the result, and C2 leaves a vector's worth of each
   * to scalar code. So a tall result with no more columns than this is computed as its transpose.
   */
  private static final int NARROW = 128;

  /** If so, the other fields are those of the transposed product. */
  private final boolean transposed;

  private final Pairing pairing;
  private final Multiplier multiplier;
  private final LeftPacker packer;

  /** How it is cut up if it packs the right operand as it goes, and if that is packed already. */
  private final Blocking whenUnpacked;

  private final Blocking whenPacked;

  private final Matrices right;
  private final int matrices;
  private final int rows;
  private final int depth;
  private final int columns;

  /**
   * The columns of the right operand once all of it is packed; 0 in the plain tier, which never
   * does that.
   */
  private final int paddedColumns;

  /** Between the result's elements, from one row to the next and from one column to the next. */
  private final int rowStride;

  private final int columnStride;

  private final int stretch;
  private final int stretches;

  /** The rows that a stretch takes up once it is packed. */
  private final int pitch;

  private @Nullable List<Integer> packedLayout;
  private int packedBase;
  private final Round round;

  /** {@code tiles} is null for the plain tier. */
  PackedProduct(
      ProductCode code, ProductCode.@Nullable Tiles tiles, Matrices a, Matrices b, int threads) {
    int width = b.columns().size;
    transposed = tiles == null && width <= NARROW && a.rows().size >= 2 * width;
    Matrices left = transposed ? b.transposed() : a;
    right = transposed ? a.transposed() : b;
    pairing = code.pairing();
    multiplier =
        tiles == null
            ? new RowMultiplier(code.plain(transposed), code.identities(), right, width)
            : new TileMultiplier(code, tiles, right);
    matrices = a.batch().size;
    rows = left.rows().size;
    depth = left.columns().size;
    columns = right.columns().size;
    paddedColumns = tiles == null ? 0 : Blocking.roundUp(columns, tiles.tall().columns());
    rowStride = transposed ? 1 : columns;
    columnStride = transposed ? rows : 1;
    whenUnpacked =
        Blocking.of(
            pairing.dtype(),
            matrices,
            rows,
            depth,
            columns,
            multiplier.height(Integer.MAX_VALUE),
            tiles != null,
            threads);
    whenPacked =
        tiles == null || matrices > 1
            ? whenUnpacked
            : whenUnpacked.forPacked(pairing.dtype(), rows, columns, tiles.tall(), threads);
    stretch = whenUnpacked.stretch();
    stretches = Blocking.ceilDiv(depth, stretch);
    pitch = TileMultiplier.pitch(stretch);
    packer = new LeftPacker(left, code.order(), tiles == null ? null : tiles.copy(), stretch);
    round = new Round();
  }

  /**
   * The elements that all of the right operand takes when it is packed, with the spare row that a
   * {@link ProductTile} needs; 0 if that cannot be done.
   */
  int packedSize() {
    long size = ((long) matrices * stretches * pitch + 1) * paddedColumns;
    return size > Limits.MAX_LENGTH ? 0 : (int) size;
  }

  /** All that decides what {@link #pack} makes of a value. Nothing of the left operand does. */
  List<Integer> packedLayout() {
    if (packedLayout == null || packedBase != right.base()) {
      packedBase = right.base();
      packedLayout =
          IntStream.concat(
                  IntStream.of(depth, columns, right.rows().stride, right.columns().stride),
                  IntStream.range(0, matrices).map(right::offset))
              .boxed()
              .toList();
    }
    return packedLayout;
  }

  /** Packs all of the right operand. */
  void pack(Object b, Object packed, Frame frame) {
    HeapMemory.run(
        frame,
        matrices * stretches,
        (thread, task) -> {
          int matrix = task / stretches;
          int inner = task % stretches * stretch;
          ((TileMultiplier) multiplier)
              .packInto(
                  packed,
                  task * pitch * paddedColumns,
                  b,
                  matrix,
                  inner,
                  Math.min(stretch, depth - inner),
                  0,
                  columns);
        });
  }

  /** {@code b} is the right operand's storage, or what {@link #pack} made of that. */
  void multiply(Object a, Object b, boolean packed, Object out, Frame frame) {
    Blocking blocking = packed ? whenPacked : whenUnpacked;
    int slab = blocking.slab();
    double[] totals =
        out instanceof float[] && pairing.kind() == Reduction.SUM && depth / stretch > MAX_STRETCHES
            ? new double[matrices * rows * columns]
            : null;
    for (int inner = 0, start = 0; inner < depth; inner += slab) {
      round.run(transposed ? b : a, transposed ? a : b, packed, blocking, out, start, inner, frame);
      if (totals != null
          && (depth - inner <= slab || (inner + slab - start) / stretch == MAX_STRETCHES)) {
        carry((float[]) out, totals);
        start = inner + slab;
      }
    }
  }

  /** Adds the sums to the totals, and replaces them by those. */
  private static void carry(float[] sums, double[] totals) {
    for (int i = 0; i < totals.length; i++) {
      totals[i] += sums[i];
      sums[i] = (float) totals[i];
    }
  }

  /** One slab of one call. A pipeline has thousands, so one object serves them all. */
  private final class Round implements WorkerPool.Job {
    private Object a = this;
    private Object b = this;
    private Object out = this;
    private boolean packed;
    private Blocking blocking = whenUnpacked;

    /** Where along the inner axis the sums in the output began. */
    private int origin;

    private int from;
    private int to;
    private int firstStretch;

    /** Tells a thread's panels which round they were packed for. */
    private long number;

    void run(
        Object a,
        Object b,
        boolean packed,
        Blocking blocking,
        Object out,
        int origin,
        int from,
        Frame frame) {
      this.a = a;
      this.b = b;
      this.packed = packed;
      this.out = out;
      this.origin = origin;
      this.from = from;
      this.blocking = blocking;
      firstStretch = from / stretch;
      to = Math.min(depth, from + blocking.slab());
      number = packed && !blocking.keepsLeft() ? 0 : Panels.newRound();
      try {
        HeapMemory.run(frame, blocking.tasks(), this);
      } finally {
        // An idle product must keep no tensor alive.
        this.a = this;
        this.b = this;
        this.out = this;
      }
    }

    @Override
    public void run(int thread, int task) {
      Panels panels = Panels.forThread(pairing.dtype());
      int end = Math.min(blocking.pieces(), (task + 1) * blocking.piecesPerTask());
      for (int piece = task * blocking.piecesPerTask(); piece < end; piece++) {
        multiply(panels, piece / blocking.bands(), piece % blocking.bands());
      }
    }

    private void multiply(Panels panels, int block, int band) {
      int matrix = block / blocking.columnBlocks();
      int firstColumn = block % blocking.columnBlocks() * blocking.blockColumns();
      int width = Math.min(blocking.blockColumns(), columns - firstColumn);
      if (!packed && panels.turnTo(number, block)) {
        for (int inner = from, index = 0; inner < to; inner += stretch, index++) {
          multiplier.packRight(
              b,
              matrix,
              inner,
              Math.min(stretch, to - inner),
              firstColumn,
              width,
              panels,
              index * pitch * blocking.blockColumns());
        }
      }
      int end = band == blocking.bands() - 1 ? rows : (band + 1) * blocking.bandRows();
      boolean packsLeft = !blocking.keepsLeft() || panels.turnTo(number, 0);
      for (int row = band * blocking.bandRows(), tile = 0; row < end; tile++) {
        Object left = panels.left(blocking.keepsLeft() ? tile : 0);
        int height = multiplier.height(end - row);
        for (int inner = from, index = firstStretch; inner < to; inner += stretch, index++) {
          int length = Math.min(stretch, to - inner);
          int first =
              packed
                  ? (matrix * stretches + index) * pitch * paddedColumns
                      + firstColumn * TileMultiplier.pitch(length)
                  : (index - firstStretch) * pitch * blocking.blockColumns();
          if (packsLeft) {
            packer.pack(a, matrix, row, height, index, left);
          }
          multiplier.multiply(
              panels,
              left,
              packed ? b : null,
              first,
              length,
              inner > origin,
              out,
              matrix * rows * columns + row * rowStride + firstColumn * columnStride,
              end - row,
              width);
        }
        row += height;
      }
    }
  }
}
