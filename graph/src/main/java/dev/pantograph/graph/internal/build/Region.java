package dev.pantograph.graph.internal.build;

import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.BiFunction;

/**
 * A graph whose last parameters stand for {@code captures}, which are operands of the code around
 * it.
 */
public record Region(Graph graph, List<Operand> captures) {
  public Region {
    captures = List.copyOf(captures);
  }

  /** Builds a region by running {@code body} on parameters of the given types. */
  public static Region build(
      List<ValueType> parameters, BiFunction<Emitter, List<Expr>, List<Expr>> body) {
    GraphBuilder builder = new GraphBuilder();
    return builder.finish(
        Expr.operands(body.apply(builder, builder.wrap(builder.addParameters(parameters)))));
  }

  /** The same, where what is known of each model holds for its parameter. */
  public static Region like(
      List<? extends Operand> models, BiFunction<Emitter, List<Expr>, List<Expr>> body) {
    GraphBuilder builder = new GraphBuilder();
    List<Value> parameters =
        models.stream().map(Value::parameterFor).map(builder::addParameter).toList();
    return builder.finish(Expr.operands(body.apply(builder, builder.wrap(parameters))));
  }

  /** A single op as a function of its inputs. */
  public static Graph of(Op op, List<ValueType> inputs) {
    return build(inputs, (emitter, parameters) -> emitter.apply(op, parameters)).graph();
  }

  public List<ValueType> resultTypes() {
    return Operand.typesOf(graph.results());
  }

  /** The graph, made to take these captures, which include its own. */
  Graph taking(List<Operand> all) {
    int declared = graph.parameters().size() - captures.size();
    IdentityHashMap<Operand, Value> own = new IdentityHashMap<>();
    for (int i = 0; i < captures.size(); i++) {
      own.put(captures.get(i), graph.parameters().get(declared + i));
    }
    List<Value> parameters = new ArrayList<>(graph.parameters().subList(0, declared));
    all.forEach(capture -> parameters.add(own.computeIfAbsent(capture, Value::parameterFor)));
    return new Graph(parameters, graph.nodes(), graph.results());
  }
}
