package dev.pantograph.compiler.internal.schedule;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Lanes;
import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.nest.LaunchWriter;
import dev.pantograph.compiler.internal.nest.Line;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.nest.NestWriter;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.Buffers;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Reduction;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A nest for threads and vectors. Each work item is a chunk of tiles, and all of the nest's {@link
 * Passes} run on one tile before the next starts, so that what one leaves for another stays in
 * cache.
 *
 * <p>The lanes go along the rows. Where those are too short for a vector, as in a softmax over ten
 * classes, the lanes go <em>sideways</em>, down the columns.
 */
final class Tiles {
  private static final int MAX_SIDEWAYS_COLUMNS = 15;
  private static final int MIN_SIDEWAYS_ROWS = 64;

  /**
   * The scalar operations that must turn into vector ones to pay for each array that lies the other
   * way.
   */
  private static final int COPY_COST = 4;

  /** A shorter run is moved faster by a loop than by a call. */
  private static final int MIN_COPIED_RUN = 16;

  private static final int ROWS_AT_ONCE_LOG = 2;
  static final int ROWS_AT_ONCE = 1 << ROWS_AT_ONCE_LOG;

  private static final int MAX_LITERAL_STRIDE = 4;

  private final Nest nest;
  private final Buffers buffers;
  private final VectorRules rules;
  private final Extents extents;
  private final Stencil stencil;
  private final boolean sideways;
  private final Passes passes;
  private final Tiling tiling;
  private final int threads;
  private final LaunchWriter code = new LaunchWriter();

  /** Where each value waits for the later loops that need it. */
  private final IdentityHashMap<Line, Scratch> homes = new IdentityHashMap<>();

  /** The values that wait in an output instead, and the lines that need not copy them there. */
  private final IdentityHashMap<Line, View> outputHomes = new IdentityHashMap<>();

  private final Set<Line> written = Collections.newSetFromMap(new IdentityHashMap<>());
  private final List<Scratch> spare = new ArrayList<>();

  /** For each output that is accumulated, the buffer of the chunks' copies. */
  private final Map<Buffer, Buffer> partials = new HashMap<>();

  /**
   * @param corner the coordinates of its first point
   */
  private record Tile(Term chunk, List<Term> corner, Term rows, Term columns) {}

  private Tiles(Nest nest, Schedules schedules, boolean divisible) {
    this.nest = nest;
    Target target = schedules.target();
    buffers = schedules.buffers();
    rules = new VectorRules(target);
    extents = new Extents(nest);
    stencil = new Stencil(nest);
    sideways = suitsSideways() && !nest.rows().isAtMost(MIN_SIDEWAYS_ROWS - 1);
    passes = new Passes(nest, extents, rules, sideways ? -2 : -1);
    tiling = Tiling.of(nest, isCopy() ? 2 : cost(), divisible);
    threads = tiling.chunks().is(1) ? 1 : target.threads();
    if (nest.turns() == null) {
      passes.all.forEach(this::findOutputHomes);
    }
  }

  /**
   * A fold adds up where it is to be written. And a value waits in the output that its last reader
   * writes. That takes less of L1, and the output's cache lines are fetched during the earlier
   * loop, which usually has arithmetic to hide the wait behind.
   */
  private void findOutputHomes(Passes.Pass pass) {
    for (Line line : pass.lines) {
      if (line instanceof Line.Write write
          && write.value() instanceof Term.Var name
          && write.view().dtype() == name.dtype()
          && !Passes.isAwkward(write.view(), passes.axisOf(line))
          && write.view().lookups().isEmpty()) {
        if (pass.perRow
            && extents.definition(name) instanceof Line.Fold fold
            && outputHomes.putIfAbsent(fold, write.view()) == null) {
          written.add(line);
        } else if (!pass.perRow && pass.lines.get(pass.lines.size() - 1) == line) {
          nest.lines().stream()
              .filter(
                  value ->
                      passes.passOf(value) != null
                          && passes.lastReader(value) == pass
                          && extents.of(value) == Extents.Extent.POINT
                          && requireNonNull(value.name()).dtype() == name.dtype())
              .findFirst()
              .ifPresent(value -> outputHomes.put(value, write.view()));
        }
      }
    }
  }

  /**
   * Outputs that are accumulated take a further launch: to reset them, or to combine the chunks'
   * copies.
   */
  static List<Launch> schedule(Nest nest, Schedules schedules, boolean divisible) {
    Tiles tiles = new Tiles(nest, schedules, divisible);
    Size copies = tiles.tiling.copies();
    List<Launch> before = new ArrayList<>();
    List<Launch> after = new ArrayList<>();
    for (Line.Accumulate total : nest.lines(Line.Accumulate.class)) {
      Buffer output = total.view().buffer();
      Buffer partial =
          copies.is(1)
              ? output
              : tiles.buffers.tensor(
                  output.dtype(), List.of(copies.times(output.size()).plus(Scratch.LEAD)));
      tiles.partials.put(output, partial);
      if (partial == output) {
        before.addAll(schedules.of(NestWriter.reset(output, total.kind()), false));
      } else {
        Layout stacked =
            new Layout(
                Size.of(Scratch.LEAD),
                List.of(copies, output.size()),
                List.of(output.size(), Size.ONE));
        Nest combination = NestWriter.combine(View.of(partial, stacked), output, total.kind());
        after.addAll(
            copies.isKnown()
                ? schedules.of(combination, false)
                : schedule(combination, schedules, false));
      }
    }
    before.add(tiles.write());
    before.addAll(after);
    return before;
  }

  private boolean suitsSideways() {
    if (!nest.columns().isAtMost(MAX_SIDEWAYS_COLUMNS)) {
      return false;
    }
    int gain = 0;
    for (Line line : nest.lines()) {
      View view = line.view();
      if (line instanceof Line.Accumulate && view != null && view.skips(-2)) {
        return false;
      }
      gain +=
          extents.of(line) != Extents.Extent.POINT && !(line instanceof Line.Fold)
              ? 0
              : line instanceof Line.Compute compute
                  ? rules.cost(compute.value())
                  : view != null && view.skips(-2) ? 1 - COPY_COST : 1;
    }
    return gain > 0 || (gain == 0 && nest.lines().size() == 1);
  }

  /** Roughly how many instructions each point takes. */
  private int cost() {
    return passes.cost() * (nest.turns() == null ? 1 : nest.turns().most());
  }

  private boolean isCopy() {
    return nest.turns() == null
        && nest.lines().size() == 2
        && nest.lines().get(0) instanceof Line.Read from
        && nest.lines().get(1) instanceof Line.Write to
        && from.view().dtype() == to.view().dtype()
        && Stream.of(from.view(), to.view()).allMatch(view -> view.moves(-1) && !view.skips(-1))
        && !nest.columns().isAtMost(MIN_COPIED_RUN - 1);
  }

  private Launch write() {
    if (tiling.chunks().is(1)) {
      chunk(Term.of(0));
    } else {
      code.forEachItem(this::chunk);
    }
    return code.finish(tiling.chunks(), nest.points().times(cost()));
  }

  /** Where a chunk's copy of an output starts. */
  private Term copyOf(Buffer output, Term chunk) {
    return tiling.copies().is(1)
        ? Term.of(0)
        : Term.of(Scratch.LEAD).add(chunk.mul(code.size(output.size())));
  }

  /** The thread that adds to a copy resets it, and so has it in its own cache. */
  private void resetCopy(Line.Accumulate total, Term chunk) {
    Buffer output = total.view().buffer();
    Term identity = code.variable(Term.of(total.kind().identity(output.dtype()), 0));
    Term start = code.let(copyOf(output, chunk));
    Outliner.call(
        code,
        Term.of(1),
        code.size(output.size()),
        0,
        (row, lane) ->
            code.store(
                code.array(requireNonNull(partials.get(output))).at(start.add(lane)), identity));
  }

  private void chunk(Term chunk) {
    if (!tiling.copies().is(1)) {
      nest.lines(Line.Accumulate.class).forEach(total -> resetCopy(total, chunk));
    }
    Term perChunk = code.size(tiling.tilesPerChunk());
    Term first = code.let(chunk.mul(perChunk));
    code.forEach(
        first,
        tiling.chunks().is(1) ? perChunk : first.add(perChunk).min(code.size(tiling.tiles())),
        Stmt.Spread.SERIAL,
        index -> {
          int last = nest.dims().size() - 1;
          List<Size> counts = new ArrayList<>(nest.dims().subList(0, last - 1));
          counts.addAll(List.of(tiling.rowTiles(), tiling.columnTiles()));
          List<Term> corner = new ArrayList<>(code.unravel(index, code.sizes(counts)));
          Term rows = extent(corner, last - 1, tiling.tileRows());
          Term columns = extent(corner, last, tiling.tileColumns());
          tile(new Tile(chunk, corner, rows, columns));
        });
  }

  /** Turns the number of a tile along an axis into its first coordinate, and gives its length. */
  private Term extent(List<Term> corner, int axis, Size length) {
    Term full = code.size(length);
    corner.set(axis, code.let(corner.get(axis).mul(full)));
    return length.is(1) || length.equals(nest.dims().get(axis))
        ? full
        : code.let(code.size(nest.dims().get(axis)).sub(corner.get(axis)).min(full));
  }

  private Function<Layout, Term> address(Tile tile, Term row, Term column) {
    Function<Layout, Term> alone =
        layout ->
            code.address(layout, tile.corner())
                .add(code.offset(layout, layout.rank() - 2, row))
                .add(alongRow(layout, column));
    return layout -> stencil.address(layout, alone);
  }

  /**
   * HotSpot drops the checks of an index only if its stride is a constant. Few strides are that
   * short, so little code is lost to sharing.
   */
  private Term alongRow(Layout layout, Term column) {
    Size stride = layout.stride(-1);
    return stride.isKnown() && Math.abs(stride.value()) <= MAX_LITERAL_STRIDE
        ? column.mul(Term.of((int) stride.value()))
        : code.offset(layout, layout.rank() - 1, column);
  }

  private void tile(Tile tile) {
    if (isCopy()) {
      code.forEach(
          tile.rows(),
          row -> {
            List<Term.Load> ends =
                nest.lines().stream()
                    .map(
                        line ->
                            code.element(
                                requireNonNull(line.view()), address(tile, row, Term.of(0))))
                    .toList();
            code.add(new Stmt.Copy(ends.get(0), ends.get(1), tile.columns()));
          });
      return;
    }
    Map<Term.Var, Term> uniform = new HashMap<>();
    Point anywhere =
        new Point(
            code,
            address(tile, Term.of(0), Term.of(0)),
            name -> requireNonNull(uniform.get(name)),
            rules);
    for (Line line : nest.lines()) {
      // A variable, so that it is an argument of the loops even if it is a literal.
      if (extents.of(line) == Extents.Extent.UNIFORM) {
        uniform.put(line.name(), code.variable(anywhere.write(line)));
      }
    }
    Nest.Turns turns = nest.turns();
    if (turns == null) {
      passes(tile, uniform);
      return;
    }
    Term count = code.let(code.array(turns.count()).at(Term.of(0)));
    Passes.Pass first = passes.all.get(0);
    if (passes.all.size() == 1 && isSeamless(first)) {
      // The turns are the rows of the loop, and so cost no call.
      Outliner.call(
          code,
          count,
          tile.rows().mul(tile.columns()),
          0,
          (turn, lane) -> new Cell(first, tile, Term.of(0), lane, uniform).write());
    } else {
      code.forEach(count, turn -> passes(tile, uniform));
    }
  }

  private void passes(Tile tile, Map<Term.Var, Term> uniform) {
    for (Passes.Pass pass : passes.all) {
      for (Line line : pass.lines) {
        if (passes.lastReader(line) != null && !outputHomes.containsKey(line)) {
          homes.put(
              line,
              scratch(
                  requireNonNull(line.name()).dtype(),
                  extents.of(line) == Extents.Extent.ROW
                      ? tiling.tileRows()
                      : tiling.tileRows().times(tiling.tileColumns())));
        }
        if (line instanceof Line.Fold fold) {
          code.forEach(
              tile.rows(),
              row ->
                  code.store(
                      home(line, tile, row, Term.of(0)),
                      Term.of(fold.kind().identity(fold.name().dtype()), 0)));
        }
      }
      if (!written.containsAll(pass.lines)) {
        pass(pass, tile, uniform);
      }
      nest.lines().stream()
          .filter(line -> homes.containsKey(line) && passes.lastReader(line) == pass)
          .forEach(line -> spare.add(requireNonNull(homes.get(line))));
    }
  }

  private Scratch scratch(DType dtype, Size length) {
    for (int i = spare.size() - 1; i >= 0; i--) {
      if (spare.get(i).buffer().dtype() == dtype && spare.get(i).length().equals(length)) {
        return spare.remove(i);
      }
    }
    return Scratch.of(buffers, dtype, length, threads);
  }

  private Term.Load home(Line line, Tile tile, Term row, Term column) {
    View output = outputHomes.get(line);
    if (output != null) {
      return code.element(output, address(tile, row, column));
    }
    return requireNonNull(homes.get(line))
        .at(
            code,
            extents.of(line) == Extents.Extent.ROW
                ? row
                : sideways
                    ? column.mul(code.argument(tiling.tileRows())).add(row)
                    : row.mul(code.argument(tiling.tileColumns())).add(column));
  }

  /**
   * Whether each row follows the last in all that a loop touches, so that short rows can run as one
   * long one.
   */
  private boolean isSeamless(Passes.Pass pass) {
    return tiling.columnTiles().is(1)
        && Stream.concat(pass.lines.stream(), pass.inputs.stream())
            .allMatch(
                line ->
                    extents.of(line) != Extents.Extent.ROW
                        && (!outputHomes.containsKey(line)
                            || isSeamless(outputHomes.get(line).layouts()))
                        && ((passes.passOf(line) != null && passes.passOf(line) != pass)
                            || isSeamless(line.layouts())));
  }

  private boolean isSeamless(List<Layout> layouts) {
    return layouts.stream()
        .allMatch(layout -> layout.stride(-2).equals(layout.stride(-1).times(nest.columns())));
  }

  private void pass(Passes.Pass pass, Tile tile, Map<Term.Var, Term> uniform) {
    BiConsumer<Term, Term> body =
        (row, column) -> new Cell(pass, tile, row, column, uniform).write();
    if (pass.perRow) {
      Outliner.call(
          code, Term.of(1), tile.rows(), 0, (outer, lane) -> body.accept(lane, Term.of(0)));
    } else if (addsDownColumns(pass)) {
      Term steps = code.let(tile.rows().shift(-ROWS_AT_ONCE_LOG));
      Outliner.call(
          code,
          steps,
          tile.columns(),
          0,
          (step, lane) -> addRows(pass, tile, step.mul(Term.of(ROWS_AT_ONCE)), lane, uniform));
      if (!isMultiple(nest.rows(), ROWS_AT_ONCE) || !isMultiple(tiling.tileRows(), ROWS_AT_ONCE)) {
        Term done = code.let(steps.mul(Term.of(ROWS_AT_ONCE)));
        Outliner.call(
            code,
            tile.rows().sub(done),
            tile.columns(),
            0,
            (row, lane) -> body.accept(done.add(row), lane));
      }
    } else if (isSeamless(pass) && !sideways) {
      Outliner.call(code, Term.of(1), tile.rows().mul(tile.columns()), 0, body);
    } else if (sideways) {
      Outliner.call(
          code, tile.columns(), tile.rows(), 0, (outer, lane) -> body.accept(lane, outer));
    } else {
      Outliner.call(
          code,
          tile.rows(),
          tile.columns(),
          tiling.columnTiles().is(1) && nest.columns().isKnown() && !tiling.tileRows().is(1)
              ? (int) nest.columns().value()
              : 0,
          body);
    }
  }

  private static boolean isMultiple(Size size, int factor) {
    return size.dividedExactly(Size.of(factor)) != null;
  }

  /**
   * Whether a short loop adds each row to the same totals, as the product of a vector and a matrix
   * does.
   */
  private boolean addsDownColumns(Passes.Pass pass) {
    List<Line> totals =
        pass.lines.stream()
            .filter(line -> line instanceof Line.Accumulate || line instanceof Line.Fold)
            .toList();
    return !sideways
        && !totals.isEmpty()
        && !tiling.tileRows().isAtMost(ROWS_AT_ONCE - 1)
        && pass.cost * ROWS_AT_ONCE <= Lanes.DELICATE_BUDGET
        && totals.stream()
            .allMatch(
                line ->
                    line instanceof Line.Accumulate total
                        && total.view().moves(-1)
                        && !total.view().moves(-2));
  }

  /** Adds several rows, in order, for one load and one store of each total. */
  private void addRows(
      Passes.Pass pass, Tile tile, Term first, Term column, Map<Term.Var, Term> uniform) {
    Map<Line, Stmt.Store> totals = new LinkedHashMap<>();
    for (int row = 0; row < ROWS_AT_ONCE; row++) {
      new Cell(pass, tile, first.add(row), column, uniform).write(totals);
    }
    totals.values().forEach(code::add);
  }

  /** What one loop does at one point of a tile. */
  private final class Cell {
    private final Passes.Pass pass;
    private final Tile tile;
    private final Term row;
    private final Term column;
    private final Map<Term.Var, Term> values;
    private final Point point;

    Cell(Passes.Pass pass, Tile tile, Term row, Term column, Map<Term.Var, Term> uniform) {
      this.pass = pass;
      this.tile = tile;
      this.row = row;
      this.column = column;
      this.values = new HashMap<>(uniform);
      this.point = new Point(code, address(tile, row, column), this::value, rules);
    }

    private Term value(Term.Var name) {
      Term value = values.get(name);
      if (value == null) {
        Line line = extents.definition(name);
        value =
            passes.passOf(line) == null
                ? point.write(line)
                : code.let(home(line, tile, row, column));
        values.put(name, value);
      }
      return value;
    }

    void write() {
      Map<Line, Stmt.Store> totals = new LinkedHashMap<>();
      write(totals);
      totals.values().forEach(code::add);
    }

    /** It leaves the caller to store the totals that each lane has for its own. */
    void write(Map<Line, Stmt.Store> totals) {
      for (Line line : pass.lines) {
        if (written.contains(line)) {
          continue;
        }
        Term value = point.write(line);
        if (line instanceof Line.Fold fold) {
          combine(
              line, home(line, tile, row, column), sideways ? totals : null, fold.kind(), value);
        } else if (line instanceof Line.Accumulate total) {
          Buffer output = total.view().buffer();
          Term copy = copyOf(output, tile.chunk());
          combine(
              line,
              code.array(requireNonNull(partials.get(output)))
                  .at(copy.add(point.address().apply(total.view().layout()))),
              total.view().moves(passes.axisOf(line)) ? totals : null,
              total.kind(),
              value);
        } else if (line.name() != null) {
          values.put(line.name(), value);
          if (passes.lastReader(line) != null) {
            code.store(home(line, tile, row, column), value);
          }
        }
      }
    }

    private void combine(
        Line line,
        Term.Load total,
        @Nullable Map<Line, Stmt.Store> ofLanes,
        Reduction kind,
        Term value) {
      if (ofLanes != null) {
        Stmt.Store before = ofLanes.getOrDefault(line, new Stmt.Store(total, total));
        ofLanes.put(
            line,
            new Stmt.Store(
                before.element(), code.let(before.value().apply(kind.combiner(), value))));
        return;
      }
      Size room =
          (pass.perRow ? Size.ONE : sideways ? tiling.tileColumns() : tiling.tileRows())
              .plus(Lanes.STRIPE_BYTES / Lanes.GRAIN_BYTES)
              .times(Lanes.grain(value.dtype()));
      code.add(
          new Stmt.Accumulate(
              total,
              kind,
              value,
              Scratch.of(buffers, value.dtype(), room, threads).at(code, Term.of(0))));
    }
  }
}
