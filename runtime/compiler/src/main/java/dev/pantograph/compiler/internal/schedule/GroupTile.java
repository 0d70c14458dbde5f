package dev.pantograph.compiler.internal.schedule;

import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.ArrayBytes;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * The part of a product that one work-group computes. Its work items stand in a table of {@code
 * down} by {@code across}, and each keeps a <em>block</em> of the sums in registers.
 */
record GroupTile(int down, int across, int blockRows, int blockColumns) {
  /** How much of the inner axis is in shared memory at a time. */
  static final int DEPTH = 8;

  /** What OpenCL promises a work-group. */
  private static final int SHARED_BYTES = 32 << 10;

  /** More sums than this would not stay in registers. */
  private static final int BLOCK_BYTES = 256;

  private static final int MIN_SIDE = 4;
  private static final int MAX_CANDIDATES = 3;

  int rows() {
    return down * blockRows;
  }

  int columns() {
    return across * blockColumns;
  }

  /** How many it takes to cover a matrix. */
  long count(long allRows, long allColumns) {
    return ((allRows - 1) / rows() + 1) * ((allColumns - 1) / columns() + 1);
  }

  /**
   * Those that are worth trying, the likely fastest first. A large block loads the least, but must
   * leave enough tiles to fill the device, and not spend its time past the matrix's edge.
   */
  static List<GroupTile> candidates(
      Target target, DType dtype, long matrices, long rows, long columns) {
    int width = ArrayBytes.width(dtype);
    List<GroupTile> fitting =
        Stream.of(List.of(8, 8), List.of(8, 4), List.of(4, 4), List.of(2, 2))
            .map(block -> arranged(target.groupSize(), block.get(0), block.get(1), rows, columns))
            .filter(
                tile ->
                    tile.blockRows * tile.blockColumns * width <= BLOCK_BYTES
                        && Panel.bytes(tile.rows(), dtype) + Panel.bytes(tile.columns(), dtype)
                            <= SHARED_BYTES)
            .toList();
    return fitting.stream()
        .sorted(
            Comparator.comparingDouble(
                tile ->
                    tile.cost(Math.max(matrices * tile.count(rows, columns), target.groups() / 4))))
        .limit(MAX_CANDIDATES)
        .toList();
  }

  /** Each step along the inner axis takes a block's multiplications, and the loads of its sides. */
  private double cost(long tiles) {
    return (double) tiles * (blockRows * blockColumns + 2 * (blockRows + blockColumns));
  }

  /** A square, unless the matrix is too narrow or too low for that. */
  private static GroupTile arranged(
      int groupSize, int blockRows, int blockColumns, long rows, long columns) {
    int side = 1 << (Integer.numberOfTrailingZeros(groupSize) / 2);
    int across = needed(columns, blockColumns, side);
    int down = across < side ? groupSize / across : needed(rows, blockRows, groupSize / side);
    return new GroupTile(down, groupSize / down, blockRows, blockColumns);
  }

  private static int needed(long length, int block, int most) {
    return (int) Math.min(most, Math.max(MIN_SIDE, Teams.covering((length - 1) / block + 1)));
  }
}
