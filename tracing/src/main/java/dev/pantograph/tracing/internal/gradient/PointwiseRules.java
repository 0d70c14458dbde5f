package dev.pantograph.tracing.internal.gradient;

import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Composite;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Unary;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Derivatives of elementwise ops, each multiplied by the cotangent {@code g}. Null declares that no
 * gradient flows.
 */
final class PointwiseRules {
  private PointwiseRules() {}

  static @Nullable Expr unary(Unary op, Expr x, Expr result, Expr g) {
    return switch (op) {
      case SIGN, FLOOR, CEIL, ROUND, NOT -> null;
      case NEG -> g.neg();
      case ABS -> g.mul(x.apply(Unary.SIGN));
      case SQRT -> Numerics.xDivY(g.mul(0.5), result);
      case EXP -> g.mul(result);
      case EXPM1 -> g.mul(x.apply(Unary.EXP));
      case LOG -> g.div(x);
      case LOG1P -> g.div(x.add(1));
      case SIN -> g.mul(x.apply(Unary.COS));
      case COS -> g.mul(x.apply(Unary.SIN)).neg();
      case TAN -> g.mul(result.square().add(1));
      case ASIN -> Numerics.xDivY(g, cosineOfArcSine(x));
      case ACOS -> Numerics.xDivY(g.neg(), cosineOfArcSine(x));
      case ATAN -> g.div(x.square().add(1));
      case SINH -> g.mul(x.apply(Unary.COSH));
      case COSH -> g.mul(x.apply(Unary.SINH));
      case TANH -> g.mul(logisticSlope(x.mul(2)).mul(4));
      case ERF, ERFC ->
          g.mul(
              x.square()
                  .neg()
                  .apply(Unary.EXP)
                  .mul((op == Unary.ERF ? 2 : -2) / Math.sqrt(Math.PI)));
    };
  }

  /** With respect to x if {@code first}, else to y; in the result's shape. */
  static @Nullable Expr binary(Binary op, boolean first, Expr x, Expr y, Expr result, Expr g) {
    return switch (op) {
      case FLOOR_DIV, TRUNCATE_DIV, AND, OR, XOR -> null;
      case ADD -> g;
      case SUB -> first ? g : g.neg();
      case MUL -> g.mul(first ? y : x);
      case DIV -> first ? g.div(y) : g.mul(result).div(y).neg();
      // The select keeps 0 * infinity out of 0^y, where the derivative is 0.
      case POW ->
          first
              ? powerOfBase(x, y, g)
              : g.mul(result).mul(x.gt(0).select(x, x.like(1)).apply(Unary.LOG));
      case ATAN2 -> angle(x, y, first, g);
      case MAX -> winner(x.apply(Compare.GE, y), first, g);
      case MIN -> winner(x.apply(Compare.LE, y), first, g);
      case FLOOR_MOD, TRUNCATE_MOD -> first ? g : g.mul(result.sub(x).div(y).apply(Unary.ROUND));
    };
  }

  /**
   * Where a factor of 0 would meet an infinite power, the exponent is replaced. It stays anywhere
   * else, since a higher derivative may differentiate that factor.
   */
  private static Expr powerOfBase(Expr x, Expr y, Expr g) {
    Expr factor = g.mul(y);
    Expr exponent = y.add(-1);
    if (!Objects.equals(y.lt(1).known(), 0L)) {
      Expr pole = y.lt(1).apply(Binary.AND, Numerics.isInf(x.like(1).div(x)));
      exponent = factor.eq(0).apply(Binary.AND, pole).select(y.like(1), exponent);
    }
    return factor.mul(x.apply(Binary.POW, exponent));
  }

  /** The coordinates are scaled first, or their squares could overflow or vanish. */
  private static Expr angle(Expr x, Expr y, boolean first, Expr g) {
    Expr largest = x.apply(Unary.ABS).max(y.apply(Unary.ABS)).apply(Identity.STOP_GRADIENT);
    Expr scale =
        largest.gt(0).apply(Binary.AND, Numerics.isFinite(largest)).select(largest, x.like(1));
    Expr a = x.div(scale);
    Expr b = y.div(scale);
    return Numerics.xDivY(g.mul(first ? b : a.neg()), a.square().add(b.square())).div(scale);
  }

  /**
   * The slope of the sigmoid. From its result, which rounds to 1, it would have no digits left in
   * the tail.
   */
  private static Expr logisticSlope(Expr x) {
    Expr small = x.lt(0).select(x, x.neg()).apply(Unary.EXP);
    return small.div(small.add(1).square());
  }

  /**
   * Near ±1, {@code 1 - x * x} would cancel. A term that is always 0 carries its derivative, which
   * as that of a product would be NaN there.
   */
  private static Expr cosineOfArcSine(Expr x) {
    Expr fixed = x.apply(Identity.STOP_GRADIENT);
    Expr product = x.like(1).sub(fixed).mul(fixed.add(1));
    return product.add(fixed.square().sub(x.square())).apply(Unary.SQRT);
  }

  private static Expr winner(Expr firstWins, boolean first, Expr g) {
    return first ? firstWins.select(g, g.like(0)) : firstWins.select(g.like(0), g);
  }

  /**
   * A rule that is cheaper or safer than differentiating the decomposition, or null where that will
   * do.
   */
  static @Nullable Expr composite(Composite op, Expr x, Expr result, Expr g) {
    return switch (op) {
      case RSQRT -> Numerics.rsqrtGradient(result, g);
      case SOFTSIGN -> g.div(x.apply(Unary.ABS).add(1).square());
      case SIGMOID -> g.mul(logisticSlope(x));
      case SOFTPLUS -> g.mul(x.apply(Composite.SIGMOID));
      // Using the result lets the input stay inside a fused kernel.
      case RELU -> result.le(0).select(g.like(0), g);
      case SOFTMAX -> result.mul(g.sub(g.mul(result).reduceLast(Reduction.SUM)));
      case LOG_SOFTMAX -> g.sub(result.apply(Unary.EXP).mul(g.reduceLast(Reduction.SUM)));
      default -> null;
    };
  }
}
