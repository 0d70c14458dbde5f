package dev.pantograph.tracing.internal.gradient;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.build.ControlFlow;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.build.TurnBound;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The gradient of a loop is a loop that runs backwards. The forward loop also counts its iterations
 * and pushes each residual on a list; the backward loop pops them, carries the state's cotangents,
 * and sums the invariants'.
 */
final class LoopGradient implements RegionGradient {
  private final int stateSize;
  private final List<Expr> invariants;
  private final Linearization body;

  /** The forward loop's results: the state, the count, and a list for each residual. */
  private final List<Expr> finals;

  LoopGradient(While loop, List<Expr> inputs, Predicate<Operand> watched) {
    stateSize = loop.stateSize();
    invariants = inputs.subList(stateSize, inputs.size());
    body =
        linearize(
            loop,
            IntStream.range(0, inputs.size())
                .filter(i -> watched.test(inputs.get(i).operand()))
                .boxed()
                .collect(Collectors.toCollection(HashSet::new)));
    Emitter emitter = inputs.get(0).emitter();
    List<Expr> initial = new ArrayList<>(inputs.subList(0, stateSize));
    initial.add(Numerics.zero(emitter, DType.INT32));
    Expr capacity = new TurnBound(loop, inputs, false).turns();
    body.residualTypes().forEach(type -> initial.add(Numerics.emptyList(capacity, type)));
    finals =
        ControlFlow.loop(
            emitter,
            initial,
            types ->
                Region.build(
                    types, (inner, state) -> inner.inline(loop.condition(), arguments(state))),
            types -> Region.build(types, this::forwardStep));
  }

  /**
   * A part of the state is watched from the start if it comes to depend on a watched value in any
   * iteration.
   */
  private static Linearization linearize(While loop, Set<Integer> watched) {
    while (true) {
      Linearization body = new Linearization(loop.body(), watched::contains, loop.stateSize());
      if (!watched.addAll(
          IntStream.range(0, loop.stateSize()).filter(body::isWatched).boxed().toList())) {
        return body;
      }
    }
  }

  private List<Expr> arguments(List<Expr> state) {
    return Stream.concat(state.stream().limit(stateSize), invariants.stream()).toList();
  }

  private List<Expr> forwardStep(Emitter emitter, List<Expr> state) {
    List<Expr> results = emitter.inline(body.forward(), arguments(state));
    List<Expr> next = new ArrayList<>(results.subList(0, stateSize));
    next.add(state.get(stateSize).add(1));
    for (int i = stateSize; i < results.size(); i++) {
      next.add(
          state
              .get(i + 1)
              .apply(new ListOp(ListOp.Kind.PUSH, results.get(i).type()), results.get(i)));
    }
    return next;
  }

  @Override
  public List<Operand> outputs() {
    return Expr.operands(finals.subList(0, stateSize));
  }

  @Override
  public boolean accumulates(int input) {
    return input >= stateSize;
  }

  @Override
  public List<@Nullable Expr> apply(
      Emitter emitter,
      List<@Nullable Expr> upstream,
      IntPredicate wanted,
      Map<Integer, Expr> totals) {
    SortedMap<Integer, Expr> seeds = Linearization.present(upstream);
    List<Integer> carried =
        reachedFrom(seeds.keySet()).stream().filter(i -> i < stateSize || wanted.test(i)).toList();
    List<Expr> initial =
        new ArrayList<>(emitter.wrap(Expr.operands(finals.subList(stateSize, finals.size()))));
    List<Expr> primals = emitter.wrap(Expr.operands(arguments(finals)));
    int firstCotangent = initial.size();
    for (int i : carried) {
      Expr start =
          seeds.containsKey(i)
              ? seeds.get(i)
              : totals.containsKey(i)
                  ? emitter.wrap(totals.get(i).operand())
                  : Numerics.zerosLike(primals.get(i));
      initial.add(i < stateSize ? start : Precision.widened(start));
    }
    List<Expr> results =
        ControlFlow.loop(
            emitter,
            initial,
            types -> Region.build(types, (inner, state) -> List.of(state.get(0).gt(0))),
            types -> Region.build(types, (inner, state) -> backwardStep(inner, state, carried)));
    List<@Nullable Expr> gradients = new ArrayList<>(Collections.nCopies(primals.size(), null));
    IntStream.range(0, carried.size())
        .forEach(i -> gradients.set(carried.get(i), results.get(firstCotangent + i)));
    return gradients;
  }

  /**
   * The inputs that get a cotangent in some iteration. The others get no zeros, which could meet an
   * infinite slope.
   */
  private SortedSet<Integer> reachedFrom(Set<Integer> seeded) {
    SortedSet<Integer> reached = new TreeSet<>(seeded);
    reached.removeIf(i -> !body.isWatchedParameter(i));
    boolean grew = true;
    while (grew) {
      grew = reached.addAll(body.reachedFrom(Set.copyOf(reached.headSet(stateSize))));
    }
    return reached;
  }

  /** The state is the count, the lists, and then a cotangent for each input in {@code carried}. */
  private List<Expr> backwardStep(Emitter emitter, List<Expr> state, List<Integer> carried) {
    List<Expr> next = new ArrayList<>(List.of(state.get(0).add(-1)));
    List<Expr> saved = new ArrayList<>();
    for (ValueType type : body.residualTypes()) {
      List<Expr> popped =
          emitter.apply(new ListOp(ListOp.Kind.POP, type), List.of(state.get(next.size())));
      next.add(popped.get(0));
      saved.add(popped.get(1));
    }
    SortedMap<Integer, Expr> cotangents = new TreeMap<>();
    carried.forEach(i -> cotangents.put(i, state.get(next.size() + cotangents.size())));
    Linearization.Pass pass = body.pass(emitter, invariants, saved);
    Map<Integer, Cotangent> sums =
        pass.sums(cotangents.headMap(stateSize), cotangents.tailMap(stateSize));
    cotangents.forEach(
        (i, soFar) -> {
          Cotangent sum = sums.get(i);
          if (i < stateSize) {
            next.add(sum == null ? pass.zerosFor(i) : sum.finish(soFar.type()));
          } else {
            next.add(requireNonNull(sum).total());
          }
        });
    return next;
  }
}
