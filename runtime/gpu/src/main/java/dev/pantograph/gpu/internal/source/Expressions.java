package dev.pantograph.gpu.internal.source;

import dev.pantograph.compiler.internal.kernel.Instruction;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Select;
import dev.pantograph.graph.internal.op.Unary;
import java.util.List;
import java.util.Locale;

/**
 * Each elementwise op as a C expression with the interpreter's meaning. Operands have no effects,
 * and so may be used twice. An integer divisor or exponent has been checked.
 */
final class Expressions {
  private final Source source;

  Expressions(Source source) {
    this.source = source;
  }

  /** {@code operand} is the dtype of the last operand. */
  String apply(Elementwise op, DType operand, DType result, List<String> in) {
    CType type = source.type(operand);
    if (op instanceof Select) {
      return "%s ? %s : %s".formatted(in.toArray());
    }
    if (op instanceof Compare compare) {
      return in.get(0) + " " + symbol(compare) + " " + in.get(1);
    }
    return op instanceof Cast
        ? cast(in.get(0), operand, result)
        : op instanceof Unary unary
            ? unary(unary, type, in.get(0))
            : binary((Binary) op, type, in.get(0), in.get(1));
  }

  private static String symbol(Compare op) {
    return switch (op) {
      case EQ -> "==";
      case NE -> "!=";
      case LT -> "<";
      case LE -> "<=";
      case GT -> ">";
      case GE -> ">=";
    };
  }

  private String cast(String x, DType from, DType to) {
    return from.isFloating() && to.isInteger()
        ? "convert_" + source.type(to).name() + "_sat(" + x + ")"
        : "(" + source.type(to).name() + ") " + x;
  }

  /** {@code operand} is the dtype of the first operand. */
  String apply(Instruction op, DType operand, DType result, List<String> in) {
    String type = source.type(result).name();
    String x = in.get(0);
    String y = in.get(in.size() - 1);
    return switch (op) {
      case MULTIPLY_ADD -> "fma(" + String.join(", ", in) + ")";
      case MULTIPLY_HIGH -> "as_int(mul_hi((uint) " + x + ", (uint) " + y + "))";
      case REINTERPRET -> "as_" + type + "(" + x + ")";
      case SHIFT_LEFT -> unsigned(type, x, "<<", y);
      case SHIFT_RIGHT -> unsigned(type, x, ">>", y);
      case QUOTIENT, UNSIGNED_DIV -> unsigned(type, x, "/", y);
      case UNSIGNED_MOD -> unsigned(type, x, "%", y);
      case ROUND_FLOAT16 -> narrowed(x, operand, DType.FLOAT16, true);
      case ROUND_BFLOAT16 -> narrowed(x, operand, DType.BFLOAT16, true);
      case SIN_WHERE, COS_WHERE ->
          throw new IllegalArgumentException(op + " belongs to the CPU's polynomials");
    };
  }

  /**
   * A value as an array of some dtype stores it, or if {@code loaded}, as it would then be loaded.
   */
  String narrowed(String x, DType from, DType stored, boolean loaded) {
    CType type = source.type(stored);
    boolean direct = from == DType.FLOAT64 && stored == DType.FLOAT16;
    if (direct) {
      source.declare("TO_HALF(double_to_half, double)\n");
    }
    String bits = direct ? "double_to_half(" + x + ")" : type.store(x);
    return loaded ? type.load(bits) : bits;
  }

  private static String unsigned(String type, String x, String symbol, String y) {
    return "as_%1$s((u%1$s) %2$s %3$s (u%1$s) %4$s)".formatted(type, x, symbol, y);
  }

  private static String unary(Unary op, CType type, String x) {
    boolean floating = type.dtype().isFloating();
    return switch (op) {
      case NEG -> floating ? "-" + x : wrapping(type, "0", "-", x);
      case ABS -> floating ? "fabs(" + x + ")" : "(" + type.name() + ") abs(" + x + ")";
      case SIGN -> "%1$s > 0 ? 1 : %1$s < 0 ? -1 : %1$s".formatted(x);
      case NOT -> (type.dtype() == DType.BOOL ? "!" : "~") + x;
      case ROUND -> "rint(" + x + ")";
      case FLOOR,
          CEIL,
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
          op.name().toLowerCase(Locale.ROOT) + "(" + x + ")";
    };
  }

  private String binary(Binary op, CType type, String x, String y) {
    boolean floating = type.dtype().isFloating();
    return switch (op) {
      case ADD -> wrapping(type, x, "+", y);
      case SUB -> wrapping(type, x, "-", y);
      case MUL -> wrapping(type, x, "*", y);
      case DIV -> x + " / " + y;
      case AND -> x + " & " + y;
      case OR -> x + " | " + y;
      case XOR -> x + " ^ " + y;
      case ATAN2 -> "atan2(" + x + ", " + y + ")";
      case MAX ->
          floating
              ? call(
                  type,
                  "maximum",
                  "return a > b || isnan(a) || (a == b && signbit(b)) ? a : b;",
                  x,
                  y)
              : "max(" + x + ", " + y + ")";
      case MIN ->
          floating
              ? call(
                  type,
                  "minimum",
                  "return a < b || isnan(a) || (a == b && signbit(a)) ? a : b;",
                  x,
                  y)
              : "min(" + x + ", " + y + ")";
      case POW ->
          floating
              ? "pow(" + x + ", " + y + ")"
              : call(
                  type,
                  "power",
                  """
                  ulong result = 1;
                  for (ulong square = a; b > 0; square *= square, b >>= 1) result *= b & 1 ? square : 1;
                  return result;\
                  """,
                  x,
                  y);
      case TRUNCATE_MOD ->
          floating
              ? "fmod(" + x + ", " + y + ")"
              : divided(type, "truncate_mod", "0", "a % b", x, y);
      case TRUNCATE_DIV ->
          divided(type, "truncate_div", wrapping(type, "0", "-", "a"), "a / b", x, y);
      case FLOOR_DIV ->
          divided(
              type,
              "floor_div",
              wrapping(type, "0", "-", "a"),
              "a / b - (a % b != 0 && (a < 0) != (b < 0))",
              x,
              y);
      case FLOOR_MOD ->
          floating
              ? call(
                  type,
                  "floor_mod",
                  type.name()
                      + " rest = fmod(a, b);\n"
                      + "return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;",
                  x,
                  y)
              : divided(
                  type,
                  "floor_mod",
                  "0",
                  "a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0)",
                  x,
                  y);
    };
  }

  /** Signed overflow is undefined in C, so integers are computed without a sign. */
  private static String wrapping(CType type, String x, String symbol, String y) {
    return type.isSigned() ? unsigned(type.name(), x, symbol, y) : x + " " + symbol + " " + y;
  }

  /** Dividing the least integer by -1 would trap. */
  private String divided(
      CType type, String name, String byMinusOne, String otherwise, String x, String y) {
    return call(type, name, "return b == -1 ? " + byMinusOne + " : " + otherwise + ";", x, y);
  }

  private String call(CType type, String name, String body, String x, String y) {
    source.declare(
        "%1$s %2$s_%1$s(%1$s a, %1$s b) {\n%3$s}\n".formatted(type.name(), name, body.indent(2)));
    return name + "_" + type.name() + "(" + x + ", " + y + ")";
  }
}
