package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * A sparse tensor on the host. Each of its <em>entries</em> has coordinates and a value.
 *
 * @param indices {@code [entries, rank]}
 */
record SparseArray(HostArray indices, HostArray values, HostArray shape) {
  SparseArray {
    require(
        shape.size() > 0
            && indices.type().equals(TensorType.of(DType.INT64, values.size(), shape.size()))
            && values.shape().rank() == 1,
        "%s, %s and %s are not the indices, values and shape of a sparse tensor.",
        indices.type(),
        values.type(),
        shape.type());
    long[] sizes = shape.toLongs();
    require(
        LongStream.of(sizes).allMatch(size -> size >= 0),
        "a sparse tensor cannot have the shape %s.",
        shape);
    for (int i = 0; i < indices.size(); i++) {
      long index = indices.getLong(i);
      if (index < 0 || index >= sizes[i % sizes.length]) {
        throw invalidArgument(
            "index %d is out of range for axis %d of a sparse tensor of shape %s.",
            index, i % sizes.length, shape);
      }
    }
  }

  /** From three inputs in a row. */
  static SparseArray at(List<HostArray> inputs, int first) {
    return new SparseArray(inputs.get(first), inputs.get(first + 1), inputs.get(first + 2));
  }

  static SparseArray of(List<long[]> coordinates, HostArray values, long[] sizes) {
    return new SparseArray(
        HostArray.wrap(
            TensorType.of(DType.INT64, coordinates.size(), sizes.length),
            coordinates.stream().flatMapToLong(LongStream::of).toArray()),
        values,
        HostArray.sizes(sizes));
  }

  List<long[]> coordinates() {
    return IntStream.range(0, values.size())
        .mapToObj(
            entry ->
                Arrays.copyOfRange(
                    (long[]) indices.storage(), entry * shape.size(), (entry + 1) * shape.size()))
        .toList();
  }

  /** For each place along the first axis, the numbers of its entries. */
  List<List<Integer>> entriesByRow() {
    int count = HostArray.sizeOf(TensorType.of(DType.INT64, shape.getLong(0)));
    Limits.requireHeap((long) count * Long.SIZE, count + " rows of a sparse tensor");
    List<List<Integer>> rows = Stream.<List<Integer>>generate(ArrayList::new).limit(count).toList();
    IntStream.range(0, values.size())
        .forEach(entry -> rows.get((int) indices.getLong(entry * shape.size())).add(entry));
    return rows;
  }

  /** With only these entries, in this order. */
  SparseArray select(long[] entries) {
    return new SparseArray(
        HostNode.take(indices, 0, LongStream.of(entries)),
        HostNode.take(values, 0, LongStream.of(entries)),
        shape);
  }

  /** In row-major order. */
  SparseArray ordered() {
    List<long[]> at = coordinates();
    return select(
        IntStream.range(0, at.size())
            .boxed()
            .sorted(Comparator.comparing(at::get, Arrays::compare))
            .mapToLong(entry -> entry)
            .toArray());
  }

  List<HostArray> parts() {
    return List.of(indices, values, shape);
  }
}
