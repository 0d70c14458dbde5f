package dev.pantograph.graph.internal.build;

import static java.util.stream.Collectors.joining;

import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.GraphPrinter;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Check;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.List;
import java.util.Optional;

/**
 * Adds a check after each op that could make a NaN: one with a NaN among its results and none among
 * its inputs fails, with its line.
 */
public final class NanChecks {
  private NanChecks() {}

  public static Graph add(Graph graph) {
    GraphBuilder builder = new GraphBuilder();
    Emitter checking =
        (op, inputs, site) -> {
          List<Value> results =
              builder.emit(ControlFlow.mapRegions(op, NanChecks::add), inputs, site);
          if (op.regions().isEmpty()
              && inputs.stream().allMatch(input -> input.type() instanceof TensorType)
              && !inputs.isEmpty()) {
            check(builder.at(site), op, inputs, results);
          }
          return results;
        };
    List<Value> parameters =
        graph.parameters().stream()
            .map(declared -> builder.addParameter(Value.parameterFor(declared)))
            .toList();
    return builder.finish(Expr.operands(checking.inline(graph, checking.wrap(parameters)))).graph();
  }

  private static void check(
      Emitter emitter, Op op, List<? extends Operand> inputs, List<Value> results) {
    hasNan(emitter, results)
        .ifPresent(
            made -> {
              Expr innocent =
                  hasNan(emitter, inputs)
                      .map(given -> given.apply(Binary.OR, made.apply(Unary.NOT)))
                      .orElseGet(() -> made.apply(Unary.NOT));
              String message =
                  GraphPrinter.name(op)
                      + " of "
                      + inputs.stream()
                          .map(input -> input.type().toString())
                          .collect(joining(" and "))
                      + " made a NaN.";
              emitter.apply(Check.CHECK, List.of(innocent, emitter.wrap(HostArray.text(message))));
            });
  }

  private static Optional<Expr> hasNan(Emitter emitter, List<? extends Operand> values) {
    return values.stream()
        .filter(value -> value.type() instanceof TensorType type && type.dtype().isFloating())
        .map(emitter::wrap)
        .map(x -> x.apply(Compare.NE, x).reshape(-1).reduce(Reduction.ANY, List.of(0), false))
        .reduce((a, b) -> a.apply(Binary.OR, b));
  }
}
