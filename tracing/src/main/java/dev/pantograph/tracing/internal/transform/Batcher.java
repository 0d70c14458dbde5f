package dev.pantograph.tracing.internal.transform;

import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.build.ControlFlow;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.op.Check;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.ListType;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Emits a graph that was traced for one row, for all rows at once. What cannot be batched is looped
 * over, which gives the same result.
 */
record Batcher(Emitter emitter, Expr count) {
  /** The results, each with a first axis of {@code count} rows. */
  static List<Expr> map(Graph graph, List<Rows> arguments, Expr count) {
    Emitter emitter = count.emitter();
    try {
      if (Objects.equals(count.known(), 0L)) {
        throw new Unbatchable("there are no rows");
      }
      // The attempt goes into a graph of its own, so that a failed one leaves nothing behind.
      Region batched =
          Region.build(
              List.of(),
              (inner, none) -> in(inner, count).spread(in(inner, count).run(graph, arguments)));
      return emitter.inline(batched.graph(), emitter.wrap(batched.captures()));
    } catch (Unbatchable obstacle) {
      System.getLogger("dev.pantograph")
          .log(
              System.Logger.Level.DEBUG,
              "vmap loops over its rows, since " + obstacle.getMessage() + ".");
      return in(emitter, count).loop(graph, arguments);
    }
  }

  static Batcher in(Emitter emitter, Expr count) {
    return new Batcher(emitter, emitter.wrap(count.operand()));
  }

  List<Expr> spread(List<Rows> values) {
    return Rows.in(emitter, values).stream().map(rows -> rows.spread(count)).toList();
  }

  List<Rows> run(Graph graph, List<Rows> arguments) {
    return Rows.in(emitter, graph.<Rows>evaluate(arguments, this::apply));
  }

  private List<Rows> apply(Node node, List<Rows> given) {
    Batcher here = in(emitter.at(node.site()), count);
    List<Rows> inputs = Rows.in(here.emitter, given);
    if (inputs.stream().noneMatch(Rows::batched) && isSameForAll(node.op())) {
      return here.emitter.apply(node.op(), Rows.values(inputs)).stream()
          .map(result -> new Rows(result, false))
          .toList();
    }
    if (Stream.concat(node.inputs().stream(), node.results().stream())
        .anyMatch(value -> value.type() instanceof TensorType type && !type.shape().hasRank())) {
      throw new Unbatchable("a rank is unknown");
    }
    List<Rows> results = node.op().accept(new BatchingRules(here, node, inputs));
    return IntStream.range(0, results.size())
        .mapToObj(
            i ->
                results.get(i).batched() && node.results().get(i).type() instanceof TensorType row
                    ? new Rows(
                        Layouts.assuming(
                            results.get(i).value(), ((TensorType) batchedType(row)).shape()),
                        true)
                    : results.get(i))
        .toList();
  }

  /**
   * False for an effect that each row must have, and for a new list, which may come to hold
   * anything.
   */
  private static boolean isSameForAll(Op op) {
    if (!op.regions().isEmpty()) {
      return op.regions().stream()
          .flatMap(region -> region.nodes().stream())
          .allMatch(node -> isSameForAll(node.op()));
    }
    return op instanceof ListOp list
        ? list.kind() != ListOp.Kind.RESERVE && list.kind() != ListOp.Kind.EMPTY
        : !op.isStateful() || op == VariableOp.READ || op == Check.CHECK;
  }

  ValueType batchedType(ValueType row) {
    if (row instanceof ListType list) {
      return new ListType(batchedType(list.element()), list.blank());
    }
    TensorType type = (TensorType) row;
    return type.shape().hasRank()
        ? TensorType.of(
            type.dtype(),
            ShapeRules.splice(
                type.shape().toArray(),
                0,
                0,
                Objects.requireNonNullElse(count.known(), Shape.UNKNOWN_SIZE)))
        : type;
  }

  /** Runs a graph on one row after another. */
  List<Expr> loop(Graph graph, List<Rows> arguments) {
    List<ValueType> rows = Operand.typesOf(graph.results());
    List<Expr> initial =
        Stream.concat(
                Stream.of(count.index(0)),
                rows.stream().map(row -> Numerics.placeholder(emitter, new ListType(row, true))))
            .toList();
    List<Expr> lists =
        Objects.equals(count.known(), 0L)
            ? initial
            : ControlFlow.loop(
                emitter,
                initial,
                types ->
                    Region.build(
                        types, (inner, state) -> List.of(state.get(0).apply(Compare.LT, count))),
                types ->
                    Region.build(
                        types,
                        (inner, state) -> {
                          List<Expr> results =
                              inner.inline(
                                  graph,
                                  Rows.in(inner, arguments).stream()
                                      .map(
                                          each ->
                                              each.batched()
                                                  ? each.value()
                                                      .apply(new Gather(0, 0), state.get(0))
                                                  : each.value())
                                      .toList());
                          return Stream.concat(
                                  Stream.of(state.get(0).add(1)),
                                  IntStream.range(0, rows.size())
                                      .mapToObj(
                                          i ->
                                              state
                                                  .get(1 + i)
                                                  .apply(
                                                      new ListOp(ListOp.Kind.PUSH, rows.get(i)),
                                                      results.get(i))))
                              .toList();
                        }));
    return IntStream.range(0, rows.size())
        .mapToObj(i -> lists.get(1 + i).apply(new ListOp(ListOp.Kind.STACK, rows.get(i))))
        .map(stack -> stack.shape().hasRank() ? Layouts.withLength(stack, count) : stack)
        .toList();
  }
}
