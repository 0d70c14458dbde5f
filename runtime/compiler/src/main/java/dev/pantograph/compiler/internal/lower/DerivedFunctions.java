package dev.pantograph.compiler.internal.lower;

import dev.pantograph.compiler.internal.kernel.Instruction;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Unary;

/**
 * Functions in terms of the few that a CPU has vector polynomials for. Each is several ops, so a
 * schedule may cut it into loops. {@code java.lang.Math} takes 20 to 250 times as long as an
 * addition for these.
 */
record DerivedFunctions(Target target) {
  /** Up to here, erf is summed as its Taylor series, of so many terms. */
  private static final double ERF_SERIES_LIMIT = 0.75;

  private static final int ERF_TERMS = 16;

  /** Past this, erfc underflows. */
  private static final double ERFC_LIMIT = 28;

  /** {@code erfc(x) exp(x^2) (x + 4)} in {@code (x - 4) / (x + 4)}, fitted at Chebyshev nodes. */
  private static final double[] ERFC_SCALED = {
    1.095995661000491,
    -0.9765487290808821,
    0.7732087022652374,
    -0.5408538313132201,
    0.33085158787798813,
    -0.17401093724044453,
    0.07638151490987771,
    -0.02637005333230321,
    0.0061120556492774555,
    -0.00028095893558087193,
    -0.0004550526455639654,
    0.00017681319046764806,
    -3.635296646587849e-06,
    -1.886213507131139e-05,
    4.694619976583313e-06,
    1.4268525380407012e-06,
    -8.46291501725211e-07,
    -7.900030007324783e-08,
    1.2397022621920958e-07,
    3.3863100022513686e-09,
    -1.5213206819950384e-08,
    -6.36903746253068e-10,
    9.084541771213907e-10
  };

  /** An op on floats. */
  Term apply(Unary op, Term x) {
    Term one = x.like(1);
    return switch (op) {
      case TAN -> over(x.apply(Unary.SIN), x.apply(Unary.COS));
      case ASIN -> over(x, one.sub(x).mul(one.add(x)).apply(Unary.SQRT)).apply(Unary.ATAN);
      case ACOS -> over(one.sub(x), one.add(x)).apply(Unary.SQRT).apply(Unary.ATAN).mul(x.like(2));
      case SINH -> withSign(sinh(x.apply(Unary.ABS)), x);
      case COSH -> cosh(x.apply(Unary.ABS));
      case ERF -> x.dtype() == DType.FLOAT64 ? erf(x) : x.apply(op);
      case ERFC -> x.dtype() == DType.FLOAT64 ? erfc(x) : x.apply(op);
      case NEG,
          ABS,
          SIGN,
          NOT,
          FLOOR,
          CEIL,
          ROUND,
          SQRT,
          EXP,
          EXPM1,
          LOG,
          LOG1P,
          SIN,
          COS,
          ATAN,
          TANH ->
          x.apply(op);
    };
  }

  Term apply(Binary op, Term x, Term y) {
    return op == Binary.ATAN2
        ? atan2(x, y)
        : op == Binary.POW && x.dtype() == DType.FLOAT32 ? power(x, y) : x.apply(op, y);
  }

  private static Term over(Term a, Term b) {
    return a.apply(Binary.DIV, b);
  }

  /** A number that is not negative, with the sign of another. */
  private static Term withSign(Term size, Term source) {
    Term sign = source.reinterpret().xor(source.apply(Unary.ABS).reinterpret());
    return size.reinterpret().or(sign).reinterpret();
  }

  /** Where {@code exp(x)} is about to overflow, though half of it need not. */
  private static Term isHuge(Term x) {
    return x.like(x.dtype() == DType.FLOAT32 ? 88 : 709).lt(x);
  }

  /** For an x that is not negative, as with {@link #cosh}. */
  private static Term sinh(Term x) {
    Term half = x.like(0.5);
    Term grown = isHuge(x).select(x.mul(half), x).apply(Unary.EXPM1);
    return isHuge(x)
        .select(grown.mul(half).mul(grown), grown.add(over(grown, grown.add(1))).mul(half));
  }

  private static Term cosh(Term x) {
    Term half = x.like(0.5);
    Term exp = isHuge(x).select(x.mul(half), x).apply(Unary.EXP);
    return isHuge(x).select(exp.mul(half).mul(exp), exp.mul(half).add(over(half, exp)));
  }

  private static Term atan2(Term y, Term x) {
    Term rise = y.apply(Unary.ABS);
    Term run = x.apply(Unary.ABS);
    // Two zeros, or two infinities, have no quotient.
    Term angle = rise.eq(run).select(rise.apply(Unary.SIGN), over(rise, run)).apply(Unary.ATAN);
    return withSign(
        withSign(x.like(1), x)
            .lt(x.like(0))
            .select(x.like(Math.PI).sub(angle), angle)
            .apply(Unary.ABS),
        y);
  }

  /**
   * {@code exp(y log |x|)} in doubles, whose polynomials leave a float32 within one unit of its
   * last place.
   */
  private static Term power(Term x, Term y) {
    Term zero = x.like(0);
    Term one = x.like(1);
    Term base = x.apply(Unary.ABS);
    Term size =
        base.cast(DType.FLOAT64)
            .apply(Unary.LOG)
            .mul(y.cast(DType.FLOAT64))
            .apply(Unary.EXP)
            .cast(DType.FLOAT32);
    Term half = y.mul(x.like(0.5));
    Term whole = y.apply(Unary.FLOOR).eq(y);
    Term odd = whole.and(half.apply(Unary.FLOOR).apply(Compare.NE, half));
    Term negative = x.lt(zero).or(over(one, x).lt(zero));
    Term unsigned = y.eq(zero).or(x.eq(one)).or(base.eq(one).and(whole)).select(one, size);
    return x.lt(zero)
        .and(base.lt(x.like(Float.POSITIVE_INFINITY)))
        .and(whole.not())
        .select(x.like(Float.NaN), odd.and(negative).select(unsigned.apply(Unary.NEG), unsigned));
  }

  /** For float64 only, as is {@link #erfc}. */
  private Term erf(Term x) {
    double[] series = new double[ERF_TERMS];
    double term = 2 / Math.sqrt(Math.PI);
    for (int n = 0; n < ERF_TERMS; n++) {
      series[n] = term / (2 * n + 1);
      term /= -(n + 1);
    }
    Term size = x.apply(Unary.ABS);
    return size.lt(x.like(ERF_SERIES_LIMIT))
        .select(x.mul(polynomial(x.mul(x), series)), withSign(x.like(1).sub(tail(size)), x));
  }

  private Term erfc(Term x) {
    Term tail = tail(x.apply(Unary.ABS));
    return x.lt(x.like(0)).select(x.like(2).sub(tail), tail);
  }

  /** The erfc of a number that is not negative. */
  private Term tail(Term size) {
    Term x = size.like(ERFC_LIMIT).lt(size).select(size.like(ERFC_LIMIT), size);
    Term scaled = over(polynomial(over(x.add(-4), x.add(4)), ERFC_SCALED), x.add(4));
    // The square of the upper half is exact, so the exponential sees no rounding error to magnify.
    Term high = x.reinterpret().and(Term.of(DType.INT64, -1L << 27)).reinterpret();
    Term rest = polynomial(high.sub(x).mul(high.add(x)), 1, 1, 1 / 2.0, 1 / 6.0);
    return scaled.mul(rest).mul(high.mul(high).apply(Unary.NEG).apply(Unary.EXP));
  }

  /** The lowest power comes first. */
  private Term polynomial(Term x, double... coefficients) {
    Term sum = x.like(coefficients[coefficients.length - 1]);
    for (int i = coefficients.length - 2; i >= 0; i--) {
      Term next = x.like(coefficients[i]);
      sum =
          target.hasFma()
              ? sum.apply(Instruction.MULTIPLY_ADD, x.dtype(), x, next)
              : sum.mul(x).add(next);
    }
    return sum;
  }
}
