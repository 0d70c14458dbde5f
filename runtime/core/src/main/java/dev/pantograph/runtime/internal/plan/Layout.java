package dev.pantograph.runtime.internal.plan;

import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Where a tensor's elements lie in a buffer: element {@code [i, j]} is at {@code offset + i *
 * strides[0] + j * strides[1]}. Broadcasts, transposes, slices and most reshapes only change this,
 * and so cost nothing when a function runs.
 */
public record Layout(int offset, List<Integer> dims, List<Integer> strides) {
  public Layout {
    dims = List.copyOf(dims);
    strides = List.copyOf(strides);
  }

  public static Layout dense(List<Integer> dims) {
    Integer[] strides = new Integer[dims.size()];
    for (int axis = dims.size() - 1, stride = 1; axis >= 0; stride *= dims.get(axis--)) {
      strides[axis] = stride;
    }
    return new Layout(0, dims, List.of(strides));
  }

  public static List<Integer> dimsOf(TensorType type) {
    HostArray.sizeOf(type);
    return Arrays.stream(type.shape().toArray())
        .mapToObj(size -> (int) Math.min(size, Integer.MAX_VALUE))
        .toList();
  }

  public int rank() {
    return dims.size();
  }

  public int size() {
    return dims.stream().reduce(1, (a, b) -> a * b);
  }

  /** The stride of the last axis that is longer than 1; 0 if there is none. */
  public int innerStride() {
    Layout squeezed = squeezed();
    return squeezed.rank() == 0 ? 0 : squeezed.strides.get(squeezed.rank() - 1);
  }

  boolean isDense() {
    return squeezed().equals(dense(squeezed().dims));
  }

  /** Without the axes of size 1, which is the form in which layouts are compared. */
  public Layout squeezed() {
    return select(IntStream.range(0, rank()).filter(axis -> dims.get(axis) != 1).boxed().toList());
  }

  /** Only these axes, in this order. */
  public Layout select(List<Integer> axes) {
    return new Layout(
        offset, axes.stream().map(dims::get).toList(), axes.stream().map(strides::get).toList());
  }

  /** With a new axis, along which the same elements repeat. */
  public Layout repeated(int axis, int size) {
    List<Integer> newDims = new ArrayList<>(dims);
    List<Integer> newStrides = new ArrayList<>(strides);
    newDims.add(axis, size);
    newStrides.add(axis, 0);
    return new Layout(offset, newDims, newStrides);
  }

  public Layout broadcastTo(List<Integer> target) {
    int added = target.size() - rank();
    return new Layout(
        offset,
        target,
        IntStream.range(-added, rank())
            .mapToObj(axis -> axis < 0 || dims.get(axis) == 1 ? 0 : strides.get(axis))
            .toList());
  }

  public Layout sliced(long[] begin, List<Integer> sizes) {
    return new Layout(
        offset
            + IntStream.range(0, rank()).map(axis -> (int) begin[axis] * strides.get(axis)).sum(),
        sizes,
        strides);
  }

  /** Every {@code step}th element along an axis, from {@code first} on. */
  Layout stepped(int axis, int first, int step, List<Integer> sizes) {
    List<Integer> newStrides = new ArrayList<>(strides);
    newStrides.set(axis, strides.get(axis) * step);
    return new Layout(offset + first * strides.get(axis), sizes, newStrides);
  }

  /** Null if the new axes cut across elements that are not evenly spaced. */
  public @Nullable Layout reshaped(List<Integer> target) {
    Layout from = squeezed();
    Integer[] newStrides = new Integer[target.size()];
    int next = from.rank() - 1;
    // What is left of the current run of evenly spaced elements, and their spacing.
    int run = 1;
    int stride = 0;
    for (int axis = target.size() - 1; axis >= 0; axis--) {
      while (run % target.get(axis) != 0) {
        if (run > 1 && from.strides.get(next) != stride * run) {
          return null;
        }
        stride = run > 1 ? stride : from.strides.get(next);
        run *= from.dims.get(next--);
      }
      newStrides[axis] = stride;
      stride *= target.get(axis);
      run /= target.get(axis);
    }
    return new Layout(offset, target, List.of(newStrides));
  }

  /** With size 1 along the axes that only repeat. */
  Layout unrepeated() {
    return new Layout(
        offset,
        IntStream.range(0, rank())
            .mapToObj(axis -> strides.get(axis) == 0 ? 1 : dims.get(axis))
            .toList(),
        strides);
  }
}
