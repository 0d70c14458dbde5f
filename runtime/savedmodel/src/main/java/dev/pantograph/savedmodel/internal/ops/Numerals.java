package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Integers;
import dev.pantograph.graph.internal.value.TensorType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Reads and writes numbers as C does. */
final class Numerals {
  private static final Pattern INTEGER = Pattern.compile("[+-]?0*\\d{1,20}");
  private static final Pattern REAL =
      Pattern.compile("(?i)[+-]?((\\d++\\.?\\d*+|\\.\\d++)(e[+-]?\\d++)?|inf(inity)?|nan)");

  /** Of the width and of the precision. */
  private static final int MAX_DIGITS = 1 << 10;

  private static final int USUAL_PRECISION = 6;

  private Numerals() {}

  static void addTo(ImportRules rules) {
    rules.single(
        "StringToNumber",
        1,
        "output",
        node -> {
          DType dtype = node.dtype("out_type", DType.FLOAT32);
          return HostNode.eachText(node, dtype, text -> parse(text, dtype));
        });
    rules.single(
        "AsString",
        1,
        "output",
        node -> {
          require(
              Math.max(node.integer("width", -1), node.integer("precision", -1)) <= MAX_DIGITS,
              "AsString writes at most %d digits.",
              MAX_DIGITS);
          return HostNode.single(
              node,
              new TensorType(DType.STRING, node.input(0).shape()),
              in ->
                  Texts.array(
                      in.get(0).shape(),
                      IntStream.range(0, in.get(0).size())
                          .mapToObj(i -> format(node, in.get(0), i))
                          .toList()));
        });
  }

  static Number parse(String text, DType dtype) {
    String plain = Tokens.SPACE.trimFrom(text);
    if (dtype.isFloating() && REAL.matcher(plain).matches()) {
      String java =
          plain.toLowerCase(Locale.ROOT).replace("nan", "NaN").replaceFirst("inf.*", "Infinity");
      return dtype == DType.FLOAT32 ? Float.parseFloat(java) : Double.parseDouble(java);
    }
    if (dtype.isInteger() && INTEGER.matcher(plain).matches()) {
      BigInteger value = new BigInteger(plain);
      if (Integers.isUnsigned(dtype)
          ? value.signum() >= 0 && value.bitLength() <= Integers.bits(dtype)
          : value.bitLength() < Integers.bits(dtype)) {
        return value;
      }
    }
    throw invalidArgument("%s is no %s.", Texts.quoted(text), dtype);
  }

  private static String format(ImportedNode node, HostArray x, int index) {
    if (x.dtype() == DType.BOOL) {
      return Boolean.toString(x.getLong(index) != 0);
    }
    String bare =
        x.dtype() == DType.STRING
            ? Texts.of(x.getBytes(index))
            : x.dtype().isFloating()
                ? real(node, x.getDouble(index))
                : x.dtype() == DType.UINT64
                    ? Long.toUnsignedString(x.getLong(index))
                    : Long.toString(x.getLong(index));
    String flag = x.dtype() == DType.STRING ? "" : node.text("fill", "");
    String signed =
        flag.matches("[+ ]") && !bare.startsWith("-") && !Integers.isUnsigned(x.dtype())
            ? flag + bare
            : bare;
    int missing = (int) Math.max(0, node.integer("width", -1) - signed.length());
    if (flag.equals("0") && Double.isFinite(x.getDouble(index))) {
      return signed.replaceFirst("^-?", "$0" + "\\0".repeat(missing));
    }
    return flag.equals("-") ? signed + " ".repeat(missing) : " ".repeat(missing) + signed;
  }

  /** Java's own formats round a float's shortest digits, and not the float. */
  private static String real(ImportedNode node, double value) {
    if (Double.isNaN(value)) {
      return "nan";
    }
    String sign = Math.copySign(1, value) < 0 ? "-" : "";
    if (Double.isInfinite(value)) {
      return sign + "inf";
    }
    BigDecimal exact = new BigDecimal(Math.abs(value));
    int precision =
        node.integer("precision", -1) < 0 ? USUAL_PRECISION : (int) node.integer("precision");
    if (!node.flag("shortest", false)) {
      return sign
          + (node.flag("scientific", false)
              ? scientific(exact, precision + 1)
              : exact.setScale(precision, RoundingMode.HALF_EVEN).toPlainString());
    }
    BigDecimal brief =
        exact
            .round(new MathContext(Math.max(precision, 1), RoundingMode.HALF_EVEN))
            .stripTrailingZeros();
    int exponent = brief.precision() - brief.scale() - 1;
    return sign
        + (exponent < -4 || exponent >= Math.max(precision, 1)
            ? scientific(brief, brief.precision())
            : brief.toPlainString());
  }

  private static String scientific(BigDecimal value, int digits) {
    BigDecimal rounded = value.round(new MathContext(digits, RoundingMode.HALF_EVEN));
    int exponent = rounded.precision() - rounded.scale() - 1;
    return String.format(
        Locale.ROOT,
        "%se%+03d",
        rounded
            .movePointLeft(exponent)
            .setScale(digits - 1, RoundingMode.HALF_EVEN)
            .toPlainString(),
        exponent);
  }
}
