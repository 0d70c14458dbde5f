package dev.pantograph.graph.internal.fourier;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.function.UnaryOperator;

/**
 * NumPy's Fourier transforms, along any axis.
 *
 * @param eager whether the ops run at once
 */
public record Fourier(long axis, boolean eager) {
  public ComplexExpr forward(ComplexExpr x) {
    Expr real = x.real();
    require(
        real.dtype() == DType.FLOAT32 || real.dtype() == DType.FLOAT64,
        "a Fourier transform of %s: it takes float32 or float64. Cast first.",
        real.type());
    UnaryOperator<Expr> turn = part -> Layouts.swapAxes(part, axis, -1);
    return FourierKernel.apply(x.map(turn), eager).map(turn);
  }

  public ComplexExpr inverse(ComplexExpr x) {
    return forward(x.swapped())
        .swapped()
        .map(part -> part.div(part.size((int) axis).cast(part.dtype())));
  }

  /** The half of the transform of real numbers that tells the rest. */
  public ComplexExpr ofReal(Expr x) {
    Expr length = x.size((int) axis);
    return forward(ComplexExpr.of(x)).map(part -> resized(part, halfOf(length).min(length)));
  }

  /** The real numbers, so many along the axis, of which this is that half. */
  public Expr toReal(ComplexExpr half, Expr length) {
    int rank = half.real().rank();
    int along = ShapeRules.axis(axis, rank);
    Expr positions = Layouts.positions(length);
    Expr mirrored = length.sub(positions);
    ComplexExpr whole =
        half.map(
            part ->
                resized(part, halfOf(length)).apply(new Gather(along, 0), positions.min(mirrored)));
    return inverse(
            new ComplexExpr(
                whole.real(),
                Layouts.along(positions.apply(Compare.GT, mirrored), along, rank)
                    .select(whole.imag().neg(), whole.imag())))
        .real();
  }

  private static Expr halfOf(Expr length) {
    return length.apply(Binary.FLOOR_DIV, length.index(2)).add(1);
  }

  /** Cut, or filled up with zeros. */
  public Expr resized(Expr x, Expr length) {
    int along = ShapeRules.axis(axis, x.rank());
    return Layouts.slice(
        Layouts.pad(x, along, x.index(0), length.sub(x.size(along)).max(x.index(0)), x.like(0)),
        along,
        x.index(0),
        length);
  }
}
