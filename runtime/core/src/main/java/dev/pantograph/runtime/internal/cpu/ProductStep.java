package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.codegen.MicroKernel;
import dev.pantograph.runtime.internal.codegen.ProductTile;
import dev.pantograph.runtime.internal.codegen.Tiered;
import dev.pantograph.runtime.internal.plan.Layout;
import dev.pantograph.runtime.internal.plan.Task;
import java.util.List;

/**
 * A packed matmul, or a convolution as one. A thread packs a block of the right operand's columns,
 * which stays in its L2, and multiplies it by a few rows of the left operand at a time, which stay
 * in L1. A task is a band of such rows; the next task usually finds the block still packed.
 */
final class ProductStep implements Step {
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

  private final Task task;
  private final DType dtype;
  private final WorkerPool pool;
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

  ProductStep(Task task, WorkerPool pool) {
    this.task = task;
    this.pool = pool;
    dtype = task.output().dtype();
    microKernel = MicroKernel.of(dtype);
    Layout a = task.inputs().get(0).layout();
    Layout b = task.inputs().get(1).layout();
    int leading = b.rank() - 2;
    right = Matrices.of(b, leading, leading + 1);
    // Matrices that all meet the same right operand are one tall matrix.
    left =
        Matrices.of(
            a,
            right.batch().onlyRepeats() ? 0 : leading,
            a.rank() - (task.op() instanceof Convolution ? 3 : 1));
    rows = left.rows().size;
    depth = left.columns().size;
    columns = right.columns().size;
    int matrices = left.batch().size;

    stretch = Tiling.ceilDiv(depth, Tiling.ceilDiv(depth, ProductTile.DEPTH));
    // Few rows do not repay a deep block, and a wide one reads its operand in longer runs.
    slab = Math.min(depth, stretch * Math.max(1, Math.min(SLAB, 4 * rows) / stretch));
    int unit = Panels.WIDTH_BYTES / ArrayBytes.width(dtype);
    int fitting = Math.min(Panels.MAX_UNITS, Panels.BLOCK_BYTES / Panels.WIDTH_BYTES / slab);
    int needed = Tiling.ceilDiv(Tiling.ceilDiv(columns, unit), fitting);
    // Threads that split the columns each pack only their own, but all read the whole of the left
    // operand.
    boolean splitsColumns =
        matrices == 1 && columns > rows && (long) rows * columns * slab >= 2 * TASK_WORK;
    blockColumns =
        roundUp(
            Tiling.ceilDiv(columns, splitsColumns ? roundUp(needed, pool.threads()) : needed),
            unit);
    columnBlocks = Tiling.ceilDiv(columns, blockColumns);

    long rowWork = (long) blockColumns * slab;
    bandRows = roundUp((int) Math.min(rows, Math.max(1, TASK_WORK / rowWork)), ROW_MULTIPLE);
    bands = Tiling.ceilDiv(rows, bandRows);
    pieces = matrices * columnBlocks * bands;
    piecesPerTask = (int) Math.max(1, TASK_WORK / (rowWork * bandRows));
  }

  private static int roundUp(int value, int multiple) {
    return Tiling.ceilDiv(value, multiple) * multiple;
  }

  @Override
  public void promote() {
    microKernel.promote();
  }

  @Override
  public Runnable bind(Registers registers) {
    Spares spares =
        new Spares(
            registers,
            pieces > piecesPerTask && pool.threads() > 1 ? List.of(task.output()) : List.of());
    return () -> {
      int ahead = spares.wanted();
      Object a = registers.storage(task.inputs().get(0).buffer());
      Object b = registers.storage(task.inputs().get(1).buffer());
      Object out = registers.output(task.output());
      MicroKernel kernel = microKernel.use((long) pieces * bandRows * blockColumns * depth / 16);
      double[] totals =
          out instanceof float[] && depth / stretch > MAX_STRETCHES
              ? new double[HostArray.sizeOf((TensorType) task.output().type())]
              : null;
      for (int inner = 0, start = 0; inner < depth; inner += slab) {
        int extra = inner == 0 ? ahead : 0;
        pool.run(
            extra + Tiling.ceilDiv(pieces, piecesPerTask),
            spares.before(extra, new Round(kernel, a, b, out, start, inner)));
        if (totals != null
            && (depth - inner <= slab || (inner - start) / stretch >= MAX_STRETCHES)) {
          carry((float[]) out, totals);
          start = inner + slab;
        }
      }
    };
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
