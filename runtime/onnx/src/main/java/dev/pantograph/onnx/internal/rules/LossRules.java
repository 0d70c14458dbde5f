package dev.pantograph.onnx.internal.rules;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Selections;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.loops.Lists;
import dev.pantograph.graph.internal.op.Composite;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.List;
import java.util.function.UnaryOperator;

/** Rules for losses. The classes lie along the second axis. */
final class LossRules {
  private LossRules() {}

  static void addTo(OnnxRules rules) {
    rules.singleWide("NegativeLogLikelihoodLoss", node -> loss(node, node.input(0)));
    rules.multipleWide(
        "SoftmaxCrossEntropyLoss",
        node -> {
          Expr logs = Numerics.along(node.input(0), 1, Composite.LOG_SOFTMAX);
          return List.of(loss(node, logs), logs);
        });
  }

  private static Expr loss(OnnxNode node, Expr logs) {
    Expr given = node.input(1).cast(DType.INT64);
    Expr ignored = given.eq(given.index(node.integer("ignore_index", Long.MAX_VALUE)));
    Expr classes = ignored.select(given.like(0), given);
    Expr weights =
        ignored.select(
            logs.like(0),
            node.optional(2).map(each -> Lists.row(each, classes)).orElse(logs.like(1)));
    Expr losses =
        ignored.select(
            logs.like(0),
            Selections.takeAlong(ChannelsLast.toLast(logs), classes).neg().mul(weights));
    UnaryOperator<Expr> total =
        x -> x.reduce(Reduction.SUM, ShapeRules.axisRange(0, x.rank()), false);
    return switch (node.choice("reduction", "mean", "sum", "none")) {
      case "mean" -> total.apply(losses).div(total.apply(weights));
      case "sum" -> total.apply(losses);
      default -> losses;
    };
  }
}
