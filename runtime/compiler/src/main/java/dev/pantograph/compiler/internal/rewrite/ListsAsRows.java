package dev.pantograph.compiler.internal.rewrite;

import dev.pantograph.compiler.internal.shape.Shapes;
import dev.pantograph.compiler.internal.shape.Steadiness;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.size.SizeTable;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.build.ControlFlow;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ListType;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Keeps a loop's tensor lists as the rows of tensors, where their lengths have a bound. Reading an
 * element is then a view, and writing one a scatter in place, so that the whole loop can be one
 * kernel.
 */
final class ListsAsRows {
  /** A list's stand-in, which goes no further than this pass. */
  private record Rows(ValueType type, Operand rows, Operand length, boolean resizes)
      implements Operand {
    Rows with(ValueType newType, Operand newRows, Operand newLength) {
      return new Rows(newType, newRows, newLength, resizes);
    }
  }

  private final Map<Node, ListWebs.Table> makers;
  private final Counts counts;
  private final Steadiness steadiness;

  /** The function's own, in whose sizes those of the tables are given. */
  private final List<Operand> parameters;

  private ListsAsRows(
      Map<Node, ListWebs.Table> makers,
      Counts counts,
      Steadiness steadiness,
      List<Operand> parameters) {
    this.counts = counts;
    this.makers = makers;
    this.steadiness = steadiness;
    this.parameters = parameters;
  }

  /**
   * Gives the same graph if no list can be rows. Otherwise more may be, once the result is
   * simplified: a loop's gradient has lists whose sizes only then are known.
   */
  static Graph apply(Graph graph, Shapes shapes, Steadiness steadiness) {
    Counts counts = new Counts(shapes);
    Map<Node, ListWebs.Table> makers = ListWebs.find(graph, shapes, counts, steadiness);
    return makers.isEmpty()
        ? graph
        : Region.build(
                Operand.typesOf(graph.parameters()),
                (emitter, parameters) ->
                    emitter.wrap(
                        new ListsAsRows(makers, counts, steadiness, Expr.operands(parameters))
                            .inline(emitter, graph, Expr.operands(parameters))))
            .graph();
  }

  private List<Operand> inline(Emitter emitter, Graph graph, List<Operand> arguments) {
    return graph.<Operand>evaluate(
        arguments,
        (node, inputs) -> {
          Emitter here = emitter.at(node.site());
          Size blank = ListWebs.blankLength(node, counts);
          if (blank != null) {
            ValueType element = ((ListType) node.result().type()).element();
            return here.emit(
                new ListOp(blank.is(0) ? ListOp.Kind.EMPTY : ListOp.Kind.RESERVE, element),
                List.of(express(blank.is(0) ? Size.of(-1) : blank, here)),
                node.site());
          }
          if (node.op() instanceof ListOp
              && (makers.containsKey(node) || inputs.get(0) instanceof Rows)) {
            return list(here, node, inputs);
          }
          return !steadiness.holdsFor(node)
              ? emitter.emit(node.op(), inputs, node.site())
              : node.op() instanceof While loop
                  ? counted(here, node, loop(here, loop, inputs))
                  : branch(here, node.op(), inputs);
        });
  }

  private List<Operand> list(Emitter emitter, Node node, List<Operand> inputs) {
    ValueType type = node.results().get(0).type();
    ListWebs.Table made = makers.get(node);
    if (made != null) {
      Expr zero = emitter.wrap(HostArray.scalar(made.dtype(), 0));
      List<Expr> sizes = SizeTable.express(made.dims(), emitter, parameters);
      Expr length = ListWebs.kindOf(node) == ListOp.Kind.EMPTY ? zero.index(0) : sizes.get(0);
      return List.of(
          new Rows(
              type,
              ListWebs.kindOf(node) == ListOp.Kind.UNSTACK
                  ? inputs.get(0)
                  : zero.broadcastTo(Sizes.vector(emitter, sizes)).operand(),
              length.cast(DType.INT32).operand(),
              made.resizes()));
    }
    Rows list = (Rows) inputs.get(0);
    Expr rows = emitter.wrap(list.rows());
    Expr length = emitter.wrap(list.length());
    Function<Operand, Operand> read =
        index -> rows.apply(new Gather(0, 0), emitter.wrap(index)).operand();
    BinaryOperator<Operand> write =
        (index, element) ->
            rows.apply(
                    Scatter.SCATTER_REPLACE,
                    emitter.wrap(index).reshape(1),
                    Layouts.expandDims(emitter.wrap(element), 0))
                .operand();
    return switch (ListWebs.kindOf(node)) {
      case STACK ->
          List.of(
              list.resizes()
                  ? Layouts.slice(rows, 0, rows.index(0), length.cast(DType.INT64)).operand()
                  : list.rows());
      case LENGTH -> List.of(list.length());
      case GET -> List.of(read.apply(inputs.get(1)));
      case SET ->
          List.of(list.with(type, write.apply(inputs.get(1), inputs.get(2)), list.length()));
      case PUSH ->
          List.of(
              list.with(type, write.apply(list.length(), inputs.get(1)), length.add(1).operand()));
      case POP -> {
        Operand last = length.add(-1).operand();
        yield List.of(list.with(type, list.rows(), last), read.apply(last));
      }
      case RESERVE, EMPTY, UNSTACK, SET_GROWING, ZEROS_LIKE, ADD, WRAP, UNWRAP ->
          throw new IllegalStateException("rows cannot serve " + node.op());
    };
  }

  /**
   * The results of a loop over lists, with the lengths and counters that are known put in as sizes.
   * Any other loop stays as it is.
   */
  private List<Operand> counted(Emitter emitter, Node loop, List<Operand> results) {
    if (results.stream().noneMatch(Rows.class::isInstance)) {
      return results;
    }
    List<Operand> settled = new ArrayList<>(results);
    for (int i = 0; i < settled.size(); i++) {
      Size count = counts.of(loop.results().get(i));
      if (count != null && settled.get(i) instanceof Rows list) {
        settled.set(i, list.with(list.type(), list.rows(), express(count, emitter)));
      } else if (count != null && settled.get(i).type() instanceof TensorType) {
        settled.set(i, express(count, emitter));
      }
    }
    return settled;
  }

  private Operand express(Size count, Emitter emitter) {
    return SizeTable.express(List.of(count), emitter, parameters)
        .get(0)
        .cast(DType.INT32)
        .operand();
  }

  private static List<Operand> flatten(List<Operand> values) {
    return values.stream()
        .flatMap(
            value ->
                value instanceof Rows list
                    ? Stream.of(list.rows(), list.length())
                    : Stream.of(value))
        .toList();
  }

  private static List<Operand> assemble(List<Operand> like, List<Expr> flat) {
    Iterator<Operand> next = Expr.operands(flat).iterator();
    List<Operand> values = new ArrayList<>();
    like.forEach(
        each ->
            values.add(
                each instanceof Rows list
                    ? list.with(list.type(), next.next(), next.next())
                    : next.next()));
    return values;
  }

  private List<Operand> loop(Emitter emitter, While loop, List<Operand> inputs) {
    List<Operand> initial = inputs.subList(0, loop.stateSize());
    List<ValueType> types =
        Operand.typesOf(
            flatten(
                IntStream.range(0, initial.size())
                    .mapToObj(
                        i ->
                            initial.get(i) instanceof Rows
                                ? initial.get(i)
                                : loop.body().parameters().get(i))
                    .toList()));
    Function<Graph, Region> region =
        graph ->
            Region.build(
                types,
                (inner, state) ->
                    inner.wrap(
                        flatten(
                            inline(
                                inner,
                                graph,
                                Stream.concat(
                                        assemble(initial, state).stream(),
                                        inputs.stream().skip(initial.size()))
                                    .toList()))));
    return assemble(
        initial,
        ControlFlow.loop(
            emitter,
            emitter.wrap(flatten(initial)),
            region.apply(loop.condition()),
            region.apply(loop.body())));
  }

  private List<Operand> branch(Emitter emitter, Op op, List<Operand> inputs) {
    List<List<Operand>> results = new ArrayList<>();
    List<Region> cases =
        op.regions().stream()
            .map(
                graph ->
                    Region.build(
                        List.of(),
                        (inner, none) -> {
                          results.add(0, inline(inner, graph, inputs.subList(1, inputs.size())));
                          return inner.wrap(flatten(results.get(0)));
                        }))
            .toList();
    return assemble(results.get(0), ControlFlow.conditional(emitter.wrap(inputs.get(0)), cases));
  }
}
