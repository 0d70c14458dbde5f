package dev.pantograph.graph.internal.value;

import dev.pantograph.graph.DType;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.HexFormat;
import java.util.Locale;
import java.util.StringJoiner;

/**
 * Prints arrays as NumPy does: aligned on the decimal point, with the middle of a large one left
 * out.
 */
final class ArrayPrinter {
  private static final int SUMMARY_THRESHOLD = 1000;
  private static final int EDGE_ITEMS = 3;
  private static final int DECIMALS = 8;

  private final HostArray array;
  private final long[] sizes;
  private int widthBeforePoint;
  private int widthFromPoint;

  private ArrayPrinter(HostArray array) {
    this.array = array;
    this.sizes = array.shape().toArray();
  }

  static String print(HostArray array) {
    if (array.size() == 0) {
      return "[]";
    }
    ArrayPrinter printer = new ArrayPrinter(array);
    if (printer.sizes.length == 0) {
      return printer.element(0).replaceFirst("\\.$", ".0");
    }
    printer.block(0, 0); // The first pass measures the columns.
    return printer.block(0, 0);
  }

  private String block(int axis, int index) {
    if (axis == sizes.length) {
      return aligned(element(index));
    }
    int inner = sizes.length - axis - 1;
    StringJoiner items =
        new StringJoiner(inner == 0 ? " " : "\n".repeat(inner) + " ".repeat(axis + 1), "[", "]");
    int size = (int) sizes[axis];
    for (int i = 0; i < size; i++) {
      if (i == EDGE_ITEMS && size > 2 * EDGE_ITEMS && array.size() > SUMMARY_THRESHOLD) {
        items.add("...");
        i = size - EDGE_ITEMS;
      }
      items.add(block(axis + 1, index * size + i));
    }
    return items.toString();
  }

  private String aligned(String text) {
    if (array.dtype() == DType.STRING) {
      return text;
    }
    int point = text.contains(".") ? text.indexOf('.') : text.length();
    widthBeforePoint = Math.max(widthBeforePoint, point);
    widthFromPoint = Math.max(widthFromPoint, text.length() - point);
    return " ".repeat(widthBeforePoint - point)
        + text
        + " ".repeat(widthFromPoint - (text.length() - point));
  }

  private String element(int index) {
    return switch (array.dtype()) {
      case BOOL -> array.getLong(index) != 0 ? "True" : "False";
      case INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64 -> Long.toString(array.getLong(index));
      case UINT64 -> Long.toUnsignedString(array.getLong(index));
      case FLOAT16, BFLOAT16, FLOAT32, FLOAT64 -> floating(array.getDouble(index));
      case STRING -> quoted(array.getBytes(index));
    };
  }

  private String floating(double value) {
    if (!Double.isFinite(value)) {
      return Double.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf";
    }
    if (value == 0) {
      return 1 / value < 0 ? "-0." : "0.";
    }
    BigDecimal shortest =
        new BigDecimal(
            array.dtype() == DType.FLOAT64
                ? Double.toString(value)
                : Float.toString((float) value));
    int exponent = shortest.precision() - shortest.scale() - 1;
    if (exponent >= -4 && exponent < DECIMALS) {
      return positional(shortest);
    }
    return positional(shortest.movePointLeft(exponent))
        + String.format(Locale.ROOT, "e%+03d", exponent);
  }

  private static String positional(BigDecimal value) {
    String text =
        value.setScale(DECIMALS, RoundingMode.HALF_EVEN).stripTrailingZeros().toPlainString();
    return text.contains(".") ? text : text + ".";
  }

  private static String quoted(byte[] bytes) {
    StringBuilder text = new StringBuilder("b'");
    for (byte b : bytes) {
      boolean plain = b >= ' ' && b <= '~' && b != '\\' && b != '\'';
      text.append(plain ? String.valueOf((char) b) : "\\x" + HexFormat.of().toHexDigits(b));
    }
    return text.append('\'').toString();
  }
}
