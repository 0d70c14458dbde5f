package dev.pantograph.tracing.internal.control;

import static java.util.Objects.requireNonNull;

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
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.tree.JumpInsnNode;

/**
 * Takes one call of a method along all its paths. A lone path is simply run. Of several, one runs
 * in a branch of an {@code If} for as long as no other can join it, and the rest in the other
 * branch. So no code is traced twice, be it after {@code &&}, {@code break} or {@code return}.
 *
 * <p>An <em>extent</em> says how far frames may run.
 */
public final class Walker {
  /**
   * Frames at one position that differ in more than their leaves run apart, which traces code
   * twice.
   */
  private static final int MAX_PATHS = 64;

  private final Stepper interpreter;
  private final Flow flow;

  /** The jumps that Java values have decided. */
  final BitSet decided = new BitSet();

  public Walker(Stepper interpreter, Flow flow) {
    this.interpreter = interpreter;
    this.flow = flow;
  }

  /** Runs until every path has left the extent. */
  public Paths run(Paths start, Predicate<Frame> extent) {
    Paths paths = start.pruned();
    while (paths.any(extent)) {
      paths = step(paths, extent).pruned();
    }
    return paths;
  }

  Paths step(Paths paths, Predicate<Frame> extent) {
    return paths.isCertain() ? advance(paths.first(), extent) : branch(paths, extent);
  }

  /** Runs a lone path until it forks or leaves the extent. */
  private Paths advance(Frame frame, Predicate<Frame> extent) {
    for (int held = frame.monitors; extent.test(frame); ) {
      Flow.Loop loop = flow.loopAt(frame.next);
      if (loop != null) {
        return new LoopWalker(interpreter, this, flow, loop).run(frame);
      }
      Paths forked = interpreter.step(frame);
      if (forked != null) {
        return forked;
      }
      if (frame.code.instructions[frame.at] instanceof JumpInsnNode) {
        decided.set(frame.at);
      }
      if (frame.monitors > held) {
        // Java can hold a monitor only within a block.
        int inside = frame.monitors;
        synchronized (frame.popObject()) {
          return run(Paths.of(frame), extent.and(each -> each.monitors >= inside));
        }
      }
      held = frame.monitors;
    }
    return Paths.of(frame);
  }

  private Paths branch(Paths paths, Predicate<Frame> extent) {
    if (paths.all().size() > MAX_PATHS) {
      throw Refusals.of(
          "branches on tensors leave more than %d combinations of Java objects here. Choose among"
              + " tensors or numbers instead.",
          MAX_PATHS);
    }
    List<Frame> ready = paths.where(extent).stream().map(Paths.Path::frame).toList();
    Frame first =
        ready.stream()
            .filter(
                frame ->
                    ready.stream()
                        .noneMatch(
                            other ->
                                other.next != frame.next && flow.reach(other.next).get(frame.next)))
            .min(
                Comparator.<Frame, Boolean>comparing(frame -> !flow.isDoomed(frame.next))
                    .thenComparing(frame -> frame.next))
            .orElse(ready.get(0));
    int position = first.next;
    List<Paths.Path> elsewhere = paths.where(frame -> frame.next != position);
    if (elsewhere.isEmpty()) {
      Predicate<Frame> apart = extent.and(whileDifferent(ready));
      return conditional(
          paths.all().subList(0, 1),
          apart,
          paths.all().subList(1, paths.all().size()),
          apart,
          false);
    }
    return conditional(
        paths.where(frame -> frame.next == position),
        avoiding(
            extent,
            ready.stream().mapToInt(frame -> frame.next).filter(other -> other != position)),
        elsewhere,
        avoiding(extent, IntStream.of(position)),
        false);
  }

  /**
   * An extent without what some positions lead to. Code that must throw is run wherever it is met,
   * so that its path ends there.
   */
  Predicate<Frame> avoiding(Predicate<Frame> extent, IntStream positions) {
    BitSet reached = new BitSet();
    positions.forEach(position -> reached.or(flow.reach(position)));
    return frame -> (!reached.get(frame.next) || flow.isDoomed(frame.next)) && extent.test(frame);
  }

  /** Lasts as long as whatever keeps some frames from merging can still be read. */
  private Predicate<Frame> whileDifferent(List<Frame> frames) {
    BitSet different = new BitSet();
    flow.liveAt(frames.get(0).next).stream()
        .filter(
            slot ->
                frames.stream().map(frame -> skeletonOf(frame.slot(slot), false)).distinct().count()
                    > 1)
        .forEach(different::set);
    return frame -> frame.hasOperands() || flow.liveAt(frame.next).intersects(different);
  }

  private List<@Nullable Object> skeletonOf(@Nullable Object value, boolean lenient) {
    FrameFlattener flattener = interpreter.flattener(lenient, leaf -> leaf);
    flattener.walk(value);
    return flattener.skeleton;
  }

  private Paths conditional(
      List<Paths.Path> chosen,
      Predicate<Frame> chosenExtent,
      List<Paths.Path> rest,
      Predicate<Frame> restExtent,
      boolean lenient) {
    Tensor condition = chosen.stream().map(Paths.Path::condition).reduce(Tensor::or).orElseThrow();
    Trace outer = requireNonNull(Scope.current().trace());
    List<Trace> regions = List.of(outer.newRegion(), outer.newRegion());
    Paths taken = regions.get(0).call(() -> run(new Paths(chosen), chosenExtent));
    // After a branch that only fails, the rest needs no branch of its own.
    boolean fails = taken.all().isEmpty();
    Paths other = fails ? Paths.NONE : regions.get(1).call(() -> run(new Paths(rest), restExtent));
    Merger merger =
        new Merger(
            interpreter,
            List.of(new Merger.Side(taken, regions.get(0)), new Merger.Side(other, regions.get(1))),
            condition,
            lenient);
    List<Region> branches =
        IntStream.range(0, 2)
            .mapToObj(
                side ->
                    regions
                        .get(side)
                        .call(() -> regions.get(side).finish(merger.outputs(side, List.of()))))
            .toList();
    List<Tensor> results =
        Dispatch.applyAll(
            outer,
            List.of(condition),
            (emitter, in) -> ControlFlow.conditional(in.get(0), branches));
    return fails ? new Paths(rest) : merger.rebuild(results);
  }

  /** Makes one of the frames that have returned, for a caller that can take only one value. */
  public Frame unite(Paths returned) {
    if (returned.isCertain()) {
      return returned.first();
    }
    List<List<@Nullable Object>> kinds =
        returned.all().stream()
            .map(path -> skeletonOf(path.frame().outcome(), true))
            .distinct()
            .toList();
    if (kinds.size() > 1) {
      throw Refusals.of(
          "%s returns %s on one path and %s on another, and a tensor decides which. They may differ"
              + " only in their tensors and primitives.",
          returned.first().code.method.name, kinds.get(0), kinds.get(1));
    }
    Paths paths = returned;
    while (!paths.isCertain()) {
      List<Paths.Path> all = paths.all();
      List<Paths.Path> pair = all.subList(0, 2);
      Frame joined =
          conditional(pair.subList(0, 1), frame -> false, pair.subList(1, 2), frame -> false, true)
              .first();
      paths =
          new Paths(
              Stream.concat(
                      Stream.of(
                          new Paths.Path(
                              joined, pair.get(0).condition().or(pair.get(1).condition()))),
                      all.stream().skip(2))
                  .toList());
    }
    return paths.first();
  }
}
