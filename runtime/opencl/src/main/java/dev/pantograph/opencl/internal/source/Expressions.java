package dev.pantograph.opencl.internal.source;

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
 * Each elementwise op as a C expression with the interpreter's meaning. Operands are names, and so
 * may be used twice.
 */
final class Expressions {
  private final Source source;

  /** Whether the kernel has a fault buffer. If not, its operands are known to be safe. */
  private final boolean checked;

  Expressions(Source source, boolean checked) {
    this.source = source;
    this.checked = checked;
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
    String value =
        op instanceof Cast
            ? cast(in.get(0), operand, result)
            : op instanceof Unary unary
                ? unary(unary, type, in.get(0))
                : binary((Binary) op, type, in.get(0), in.get(1));
    return source.type(result).rounded(value);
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
    if (to == DType.BOOL) {
      return x + " != 0";
    }
    if (from == DType.FLOAT64 && to == DType.FLOAT16) {
      source.type(to);
      source.declare("TO_HALF(double_to_half, double)\n");
      return "from_half(double_to_half(" + x + "))";
    }
    String template =
        !from.isFloating() || to.isFloating()
            ? "%s"
            : to == DType.UINT64
                ? "(%1$s < 0x1p63f || isnan(%1$s) ? (ulong) convert_long_sat(%1$s) :"
                    + " convert_ulong_sat(%1$s))"
                : to == DType.INT64 ? "convert_long_sat(%s)" : "convert_int_sat(%s)";
    return "(" + source.type(to).name() + ") " + template.formatted(x);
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

  /** It is not rounded to a 16-bit dtype, so that reductions can use it too. */
  String binary(Binary op, CType type, String x, String y) {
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
              : guarded(
                  y + " < 0",
                  Fault.NEGATIVE_POWER.report("convert_int_sat(" + y + ")"),
                  call(
                      type,
                      "power",
                      """
                      ulong result = 1;
                      for (ulong square = a; b > 0; square *= square, b >>= 1) result *= b & 1 ? square : 1;
                      return result;\
                      """,
                      x,
                      y));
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
    return type.isSigned()
        ? "as_%1$s((u%1$s) %2$s %3$s (u%1$s) %4$s)".formatted(type.name(), x, symbol, y)
        : x + " " + symbol + " " + y;
  }

  /** Dividing the least integer by -1 would trap, as would any division by zero. */
  private String divided(
      CType type, String name, String byMinusOne, String otherwise, String x, String y) {
    String body =
        "return b == 0 ? 0 : "
            + (type.isSigned() ? "b == -1 ? " + byMinusOne + " : " : "")
            + otherwise
            + ";";
    return guarded(y + " == 0", Fault.DIVISION_BY_ZERO.report("0"), call(type, name, body, x, y));
  }

  private String guarded(String fails, String report, String value) {
    return checked ? fails + " ? (" + report + ", 0) : " + value : value;
  }

  private String call(CType type, String name, String body, String x, String y) {
    source.declare(
        "%1$s %2$s_%1$s(%1$s a, %1$s b) {\n%3$s}\n".formatted(type.name(), name, body.indent(2)));
    return name + "_" + type.name() + "(" + x + ", " + y + ")";
  }
}
