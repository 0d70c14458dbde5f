package dev.pantograph.compiler.internal.schedule;

import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.nest.LaunchWriter;
import dev.pantograph.compiler.internal.nest.Walk;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffers;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Walks. A lane on its own keeps its state in variables. Where a thread has many lanes, they
 * advance together as vectors, with their state in scratch, so that memory is read in order.
 */
final class Walks {
  /** The fewest and the most lanes that advance together. */
  private static final int MIN_BUNDLE = 16;

  private static final int MAX_BUNDLE = 512;

  /** The most lanes that take their steps in turn, so that no step waits for the one before it. */
  private static final int MAX_ABREAST = 4;

  private Walks() {}

  static Launch schedule(Walk walk, Target target, Buffers buffers) {
    LaunchWriter code = new LaunchWriter();
    boolean alone = target.hasWorkGroups() || walk.lanes().isAtMost(MIN_BUNDLE - 1);
    Size parts =
        target.hasWorkGroups()
            ? walk.lanes()
            : alone ? Size.ONE : walk.lanes().partsOf(Size.of(MAX_BUNDLE));
    code.forEachItem(
        item -> {
          List<Term> place =
              code.unravel(item, List.of(code.argument(walk.lines()), code.size(parts)));
          walk.body()
              .write(
                  code,
                  place.get(0),
                  (from, to, steps) -> {
                    if (target.hasWorkGroups()) {
                      inVariables(code, from, to, steps, List.of(place.get(1)));
                    } else if (walk.lanes().isKnown() && walk.lanes().isAtMost(MAX_ABREAST)) {
                      List<Term> lanes =
                          IntStream.range(0, (int) walk.lanes().value())
                              .mapToObj(Term::of)
                              .toList();
                      inVariables(code, from, to, steps, lanes);
                    } else if (alone) {
                      code.forEach(
                          code.size(walk.lanes()),
                          lane -> inVariables(code, from, to, steps, List.of(lane)));
                    } else {
                      Term first = code.let(place.get(1).mul(Term.of(MAX_BUNDLE)));
                      Term width =
                          code.let(code.size(walk.lanes()).sub(first).min(Term.of(MAX_BUNDLE)));
                      List<Scratch> state =
                          steps.start(first).stream()
                              .map(
                                  part ->
                                      Scratch.of(
                                          buffers,
                                          part.dtype(),
                                          Size.of(MAX_BUNDLE),
                                          target.threads()))
                              .toList();
                      new Bundle(
                              code,
                              steps,
                              state,
                              first,
                              width,
                              parts.is(1) ? (int) walk.lanes().value() : 0)
                          .advance(from, to);
                    }
                  });
        });
    return code.finish(walk.lines().times(parts), walk.work());
  }

  private static void inVariables(
      LaunchWriter code, Term from, Term to, Walk.Steps steps, List<Term> lanes) {
    Map<Term, List<Term.Var>> states = new LinkedHashMap<>();
    lanes.forEach(
        lane -> states.put(lane, steps.start(lane).stream().map(code::variable).toList()));
    code.forEach(
        from,
        to,
        Stmt.Spread.SERIAL,
        position ->
            states.forEach(
                (lane, state) -> {
                  List<Term> next =
                      steps.step(state.stream().<Term>map(code::variable).toList(), position, lane);
                  IntStream.range(0, state.size())
                      .forEach(i -> code.assign(state.get(i), next.get(i)));
                }));
    states.forEach((lane, state) -> steps.finish(List.copyOf(state), lane));
  }

  /** {@code width} lanes from {@code first} on. */
  private record Bundle(
      LaunchWriter code,
      Walk.Steps steps,
      List<Scratch> state,
      Term first,
      Term width,
      int fixedLanes) {
    void advance(Term from, Term to) {
      if (!state.isEmpty()) {
        Outliner.call(
            code,
            Term.of(1),
            width,
            fixedLanes,
            (row, lane) -> save(steps.start(first.add(lane)), lane));
      }
      Outliner.call(
          code,
          to.sub(from),
          width,
          fixedLanes,
          (row, lane) -> save(steps.step(load(lane), from.add(row), first.add(lane)), lane));
      if (!code.nested(() -> steps.finish(load(first), first)).isEmpty()) {
        Outliner.call(
            code,
            Term.of(1),
            width,
            fixedLanes,
            (row, lane) -> steps.finish(load(lane), first.add(lane)));
      }
    }

    private List<Term> load(Term lane) {
      return state.stream().<Term>map(part -> part.at(code, lane)).toList();
    }

    private void save(List<Term> values, Term lane) {
      IntStream.range(0, values.size())
          .forEach(i -> code.store(state.get(i).at(code, lane), values.get(i)));
    }
  }
}
