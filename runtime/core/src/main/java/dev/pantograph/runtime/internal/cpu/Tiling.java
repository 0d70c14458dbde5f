package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.codegen.LoopBody;
import dev.pantograph.runtime.internal.loop.TiledKernel;
import dev.pantograph.runtime.internal.plan.Layout;
import java.util.List;
import java.util.stream.IntStream;

/**
 * How a kernel is cut into tiles, and consecutive tiles into the chunks that threads claim. It
 * depends on the shapes alone, so sums come out the same however many threads there are.
 */
final class Tiling {
  /**
   * Elements in a tile: enough to pay for starting its loops, while its arrays stay in the nearest
   * caches.
   */
  static final int TILE = 4096;

  /** A transposing copy works on squares, so that both sides use whole cache lines. */
  private static final int STRIDED_COLUMNS = 32;

  /**
   * Instructions in a chunk: enough to pay for handing it over, and few enough to balance the
   * threads.
   */
  private static final int CHUNK_WORK = 1 << 16;

  /** A tall tile has whole vectors of rows, for the loops whose lanes are rows. */
  private static final int ROW_MULTIPLE = LoopBody.GRAIN_BYTES / Float.BYTES;

  /** The most terms that one chunk should add down a column, where they come one after another. */
  private static final int MAX_RUN = 2048;

  /** Elements of partial results that a reduction may always use. */
  private static final int PARTIALS = 1 << 14;

  final int rows;
  final int columns;
  final int tileRows;
  final int tileColumns;
  final int rowTiles;
  final int columnTiles;
  final int tiles;
  final int tilesPerChunk;
  final int chunks;

  /** Of each shared output: one for each chunk, or one for all. */
  final int copies;

  /** {@code cost} is the instructions for each element. */
  Tiling(TiledKernel kernel, int cost) {
    List<Integer> dims = kernel.dims();
    rows = dims.get(dims.size() - 2);
    columns = dims.get(dims.size() - 1);
    boolean transposes =
        kernel.ports().stream()
            .map(port -> port.layout().strides())
            .anyMatch(
                strides -> strides.get(dims.size() - 1) > 1 && strides.get(dims.size() - 2) == 1);
    tileColumns = kernel.byRow() ? columns : Math.min(columns, transposes ? STRIDED_COLUMNS : TILE);
    int fitting = Math.max(1, TILE / tileColumns);
    tileRows = Math.min(rows, fitting < 4 * ROW_MULTIPLE ? fitting : fitting & -ROW_MULTIPLE);
    rowTiles = ceilDiv(rows, tileRows);
    columnTiles = ceilDiv(columns, tileColumns);
    int size = Layout.dense(dims).size();
    tiles = size / rows / columns * rowTiles * columnTiles;

    int runs =
        kernel.ports().stream()
            .filter(
                port ->
                    port.role() == TiledKernel.Role.SHARED_OUTPUT
                        && port.buffer().dtype().isFloating()
                        && port.layout().strides().get(dims.size() - 1) != 0)
            .mapToInt(port -> size / HostArray.sizeOf((TensorType) port.buffer().type()) / MAX_RUN)
            .max()
            .orElse(0);
    int wanted = (int) Math.min(tiles, Math.max(runs, (long) size * cost / CHUNK_WORK));
    // Each chunk sums into a copy of a shared output, which also keeps long sums accurate. The
    // copies must stay small.
    int shared =
        kernel.ports().stream()
            .filter(port -> port.role() == TiledKernel.Role.SHARED_OUTPUT)
            .mapToInt(port -> HostArray.sizeOf((TensorType) port.buffer().type()))
            .sum();
    int allowed =
        shared == 0 ? tiles : Math.max(Math.min(PARTIALS, size / 16), size / 128) / shared;
    // Where only rows and columns are reduced, chunks of whole planes write apart, and need no
    // copies.
    int plane = rowTiles * columnTiles;
    boolean apart =
        allowed < Math.min(wanted, tiles / plane)
            && kernel.ports().stream()
                .filter(port -> port.role() == TiledKernel.Role.SHARED_OUTPUT)
                .allMatch(
                    port ->
                        IntStream.range(0, dims.size() - 2)
                            .allMatch(axis -> port.layout().strides().get(axis) != 0));
    tilesPerChunk =
        apart
            ? plane * ceilDiv(tiles / plane, wanted)
            : ceilDiv(tiles, Math.max(1, Math.min(wanted, allowed)));
    chunks = ceilDiv(tiles, tilesPerChunk);
    copies = apart ? 1 : chunks;
  }

  static int ceilDiv(int a, int b) {
    return (a - 1) / b + 1;
  }
}
