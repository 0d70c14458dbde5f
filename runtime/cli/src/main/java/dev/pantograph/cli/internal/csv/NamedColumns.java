package dev.pantograph.cli.internal.csv;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.FileAccess;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A table whose columns are found by the names in its header, in any order and any letter case.
 * Other columns are passed over.
 */
public final class NamedColumns {
  private final Path file;
  private final Sheet sheet;
  private final Row header;
  private final List<Row> rows;

  /**
   * The header is the first row with the most of these names, under whichever delimiter finds the
   * most.
   */
  private NamedColumns(Path file, byte[] bytes, Collection<String> names, boolean hasText) {
    ToLongFunction<Row> found =
        row ->
            names.stream()
                .filter(
                    name ->
                        row.cells().stream()
                            .anyMatch(cell -> isCalled(cell, name) || isCalled(cell, name + "_0")))
                .count();
    Function<Sheet, Row> headerOf =
        each -> Collections.max(each.rows(), Comparator.comparingLong(found));
    this.file = file;
    sheet =
        Collections.max(
            Sheet.readings(bytes, CsvReader.delimiterOf(file), hasText),
            Comparator.comparingLong(
                each -> {
                  Row candidate = headerOf.apply(each);
                  return splitsWords(each, candidate) ? 0 : found.applyAsLong(candidate);
                }));
    header = headerOf.apply(sheet);
    rows =
        sheet.rows().stream()
            .skip(sheet.rows().indexOf(header) + 1L)
            .filter(row -> header.width() == 1 || !row.cells().stream().allMatch(String::isBlank))
            .toList();
  }

  /** {@code hasText} says whether any column will be read as strings. */
  public static NamedColumns open(Path file, Collection<String> names, boolean hasText) {
    return FileAccess.reading(
        file, () -> new NamedColumns(file, FileAccess.bytesOf(file), names, hasText));
  }

  /** Spaces in a header separate words, not columns, if no row below it has as many cells. */
  private static boolean splitsWords(Sheet sheet, Row header) {
    List<Row> below = sheet.rows().subList(sheet.rows().indexOf(header) + 1, sheet.rows().size());
    return sheet.delimiter() == ' '
        && !below.isEmpty()
        && below.stream().noneMatch(row -> row.width() == header.width());
  }

  /** NumPy puts a # before a header. */
  private static String nameOf(String cell) {
    return cell.replaceFirst("^#", "").strip();
  }

  private static boolean isCalled(String cell, String name) {
    return nameOf(cell).equalsIgnoreCase(name.strip());
  }

  private boolean has(String name) {
    return header.cells().stream().anyMatch(cell -> isCalled(cell, name));
  }

  /**
   * An input from the column of its name, or else from those that {@link CsvWriter} would write for
   * it.
   */
  public HostArray read(String input, TensorType wanted) {
    return read(
        input,
        has(input) || !has(input + "_0")
            ? List.of(input)
            : Stream.iterate(0, i -> i + 1).map(i -> input + "_" + i).takeWhile(this::has).toList(),
        has(input) && !wanted.shape().hasRank()
            ? wanted.with(Shape.of(Shape.UNKNOWN_SIZE))
            : wanted);
  }

  /** An input from these columns, in this order. */
  public HostArray read(String input, List<String> names, TensorType wanted) {
    return FileAccess.reading(
        file,
        () -> {
          int[] columns = names.stream().mapToInt(this::find).toArray();
          require(!rows.isEmpty(), "it has a header, but no rows below it.");
          boolean text = wanted.dtype() == DType.STRING;
          List<Row> picked =
              rows.stream()
                  .map(
                      row -> {
                        if (row.width() != header.width()) {
                          throw row.error(
                              "it has "
                                  + row.width()
                                  + " cells, but the header has "
                                  + header.width()
                                  + ".");
                        }
                        return new Row(
                            row.line(),
                            IntStream.of(columns)
                                .mapToObj(row.cells()::get)
                                .map(cell -> text ? cell : cell.strip())
                                .toList());
                      })
                  .toList();
          return CsvReader.fill(
              new Sheet(sheet.delimiter(), picked),
              input,
              wanted,
              column -> "'" + names.get(column) + "'");
        });
  }

  /** Letter case matters only if it tells two columns apart. */
  private int find(String name) {
    int[] alike =
        IntStream.range(0, header.width())
            .filter(i -> isCalled(header.cells().get(i), name))
            .toArray();
    int[] same =
        alike.length < 2
            ? alike
            : IntStream.of(alike).filter(i -> nameOf(header.cells().get(i)).equals(name)).toArray();
    if (same.length != 1) {
      throw header.error(
          "the header has %s called '%s'. It has: %s."
              .formatted(
                  alike.length == 0 ? "no column" : "several columns",
                  name,
                  String.join(", ", header.cells())));
    }
    return same[0];
  }
}
