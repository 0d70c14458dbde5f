package dev.pantograph.compiler.internal.schedule;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.nest.LaunchWriter;
import dev.pantograph.compiler.internal.nest.Line;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.Buffers;
import dev.pantograph.compiler.internal.view.View;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** A nest for a GPU. Without a reduction, each work item takes one {@link Run} of points. */
final class WorkGroups {
  private WorkGroups() {}

  static List<Launch> schedule(Nest nest, Target target, Buffers buffers) {
    if (nest.byRow()) {
      return List.of(GroupRows.schedule(nest, target));
    }
    if (!nest.lines(Line.Accumulate.class).isEmpty()) {
      return GroupReduction.schedule(nest, null, target, buffers);
    }
    Nest.Turns turns = nest.turns();
    if (turns != null) {
      return List.of(repeated(nest, turns));
    }
    return List.of(
        Transposition.suits(nest)
            ? Transposition.schedule(nest, target.groupSize())
            : pointwise(nest));
  }

  private static Launch pointwise(Nest nest) {
    Grid grid = Grid.ofPoints(nest);
    int length = grid.runLength();
    LaunchWriter code = new LaunchWriter();
    code.forEachItem(
        item -> {
          List<Term> first = grid.coordinates(code, item, Term.of(0));
          Runnable whole = () -> nest.lines().forEach(new Run(code, first, length)::write);
          if (nest.columns().value() % length == 0) {
            whole.run();
            return;
          }
          Term column = first.get(first.size() - 1);
          Term columns = code.argument(nest.columns());
          code.when(
              column.lt(columns.add(1 - length)),
              whole,
              () ->
                  code.forEach(
                      column,
                      columns,
                      Stmt.Spread.SERIAL,
                      each -> {
                        List<Term> point = new ArrayList<>(first);
                        point.set(point.size() - 1, each);
                        nest.lines().forEach(new Run(code, point, 1)::write);
                      }));
        });
    return code.finish(Size.of(grid.rows()), nest.points());
  }

  /** Each point's state stays in registers for all of its turns. */
  private static Launch repeated(Nest nest, Nest.Turns turns) {
    Grid grid = new Grid(nest, 1, axis -> false);
    List<Line.Write> writes = nest.lines(Line.Write.class);
    LaunchWriter code = new LaunchWriter();
    code.forEachItem(
        item -> {
          Run run = new Run(code, grid.coordinates(code, item, Term.of(0)), 1);
          Map<Buffer, Term.Var> state = new LinkedHashMap<>();
          Function<Line.Write, Term.Load> element =
              write -> code.element(write.view(), layout -> code.address(layout, run.first()));
          writes.forEach(
              write -> state.put(write.view().buffer(), code.variable(element.apply(write))));
          Function<View, Term.Var> stateOf = view -> requireNonNull(state.get(view.buffer()));
          nest.lines(Line.Read.class).stream()
              .filter(read -> !nest.isState(read))
              .forEach(run::write);
          code.forEach(
              code.let(code.array(turns.count()).at(Term.of(0))),
              turn -> {
                for (Line line : nest.lines()) {
                  if (line instanceof Line.Read read && nest.isState(read)) {
                    run.values()
                        .put(read.name(), List.of(code.variable(stateOf.apply(read.view()))));
                  } else if (line.view() == null) {
                    run.write(line);
                  }
                }
                writes.forEach(
                    write ->
                        code.assign(
                            stateOf.apply(write.view()),
                            run.lanesOf(write.value()).get(0).narrowed(write.view().dtype())));
              });
          writes.forEach(write -> code.store(element.apply(write), stateOf.apply(write.view())));
        });
    return code.finish(nest.points(), nest.points().times(turns.most()));
  }
}
