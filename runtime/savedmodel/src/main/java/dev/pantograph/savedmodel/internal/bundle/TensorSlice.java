package dev.pantograph.savedmodel.internal.bundle;

import static dev.pantograph.graph.internal.Errors.require;
import static java.util.stream.Collectors.joining;

import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.proto.internal.TensorSliceProto;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * A box within a tensor that a checkpoint holds in parts. TensorFlow writes those for partitioned
 * variables, and to keep its files under a size.
 *
 * @param lengths -1 for a whole axis
 */
public record TensorSlice(List<Long> starts, List<Long> lengths) {
  /**
   * From a spec such as {@code 4 2 0,2:-}: the whole shape, then a start and a length, or a dash,
   * for each axis.
   */
  public static TensorSlice parse(String spec) {
    List<String[]> extents = new ArrayList<>();
    for (String extent : spec.substring(spec.lastIndexOf(' ') + 1).split(":", -1)) {
      require(extent.matches("-|\\d{1,15},\\d{1,15}"), "'%s' is no slice of a variable.", spec);
      extents.add((extent.equals("-") ? "0,-1" : extent).split(",", -1));
    }
    return new TensorSlice(
        extents.stream().map(extent -> Long.valueOf(extent[0])).toList(),
        extents.stream().map(extent -> Long.valueOf(extent[1])).toList());
  }

  static TensorSlice of(TensorSliceProto proto) {
    return new TensorSlice(
        proto.getExtentList().stream().map(TensorSliceProto.Extent::getStart).toList(),
        proto.getExtentList().stream()
            .map(extent -> extent.hasLength() ? extent.getLength() : -1)
            .toList());
  }

  public TensorType typeWithin(TensorType whole) {
    SortedTable.expect(
        whole.isStatic() && whole.shape().rank() == starts.size(),
        "a slice does not have its tensor's rank");
    long[] sizes = whole.shape().toArray();
    for (int axis = 0; axis < sizes.length; axis++) {
      long length = lengths.get(axis) == -1 ? sizes[axis] : lengths.get(axis);
      SortedTable.expect(
          starts.get(axis) >= 0 && length >= 0 && length <= sizes[axis] - starts.get(axis),
          "a slice lies outside its tensor");
      sizes[axis] = length;
    }
    return TensorType.of(whole.dtype(), sizes);
  }

  /**
   * Told where a row of the slice starts in the slice and in the whole tensor, and how long it is.
   */
  private interface Row {
    void visit(int inSlice, int inWhole, int length);
  }

  private void forEachRow(TensorType whole, Row row) {
    long[] outer = whole.shape().toArray();
    long[] inner = typeWithin(whole).shape().toArray();
    int length = inner.length == 0 ? 1 : (int) inner[inner.length - 1];
    for (int inSlice = 0, size = HostArray.sizeOf(typeWithin(whole));
        inSlice < size;
        inSlice += length) {
      long inWhole = 0;
      long rest = inSlice;
      long stride = 1;
      for (int axis = inner.length - 1; axis >= 0; stride *= outer[axis], rest /= inner[axis--]) {
        inWhole += (starts.get(axis) + rest % inner[axis]) * stride;
      }
      row.visit(inSlice, (int) inWhole, length);
    }
  }

  HostArray cutFrom(HostArray whole) {
    HostArray part = HostArray.zeros(typeWithin(whole.type()));
    forEachRow(
        whole.type(),
        (inSlice, inWhole, length) ->
            System.arraycopy(whole.storage(), inWhole, part.storage(), inSlice, length));
    return part;
  }

  static HostArray join(TensorType type, Map<TensorSlice, HostArray> parts) {
    String gaps = "the slices of a tensor do not cover it";
    SortedTable.expect(
        type.isStatic()
            && parts.values().stream().mapToLong(HostArray::size).sum() == HostArray.sizeOf(type),
        gaps);
    HostArray whole = HostArray.zeros(type);
    BitSet covered = new BitSet();
    parts.forEach(
        (slice, part) ->
            slice.forEachRow(
                type,
                (inSlice, inWhole, length) -> {
                  System.arraycopy(part.storage(), inSlice, whole.storage(), inWhole, length);
                  covered.set(inWhole, inWhole + length);
                }));
    SortedTable.expect(covered.cardinality() == whole.size(), gaps);
    return whole;
  }

  /** The key of the slice's own entry, given its tensor's. */
  String key(String tensor) {
    StringBuilder key =
        new StringBuilder("\0")
            .append(tensor)
            .append("\0\1")
            .append(starts.isEmpty() ? "\0" : "\1" + (char) starts.size());
    IntStream.range(0, starts.size())
        .forEach(axis -> key.append(ordered(starts.get(axis))).append(ordered(lengths.get(axis))));
    return key.toString();
  }

  /**
   * A signed number in bytes that sort as it does: one leading bit for each byte, flipped for a
   * negative number.
   */
  private static String ordered(long number) {
    int bytes = (Long.SIZE - Long.numberOfLeadingZeros(number < 0 ? ~number : number)) / 7 + 1;
    long bits = number ^ (((1L << bytes) - 1) << (7 * bytes));
    return IntStream.range(0, bytes)
        .mapToObj(i -> Character.toString((int) (bits >> (Byte.SIZE * (bytes - 1 - i))) & 0xFF))
        .collect(joining());
  }
}
