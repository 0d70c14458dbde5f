package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Axes;
import dev.pantograph.graph.internal.formula.Einsum;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.ArgReduce;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Select;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Integers;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.wire.OpTypes;
import java.util.List;

/** Import rules for elementwise arithmetic, reductions and matrix products. */
final class MathRules {
  private MathRules() {}

  static void addTo(ImportRules rules) {
    for (Unary op : Unary.values()) {
      // TensorFlow also rounds integers, and takes the absolute value of unsigned ones.
      rules.unary(
          OpTypes.of(op, false),
          "y",
          x ->
              (op == Unary.ROUND && x.dtype().isInteger())
                      || (op == Unary.ABS && Integers.isUnsigned(x.dtype()))
                  ? x
                  : x.apply(op));
    }
    for (Binary op : Binary.values()) {
      rules.primitive(OpTypes.of(op, false), 2, "z", op);
    }
    for (Compare op : Compare.values()) {
      rules.single(OpTypes.of(op), 2, "z", node -> compare(node, op));
    }
    rules.primitive("LogicalNot", 1, "y", Unary.NOT);
    rules.primitive("LogicalAnd", 2, "z", Binary.AND);
    rules.primitive("LogicalOr", 2, "z", Binary.OR);

    rules.primitive("Mod", 2, "z", Binary.TRUNCATE_MOD);
    rules.primitive("Rint", 1, "y", Unary.ROUND);
    rules.primitive("SelectV2", 3, "output", Select.WHERE);
    rules.single("Select", 3, "output", MathRules::selectRows);
    rules.binary("Div RealDiv", "z", Numerics::divide);
    rules.binary("FloorDiv", "z", Numerics::floorDiv);
    rules.binary("TruncateDiv", "z", Numerics::truncateDiv);
    rules.binary("DivNoNan", "z", Numerics::divNoNan);
    rules.binary("MulNoNan", "z", Numerics::mulNoNan);
    rules.binary("SquaredDifference", "z", (x, y) -> x.sub(y).square());
    rules.unary("Square", "y", Expr::square);
    rules.unary("Reciprocal Inv", "y", x -> Numerics.divide(x.like(1), x));

    rules.unary("Asinh", "y", Numerics::asinh);
    rules.unary("Acosh", "y", Numerics::acosh);
    rules.unary("Atanh", "y", Numerics::atanh);
    rules.unary(
        "L2Loss",
        "output",
        x -> x.square().reshape(-1).reduce(Reduction.SUM, List.of(0), false).mul(0.5));
    rules.binary("Xlogy", "z", Numerics::xLogY);
    rules.binary("Xdivy", "z", Numerics::xDivY);
    rules.single(
        "Einsum",
        ImportRule.atLeast(1),
        "output",
        node -> Einsum.of(node.text("equation", ""), node.inputs()));
    rules.unary("IsNan", "y", Numerics::isNan);
    rules.unary("IsInf", "y", Numerics::isInf);
    rules.unary("IsFinite", "y", Numerics::isFinite);
    rules.single(
        "ClipByValue",
        3,
        "output",
        node -> Numerics.clip(node.input(0), node.input(1), node.input(2)));
    rules.single(
        "AddN",
        ImportRule.atLeast(1),
        "sum",
        node -> node.inputs().stream().reduce(Numerics::add).orElseThrow());
    rules.single("Cast", 1, "y", MathRules::cast);

    for (Reduction kind : Reduction.values()) {
      rules.single(
          OpTypes.of(kind),
          2,
          "output",
          node -> reduce(node, (x, axes, keepDims) -> x.reduce(kind, axes, keepDims)));
    }
    rules.single(
        "Mean",
        2,
        "output",
        node -> reduce(node, (x, axes, keepDims) -> Numerics.mean(x, axes, keepDims)));
    rules.single(
        "ArgMax ArgMin",
        2,
        "output",
        node -> {
          Expr x =
              node.input(0).dtype() == DType.BOOL ? node.input(0).cast(DType.INT32) : node.input(0);
          return x.apply(new ArgReduce(node.type().equals("ArgMax"), axis(node)))
              .cast(node.dtype("output_type", DType.INT64));
        });
    rules.single(
        "Cumsum Cumprod",
        2,
        "out",
        node ->
            node.input(0)
                .apply(
                    new Cumulative(
                        node.type().equals("Cumprod"),
                        axis(node),
                        node.flag("exclusive", false),
                        node.flag("reverse", false))));

    rules.single(
        "MatMul",
        2,
        "product",
        node -> {
          require(
              node.input(0).rank() == 2 && node.input(1).rank() == 2,
              "MatMul takes matrices, not %s and %s.",
              node.input(0).type(),
              node.input(1).type());
          return matMul(node, "transpose_a", "transpose_b");
        });
    rules.single("BatchMatMul BatchMatMulV2", 2, "output", node -> matMul(node, "adj_x", "adj_y"));
    rules.single(
        "BatchMatMulV3",
        2,
        "output",
        node ->
            matMul(
                node.with(
                    node.inputs().stream()
                        .map(x -> x.cast(node.dtype("Tout", x.dtype())))
                        .toList()),
                "adj_x",
                "adj_y"));
  }

  private static Expr compare(ImportedNode node, Compare op) {
    if (!node.flag("incompatible_shape_error", true)
        && ShapeRules.broadcast(node.input(0).shape(), node.input(1).shape()) == null) {
      return node.emitter().wrap(HostArray.scalar(DType.BOOL, op == Compare.NE ? 1 : 0));
    }
    return node.input(0).apply(op, node.input(1));
  }

  /** In the first version of Select, a vector of conditions picks whole rows. */
  private static Expr selectRows(ImportedNode node) {
    Expr condition = node.input(0);
    return (condition.rank() == 1
            ? Layouts.expandDims(condition, ShapeRules.axisRange(1, node.input(1).rank()))
            : condition)
        .select(node.input(1), node.input(2));
  }

  private static Expr cast(ImportedNode node) {
    if (node.flag("Truncate", false) && node.dtype("DstT").isFloating()) {
      throw unimplemented("Cast with Truncate is not supported.");
    }
    return node.input(0).cast(node.dtype("DstT"));
  }

  private static Expr matMul(ImportedNode node, String left, String right) {
    return node.input(0)
        .apply(new MatMul(node.flag(left, false), node.flag(right, false)), node.input(1));
  }

  private interface Reducer {
    Expr apply(Expr x, List<Integer> axes, boolean keepDims);
  }

  /** In a gradient, which axes are summed may depend on sizes that are not known. */
  private static Expr reduce(ImportedNode node, Reducer reducer) {
    Expr x = node.input(0);
    boolean keepDims = node.flag("keep_dims", false);
    if (node.input(1).operand().constant() != null) {
      return reducer.apply(x, ShapeRules.axes(node.constants(1), x.rank()), keepDims);
    }
    Axes axes = Axes.of(node.sizes(1), x.rank());
    Expr reduced = axes.reduce(x, (paired, seconds) -> reducer.apply(paired, seconds, true));
    return keepDims ? reduced : axes.squeeze(reduced);
  }

  private static int axis(ImportedNode node) {
    return ShapeRules.axis(node.constant(1), node.input(0).rank());
  }
}
