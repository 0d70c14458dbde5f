package dev.pantograph.compiler.internal.rewrite;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.shape.Steadiness;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.build.ControlFlow;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Splits a loop that steps tensors elementwise, for a number of turns that those do not decide. One
 * loop counts the turns, and a second hands them to an {@link Iteration} in batches.
 */
final class LoopFission {
  /** Fewer elements stay in variables anyway. */
  private static final int MIN_ELEMENTS = 17;

  private final While loop;
  private final Graph body;

  /** The positions in the state of the tensors that are stepped, and of all else. */
  private final List<Integer> stepped;

  private final List<Integer> others;

  private LoopFission(While loop) {
    this.loop = loop;
    body = loop.body();
    Map<Boolean, List<Integer>> parts =
        IntStream.range(0, loop.stateSize())
            .boxed()
            .collect(
                Collectors.partitioningBy(
                    i ->
                        body.parameters().get(i).type() instanceof TensorType type
                            && type.shape().elementCount() >= MIN_ELEMENTS));
    stepped = requireNonNull(parts.get(true));
    others = requireNonNull(parts.get(false));
  }

  /** Takes a simplified graph, and gives it back if it has no such loop. */
  static Graph apply(Graph graph, Target target) {
    return !appliesWithin(graph)
        ? graph
        : Region.build(
                Operand.typesOf(graph.parameters()),
                (emitter, parameters) -> splitting(emitter, target).inline(graph, parameters))
            .graph();
  }

  private static boolean appliesWithin(Graph graph) {
    return graph.nodes().stream()
        .anyMatch(
            node ->
                Steadiness.OPEN.holdsFor(node)
                    && (appliesTo(node.op(), node.inputs())
                        || node.op().regions().stream().anyMatch(LoopFission::appliesWithin)));
  }

  private static boolean appliesTo(Op op, List<? extends Operand> inputs) {
    return op instanceof While loop
        && Steadiness.EXACT.holdsFor(op, inputs)
        && new LoopFission(loop).applies();
  }

  private static Emitter splitting(Emitter next, Target target) {
    return (op, inputs, site) ->
        appliesTo(op, inputs)
            ? Expr.operands(new LoopFission((While) op).emit(next.at(site).wrap(inputs), target))
            : Steadiness.OPEN.holdsFor(op, inputs)
                ? ControlFlow.rewrite(next.at(site), op, inputs, inner -> splitting(inner, target))
                : next.emit(op, inputs, site);
  }

  private boolean applies() {
    if (stepped.isEmpty()
        || Stream.of(body, loop.condition())
            .flatMap(region -> region.nodes().stream())
            .anyMatch(node -> node.op().isStateful())) {
      return false;
    }
    Set<Value> steps = sources(body, pick(body.results(), stepped));
    Shape shape = body.results().get(stepped.get(0)).tensorType().shape();
    return pick(body.results(), stepped).stream()
            .allMatch(result -> result.tensorType().shape().equals(shape))
        && steps.stream().allMatch(LoopFission::isElementwise)
        && Collections.disjoint(steps, pick(body.parameters(), others))
        && Collections.disjoint(
            sources(body, pick(body.results(), others)), pick(body.parameters(), stepped))
        && Collections.disjoint(
            sources(loop.condition(), loop.condition().results()),
            pick(loop.condition().parameters(), stepped));
  }

  private static boolean isElementwise(Value value) {
    Node node = value.node();
    return value.type() instanceof TensorType type
        && type.dtype() != DType.STRING
        && (node == null
            || node.op() instanceof Constant
            || (node.op() instanceof Elementwise
                && !(node.op() instanceof Binary binary && binary.mayFail(type.dtype()))));
  }

  /** Some values of a region, and all that they are computed from. */
  private static Set<Value> sources(Graph region, List<Value> values) {
    Set<Value> all = new HashSet<>(values);
    for (int i = region.nodes().size() - 1; i >= 0; i--) {
      Node node = region.nodes().get(i);
      if (!Collections.disjoint(all, node.results())) {
        all.addAll(node.inputs());
      }
    }
    return all;
  }

  private List<Expr> emit(List<Expr> inputs, Target target) {
    List<Expr> counted =
        whileLoop(
            append(pick(inputs, others), inputs.get(0).index(0)),
            state -> inline(loop.condition(), inputs, others, state).get(0),
            state -> append(pick(inline(body, inputs, others, state), others), last(state).add(1)));
    Region step =
        Region.build(
            Operand.typesOf(pick(body.parameters(), stepped)),
            (inner, state) -> pick(inline(body, inputs, stepped, state), stepped));
    Iteration iteration = new Iteration(step.graph(), target);
    // The state ends in the turns that are left, and whether to go on. A first batch needs no test.
    List<Expr> finished =
        whileLoop(
            append(
                append(pick(inputs, stepped), last(counted)),
                last(counted).constant(HostArray.scalar(DType.BOOL, 1))),
            LoopFission::last,
            state -> {
              Expr left = state.get(stepped.size());
              Expr turns = left.min(left.index(iteration.maxTurns()));
              List<Expr> operands = new ArrayList<>(state.subList(0, stepped.size()));
              operands.addAll(turns.emitter().wrap(step.captures()));
              List<Expr> next =
                  turns
                      .emitter()
                      .apply(
                          new Opaque("iterate", iteration),
                          append(operands, turns.cast(DType.INT32)));
              Expr rest = left.sub(turns);
              return append(append(next, rest), rest.gt(0));
            });
    return replace(replace(inputs, others, counted), stepped, finished)
        .subList(0, loop.stateSize());
  }

  private static List<Expr> whileLoop(
      List<Expr> initial, Function<List<Expr>, Expr> test, UnaryOperator<List<Expr>> step) {
    List<ValueType> types = Operand.typesOf(Expr.operands(initial));
    return ControlFlow.loop(
        initial.get(0).emitter(),
        initial,
        Region.build(types, (inner, state) -> List.of(test.apply(state))),
        Region.build(types, (inner, state) -> step.apply(state)));
  }

  /**
   * A region on the loop's inputs, of which those at some positions give way to a new loop's state.
   */
  private static List<Expr> inline(
      Graph region, List<Expr> inputs, List<Integer> positions, List<Expr> state) {
    Emitter emitter = state.get(0).emitter();
    return emitter.inline(region, replace(emitter.wrap(Expr.operands(inputs)), positions, state));
  }

  private static <T> List<T> pick(List<T> all, List<Integer> positions) {
    return positions.stream().map(all::get).toList();
  }

  private static List<Expr> replace(List<Expr> all, List<Integer> positions, List<Expr> values) {
    List<Expr> changed = new ArrayList<>(all);
    IntStream.range(0, positions.size()).forEach(i -> changed.set(positions.get(i), values.get(i)));
    return changed;
  }

  private static List<Expr> append(List<Expr> values, Expr more) {
    return Stream.concat(values.stream(), Stream.of(more)).toList();
  }

  private static Expr last(List<Expr> values) {
    return values.get(values.size() - 1);
  }
}
