package dev.pantograph.graph.internal.fourier;

import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.Unary;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;

/** Complex numbers, as two floating-point tensors of one type. */
public record ComplexExpr(Expr real, Expr imag) {
  public static ComplexExpr of(Expr real) {
    return new ComplexExpr(real, real.filledWith(0));
  }

  /** Applies a function that is linear over the real numbers. */
  public ComplexExpr map(UnaryOperator<Expr> linear) {
    return new ComplexExpr(linear.apply(real), linear.apply(imag));
  }

  public ComplexExpr conjugate() {
    return new ComplexExpr(real, imag.neg());
  }

  /**
   * With the parts exchanged, which before and after a Fourier transform reverses its direction.
   */
  ComplexExpr swapped() {
    return new ComplexExpr(imag, real);
  }

  public ComplexExpr mul(ComplexExpr other) {
    return product(other, Expr::mul);
  }

  /** Extends a product of real tensors, such as a matmul. */
  public ComplexExpr product(ComplexExpr other, BinaryOperator<Expr> times) {
    return new ComplexExpr(
        times.apply(real, other.real).sub(times.apply(imag, other.imag)),
        times.apply(real, other.imag).add(times.apply(imag, other.real)));
  }

  public ComplexExpr div(ComplexExpr other) {
    Expr length = other.abs();
    return mul(other.conjugate().map(part -> part.div(length))).map(part -> part.div(length));
  }

  /**
   * The squares are scaled, so that they neither overflow nor vanish. The gradient at zero is 0.
   */
  public Expr abs() {
    Expr larger = real.apply(Unary.ABS).max(imag.apply(Unary.ABS)).apply(Identity.STOP_GRADIENT);
    Expr regular = larger.gt(0).apply(Binary.AND, Numerics.isFinite(larger));
    Expr scale = regular.select(larger, larger.like(1));
    Expr squares = real.div(scale).square().add(imag.div(scale).square());
    return regular.select(
        regular.select(squares, squares.like(1)).apply(Unary.SQRT).mul(scale), larger);
  }

  public Expr angle() {
    return imag.apply(Binary.ATAN2, real);
  }

  public static ComplexExpr polar(Expr length, Expr angle) {
    return new ComplexExpr(length.mul(angle.apply(Unary.COS)), length.mul(angle.apply(Unary.SIN)));
  }
}
