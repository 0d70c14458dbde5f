package dev.pantograph.cli.internal.csv;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.FileAccess;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.nio.file.Path;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads a table as people save it. Where a file could mean two things, it says so and reads
 * neither.
 */
public final class CsvReader {
  private static final String SAY_WHICH = " Say which with --header or --no-header.";

  private final Sheet sheet;
  private final String name;
  private final TensorType wanted;
  private final @Nullable Boolean hasHeader;

  private CsvReader(Sheet sheet, String name, TensorType wanted, @Nullable Boolean hasHeader) {
    this.sheet = sheet;
    this.name = name;
    this.wanted = wanted;
    this.hasHeader = hasHeader;
  }

  public static boolean handles(Path file) {
    return file.toString().matches("(?is).*\\.(csv|tsv|tab|txt)");
  }

  static char delimiterOf(Path file) {
    return file.toString().matches("(?is).*\\.csv") ? ',' : '\t';
  }

  /**
   * Reads the input of this name, whose shape may be unknown. {@code hasHeader} is null unless the
   * user has said.
   */
  public static HostArray read(
      Path file, String name, TensorType wanted, @Nullable Boolean hasHeader) {
    return FileAccess.reading(
        file,
        () ->
            new CsvReader(
                    Sheet.parse(
                        FileAccess.bytesOf(file),
                        delimiterOf(file),
                        wanted.dtype() == DType.STRING),
                    name,
                    wanted,
                    hasHeader)
                .read());
  }

  private HostArray read() {
    List<Row> all = sheet.rows();
    int start = wanted.dtype() == DType.STRING ? firstOfStrings() : firstOfNumbers();
    require(start < all.size(), "it has a header, but no rows below it.");
    List<Row> rows = all.subList(start, all.size());
    int width = rows.get(0).width();
    rows.stream()
        .filter(row -> row.width() != width)
        .findFirst()
        .ifPresent(
            row -> {
              throw row.error(
                  "it has "
                      + row.width()
                      + " cells, but line "
                      + rows.get(0).line()
                      + " has "
                      + width
                      + "."
                      + commaHint(rows));
            });
    int skipped =
        start > 0 && wanted.dtype() != DType.STRING && hasIndex(all.get(start - 1), rows) ? 1 : 0;
    return fill(
        rows.stream().map(row -> new Row(row.line(), row.cells().subList(skipped, width))).toList(),
        column -> Integer.toString(skipped + column + 1));
  }

  /** Reads a sheet of nothing but data. {@code label} gives what messages call a column. */
  static HostArray fill(Sheet data, String name, TensorType wanted, IntFunction<String> label) {
    return new CsvReader(data, name, wanted, false).fill(data.rows(), label);
  }

  private HostArray fill(List<Row> given, IntFunction<String> label) {
    boolean text = wanted.dtype() == DType.STRING;
    List<Row> rows = text ? given : Numbers.ungrouped(given);
    HostArray array =
        HostArray.zeros(new TensorType(wanted.dtype(), shapeOf(rows, rows.get(0).width())));
    int index = 0;
    for (Row row : rows) {
      for (int column = 0; column < row.width(); column++) {
        String problem = store(row.cells().get(column), array, index++);
        if (problem != null) {
          throw row.error("column " + label.apply(column) + " " + problem + ".");
        }
      }
    }
    if (!text) {
      Numbers.checkMarks(rows, sheet.delimiter());
    }
    return array;
  }

  private static @Nullable String store(String cell, HostArray array, int index) {
    if (array.dtype() != DType.STRING) {
      return Numbers.store(cell, array, index);
    }
    ((byte[][]) array.storage())[index] = cell.getBytes(UTF_8);
    return null;
  }

  private int firstOfStrings() {
    Row first = sheet.rows().get(0);
    if (hasHeader == null && !first.cells().equals(List.of(name))) {
      throw first.error(
          "in a table of strings, this may be a header or the first row." + SAY_WHICH);
    }
    return Boolean.FALSE.equals(hasHeader) ? 0 : 1;
  }

  /**
   * What comes before the first row of numbers is titles and a header, provided that it does not
   * look like data.
   */
  private int firstOfNumbers() {
    List<Row> rows = sheet.rows();
    if (Boolean.FALSE.equals(hasHeader)) {
      return 0;
    }
    int width = rows.get(rows.size() - 1).width();
    if (hasHeader != null) {
      // The header is the first row that is as wide as the table, and not a title padded to that
      // width.
      return 1
          + IntStream.range(0, rows.size())
              .filter(i -> rows.get(i).width() == width && !isTitle(rows.get(i)))
              .findFirst()
              .orElse(0);
    }
    int start =
        IntStream.range(0, rows.size())
            .filter(i -> isData(rows.get(i), width))
            .findFirst()
            .orElseThrow(() -> invalidArgument("it has no row of numbers."));
    Row first = rows.get(start);
    if (!Numbers.ungrouped(rows.subList(start, rows.size())).get(0).cells().stream()
            .allMatch(Numbers::isNumber)
        && start == 0
        && rows.size() > 1) {
      throw first.error(
          "it has both numbers and other text, so it may be a header or a row with a mistake."
              + SAY_WHICH);
    }
    boolean counts =
        first
            .cells()
            .equals(IntStream.range(0, first.width()).mapToObj(Integer::toString).toList());
    if (start == 0
        && counts
        && rows.stream()
            .skip(1)
            .flatMap(row -> row.cells().stream())
            .anyMatch(cell -> cell.matches(".*[.,].*"))
        && width > 1) {
      throw first.error(
          "it may be data, or the header that pandas gives to columns with no name." + SAY_WHICH);
    }
    if (start > 0
        && rows.get(start - 1).width() == 1
        && !commaHint(rows.subList(start, rows.size())).isEmpty()
        && !isWidthDeclared()) {
      throw first.error(
          "its comma may part two columns, or be the decimal mark in one. Save the file with"
              + " decimal points, or name both columns.");
    }
    return start;
  }

  private static boolean isTitle(Row row) {
    return row.width() > 1 && row.cells().stream().skip(1).allMatch(String::isEmpty);
  }

  private static boolean isData(Row row, int width) {
    if (row.cells().get(0).isEmpty()
        && row.width() > 1
        && row.cells()
            .subList(1, row.width())
            .equals(IntStream.range(0, row.width() - 1).mapToObj(Integer::toString).toList())) {
      return false; // The header of pandas, above its index and columns that have no name.
    }
    return row.width() == width
        ? row.cells().stream().anyMatch(Numbers::mayBeData)
        : row.cells().stream().allMatch(Numbers::mayBeData);
  }

  /** Whether the first column has no name and only counts the rows, as pandas and R write it. */
  private static boolean hasIndex(Row header, List<Row> rows) {
    int width = rows.get(0).width();
    if (width < 2 || !(header.width() == width && header.cells().get(0).isEmpty())) {
      return false;
    }
    int first = rows.get(0).cells().get(0).equals("1") ? 1 : 0;
    if (!IntStream.range(0, rows.size())
        .allMatch(i -> rows.get(i).cells().get(0).equals(Integer.toString(first + i)))) {
      throw header.error(
          "the first column has no name, so it may be an index or data. Name it, or remove it.");
    }
    return true;
  }

  private String commaHint(List<Row> rows) {
    boolean plausible =
        sheet.delimiter() == ','
            && rows.stream().anyMatch(row -> row.width() == 2)
            && rows.stream()
                .allMatch(row -> String.join(",", row.cells()).matches("[+-]?\\d+(,\\d+)?"));
    return plausible ? " If its commas are decimal marks, save it with decimal points." : "";
  }

  private boolean isWidthDeclared() {
    return wanted.shape().hasRank() && (wanted.shape().rank() < 2 || wanted.shape().isKnown(1));
  }

  /** A vector may be a row or a column. Past two axes, each row holds one entry of the first. */
  private Shape shapeOf(List<Row> rows, int width) {
    Shape declared = wanted.shape();
    long count = (long) rows.size() * width;
    Shape shape = Shape.of(rows.size(), width);
    if (declared.hasRank() && declared.rank() != 2) {
      long[] sizes = declared.toArray();
      if (sizes.length > 0) {
        sizes[0] = sizes.length == 1 && rows.size() == 1 ? width : rows.size();
      }
      shape = Shape.of(sizes);
    }
    if (!shape.isFullyKnown()
        || shape.elementCount() != count
        || !declared.isCompatibleWith(shape)) {
      throw rows.get(0)
          .error(
              "the table that starts here has %d rows of %d, but '%s' must be %s.%s"
                  .formatted(rows.size(), width, name, wanted, commaHint(rows)));
    }
    return shape;
  }
}
