package dev.pantograph.compiler.internal.schedule;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.nest.LaunchWriter;
import dev.pantograph.compiler.internal.nest.Line;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.graph.DType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A nest that works by rows, for a GPU. A {@link Teams team} keeps its row in registers, and goes
 * over it once for each <em>phase</em>, which ends in the folds that the next one needs.
 */
final class GroupRows {
  /** The fewest elements of a row that a work item keeps. */
  private static final int MIN_KEPT = 4;

  private final Nest nest;
  private final Extents extents;
  private final Grid grid;
  private final Teams teams;

  /** How many runs of its row a work item has. */
  private final int kept;

  private final LaunchWriter code = new LaunchWriter();
  private final Map<Term.Var, List<Term>> values = new HashMap<>();

  /** For each value that a later phase needs, the elements of a work item's runs. */
  private final Map<Term.Var, Array> registers = new LinkedHashMap<>();

  private final Map<DType, Array> room;

  private GroupRows(Nest nest, Target target) {
    this.nest = nest;
    extents = new Extents(nest);
    grid = Grid.of(nest, axis -> axis == nest.dims().size() - 1);
    kept =
        (int)
            Math.max(
                MIN_KEPT / grid.runLength(),
                Teams.covering((grid.columns() - 1) / target.groupSize() + 1));
    teams = Teams.of(target.groupSize(), grid, (grid.columns() - 1) / kept + 1);
    room = teams.declareRoom(code, nest, 1);
  }

  static Launch schedule(Nest nest, Target target) {
    return new GroupRows(nest, target).launch();
  }

  private Launch launch() {
    IdentityHashMap<Line, Integer> phases = phases();
    for (Line line : nest.lines()) {
      for (Line source : extents.sources(line)) {
        if (extents.of(source) == Extents.Extent.POINT
            && !Objects.equals(phases.get(source), phases.get(line))) {
          registers.computeIfAbsent(
              requireNonNull(source.name()),
              name -> code.declare(name.dtype(), kept * grid.runLength(), false));
        }
      }
    }
    code.forEachInGroups(
        (group, id) -> {
          Teams.Member member = teams.member(code, group, id, grid.rows());
          Run row = new Run(code, grid.coordinates(code, member.row(), Term.of(0)), 1, values);
          nest.lines().stream()
              .collect(Collectors.groupingBy(phases::get, TreeMap::new, Collectors.toList()))
              .values()
              .forEach(lines -> phase(lines, member, row));
        });
    return code.finish(Size.of(teams.groups(grid.rows()) * teams.groupSize()), nest.points());
  }

  /**
   * A line belongs to the phase after the last fold that it depends on. An element is read in the
   * first that needs it, and so takes no register before.
   */
  private IdentityHashMap<Line, Integer> phases() {
    IdentityHashMap<Line, Integer> phases = new IdentityHashMap<>();
    IdentityHashMap<Line, Integer> firstUses = new IdentityHashMap<>();
    for (Line line : nest.lines()) {
      List<Line> sources = extents.sources(line);
      int phase =
          sources.stream()
              .mapToInt(
                  source ->
                      requireNonNull(phases.get(source)) + (source instanceof Line.Fold ? 1 : 0))
              .max()
              .orElse(0);
      phases.put(line, phase);
      sources.stream()
          .filter(
              source -> source instanceof Line.Read && extents.of(source) == Extents.Extent.POINT)
          .forEach(read -> firstUses.merge(read, phase, Math::min));
    }
    phases.putAll(firstUses);
    return phases;
  }

  /**
   * Every lane of a team computes what is per row, and the first stores or refuses it. A team past
   * the last row has folded nothing, and must do neither.
   */
  private void phase(List<Line> lines, Teams.Member member, Run row) {
    List<Line> perPoint = new ArrayList<>();
    Map<Line.Fold, Term.Var> totals = new LinkedHashMap<>();
    for (Line line : lines) {
      if (line instanceof Line.Fold fold) {
        totals.put(fold, Teams.newTotal(code, fold.kind(), fold.value().dtype()));
      }
      if (line instanceof Line.Fold || extents.of(line) == Extents.Extent.POINT) {
        perPoint.add(line);
      } else if (line instanceof Line.Write || line instanceof Line.Refuse) {
        code.when(member.leads(), () -> row.write(line));
      } else {
        row.write(line);
      }
    }
    if (!perPoint.isEmpty()) {
      code.unrolled(
          kept,
          slot -> {
            Term column =
                code.let(
                    slot.mul(member.width()).add(member.lane()).mul(Term.of(grid.runLength())));
            List<Term> first = new ArrayList<>(row.first());
            first.set(first.size() - 1, column);
            code.when(
                member.live().and(column.lt(code.argument(nest.columns()))),
                () ->
                    atRun(perPoint, new Run(code, first, grid.runLength(), values), slot, totals));
          });
    }
    totals.forEach(
        (fold, total) ->
            values.put(
                fold.name(), teams.combine(code, member, room, fold.kind(), List.of(total))));
  }

  private void atRun(List<Line> lines, Run run, Term slot, Map<Line.Fold, Term.Var> totals) {
    Term start = slot.mul(Term.of(run.length()));
    registers.forEach(
        (name, array) ->
            values.put(
                name,
                IntStream.range(0, run.length()).<Term>mapToObj(array.at(start)::next).toList()));
    for (Line line : lines) {
      run.write(line);
      Array register = registers.get(line.name());
      if (line instanceof Line.Fold fold) {
        Term.Var total = requireNonNull(totals.get(fold));
        run.lanesOf(fold.value())
            .forEach(value -> code.assign(total, total.apply(fold.kind().combiner(), value)));
      } else if (register != null) {
        List<Term> lanes = run.lanesOf(requireNonNull(line.name()));
        IntStream.range(0, lanes.size())
            .forEach(lane -> code.store(register.at(start).next(lane), lanes.get(lane)));
      }
    }
  }
}
