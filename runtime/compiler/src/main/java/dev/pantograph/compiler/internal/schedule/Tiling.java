package dev.pantograph.compiler.internal.schedule;

import dev.pantograph.compiler.internal.kernel.Lanes;
import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.nest.Line;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.graph.DType;
import java.util.stream.IntStream;

/**
 * How a nest is cut into tiles, and consecutive tiles into the chunks that threads claim. It
 * depends on the shapes alone, so sums come out the same however many threads there are.
 *
 * @param copies of each output that is accumulated: one for each chunk, or one for all
 */
record Tiling(
    Size tileRows,
    Size tileColumns,
    Size rowTiles,
    Size columnTiles,
    Size tiles,
    Size tilesPerChunk,
    Size chunks,
    Size copies) {
  /**
   * Elements in a tile: enough to pay for starting its loops, while its arrays stay in the nearest
   * caches.
   */
  private static final int TILE = 4096;

  /** The same for a tile that takes many turns, which pay for starting. It stays in L1. */
  private static final int REPEATED_TILE = 512;

  /** A transposing copy works on strips, so that both sides use whole cache lines. */
  private static final int STRIDED_COLUMNS = 32;

  /** A tall tile has whole vectors of rows, for the loops whose lanes are rows. */
  private static final int ROW_MULTIPLE = Lanes.grain(DType.FLOAT32);

  /** The most terms that one chunk should add down a column, where they come one after another. */
  private static final int MAX_RUN = 2048;

  /** Elements of partial results that a reduction may always use. */
  private static final int PARTIALS = 1 << 14;

  /**
   * @param cost the instructions for each point
   * @param divisible false for a single chunk
   */
  static Tiling of(Nest nest, int cost, boolean divisible) {
    boolean transposes =
        nest.lines().stream()
            .flatMap(line -> line.layouts().stream())
            .anyMatch(layout -> layout.skips(-1) && layout.stride(-2).is(1) && !nest.rows().is(1));
    boolean addsRows =
        !nest.rows().is(1)
            && nest.lines(Line.Accumulate.class).stream()
                .anyMatch(total -> total.view().moves(-1) && !total.view().moves(-2));
    int room = nest.turns() == null ? TILE : REPEATED_TILE;
    Size tileColumns =
        nest.byRow()
            ? nest.columns()
            : nest.columns()
                .min(
                    Size.of(
                        transposes
                            ? STRIDED_COLUMNS
                            : addsRows ? room / Tiles.ROWS_AT_ONCE : room));
    Size fitting = Size.of(room).over(tileColumns).max(Size.ONE);
    Size tileRows =
        nest.rows().is(1)
            ? Size.ONE
            : nest.rows()
                .min(
                    fitting.isKnown() && fitting.value() >= 4L * ROW_MULTIPLE
                        ? Size.of(fitting.value() & -ROW_MULTIPLE)
                        : fitting);
    Size rowTiles = nest.rows().partsOf(tileRows);
    Size columnTiles = nest.columns().partsOf(tileColumns);
    Size planes = Size.product(nest.dims().subList(0, nest.dims().size() - 2));
    Size tiles = planes.times(rowTiles).times(columnTiles);
    Size points = nest.points();
    Size wanted = points.times(cost).over(Launch.CHUNK_WORK).max(Size.ONE);
    Size shared = Size.ZERO;
    boolean planesApart = !planes.is(1);
    for (Line.Accumulate total : nest.lines(Line.Accumulate.class)) {
      Buffer buffer = total.view().buffer();
      shared = shared.plus(buffer.size());
      wanted =
          buffer.dtype().isFloating() && total.view().moves(-1)
              ? wanted.max(points.over(buffer.size()).over(MAX_RUN))
              : wanted;
      planesApart &= IntStream.range(0, nest.dims().size() - 2).allMatch(total.view()::moves);
    }
    wanted = divisible ? wanted.min(tiles) : Size.ONE;
    // Each chunk sums into a copy of an output, which also keeps long sums accurate. The copies
    // must stay small.
    Size allowed =
        shared.is(0)
            ? wanted
            : points
                .over(16)
                .min(Size.of(PARTIALS))
                .max(points.over(128))
                .over(shared)
                .max(Size.ONE);
    // Where only rows and columns are reduced, chunks of whole planes write apart, and need no
    // copies.
    boolean apart =
        !shared.is(0)
            && planesApart
            && (nest.rows().isAtMost(MAX_RUN)
                ? !planes.isAtMost(1)
                : allowed.isKnown()
                    && wanted.isKnown()
                    && allowed.value() < wanted.min(planes).value());
    Size tilesPerChunk =
        apart
            ? rowTiles.times(columnTiles).times(planes.partsOf(wanted))
            : tiles.partsOf(wanted.is(1) ? wanted : wanted.min(allowed));
    Size chunks = tiles.partsOf(tilesPerChunk);
    return new Tiling(
        tileRows,
        tileColumns,
        rowTiles,
        columnTiles,
        tiles,
        tilesPerChunk,
        chunks,
        apart || shared.is(0) ? Size.ONE : chunks);
  }
}
