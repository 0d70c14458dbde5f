package dev.pantograph.cli.internal.csv;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.HostArray;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads cells as numbers, with one decimal mark for the whole file. */
final class Numbers {
  private static final Pattern DECIMAL =
      Pattern.compile("[+\\-\u2212]?(\\d+[.,]?\\d*|[.,]\\d+)([eE][+\\-]?\\d{1,4})?");
  private static final Pattern SPECIAL = Pattern.compile("(?i)[+-]?(nan|inf|infinity)");
  private static final Pattern BOOLEAN = Pattern.compile("(?i)true|false");
  private static final Pattern THOUSANDS = Pattern.compile("[+-]?[1-9]\\d{0,2}[.,]\\d{3}");

  /** What is more likely a number that went wrong, or is missing, than a column's name. */
  private static final Pattern BOTCHED =
      Pattern.compile("(?i)[+\\-$€£(]?[.,]?\\d[\\d.,' ]*.?|#.*[!?]|#?n/?a|null|none|[-?]");

  private Numbers() {}

  static boolean isNumber(String cell) {
    return DECIMAL.matcher(cell).matches()
        || SPECIAL.matcher(cell).matches()
        || BOOLEAN.matcher(cell).matches();
  }

  static boolean mayBeData(String cell) {
    return isNumber(cell) || BOTCHED.matcher(cell).matches();
  }

  /**
   * The rows with no separators of thousands, if some cell shows beyond doubt which mark those are:
   * it has both marks, or one of them twice.
   */
  static List<Row> ungrouped(List<Row> rows) {
    for (String marks : List.of(",.", ".,")) {
      String separator = marks.substring(0, 1);
      Pattern grouped =
          Pattern.compile(
              "[+\\-\u2212]?[1-9]\\d{0,2}([%s]\\d{3})++([%s]\\d+)?"
                  .formatted(separator, marks.charAt(1)));
      if (rows.stream()
          .flatMap(row -> row.cells().stream())
          .anyMatch(cell -> !isNumber(cell) && grouped.matcher(cell).matches())) {
        return rows.stream()
            .map(
                row -> {
                  List<String> cells =
                      row.cells().stream()
                          .map(
                              cell ->
                                  grouped.matcher(cell).matches()
                                      ? cell.replace(separator, "")
                                      : cell)
                          .toList();
                  if (cells.stream().anyMatch(cell -> cell.contains(separator))) {
                    throw row.error(
                        "its '"
                            + separator
                            + "' is not where it would separate thousands, as it does elsewhere in"
                            + " the file.");
                  }
                  // A zero at the end changes no number, and tells that its mark is a decimal one.
                  return new Row(
                      row.line(),
                      cells.stream()
                          .map(cell -> THOUSANDS.matcher(cell).matches() ? cell + "0" : cell)
                          .toList());
                })
            .toList();
      }
    }
    return rows;
  }

  /** Throws if a mark could as well separate thousands. */
  static void checkMarks(List<Row> rows, char delimiter) {
    Optional<Row> comma =
        rows.stream()
            .filter(row -> row.cells().stream().anyMatch(cell -> cell.contains(",")))
            .findFirst();
    Optional<Row> point =
        rows.stream()
            .filter(row -> row.cells().stream().anyMatch(cell -> cell.contains(".")))
            .findFirst();
    if (comma.isPresent() && point.isPresent()) {
      throw (comma.get().line() > point.get().line() ? comma : point)
          .get()
          .error(
              "the file has numbers with commas and with points. Save it with no separator of"
                  + " thousands.");
    }
    // Where semicolons part the columns, the decimal mark is usually a comma. Anywhere else it is
    // usually a point.
    Optional<Row> unusual = delimiter == ';' ? point : comma;
    String mark = delimiter == ';' ? "." : ",";
    if (unusual.isPresent()
        && rows.stream()
            .flatMap(row -> row.cells().stream())
            .filter(cell -> cell.contains(mark))
            .allMatch(cell -> THOUSANDS.matcher(cell).matches())) {
      throw unusual
          .get()
          .error(
              "its '"
                  + mark
                  + "' may be a decimal mark or separate thousands. Save the file with commas"
                  + " between columns, and decimal points.");
    }
  }

  /** Stores a cell, and gives what is wrong with it, if anything. */
  static @Nullable String store(String cell, HostArray array, int index) {
    DType dtype = array.dtype();
    if (!isNumber(cell)) {
      return cell.isEmpty()
          ? "is empty. Write nan for a value that is missing"
          : "holds '" + cell + "', which is not a number";
    }
    String misfit = "holds '" + cell + "', which is not a " + dtype;
    String plain =
        cell.toLowerCase(Locale.ROOT)
            .replace(',', '.')
            .replace('\u2212', '-')
            .replace("true", "1")
            .replace("false", "0");
    if (dtype.isFloating()) {
      double value =
          Double.parseDouble(plain.replace("nan", "NaN").replaceFirst("inf.*", "Infinity"));
      array.setDouble(index, value);
      return Double.isInfinite(array.getDouble(index)) && !SPECIAL.matcher(cell).matches()
          ? misfit
          : null;
    }
    try {
      BigInteger value = new BigDecimal(plain).toBigIntegerExact();
      array.setLong(index, value.longValue());
      boolean fits =
          dtype == DType.UINT64
              ? value.signum() >= 0 && value.bitLength() <= Long.SIZE
              : value.equals(BigInteger.valueOf(array.getLong(index)));
      return fits ? null : misfit;
    } catch (ArithmeticException | NumberFormatException e) {
      return misfit;
    }
  }
}
