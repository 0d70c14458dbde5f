package dev.pantograph.cli.internal.csv;

import static dev.pantograph.graph.internal.Errors.require;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.UnsafeByteOperations;
import dev.pantograph.graph.internal.FileAccess;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import java.io.OutputStreamWriter;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVPrinter;

/** Writes tensors side by side, under a header, with a row for each entry of their first axis. */
public final class CsvWriter {
  private CsvWriter() {}

  public static void write(Path file, Map<String, HostArray> arrays) {
    FileAccess.write(
        file,
        out -> {
          Set<Integer> heights =
              arrays.values().stream().map(CsvWriter::rows).collect(Collectors.toSet());
          require(
              heights.size() == 1,
              "the results %s have no number of rows in common, so one table cannot hold them."
                  + " Write a .npz file.",
              Operand.typesOf(List.copyOf(arrays.values())));
          CSVPrinter printer =
              CSVFormat.RFC4180
                  .builder()
                  .setDelimiter(CsvReader.delimiterOf(file))
                  .setRecordSeparator('\n')
                  .get()
                  .print(new OutputStreamWriter(out, UTF_8));
          printer.printRecord(
              arrays.entrySet().stream()
                  .flatMap(
                      array ->
                          array.getValue().shape().rank() < 2
                              ? Stream.of(array.getKey())
                              : IntStream.range(0, columns(array.getValue()))
                                  .mapToObj(column -> array.getKey() + "_" + column))
                  .toList());
          for (int row = 0; row < Collections.max(heights); row++) {
            for (HostArray array : arrays.values()) {
              for (int column = 0, width = columns(array); column < width; column++) {
                printer.print(cell(array, row * width + column));
              }
            }
            printer.println();
          }
          printer.flush();
        });
  }

  private static int rows(HostArray array) {
    return array.shape().rank() == 0 ? 1 : (int) array.shape().dim(0);
  }

  private static int columns(HostArray array) {
    return (int) LongStream.of(array.shape().toArray()).skip(1).reduce(1, (a, b) -> a * b);
  }

  /** With digits enough to read back the same. */
  private static String cell(HostArray array, int index) {
    return switch (array.dtype()) {
      case BOOL -> Boolean.toString(array.getLong(index) != 0);
      case INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64 -> Long.toString(array.getLong(index));
      case UINT64 -> Long.toUnsignedString(array.getLong(index));
      case FLOAT16, BFLOAT16, FLOAT32 -> Float.toString((float) array.getDouble(index));
      case FLOAT64 -> Double.toString(array.getDouble(index));
      case STRING -> {
        require(
            UnsafeByteOperations.unsafeWrap(array.getBytes(index)).isValidUtf8(),
            "a string is not text, so a table cannot hold it. Write a .npz file.");
        yield new String(array.getBytes(index), UTF_8);
      }
    };
  }
}
