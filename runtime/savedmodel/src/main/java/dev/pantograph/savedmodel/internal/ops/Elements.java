package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.require;

import com.google.protobuf.ByteString;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Arrays as lists of Java values: a Long, a Double or a ByteString for each element. */
final class Elements {
  private Elements() {}

  static List<Object> of(Datum tensor) {
    HostArray array = (HostArray) tensor;
    return IntStream.range(0, array.size())
        .<Object>mapToObj(
            i ->
                array.dtype() == DType.STRING
                    ? ByteString.copyFrom(array.getBytes(i))
                    : array.dtype().isFloating()
                        ? (Object) array.getDouble(i)
                        : (Object) array.getLong(i))
        .toList();
  }

  static HostArray toVector(DType dtype, Collection<?> values) {
    return toArray(TensorType.of(dtype, values.size()), values);
  }

  static HostArray toArray(TensorType type, Collection<?> values) {
    HostArray array = HostArray.zeros(type);
    int next = 0;
    for (Object value : values) {
      if (value instanceof ByteString string) {
        ((byte[][]) array.storage())[next++] = string.toByteArray();
      } else if (value instanceof String text) {
        ((byte[][]) array.storage())[next++] = Texts.bytes(text);
      } else if (type.dtype().isFloating()) {
        array.setDouble(next++, ((Number) value).doubleValue());
      } else {
        array.setLong(next++, ((Number) value).longValue());
      }
    }
    return array;
  }

  /**
   * Rows of any lengths as a sparse tensor's indices, values and shape. Without {@code batched},
   * there is one row, and no axis for it.
   */
  static List<HostArray> sparse(DType dtype, List<? extends List<?>> rows, boolean batched) {
    long[] indices =
        IntStream.range(0, rows.size())
            .boxed()
            .flatMapToLong(
                row ->
                    LongStream.range(0, rows.get(row).size())
                        .flatMap(
                            column -> batched ? LongStream.of(row, column) : LongStream.of(column)))
            .toArray();
    long widest = rows.stream().mapToInt(List::size).max().orElse(0);
    int rank = batched ? 2 : 1;
    return List.of(
        HostArray.wrap(TensorType.of(DType.INT64, indices.length / rank, rank), indices),
        joined(dtype, rows),
        batched ? HostArray.sizes(rows.size(), widest) : HostArray.sizes(widest));
  }

  /** Where each row begins among the values of all, and where the last ends. */
  static HostArray splitsOf(DType dtype, List<? extends List<?>> rows) {
    long[] splits = new long[rows.size() + 1];
    Arrays.setAll(splits, row -> row == 0 ? 0 : splits[row - 1] + rows.get(row - 1).size());
    return HostNode.integers(dtype, LongStream.of(splits));
  }

  /** The reverse of {@link #splitsOf}. */
  static <T> List<List<T>> rows(List<T> values, HostArray splits) {
    long[] at = splits.toLongs();
    require(
        at.length > 0
            && at[0] == 0
            && at[at.length - 1] == values.size()
            && IntStream.range(1, at.length).allMatch(i -> at[i - 1] <= at[i]),
        "row splits must rise from 0 to the %d values that there are.",
        values.size());
    return IntStream.range(1, at.length)
        .mapToObj(row -> values.subList((int) at[row - 1], (int) at[row]))
        .toList();
  }

  static HostArray joined(DType dtype, List<? extends List<?>> rows) {
    return toVector(dtype, rows.stream().flatMap(List::stream).toList());
  }

  static List<TensorType> sparseTypes(DType dtype, int rank) {
    return List.of(
        TensorType.of(DType.INT64, -1, rank),
        TensorType.of(dtype, -1),
        TensorType.of(DType.INT64, rank));
  }
}
