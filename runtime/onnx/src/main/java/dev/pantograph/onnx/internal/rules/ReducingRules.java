package dev.pantograph.onnx.internal.rules;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Axes;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Statistics;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.Integers;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Rules for reductions and running totals. */
final class ReducingRules {
  private ReducingRules() {}

  static void addTo(OnnxRules rules) {
    add(rules, "Sum", ReducingRules::sum);
    add(rules, "Prod", (x, axes) -> x.reduce(Reduction.PROD, axes, true));
    add(
        rules,
        "Max",
        (x, axes) -> x.reduce(x.dtype() == DType.BOOL ? Reduction.ANY : Reduction.MAX, axes, true));
    add(
        rules,
        "Min",
        (x, axes) -> x.reduce(x.dtype() == DType.BOOL ? Reduction.ALL : Reduction.MIN, axes, true));
    add(rules, "Mean", (x, axes) -> Numerics.mean(x, axes, true));
    add(rules, "SumSquare", (x, axes) -> sum(x.square(), axes));
    add(
        rules,
        "L1",
        (x, axes) -> sum(Integers.isUnsigned(x.dtype()) ? x : x.apply(Unary.ABS), axes));
    add(
        rules,
        "L2",
        (x, axes) ->
            inFloats(
                x,
                real ->
                    axes.isEmpty()
                        ? real.apply(Unary.ABS)
                        : Statistics.NORM.of(real, longs(axes), true)));
    add(rules, "LogSum", (x, axes) -> inFloats(x, real -> sum(real, axes).apply(Unary.LOG)));
    add(
        rules,
        "LogSumExp",
        (x, axes) ->
            inFloats(
                x,
                real ->
                    axes.isEmpty() ? real : Statistics.LOG_SUM_EXP.of(real, longs(axes), true)));
    rules.single("CumSum", ReducingRules::running);
  }

  private static void add(
      OnnxRules rules, String name, BiFunction<Expr, List<Integer>, Expr> reduction) {
    rules.singleWide(
        "Reduce" + name,
        node -> {
          Expr x = node.input(0);
          Axes axes =
              node.operand(1, "axes")
                  .map(given -> Axes.of(given, x.rank()))
                  .filter(given -> given.count() > 0)
                  .orElse(Axes.leading(x, node.flag("noop_with_empty_axes", false) ? 0 : x.rank()));
          Expr reduced = axes.reduce(x, reduction);
          return node.flag("keepdims", true) ? reduced : axes.squeeze(reduced);
        });
  }

  static Expr sum(Expr x, List<Integer> axes) {
    return x.reduce(Reduction.SUM, axes, true);
  }

  private static long[] longs(List<Integer> axes) {
    return axes.stream().mapToLong(axis -> axis).toArray();
  }

  private static Expr inFloats(Expr x, UnaryOperator<Expr> formula) {
    return formula.apply(x.dtype().isInteger() ? x.cast(DType.FLOAT64) : x).cast(x.dtype());
  }

  /** An axis that is not known becomes the middle one of three. */
  private static Expr running(OnnxNode node) {
    Expr x = node.input(0);
    Axes axis = Axes.of(node.count(1), x.rank());
    IntFunction<Op> along =
        each ->
            new Cumulative(false, each, node.flag("exclusive", false), node.flag("reverse", false));
    return axis.known()
        .map(axes -> x.apply(along.apply(axes.get(0))))
        .orElseGet(
            () -> {
              List<Expr> sizes =
                  Stream.of(Compare.LT, Compare.EQ, Compare.GT)
                      .map(
                          side ->
                              Layouts.positions(x.index(x.rank()))
                                  .apply(side, axis.vector())
                                  .select(x.sizes(), x.index(1))
                                  .reduce(Reduction.PROD, List.of(0), false))
                      .toList();
              return Layouts.reshape(x, sizes).apply(along.apply(1)).reshape(x.sizes());
            });
  }
}
