package dev.pantograph.graph.internal.fourier;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.function.LongBinaryOperator;
import java.util.stream.IntStream;

/**
 * The Fourier transform of a known length as a formula, so that every back end has it. A length is
 * split into small factors, each of which is one matmul (Cooley and Tukey). One that has no small
 * factor becomes a convolution of a length that has (Bluestein).
 */
final class Butterflies {
  /** The longest transform that is a matmul by itself. */
  private static final int MAX_DIRECT = 64;

  /** The largest factor that is split off where there is a choice. */
  private static final int RADIX = 32;

  private Butterflies() {}

  /** Along the last axis. */
  static ComplexExpr transform(ComplexExpr x) {
    Expr sizes = x.real().sizes();
    int length = (int) x.real().shape().dim(-1);
    return length <= 1
        ? x
        : ofRows(x.map(part -> part.reshape(-1, length)), length).map(part -> part.reshape(sizes));
  }

  private static ComplexExpr ofRows(ComplexExpr x, int length) {
    if (length <= MAX_DIRECT) {
      return x.product(roots(x.real(), length, length, length, (j, k) -> j * k), Numerics::matmul);
    }
    int radix = radixOf(length);
    if (radix == 1) {
      return asConvolution(x, length);
    }
    int rest = length / radix;
    ComplexExpr turned =
        roots(x.real(), radix, radix, radix, (j, k) -> j * k)
            .product(x.map(part -> part.reshape(-1, radix, rest)), Numerics::matmul)
            .mul(roots(x.real(), radix, rest, length, (j, k) -> j * k));
    return ofRows(turned.map(part -> part.reshape(-1, rest)), rest)
        .map(part -> Layouts.swapAxes(part.reshape(-1, radix, rest), 1, 2).reshape(-1, length));
  }

  /**
   * It leaves a rest that is at least as large, since that is the width of the matmul. It is 1 if
   * there is no small factor.
   */
  private static int radixOf(int length) {
    return IntStream.concat(
            IntStream.iterate(
                (int) Math.min(RADIX, Math.sqrt(length)),
                factor -> factor > 1,
                factor -> factor - 1),
            IntStream.rangeClosed(RADIX + 1, MAX_DIRECT))
        .filter(factor -> length % factor == 0)
        .findFirst()
        .orElse(1);
  }

  /** Since {@code 2jk = j² + k² - (k - j)²}. */
  private static ComplexExpr asConvolution(ComplexExpr x, int length) {
    require(
        length <= 1 << 29,
        "a Fourier transform cannot have the length %d, which has no small factor.",
        length);
    int padded = Integer.highestOneBit(2 * length - 2) * 2;
    ComplexExpr chirp = roots(x.real(), 1, length, 2L * length, (row, k) -> k * k);
    // Between the two ends, it reaches only results that are cut off.
    ComplexExpr filter =
        roots(
            x.real(),
            1,
            padded,
            2L * length,
            (row, k) -> -Math.min(k, padded - k) * Math.min(k, padded - k));
    ComplexExpr spectrum =
        ofRows(
                x.mul(chirp)
                    .map(
                        part ->
                            Layouts.pad(
                                part, 1, part.index(0), part.index(padded - length), part.like(0))),
                padded)
            .mul(ofRows(filter, padded));
    return ofRows(spectrum.swapped(), padded)
        .swapped()
        .map(part -> Layouts.slice(part, 1, part.index(0), part.index(length)).mul(1.0 / padded))
        .mul(chirp);
  }

  /**
   * The matrix of {@code exp(-2πi power / order)}, in the dtype of a model. Quarter turns are
   * exact.
   */
  private static ComplexExpr roots(
      Expr model, int rows, int columns, long order, LongBinaryOperator power) {
    HostArray real = HostArray.zeros(TensorType.of(model.dtype(), rows, columns));
    HostArray imag = HostArray.zeros(real.type());
    for (int i = 0; i < real.size(); i++) {
      long quarters = 4 * Math.floorMod(power.applyAsLong(i / columns, i % columns), order);
      int quadrant = (int) (quarters / order);
      double angle = Math.PI / 2 * (quarters % order) / order;
      double cos = Math.cos(angle);
      double sin = Math.sin(angle);
      double sign = quadrant < 2 ? 1 : -1;
      real.setDouble(i, sign * (quadrant % 2 == 0 ? cos : -sin));
      imag.setDouble(i, -sign * (quadrant % 2 == 0 ? sin : cos));
    }
    return new ComplexExpr(model.constant(real), model.constant(imag));
  }
}
