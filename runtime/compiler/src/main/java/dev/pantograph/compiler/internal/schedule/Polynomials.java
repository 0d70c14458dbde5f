package dev.pantograph.compiler.internal.schedule;

import dev.pantograph.compiler.internal.kernel.Instruction;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Unary;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Transcendentals in terms of arithmetic, with no branch and no conversion between floats and
 * integers, which JDK 17 does not vectorize. Both tiers are emitted from the same expansion, so
 * they give the same bits.
 *
 * <p>The tables are fits over the stated ranges, and minimax in relative error unless they say
 * otherwise. What is computed is a Taylor series.
 */
final class Polynomials {
  /** {@code (exp(r) - 1 - r) / r^2} for |r| up to ln(2)/2. */
  private static final double[] EXP_SINGLE = {
    0.49999997, 0.16666543, 0.0416672, 0.008366561, 0.0013882509
  };

  private static final double[] EXP_DOUBLE =
      IntStream.rangeClosed(2, 13).mapToDouble(n -> 1 / factorial(n)).toArray();

  /**
   * {@code tanh(x) / x} as a ratio of polynomials in x^2, up to the first x at which that gives
   * tanh(x) = 1.
   */
  private static final double[] TANH_NUMERATOR = {
    1, 0.1341586, 0.0035370786, 2.1299387e-05, 1.4333028e-08
  };

  private static final double[] TANH_DENOMINATOR = {
    1, 0.46749187, 0.026034491, 0.00033537726, 8.1718895e-07
  };
  private static final double TANH_LIMIT = 8.073515;

  /** The same for erf. */
  private static final double[] ERF_NUMERATOR = {
    1.1283792, 0.18916, 0.052601725, 0.0037165515, 0.00028456232, 2.0703953e-06
  };

  private static final double[] ERF_DENOMINATOR = {
    1, 0.5009717, 0.11360992, 0.014870998, 0.0011520521, 3.8284168e-05
  };
  private static final double ERF_LIMIT = 3.6380637;

  /** {@code erfc(x) exp(x^2) / t} in {@code t = 1 / (1 + 3x/8)}, up to where erfc(x) underflows. */
  private static final double[] ERFC_SCALED = {
    0.21161218,
    0.21067198,
    0.20515116,
    0.12215381,
    0.2721624,
    -0.22708875,
    0.43030667,
    -0.28628683,
    0.061317347
  };

  private static final double ERFC_LIMIT = 10.2;

  /** ln(2) in two parts. The first is so short that its product with any exponent is exact. */
  private static final double LN2_HIGH_SINGLE = 0x1.62e4p-1;

  private static final double LN2_HIGH_DOUBLE = 0x1.62e42feep-1;
  private static final double LN2_LOW_DOUBLE = 0x1.a39ef35793c76p-33;

  /** {@code (atan(x) / x - 1) / x^2} in x^2 up to 1, fitted at Chebyshev nodes. */
  private static final double[] ATAN_SINGLE = {
    -0.33333331,
    0.1999974,
    -0.14278569,
    0.11033764,
    -0.0865688,
    0.06250169,
    -0.03587154,
    0.013507771,
    -0.0023869973
  };

  private static final double[] ATAN_DOUBLE = {
    -0.3333333333333333,
    0.1999999999999753,
    -0.14285714285384132,
    0.11111111093490827,
    -0.09090908590891934,
    0.07692298971033217,
    -0.06666564699289104,
    0.05881506877793656,
    -0.052579733342841106,
    0.04737749579527779,
    -0.04260356632601652,
    0.03749486812535247,
    -0.031277189066996385,
    0.023696731580048622,
    -0.015535152475414177,
    0.008368931178450162,
    -0.0034958859739163094,
    0.0010496035084968515,
    -0.00019996189377901382,
    1.806195461861215e-05
  };

  /** π/2 as a sum of three. */
  private static final double[] HALF_PI_SINGLE = {0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50};

  private static final double[] HALF_PI_DOUBLE = {
    0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110
  };

  private final boolean single;
  private final int fractionBits;
  private final int bias;
  private final double ln2High;
  private final double ln2Low;

  /** Adding this rounds to an integer, and leaves that integer in the low bits. */
  private final double rounder;

  /** exp is infinite above the one and zero below the other. */
  private final double overflow;

  private final double underflow;

  Polynomials(DType dtype) {
    single = dtype == DType.FLOAT32;
    fractionBits = single ? 23 : 52;
    bias = single ? 127 : 1023;
    ln2High = single ? LN2_HIGH_SINGLE : LN2_HIGH_DOUBLE;
    ln2Low = (LN2_HIGH_DOUBLE - ln2High) + LN2_LOW_DOUBLE;
    rounder = Math.scalb(1.5, fractionBits);
    overflow = single ? 89 : 710;
    underflow = single ? -104 : -746;
  }

  /**
   * {@code exp(x) = 2^n * exp(r)}, with 2^n in two factors so that results may be subnormal or
   * infinite.
   */
  Quantity exp(Quantity x) {
    Reduced reduced = reduce(x.atMost(overflow), 2 * bias);
    Quantity half = reduced.exponent().shiftRight(1);
    Quantity first = power(half);
    Quantity result =
        reduced.expm1().multiplyAdd(first, first).mul(power(reduced.exponent().sub(half)));
    return x.lt(underflow).select(x.like(0), result);
  }

  /**
   * {@code 2 * (s * expm1(r) + s - 1/2)} for {@code s = 2^(n - 1)}, which stays finite where 2^n
   * would not.
   */
  Quantity expm1(Quantity x) {
    Reduced reduced = reduce(x.atMost(overflow).atLeast(-fractionBits), bias - 1);
    Quantity scale = power(reduced.exponent());
    Quantity half = reduced.expm1().multiplyAdd(scale, scale.sub(x.like(0.5)));
    return x.apply(Unary.ABS).lt(Math.scalb(1.0, -fractionBits - 2)).select(x, half.add(half));
  }

  /**
   * For {@code x = n * ln(2) + r}: n plus an offset, in the low bits of an integer; and expm1(r).
   */
  private record Reduced(Quantity exponent, Quantity expm1) {}

  private Reduced reduce(Quantity x, int offset) {
    Quantity shifted = x.multiplyAdd(x.like(1 / Math.log(2)), x.like(rounder + offset));
    Quantity n = shifted.sub(x.like(rounder + offset));
    Quantity r = n.multiplyAdd(x.like(-ln2Low), n.multiplyAdd(x.like(-ln2High), x));
    Quantity square = r.mul(r);
    return new Reduced(
        shifted.toBits(),
        r.polynomialInPairs(square, single ? EXP_SINGLE : EXP_DOUBLE).multiplyAdd(square, r));
  }

  /** The power of two with this biased exponent. Any higher bits are shifted out. */
  private Quantity power(Quantity biasedExponent) {
    return biasedExponent.shiftLeft(fractionBits).toFloat();
  }

  /**
   * For {@code x = 2^e * (1 + f)} with 1 + f within a factor of sqrt(2) of 1, sums the series of
   * {@code 2 atanh(f / (2 + f))}.
   */
  Quantity log(Quantity x) {
    Quantity subnormal = x.lt(Math.scalb(1.0, 1 - bias));
    Quantity bits = subnormal.select(x.mul(x.like(Math.scalb(1.0, fractionBits))), x).toBits();
    Quantity moved = bits.add(bits.integer(bitsOf(1) - bitsOf(Math.sqrt(0.5))));
    Quantity exponent =
        moved
            .shiftRight(fractionBits)
            .add(bits.integer(bitsOf(rounder)))
            .toFloat()
            .sub(subnormal.select(x.like(rounder + bias + fractionBits), x.like(rounder + bias)));
    Quantity f =
        moved
            .apply(Binary.AND, bits.integer((1L << fractionBits) - 1))
            .add(bits.integer(bitsOf(Math.sqrt(0.5))))
            .toFloat()
            .sub(x.like(1));
    Quantity s = f.div(f.add(x.like(2)));
    Quantity square = s.mul(s);
    Quantity series =
        square.polynomial(
            IntStream.rangeClosed(1, single ? 4 : 10)
                .mapToDouble(k -> 2.0 / (2 * k + 1))
                .toArray());
    Quantity logOfFraction = s.multiplyAdd(series.multiplyAdd(square, f.apply(Unary.NEG)), f);
    Quantity result =
        exponent.multiplyAdd(x.like(ln2High), exponent.multiplyAdd(x.like(ln2Low), logOfFraction));
    Quantity atEdge = x.eq(0).select(x.like(Double.NEGATIVE_INFINITY), x.like(Double.NaN));
    return x.gt(0).select(x.lt(Double.POSITIVE_INFINITY).select(result, x), atEdge);
  }

  /** The logarithm of 1 + x as rounded, and a first-order correction for the rounding. */
  Quantity log1p(Quantity x) {
    Quantity sum = x.add(x.like(1));
    Quantity correction = x.sub(sum.sub(x.like(1))).div(sum);
    Quantity finite = correction.apply(Compare.EQ, correction).select(correction, x.like(0));
    return x.eq(0).select(x, log(sum).add(finite));
  }

  Quantity tanh(Quantity x) {
    if (single) {
      return oddRatio(x, TANH_LIMIT, TANH_NUMERATOR, TANH_DENOMINATOR);
    }
    Quantity grown = expm1(x.add(x).atMost(fractionBits));
    return grown.div(grown.add(x.like(2)));
  }

  /**
   * For {@code x = n π/2 + r}, the sine or the cosine of r, as the low bits of n say. It needs a
   * fused multiply-add, which makes the first subtraction exact.
   */
  Quantity wave(Quantity x, boolean cosine) {
    // A cosine is the sine a quarter turn later.
    double offset = rounder + (cosine ? 1 : 0);
    Quantity shifted = x.multiplyAdd(x.like(2 / Math.PI), x.like(offset));
    Quantity n = shifted.sub(x.like(offset));
    Quantity r = x;
    for (double part : single ? HALF_PI_SINGLE : HALF_PI_DOUBLE) {
      r = n.multiplyAdd(x.like(-part), r);
    }
    Quantity square = r.mul(r);
    Quantity sin =
        square.polynomial(alternating(3, single ? 9 : 17)).multiplyAdd(square.mul(r), r).toBits();
    Quantity cos = square.polynomial(alternating(0, single ? 10 : 16)).toBits();
    Quantity quarter = shifted.toBits();
    Quantity odd = quarter.integer(0).sub(quarter.apply(Binary.AND, quarter.integer(1)));
    Quantity result =
        sin.apply(Binary.XOR, sin.apply(Binary.XOR, cos).apply(Binary.AND, odd))
            .apply(
                Binary.XOR,
                quarter.shiftRight(1).shiftLeft((single ? Float.SIZE : Double.SIZE) - 1))
            .toFloat();
    return x.apply(Unary.ABS)
        .gt(Instruction.LARGE_ANGLE)
        .machine(
            x.dtype(),
            cosine ? Instruction.COS_WHERE : Instruction.SIN_WHERE,
            x,
            cosine ? result : x.eq(0).select(x, result));
  }

  /** Past 1, a quarter turn less the arctangent of the reciprocal. */
  Quantity atan(Quantity x) {
    Quantity size = x.apply(Unary.ABS);
    Quantity steep = size.gt(1);
    Quantity t = steep.select(x.like(1).div(size), size);
    Quantity square = t.mul(t);
    Quantity angle =
        square.polynomial(single ? ATAN_SINGLE : ATAN_DOUBLE).multiplyAdd(square.mul(t), t);
    Quantity sign = x.toBits().apply(Binary.XOR, size.toBits());
    return steep
        .select(x.like(Math.PI / 2).sub(angle), angle)
        .toBits()
        .apply(Binary.OR, sign)
        .toFloat();
  }

  /** The Taylor coefficients of every second power, for the sine or the cosine. */
  private static double[] alternating(int lowest, int highest) {
    return IntStream.iterate(lowest, n -> n <= highest, n -> n + 2)
        .mapToDouble(n -> (n / 2 % 2 == 0 ? 1 : -1) / factorial(n))
        .toArray();
  }

  private static double factorial(int n) {
    return (double) LongStream.rangeClosed(1, n).reduce(1, (a, b) -> a * b);
  }

  /** For float32 only. */
  Quantity erf(Quantity x) {
    return oddRatio(x, ERF_LIMIT, ERF_NUMERATOR, ERF_DENOMINATOR);
  }

  /** For float32 only. */
  Quantity erfc(Quantity input) {
    Quantity x = input.apply(Unary.ABS).atMost(ERFC_LIMIT);
    Quantity t = x.like(1).div(x.multiplyAdd(x.like(0.375), x.like(1)));
    Quantity scaled = t.polynomial(ERFC_SCALED).mul(t);
    // The exponential magnifies the rounding error of the square, so that is put back.
    Quantity exponent = x.mul(x.apply(Unary.NEG));
    Quantity error = x.multiplyAdd(x, exponent);
    Quantity tail = scaled.sub(scaled.mul(error)).mul(exp(exponent));
    return input.lt(0).select(x.like(2).sub(tail), tail);
  }

  private static Quantity oddRatio(
      Quantity input, double limit, double[] numerator, double[] denominator) {
    Quantity x = input.atMost(limit).atLeast(-limit);
    Quantity square = x.mul(x);
    Quantity ratio = x.mul(square.polynomial(numerator)).div(square.polynomial(denominator));
    // The limit gives exactly 1 only under the rounding that it was found with.
    return input.hasFma()
        ? ratio
        : input
            .gt(limit)
            .select(x.like(1), input.lt(-limit).select(x.like(-1), ratio.atMost(1).atLeast(-1)));
  }

  private long bitsOf(double value) {
    return single ? Float.floatToRawIntBits((float) value) : Double.doubleToRawLongBits(value);
  }
}
