package dev.pantograph.tracing;

import dev.pantograph.graph.internal.fourier.ComplexExpr;
import dev.pantograph.graph.internal.fourier.Fourier;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import java.util.List;
import java.util.function.BiFunction;

/**
 * Fourier transforms of float32 and float64 tensors, as {@code numpy.fft} defines them. They take
 * time that grows as n log n, at any length.
 */
public final class Fft {
  private Fft() {}

  /** Complex numbers, as two tensors of one dtype and shape. */
  public record Complex(Tensor real, Tensor imag) {}

  /** The discrete Fourier transform along an axis. */
  public static Complex fft(Complex x, int axis) {
    return complex(apply(x, axis, (fourier, value) -> partsOf(fourier.forward(value))));
  }

  /** The inverse of {@link #fft}, which divides by the length. */
  public static Complex ifft(Complex x, int axis) {
    return complex(apply(x, axis, (fourier, value) -> partsOf(fourier.inverse(value))));
  }

  /**
   * The first {@code n / 2 + 1} entries of the transform of n real numbers. The others are their
   * conjugates.
   */
  public static Complex rfft(Tensor x, int axis) {
    Fourier fourier = new Fourier(axis, Dispatch.traceFor(List.of(x)) == null);
    return complex(Dispatch.applyAll(List.of(x), in -> partsOf(fourier.ofReal(in.get(0)))));
  }

  /**
   * The inverse of {@link #rfft}, which gives {@code length} real numbers. The entries are first
   * cut, or filled up with zeros, to {@code length / 2 + 1}.
   */
  public static Tensor irfft(Complex x, int length, int axis) {
    SourceLines.require(length > 0, "the length of irfft must be positive, not %d.", length);
    return apply(
            x, axis, (fourier, value) -> List.of(fourier.toReal(value, value.real().index(length))))
        .get(0);
  }

  private static List<Tensor> apply(
      Complex x, int axis, BiFunction<Fourier, ComplexExpr, List<Expr>> formula) {
    SourceLines.require(
        x.real().dtype() == x.imag().dtype() && x.real().shape().isCompatibleWith(x.imag().shape()),
        "the real parts are %s%s, but the imaginary ones %s%s. Give both one dtype and shape.",
        x.real().dtype(),
        x.real().shape(),
        x.imag().dtype(),
        x.imag().shape());
    List<Tensor> parts = List.of(x.real(), x.imag());
    Fourier fourier = new Fourier(axis, Dispatch.traceFor(parts) == null);
    return Dispatch.applyAll(
        parts, in -> formula.apply(fourier, new ComplexExpr(in.get(0), in.get(1))));
  }

  private static List<Expr> partsOf(ComplexExpr x) {
    return List.of(x.real(), x.imag());
  }

  private static Complex complex(List<Tensor> parts) {
    return new Complex(parts.get(0), parts.get(1));
  }
}
