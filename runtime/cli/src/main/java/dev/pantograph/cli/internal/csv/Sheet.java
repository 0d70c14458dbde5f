package dev.pantograph.cli.internal.csv;

import static dev.pantograph.graph.internal.Errors.require;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import java.io.IOException;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;

/** A file's rows that are not blank, whatever its encoding and its delimiter. */
record Sheet(char delimiter, List<Row> rows) {
  private static final String DELIMITERS = "\t;|,";

  /** Excel's way of naming the delimiter. */
  private static final Pattern DECLARED =
      Pattern.compile("(?i)\"?sep=([^\"\\r\\n])\"?(?=[\\r\\n])");

  /**
   * {@code text} says whether the cells are to be kept as strings, in which spaces count and the
   * encoding cannot be guessed.
   */
  static Sheet parse(byte[] bytes, char usual, boolean text) {
    String content = decode(bytes, text);
    Matcher declared = DECLARED.matcher(content);
    if (declared.lookingAt()) {
      return split(content.substring(declared.end()), declared.group(1).charAt(0), text);
    }
    if (text) {
      return split(content, usual, true);
    }
    // A title may hold any of them, so the last line decides. A comma comes last, since it may be a
    // decimal one.
    String last =
        content
            .lines()
            .filter(line -> line.chars().anyMatch(Character::isLetterOrDigit))
            .reduce("", (first, second) -> second);
    if (last.chars().noneMatch(each -> DELIMITERS.indexOf(each) >= 0)
        && last.strip().contains(" ")
        && Stream.of(last.strip().split(" +")).allMatch(Numbers::isNumber)) {
      return unlessGrouped(atSpaces(content));
    }
    return split(
        content,
        (char)
            DELIMITERS
                .chars()
                .filter(delimiter -> last.indexOf(delimiter) >= 0)
                .findFirst()
                .orElse(usual),
        false);
  }

  /**
   * The file under each delimiter that it can be read with, the usual one first. Cells are kept as
   * they are.
   */
  static List<Sheet> readings(byte[] bytes, char usual, boolean text) {
    String content = decode(bytes, text);
    if (DECLARED.matcher(content).lookingAt()) {
      return List.of(parse(bytes, usual, true));
    }
    List<Sheet> readings = new ArrayList<>();
    PantographException first = null;
    for (char delimiter : (usual + DELIMITERS + " ").toCharArray()) {
      try {
        readings.add(delimiter == ' ' ? atSpaces(content) : split(content, delimiter, true));
      } catch (PantographException failure) {
        first = Objects.requireNonNullElse(first, failure);
      }
    }
    if (first != null && readings.isEmpty()) {
      throw first;
    }
    return readings;
  }

  /**
   * As NumPy writes a table: with runs of spaces between cells, and a # before a header or a
   * comment.
   */
  private static Sheet atSpaces(String content) {
    return split(
        content
            .lines()
            .map(
                line -> {
                  String cells = line.replaceFirst("^#", "").strip().replaceAll(" +", " ");
                  return line.startsWith("#")
                          && Stream.of(cells.split(" ", -1)).anyMatch(Numbers::mayBeData)
                      ? ""
                      : cells;
                })
            .collect(joining("\n")),
        ' ',
        false);
  }

  private static Sheet unlessGrouped(Sheet sheet) {
    Row last = sheet.rows.get(sheet.rows.size() - 1);
    List<String> lines = sheet.rows.stream().map(row -> String.join(" ", row.cells())).toList();
    boolean named =
        last.width() == sheet.rows.get(0).width()
            && !Numbers.isNumber(sheet.rows.get(0).cells().get(0));
    if (!named
        && lines.stream()
            .filter(line -> line.matches("[-+\\d].*"))
            .allMatch(line -> line.matches("[+-]?\\d{1,3}( \\d{3})*+(\\.\\d+)?"))) {
      throw last.error(
          "its spaces may part columns, or separate thousands. Save the file with commas between"
              + " columns.");
    }
    return sheet;
  }

  private static String decode(byte[] bytes, boolean text) {
    boolean wide =
        bytes.length > 1
            && ((bytes[0] == -1 && bytes[1] == -2) || (bytes[0] == -2 && bytes[1] == -1));
    String content;
    try {
      content =
          (wide ? StandardCharsets.UTF_16 : UTF_8)
              .newDecoder()
              .decode(ByteBuffer.wrap(bytes))
              .toString();
    } catch (CharacterCodingException e) {
      require(
          !text && !wide, "it is not valid %s text. Save it as UTF-8.", wide ? "UTF-16" : "UTF-8");
      content = new String(bytes, ISO_8859_1); // Only a header can differ in any such encoding.
    }
    require(content.indexOf(0) < 0, "it is not a text file. Save it as CSV in UTF-8.");
    return content.startsWith("\uFEFF") ? content.substring(1) : content;
  }

  private static Sheet split(String content, char delimiter, boolean text) {
    List<Row> rows = new ArrayList<>();
    long line = 1;
    try (CSVParser parser =
        CSVFormat.RFC4180
            .builder()
            .setDelimiter(delimiter)
            .setIgnoreSurroundingSpaces(!text)
            .get()
            .parse(new StringReader(content))) {
      for (CSVRecord record : parser) {
        List<String> cells = record.stream().map(cell -> text ? cell : cell.strip()).toList();
        if (!cells.stream().allMatch(String::isEmpty)
            || (text && content.startsWith("\"", (int) record.getCharacterPosition()))) {
          rows.add(new Row(line, cells));
        }
        line = parser.getCurrentLineNumber() + 1;
      }
    } catch (IOException | UncheckedIOException e) {
      throw new PantographException(
          Code.INVALID_ARGUMENT,
          "line " + line + ": a quote is not closed, or has text after it.",
          e);
    }
    require(!rows.isEmpty(), "it has no rows.");
    return new Sheet(delimiter, text ? rows : withoutEmptyEnd(rows));
  }

  /** A delimiter at the end of every line makes no column. */
  private static List<Row> withoutEmptyEnd(List<Row> rows) {
    int used =
        rows.stream()
                .filter(row -> row.width() == rows.get(rows.size() - 1).width())
                .flatMapToInt(
                    row ->
                        IntStream.range(0, row.width()).filter(i -> !row.cells().get(i).isEmpty()))
                .max()
                .orElse(0)
            + 1;
    return rows.stream()
        .map(
            row ->
                row.cells().stream().skip(used).allMatch(String::isEmpty)
                    ? new Row(row.line(), row.cells().stream().limit(used).toList())
                    : row)
        .toList();
  }
}
