package dev.pantograph.graph.internal.interpreter;

import static dev.pantograph.graph.internal.Errors.invalidArgument;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Unary;

/**
 * What each elementwise op means for one element. Compiled kernels call this for the ops that they
 * have no faster form of.
 */
public final class ScalarMath {
  private ScalarMath() {}

  public static double apply(Unary op, double x) {
    return switch (op) {
      case NEG -> -x;
      case ABS -> Math.abs(x);
      case SIGN -> Math.signum(x);
      case FLOOR -> Math.floor(x);
      case CEIL -> Math.ceil(x);
      case ROUND -> Math.rint(x);
      case SQRT -> Math.sqrt(x);
      case EXP -> Math.exp(x);
      case EXPM1 -> Math.expm1(x);
      case LOG -> Math.log(x);
      case LOG1P -> Math.log1p(x);
      case SIN -> Math.sin(x);
      case COS -> Math.cos(x);
      case TAN -> Math.tan(x);
      case ASIN -> Math.asin(x);
      case ACOS -> Math.acos(x);
      case ATAN -> Math.atan(x);
      case SINH -> Math.sinh(x);
      case COSH -> Math.cosh(x);
      case TANH -> Math.tanh(x);
      case ERF -> erf(x);
      case ERFC -> erfc(x);
      case NOT -> throw new IllegalArgumentException(op + " of a float");
    };
  }

  public static long apply(Unary op, long x, DType dtype) {
    return switch (op) {
      case NEG -> -x;
      case ABS -> x < 0 ? -x : x;
      case SIGN -> Long.signum(x);
      case NOT -> dtype == DType.BOOL ? x ^ 1 : ~x;
      case FLOOR,
          CEIL,
          ROUND,
          SQRT,
          EXP,
          EXPM1,
          LOG,
          LOG1P,
          SIN,
          COS,
          TAN,
          ASIN,
          ACOS,
          ATAN,
          SINH,
          COSH,
          TANH,
          ERF,
          ERFC ->
          throw new IllegalArgumentException(op + " of an integer");
    };
  }

  public static double apply(Binary op, double x, double y) {
    return switch (op) {
      case ADD -> x + y;
      case SUB -> x - y;
      case MUL -> x * y;
      case DIV -> x / y;
      // C, and so TensorFlow, gives 1 here where Java gives NaN.
      case POW -> x == 1 || (x == -1 && Double.isInfinite(y)) ? 1 : Math.pow(x, y);
      case ATAN2 -> Math.atan2(x, y);
      case MAX -> Math.max(x, y);
      case MIN -> Math.min(x, y);
      case TRUNCATE_MOD -> remainder(x, y);
      case FLOOR_MOD -> {
        double rest = remainder(x, y);
        yield rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
      }
      case FLOOR_DIV, TRUNCATE_DIV, AND, OR, XOR ->
          throw new IllegalArgumentException(op + " of floats");
    };
  }

  public static long apply(Binary op, long x, long y, DType dtype) {
    boolean unsigned = dtype == DType.UINT64;
    return switch (op) {
      case ADD -> x + y;
      case SUB -> x - y;
      case MUL -> x * y;
      case POW -> power(x, y);
      case MAX -> (unsigned ? Long.compareUnsigned(x, y) > 0 : x > y) ? x : y;
      case MIN -> (unsigned ? Long.compareUnsigned(x, y) < 0 : x < y) ? x : y;
      case FLOOR_DIV ->
          unsigned ? Long.divideUnsigned(x, divisor(y)) : Math.floorDiv(x, divisor(y));
      case FLOOR_MOD ->
          unsigned ? Long.remainderUnsigned(x, divisor(y)) : Math.floorMod(x, divisor(y));
      case TRUNCATE_DIV -> unsigned ? Long.divideUnsigned(x, divisor(y)) : x / divisor(y);
      case TRUNCATE_MOD -> unsigned ? Long.remainderUnsigned(x, divisor(y)) : x % divisor(y);
      case AND -> x & y;
      case OR -> x | y;
      case XOR -> x ^ y;
      case DIV, ATAN2 -> throw new IllegalArgumentException(op + " of integers");
    };
  }

  /**
   * {@code x % y}, which HotSpot is slow at. With a short quotient and the divisor in two halves,
   * every step is exact.
   */
  private static double remainder(double x, double y) {
    double size = Math.abs(x);
    double step = Math.abs(y);
    double turns = Math.floor(size / step);
    double high = Double.longBitsToDouble(Double.doubleToRawLongBits(step) & (-1L << 27));
    double rest = size - turns * high - turns * (step - high);
    return turns < 0x1p26 && rest >= 0 && rest < step ? Math.copySign(rest, x) : x % y;
  }

  public static PantographException divisionByZero() {
    return invalidArgument("integer division by zero.");
  }

  public static PantographException negativePower(long exponent) {
    return invalidArgument("an integer cannot be raised to the negative power %d.", exponent);
  }

  private static long divisor(long y) {
    if (y == 0) {
      throw divisionByZero();
    }
    return y;
  }

  private static long power(long base, long exponent) {
    if (exponent < 0) {
      throw negativePower(exponent);
    }
    long result = 1;
    for (long square = base, bits = exponent; bits != 0; square *= square, bits >>>= 1) {
      result *= (bits & 1) == 0 ? 1 : square;
    }
    return result;
  }

  /**
   * Below 1, sums {@code 2/sqrt(pi) exp(-x^2) (x + 2x^3/3 + 4x^5/15 + ...)}, whose terms share a
   * sign and so do not cancel.
   */
  private static double erf(double x) {
    if (!(Math.abs(x) < 6)) {
      return Math.signum(x);
    }
    if (Math.abs(x) >= 1) {
      return Math.copySign(1 - erfc(Math.abs(x)), x);
    }
    double square = x * x;
    double sum = x;
    double term = x;
    for (int odd = 3; Math.abs(term) > 0x1p-56 * Math.abs(sum); odd += 2) {
      term *= 2 * square / odd;
      sum += term;
    }
    return sum * Math.exp(-square) * (2 / Math.sqrt(Math.PI));
  }

  /**
   * From 1 on, Laplace's continued fraction, whose error after n terms is about exp(-x sqrt(8n)).
   */
  private static double erfc(double x) {
    if (!(x >= 1)) {
      return 1 - erf(x);
    }
    if (x > 28) {
      return 0;
    }
    double fraction = x;
    for (int n = 12 + (int) (200 / (x * x)); n > 0; n--) {
      fraction = x + 0.5 * n / fraction;
    }
    // The square of a float is exact, so the exponential sees no rounding error to magnify.
    double high = (float) x;
    return Math.exp(-high * high)
        * (Math.exp((high - x) * (high + x)) / (fraction * Math.sqrt(Math.PI)));
  }
}
