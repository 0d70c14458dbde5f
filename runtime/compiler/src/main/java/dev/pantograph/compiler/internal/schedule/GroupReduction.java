package dev.pantograph.compiler.internal.schedule;

import dev.pantograph.compiler.internal.kernel.Array;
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
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Reduction;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A nest with accumulations, for a GPU. A {@link Teams team} shares each row of its {@link Grid}.
 * Few long rows are split among several work-groups, so as to fill the device, and a second launch
 * combines their results.
 */
final class GroupReduction {
  /**
   * The fewest and the most runs for one work item: enough to pay for the tree, and few enough for
   * an accurate sum.
   */
  private static final int MIN_SERIAL = 8;

  private static final int MAX_SERIAL = 1024;

  /** So many take no longer than a second launch would. */
  private static final int MAX_UNSPLIT = 64;

  private final Nest nest;
  private final Grid grid;
  private final Teams teams;
  private final long splits;
  private final List<Line.Accumulate> lines;

  /** How many results a work item has a part in. */
  private final int results;

  private final LaunchWriter code = new LaunchWriter();

  private GroupReduction(Nest nest, Target target) {
    this.nest = nest;
    lines = nest.lines(Line.Accumulate.class);
    grid = Grid.of(nest, axis -> !lines.get(0).view().moves(axis));
    teams = Teams.of(target.groupSize(), grid, grid.columns());
    results = grid.reducesRuns() ? 1 : grid.runLength();
    long serial = grid.columns() / teams.width();
    splits =
        serial <= MAX_UNSPLIT
            ? 1
            : Math.min(
                Math.max(
                    target.groups() / teams.groups(grid.rows()), (serial - 1) / MAX_SERIAL + 1),
                serial / MIN_SERIAL);
  }

  /** {@code epilogue} is for a nest that has one accumulation. */
  static List<Launch> schedule(
      Nest nest, @Nullable Inlay epilogue, Target target, Buffers buffers) {
    GroupReduction reduction = new GroupReduction(nest, target);
    List<Inlay> outlets =
        reduction.lines.stream()
            .map(line -> epilogue != null ? epilogue : Inlay.none(line.view().buffer()))
            .toList();
    if (reduction.splits == 1) {
      return List.of(reduction.launch(outlets));
    }
    List<Buffer> partials =
        outlets.stream().map(outlet -> partialsOf(outlet, reduction.splits, buffers)).toList();
    List<Launch> launches =
        new ArrayList<>(List.of(reduction.launch(partials.stream().map(Inlay::none).toList())));
    for (int i = 0; i < outlets.size(); i++) {
      launches.addAll(
          combine(partials.get(i), reduction.lines.get(i).kind(), outlets.get(i), target, buffers));
    }
    return launches;
  }

  /** A buffer with a row for each split of the work that leads to an epilogue. */
  static Buffer partialsOf(Inlay outlet, long splits, Buffers buffers) {
    return buffers.tensor(outlet.link().dtype(), List.of(Size.of(splits), outlet.link().size()));
  }

  static List<Launch> combine(
      Buffer partials, Reduction kind, Inlay outlet, Target target, Buffers buffers) {
    return schedule(
        NestWriter.combine(View.whole(partials), outlet.link(), kind), outlet, target, buffers);
  }

  private Launch launch(List<Inlay> outlets) {
    Map<DType, Array> room = teams.declareRoom(code, nest, results);
    code.forEachInGroups(
        (group, id) -> {
          Term parts = code.argument(Size.of(splits));
          Term split = code.let(group.mod(parts));
          Teams.Member member = teams.member(code, group.div(parts), id, grid.rows());
          List<List<Term.Var>> totals = accumulate(member, split, parts);
          Term place =
              split
                  .mul(code.argument(Size.of(grid.rows())))
                  .add(member.row())
                  .mul(Term.of(results));
          for (int i = 0; i < lines.size(); i++) {
            Inlay outlet = outlets.get(i);
            List<Term> combined =
                teams.combine(code, member, room, lines.get(i).kind(), totals.get(i));
            code.when(member.leads(), () -> outlet.take(code, place, combined));
          }
        });
    return code.finish(
        Size.of(teams.groups(grid.rows()) * splits * teams.groupSize()), nest.points());
  }

  /** For each accumulation, one work item's totals. */
  private List<List<Term.Var>> accumulate(Teams.Member member, Term split, Term parts) {
    List<List<Term.Var>> totals =
        lines.stream()
            .map(
                line ->
                    Stream.generate(() -> Teams.newTotal(code, line.kind(), line.value().dtype()))
                        .limit(results)
                        .toList())
            .toList();
    Term first = code.let(split.mul(member.width()).add(member.lane()));
    Term step = code.let(parts.mul(member.width()));
    Term last = code.argument(Size.of(grid.columns() - 1));
    // A loop of known length is one that a driver can unroll, so that several loads are under way.
    code.forEach(
        code.let(
            member
                .live()
                .and(first.apply(Compare.LE, last))
                .select(last.sub(first).div(step).add(1), Term.of(0))),
        turn -> {
          Run run =
              new Run(
                  code,
                  grid.coordinates(code, member.row(), code.let(turn.mul(step).add(first))),
                  grid.runLength());
          nest.lines().forEach(run::write);
          for (int i = 0; i < lines.size(); i++) {
            List<Term> lanes = run.lanesOf(lines.get(i).value());
            for (int lane = 0; lane < lanes.size(); lane++) {
              Term.Var total = totals.get(i).get(lane % results);
              code.assign(total, total.apply(lines.get(i).kind().combiner(), lanes.get(lane)));
            }
          }
        });
    return totals;
  }
}
