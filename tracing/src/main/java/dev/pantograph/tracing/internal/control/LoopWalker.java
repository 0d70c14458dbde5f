package dev.pantograph.tracing.internal.control;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.graph.internal.build.ControlFlow;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.classfile.Flow;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.Trace;
import dev.pantograph.tracing.internal.frame.Frame;
import dev.pantograph.tracing.internal.frame.Paths;
import dev.pantograph.tracing.internal.frame.Refusals;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One run of a loop. It is a Java loop for as long as Java values decide that it goes on. Once a
 * tensor does, the rest becomes a {@code While}, which starts at the test that found that out.
 */
final class LoopWalker {
  /** The ops that a loop may unroll into before a warning, and before an error. */
  private static final int MANY_OPS = 10_000;

  private static final int MAX_OPS = 1_000_000;

  /**
   * How often a loop is unrolled under conditions, if it cannot be rolled but has a bound in Java.
   */
  private static final int MAX_CONDITIONAL_TURNS = 1000;

  /** How many turns a local may take to settle into a kind, as one that starts as null does. */
  private static final int MAX_PEELED_TURNS = 3;

  private static final int MAX_PASSES = 32;
  private static final String KEEP_ROLLED =
      "To keep it rolled, loop over a tensor: for (Tensor i : range(n)).";

  private final Stepper interpreter;
  private final Walker walker;
  private final Flow flow;
  private final Flow.Loop loop;
  private final Predicate<Frame> body;
  private final Trace trace = requireNonNull(Scope.current().trace());
  private final int opsBefore = trace.opCount();
  private int turns;
  private int conditionalTurns;
  private int peeled;
  private int nextAttempt;
  private @Nullable PantographException obstacle;

  LoopWalker(Stepper interpreter, Walker walker, Flow flow, Flow.Loop loop) {
    this.interpreter = interpreter;
    this.walker = walker;
    this.flow = flow;
    this.loop = loop;
    this.body =
        frame -> !isAtHeader(frame) && (loop.body().get(frame.next) || flow.isDoomed(frame.next));
  }

  private boolean isAtHeader(Frame frame) {
    return frame.next == loop.header();
  }

  /** Gives the paths that leave the loop. */
  Paths run(Frame entry) {
    Paths paths = Paths.of(entry);
    while (true) {
      Paths rolled =
          obstacle == null
                  && turns >= nextAttempt
                  && !paths.isCertain()
                  && !flow.retriesSwitch(loop)
              ? tryToRoll(paths)
              : null;
      if (rolled != null) {
        return rolled;
      }
      paths = paths.pruned();
      if (paths.any(body)) {
        paths = walker.step(paths, body);
      } else if (paths.any(this::isAtHeader)) {
        countTurn(paths);
        enter(paths);
      } else {
        return paths;
      }
    }
  }

  /** The header is a label, so stepping over it does nothing but start a turn. */
  private Paths enter(Paths paths) {
    paths.where(this::isAtHeader).forEach(path -> path.frame().next++);
    return paths;
  }

  private void countTurn(Paths paths) {
    Cancellation.current().poll();
    turns++;
    if (obstacle != null && !paths.isCertain() && ++conditionalTurns > MAX_CONDITIONAL_TURNS) {
      throw obstacle;
    }
    int ops = trace.opCount() - opsBefore;
    if (ops > MAX_OPS) {
      throw obstacle != null
          ? obstacle
          : Refusals.of("this loop unrolls into more than %d ops. %s", MAX_OPS, KEEP_ROLLED);
    }
    if (ops > MANY_OPS && turns > 100) {
      interpreter.warnOnce("a loop unrolls into more than " + MANY_OPS + " ops. " + KEEP_ROLLED);
    }
  }

  /**
   * Null unless one path is within the loop, at a place that every turn passes, and a tensor
   * decides whether it is real.
   */
  private @Nullable Paths tryToRoll(Paths paths) {
    List<Paths.Path> inside = paths.where(body.or(this::isAtHeader));
    Paths.Path cut = inside.size() == 1 ? inside.get(0) : null;
    if (cut == null
        || isAtHeader(cut.frame())
        || !loop.body().get(cut.frame().next)
        || cut.isKnownToBe(false)
        || !flow.isUnavoidable(loop, cut.frame().next)) {
      return null;
    }
    try {
      nextAttempt = turns + 1;
      return roll(
          new Paths(
              Stream.concat(inside.stream(), paths.all().stream().filter(path -> !path.equals(cut)))
                  .toList()));
    } catch (PantographException failure) {
      // The attempt changed nothing, since it was under tensor control.
      if (!cut.isKnownToBe(true)
          && walker.decided.stream().noneMatch(at -> flow.isExit(loop, at))) {
        throw failure;
      }
      obstacle = failure;
      return null;
    }
  }

  /**
   * Traces the body until what it carries stops widening. The first path is the one inside. Null if
   * a turn must be peeled off first.
   */
  private @Nullable Paths roll(Paths initial) {
    List<Merger.Side> sides = new ArrayList<>(List.of(new Merger.Side(initial, null)));
    Merger carried = new Merger(interpreter, sides, null, false);
    while (sides.size() <= MAX_PASSES) {
      Trace step = trace.newRegion();
      List<Tensor> state = step.addParameters(carried.types());
      Merger before = carried;
      sides.add(new Merger.Side(step.call(() -> turn(before.rebuild(state).first())), step));
      carried = new Merger(interpreter, sides, null, false);
      if (carried.models().stream().filter(body.or(this::isAtHeader)).count() > 1) {
        if (++peeled > MAX_PEELED_TURNS) {
          break;
        }
        return null;
      }
      if (carried.signature().equals(before.signature())) {
        return emit(carried, step, state, sides.size() - 1);
      }
    }
    throw Refusals.of(
        "this loop on a tensor changes a Java object, or the rank of a tensor, from turn to turn."
            + " It can carry tensors, primitives, a TensorList, and records, lists and arrays of a"
            + " fixed size.");
  }

  /** Once round, from the cut to the cut. */
  private Paths turn(Frame cut) {
    Predicate<Frame> beforeCut = walker.avoiding(body, IntStream.of(cut.next));
    return walker.run(enter(walker.run(Paths.of(cut), body)), beforeCut);
  }

  private Paths emit(Merger carried, Trace step, List<Tensor> state, int lastSide) {
    Region turn = step.call(() -> step.finish(carried.outputs(lastSide, state)));
    Region test =
        trace.region(
            carried.types(), values -> List.of(carried.rebuild(values).all().get(0).condition()));
    List<Paths.Path> after =
        carried
            .rebuild(
                Dispatch.applyAll(
                    trace,
                    carried.outputs(0, List.of()),
                    (emitter, in) -> ControlFlow.loop(emitter, in, test, turn)))
            .all();
    return new Paths(after.subList(1, after.size()));
  }
}
