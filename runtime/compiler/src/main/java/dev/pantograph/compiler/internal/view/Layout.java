package dev.pantograph.compiler.internal.view;

import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where a tensor's elements lie in a buffer: element {@code [i, j]} is at {@code offset + i *
 * strides[0] + j * strides[1]}. A stride may be zero or negative.
 */
public record Layout(Size offset, List<Size> dims, List<Size> strides) {
  public Layout {
    dims = List.copyOf(dims);
    strides = List.copyOf(strides);
  }

  public static Layout dense(List<Size> dims) {
    Size[] strides = new Size[dims.size()];
    Size stride = Size.ONE;
    for (int axis = dims.size() - 1; axis >= 0; axis--) {
      strides[axis] = stride;
      stride = stride.times(dims.get(axis));
    }
    return new Layout(Size.ZERO, dims, List.of(strides));
  }

  public int rank() {
    return dims.size();
  }

  public Size size() {
    return Size.product(dims);
  }

  /** A negative axis counts from the end. */
  public Size stride(int axis) {
    return strides.get(axis < 0 ? axis + rank() : axis);
  }

  /** Whether it is the same in every call. */
  public boolean isKnown() {
    return offset.isKnown()
        && Stream.concat(dims.stream(), strides.stream()).allMatch(Size::isKnown);
  }

  public boolean moves(int axis) {
    return !stride(axis).is(0);
  }

  /** Whether the neighbours along an axis are neither one element nor next to each other. */
  public boolean skips(int axis) {
    return moves(axis) && !stride(axis).is(1);
  }

  /** Whether it is one element everywhere. */
  public boolean isUniform() {
    for (int axis = 0; axis < rank(); axis++) {
      if (moves(axis) && !dims.get(axis).is(1)) {
        return false;
      }
    }
    return true;
  }

  /** Whether it is all in order from element 0 on. */
  public boolean isDense() {
    Layout squeezed = squeezed();
    return squeezed.equals(dense(squeezed.dims));
  }

  /** Without the axes of size 1, which is the form in which layouts are compared. */
  public Layout squeezed() {
    if (!dims.contains(Size.ONE)) {
      return this;
    }
    List<Integer> kept = new ArrayList<>();
    for (int axis = 0; axis < rank(); axis++) {
      if (!dims.get(axis).is(1)) {
        kept.add(axis);
      }
    }
    return select(kept);
  }

  /** Its axes from the longest stride to the shortest. The strides must be known. */
  public List<Integer> memoryOrder() {
    return ShapeRules.axisRange(0, rank()).stream()
        .sorted(Comparator.comparingLong(axis -> -stride(axis).value()))
        .toList();
  }

  /** The same elements in the same order, over as few axes as can be, and at least one. */
  public Layout merged() {
    Layout from = squeezed();
    List<Size> newDims = new ArrayList<>();
    List<Size> newStrides = new ArrayList<>();
    for (int axis = 0; axis < from.rank(); axis++) {
      Size size = from.dims.get(axis);
      int last = newDims.size() - 1;
      if (last >= 0 && newStrides.get(last).equals(from.stride(axis).times(size))) {
        size = size.times(newDims.remove(last));
        newStrides.remove(last);
      }
      newDims.add(size);
      newStrides.add(from.stride(axis));
    }
    return newDims.isEmpty() ? from.repeated(0, Size.ONE) : new Layout(offset, newDims, newStrides);
  }

  /** Only these axes, in this order. */
  public Layout select(List<Integer> axes) {
    List<Size> newDims = new ArrayList<>();
    List<Size> newStrides = new ArrayList<>();
    for (int axis : axes) {
      newDims.add(dims.get(axis));
      newStrides.add(strides.get(axis));
    }
    return new Layout(offset, newDims, newStrides);
  }

  /** With a new axis. */
  public Layout inserting(int axis, Size size, Size stride) {
    List<Size> newDims = new ArrayList<>(dims);
    List<Size> newStrides = new ArrayList<>(strides);
    newDims.add(axis, size);
    newStrides.add(axis, stride);
    return new Layout(offset, newDims, newStrides);
  }

  /** With a new axis, along which the same elements repeat. */
  public Layout repeated(int axis, Size size) {
    return inserting(axis, size, Size.ZERO);
  }

  /** The elements at position 0 of an axis. */
  public Layout without(int axis) {
    List<Integer> kept = new ArrayList<>(ShapeRules.axisRange(0, rank()));
    kept.remove(axis);
    return select(kept);
  }

  public Layout broadcastTo(List<Size> target) {
    Size[] newStrides = new Size[target.size()];
    int added = target.size() - rank();
    Arrays.setAll(
        newStrides,
        axis ->
            axis < added || dims.get(axis - added).is(1) ? Size.ZERO : strides.get(axis - added));
    return new Layout(offset, target, List.of(newStrides));
  }

  /** {@code count} elements along an axis, from {@code first} on and {@code step} apart. */
  public Layout stepped(int axis, Size first, long step, Size count) {
    List<Size> newDims = new ArrayList<>(dims);
    List<Size> newStrides = new ArrayList<>(strides);
    newDims.set(axis, count);
    newStrides.set(axis, strides.get(axis).times(step));
    return new Layout(offset.plus(first.times(strides.get(axis))), newDims, newStrides);
  }

  /** Null if the new axes cut across elements that are not evenly spaced. */
  public @Nullable Layout reshaped(List<Size> target) {
    Layout from = squeezed();
    if (from.strides.equals(dense(from.dims).strides)) {
      return new Layout(offset, target, dense(target).strides);
    }
    Size[] newStrides = new Size[target.size()];
    int next = from.rank() - 1;
    // What is left of the current run of evenly spaced elements, and their spacing.
    Size run = Size.ONE;
    Size stride = Size.ZERO;
    for (int axis = target.size() - 1; axis >= 0; axis--) {
      Size rest = run.dividedExactly(target.get(axis));
      for (; rest == null; rest = run.dividedExactly(target.get(axis))) {
        if (next < 0 || (!run.is(1) && !from.strides.get(next).equals(stride.times(run)))) {
          return null;
        }
        stride = run.is(1) ? from.strides.get(next) : stride;
        run = run.times(from.dims.get(next--));
      }
      newStrides[axis] = stride;
      stride = stride.times(target.get(axis));
      run = rest;
    }
    return new Layout(offset, target, List.of(newStrides));
  }

  // Written out because planning compares many layouts, and a record's own methods are slow to
  // link.
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Layout that
        && offset.equals(that.offset)
        && dims.equals(that.dims)
        && strides.equals(that.strides);
  }

  @Override
  public int hashCode() {
    return (offset.hashCode() * 31 + dims.hashCode()) * 31 + strides.hashCode();
  }
}
