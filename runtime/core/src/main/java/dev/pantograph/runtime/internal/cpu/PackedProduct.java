package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.runtime.internal.codegen.MicroKernel;
import dev.pantograph.runtime.internal.codegen.ProductTile;
import dev.pantograph.runtime.internal.codegen.Tiered;
import dev.pantograph.runtime.internal.device.Frame;

/**
 * A matmul of known sizes, or a convolution as one. A thread packs a block of the right operand's
 * columns, which stays in its L2, and multiplies it by a few rows of the left operand at a time,
 * which stay in L1. A task is a band of such rows; the next task usually finds the block still
 * packed.
 */
final class PackedProduct {
  /** The most of the inner axis that one block spans. A longer one takes several rounds. */
  private static final int SLAB = 4 * ProductTile.DEPTH;

  /**
   * The most stretches that are added up in float32. Their sums then move to doubles, so that the
   * error does not grow with the depth.
   */
  private static final int MAX_STRETCHES = 256;

  /** The fewest multiplications that are worth a task of their own. */
  private static final long TASK_WORK = 1 << 19;

  /** A band's height is a multiple of every tile's. */
  private static final int ROW_MULTIPLE = 8;

  private final DType dtype;

  private final Tiered<MicroKernel> microKernel;
  private final Matrices left;
  private final Matrices right;
  private final int rows;
  private final int depth;
  private final int columns;

  /**
   * The inner axis is summed in stretches of equal length, so that none is too short to pay for its
   * stores.
   */
  private final int stretch;

  private final int slab;
  private final int blockColumns;
  private final int columnBlocks;
  private final int bandRows;
  private final int bands;
  private final int pieces;
  private final int piecesPerTask;

  PackedProduct(DType dtype, Matrices left, Matrices right, int threads) {
    this.dtype = dtype;
    this.left = left;
    this.right = right;
    microKernel = MicroKernel.of(dtype);
    rows = left.rows().size;
    depth = left.columns().size;
    columns = right.columns().size;
    int matrices = left.batch().size;

    stretch = ceilDiv(depth, ceilDiv(depth, ProductTile.DEPTH));
    // Few rows do not repay a deep block, and a wide one reads its operand in longer runs.
    slab = Math.min(depth, stretch * Math.max(1, Math.min(SLAB, 4 * rows) / stretch));
    int unit = Panels.WIDTH_BYTES / ArrayBytes.width(dtype);
    int fitting = Math.min(Panels.MAX_UNITS, Panels.BLOCK_BYTES / Panels.WIDTH_BYTES / slab);
    int needed = ceilDiv(ceilDiv(columns, unit), fitting);
    // Threads that split the columns each pack only their own, but all read the whole of the left
    // operand.
    boolean splitsColumns =
        matrices == 1 && columns > rows && (long) rows * columns * slab >= 2 * TASK_WORK;
    blockColumns =
        roundUp(ceilDiv(columns, splitsColumns ? roundUp(needed, threads) : needed), unit);
    columnBlocks = ceilDiv(columns, blockColumns);

    long rowWork = (long) blockColumns * slab;
    bandRows = roundUp((int) Math.min(rows, Math.max(1, TASK_WORK / rowWork)), ROW_MULTIPLE);
    bands = ceilDiv(rows, bandRows);
    pieces = matrices * columnBlocks * bands;
    piecesPerTask = (int) Math.max(1, TASK_WORK / (rowWork * bandRows));
  }

  private static int roundUp(int value, int multiple) {
    return ceilDiv(value, multiple) * multiple;
  }

  void multiply(Object a, Object b, Object out, Frame frame) {
    MicroKernel kernel = microKernel.use((long) pieces * bandRows * blockColumns * depth / 16);
    double[] totals =
        out instanceof float[] && depth / stretch > MAX_STRETCHES
            ? new double[left.batch().size * rows * columns]
            : null;
    for (int inner = 0, start = 0; inner < depth; inner += slab) {
      HeapMemory.run(
          frame, ceilDiv(pieces, piecesPerTask), new Round(kernel, a, b, out, start, inner));
      if (totals != null && (depth - inner <= slab || (inner - start) / stretch >= MAX_STRETCHES)) {
        carry((float[]) out, totals);
        start = inner + slab;
      }
    }
  }

  private static int ceilDiv(int a, int b) {
    return (a - 1) / b + 1;
  }

  /** Adds the sums to the totals, and replaces them by those. */
  private static void carry(float[] sums, double[] totals) {
    for (int i = 0; i < totals.length; i++) {
      totals[i] += sums[i];
      sums[i] = (float) totals[i];
    }
  }

  /** One slab of one call. */
  private final class Round implements WorkerPool.Job {
    private final MicroKernel kernel;
    private final Object a;
    private final Object b;
    private final Object out;

    /** Where along the inner axis the sums in the output began. */
    private final int origin;

    private final int from;
    private final int to;

    /** Stands for this round in a thread's panels, which must keep no tensor alive. */
    private final Object token = new Object();

    Round(MicroKernel kernel, Object a, Object b, Object out, int origin, int from) {
      this.origin = origin;
      this.kernel = kernel;
      this.a = a;
      this.b = b;
      this.out = out;
      this.from = from;
      this.to = Math.min(depth, from + slab);
    }

    @Override
    public void run(int thread, int index) {
      Panels panels = Panels.forThread(dtype, kernel);
      for (int piece = index * piecesPerTask;
          piece < Math.min(pieces, (index + 1) * piecesPerTask);
          piece++) {
        int block = piece / bands;
        int matrix = block / columnBlocks;
        int firstColumn = block % columnBlocks * blockColumns;
        int width = Math.min(blockColumns, columns - firstColumn);
        if (panels.turnTo(token, block)) {
          pack(panels, right.offset(matrix) + firstColumn * right.columns().stride, width);
        }
        int start = left.offset(matrix);
        for (int row = piece % bands * bandRows, end = Math.min(rows, row + bandRows);
            row < end;
            row += kernel.rows()) {
          int height = Math.min(kernel.rows(), end - row);
          for (int inner = from; inner < to; inner += stretch) {
            int length = Math.min(stretch, to - inner);
            panels.packLeft(a, left, start, row, height, inner, length);
            panels.multiply(
                (inner - from) * blockColumns,
                length,
                inner > origin,
                out,
                (matrix * rows + row) * columns + firstColumn,
                columns,
                height,
                width);
          }
        }
      }
    }

    private void pack(Panels panels, int start, int width) {
      int rowStride = right.rows().stride;
      for (int inner = from; inner < to; inner += stretch) {
        panels.packRight(
            (inner - from) * blockColumns,
            b,
            start + inner * rowStride,
            rowStride,
            right.columns().stride,
            Math.min(stretch, to - inner),
            width);
      }
    }
  }
}
