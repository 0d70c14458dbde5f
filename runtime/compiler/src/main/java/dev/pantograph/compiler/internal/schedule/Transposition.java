package dev.pantograph.compiler.internal.schedule;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.nest.LaunchWriter;
import dev.pantograph.compiler.internal.nest.Line;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.plan.Task;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.View;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A copy on a GPU that reads contiguously along one axis, and writes along another. A square in the
 * work-group's shared memory makes both sides coalesce.
 */
final class Transposition {
  private static final int SIDE = 32;

  private Transposition() {}

  static boolean suits(Nest nest) {
    return nest.lines().size() == 2
        && nest.lines().get(0) instanceof Line.Read from
        && nest.lines().get(1) instanceof Line.Write to
        && Task.transposes(from.view())
        && from.view().dtype() == to.view().dtype()
        && !to.view().skips(-1);
  }

  static Launch schedule(Nest nest, int groupSize) {
    View from = requireNonNull(nest.lines().get(0).view());
    View to = requireNonNull(nest.lines().get(1).view());
    int down = from.layout().strides().lastIndexOf(Size.ONE);
    int across = nest.dims().size() - 1;
    List<Size> counts = new ArrayList<>(nest.dims());
    IntStream.of(down, across)
        .forEach(axis -> counts.set(axis, counts.get(axis).partsOf(Size.of(SIDE))));
    LaunchWriter code = new LaunchWriter();
    // The padding keeps a column off a single bank.
    Array square = code.declare(Array.loaded(from.dtype()), SIDE * (SIDE + 1), true);
    code.forEachInGroups(
        (group, id) -> {
          List<Term> corner = code.unravel(group, counts.stream().map(code::argument).toList());
          for (View view : List.of(from, to)) {
            code.forEach(
                Term.of(SIDE * SIDE / groupSize),
                turn -> {
                  List<Term> slot =
                      code.unravel(
                          code.let(turn.mul(Term.of(groupSize)).add(id)),
                          List.of(Term.of(SIDE), Term.of(SIDE)));
                  Term row = slot.get(view.equals(from) ? 1 : 0);
                  Term column = slot.get(view.equals(from) ? 0 : 1);
                  List<Term> at = new ArrayList<>(corner);
                  at.set(down, code.let(corner.get(down).mul(Term.of(SIDE)).add(row)));
                  at.set(across, code.let(corner.get(across).mul(Term.of(SIDE)).add(column)));
                  Term.Load held = square.at(row.mul(Term.of(SIDE + 1)).add(column));
                  Term.Load element = code.element(view, layout -> code.address(layout, at));
                  code.when(
                      at.get(down)
                          .lt(code.argument(nest.dims().get(down)))
                          .and(at.get(across).lt(code.argument(nest.columns()))),
                      () ->
                          code.store(
                              view.equals(from) ? held : element,
                              view.equals(from) ? element : held));
                });
            code.barrier();
          }
        });
    return code.finish(Size.product(counts).times(groupSize), nest.points());
  }
}
