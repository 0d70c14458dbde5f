package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.runtime.internal.codegen.MicroKernel;
import dev.pantograph.runtime.internal.codegen.ProductTile;

/**
 * How a product is cut up. A <em>block</em> of the right operand is some columns of a <em>slab</em>
 * of its rows, and stays in L2. A <em>piece</em> of work multiplies a block by a <em>band</em> of
 * the left operand's rows. Only the stretch decides any bit of the result, and that depends on the
 * depth alone.
 *
 * @param stretch how much of the inner axis is summed on its own
 * @param slab a power of two of stretches, or the whole depth
 * @param bands the last also has any rows that are left over
 * @param keepsLeft whether a thread packs the left operand once for all its pieces of a slab
 */
record Blocking(
    int stretch,
    int slab,
    int blockColumns,
    int columnBlocks,
    int bandRows,
    int bands,
    int pieces,
    int piecesPerTask,
    boolean keepsLeft) {

  /**
   * With fewer rows, packing takes much of the time, and a block had better stay well within L2.
   */
  private static final int MANY_ROWS = 64;

  /** The fewest multiplications that are worth a task of their own. */
  private static final long TASK_WORK = 1 << 18;

  /** The fewest that repay a thread's packing all of the left operand. */
  private static final int PIECES_PER_THREAD = 4;

  /**
   * @param tiled whether it is for the vector tier, in which a slab may have several stretches
   */
  static Blocking of(
      DType dtype,
      int matrices,
      int rows,
      int depth,
      int columns,
      int tileRows,
      boolean tiled,
      int threads) {
    // Stretches are of equal length, so that none is too short to pay for its stores.
    int stretch = ceilDiv(depth, ceilDiv(depth, ProductTile.DEPTH));
    int unit = Panels.WIDTH_BYTES / ArrayBytes.width(dtype);
    // The plain tier's loops run along the rows, and gain more from their length than from L2.
    int units =
        tiled
            ? Math.min(Panels.MAX_UNITS, Panels.BLOCK_BYTES / Panels.WIDTH_BYTES / stretch)
            : Panels.MAX_UNITS;
    int needed = ceilDiv(columns, units * unit);
    // Threads that split the columns each pack only their own, but all read the whole of the left
    // operand. The plain tier would rather keep its rows long, unless they are few.
    boolean splitsColumns =
        matrices == 1
            && columns > rows
            && (tiled || rows < MANY_ROWS || needed > 1)
            && (long) rows * columns * depth >= 2 * TASK_WORK;
    int blockColumns =
        roundUp(ceilDiv(columns, splitsColumns ? roundUp(needed, threads) : needed), unit);
    int columnBlocks = ceilDiv(columns, blockColumns);
    // A wide block repays packing the left operand, and a deep one saves rounds.
    int fitting =
        Panels.BLOCK_BYTES / ArrayBytes.width(dtype) / blockColumns / (rows < MANY_ROWS ? 4 : 1);
    int slab =
        Math.min(
            depth, stretch * Integer.highestOneBit(Math.max(1, tiled ? fitting / stretch : 1)));
    long rowWork = (long) blockColumns * slab;
    int bandRows = roundUp((int) Math.min(rows, Math.max(1, TASK_WORK / rowWork)), tileRows);
    int bands = Math.max(1, (rows + bandRows / 2 - 1) / bandRows);
    return new Blocking(
        stretch,
        slab,
        blockColumns,
        columnBlocks,
        bandRows,
        bands,
        matrices * columnBlocks * bands,
        (int) Math.max(1, TASK_WORK / (rowWork * bandRows)),
        false);
  }

  /**
   * For one matrix whose right operand is packed already. If the left operand fits L2 it stays
   * there instead, and a block is one tile wide. The weights then come from memory at an even pace.
   * That gains a twentieth with AVX-512's tile, and loses as much with a narrower one.
   */
  Blocking forPacked(DType dtype, int rows, int columns, MicroKernel tile, int threads) {
    int width = ArrayBytes.width(dtype);
    if (tile.columns() * width < Panels.WIDTH_BYTES
        || rows <= tile.rows()
        || rows > Panels.BLOCK_BYTES / width / ProductTile.DEPTH
        || columns < Math.max(rows, PIECES_PER_THREAD * threads * tile.columns())) {
      return this;
    }
    int blocks = ceilDiv(columns, tile.columns());
    int perTask = (int) Math.max(1, TASK_WORK / rows / stretch / tile.columns());
    return new Blocking(stretch, stretch, tile.columns(), blocks, rows, 1, blocks, perTask, true);
  }

  int tasks() {
    return ceilDiv(pieces, piecesPerTask);
  }

  static int ceilDiv(int a, int b) {
    return (a - 1) / b + 1;
  }

  static int roundUp(int value, int multiple) {
    return ceilDiv(value, multiple) * multiple;
  }
}
