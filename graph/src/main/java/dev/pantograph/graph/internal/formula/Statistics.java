package dev.pantograph.graph.internal.formula;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Unary;
import java.util.List;

/** Reductions that are formulas. Each computes a 16-bit float in float32. */
public enum Statistics {
  VARIANCE("variance"),
  DEVIATION("std"),
  NORM("norm"),
  LOG_SUM_EXP("logSumExp");

  private final String label;

  Statistics(String label) {
    this.label = label;
  }

  /** Along some axes, or if there are none, of all elements. */
  public Expr of(Expr x, long[] axes, boolean keepDims) {
    require(
        x.dtype().isFloating(),
        "%s of %s: it takes floating-point numbers. Cast first.",
        label,
        x.type());
    return Precision.roundedOnce(
        x, wide -> Numerics.over(wide, axes, (flat, all) -> formula(flat, all, keepDims)));
  }

  private Expr formula(Expr x, List<Integer> axes, boolean keepDims) {
    return switch (this) {
      case VARIANCE -> Numerics.mean(x.sub(Numerics.mean(x, axes, true)).square(), axes, keepDims);
      case DEVIATION -> flatAtZero(VARIANCE.formula(x, axes, keepDims), Unary.SQRT, 0);
      case NORM -> flatAtZero(x.square().reduce(Reduction.SUM, axes, keepDims), Unary.SQRT, 0);
      case LOG_SUM_EXP -> {
        Expr largest = x.apply(Identity.STOP_GRADIENT).reduce(Reduction.MAX, axes, true);
        Expr shift = Numerics.isFinite(largest).select(largest, x.like(0));
        Expr sum = x.sub(shift).apply(Unary.EXP).reduce(Reduction.SUM, axes, keepDims);
        yield flatAtZero(sum, Unary.LOG, Double.NEGATIVE_INFINITY).add(shift.reshape(sum.sizes()));
      }
    };
  }

  /** A function whose slope at zero is infinite, with a gradient of 0 there. */
  private static Expr flatAtZero(Expr x, Unary function, double atZero) {
    Expr zero = x.eq(0);
    return zero.select(x.like(atZero), zero.select(x.like(1), x).apply(function));
  }
}
