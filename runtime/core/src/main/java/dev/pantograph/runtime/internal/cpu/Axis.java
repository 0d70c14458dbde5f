package dev.pantograph.runtime.internal.cpu;

import java.util.Arrays;
import java.util.stream.IntStream;

/** Several axes of a layout, counted through as one. */
final class Axis {
  final int size;

  /** Between neighbours within a run. */
  final int stride;

  /** Neighbouring axes that are evenly spaced are merged. The innermost comes first. */
  private final int[] dims;

  private final int[] strides;

  /** Those from {@code from} up to {@code to} of a layout with these sizes and strides. */
  Axis(int[] allDims, int[] allStrides, int from, int to) {
    int[] merged = new int[to - from + 1];
    int[] steps = new int[merged.length];
    int last = 0;
    merged[0] = 1;
    for (int axis = to - 1; axis >= from; axis--) {
      int length = allDims[axis];
      if (length > 1 && merged[last] > 1 && allStrides[axis] != steps[last] * merged[last]) {
        merged[++last] = 1;
      }
      steps[last] = merged[last] == 1 ? allStrides[axis] : steps[last];
      merged[last] *= length;
    }
    dims = Arrays.copyOf(merged, last + 1);
    strides = Arrays.copyOf(steps, last + 1);
    int count = 1;
    for (int length : dims) {
      count *= length;
    }
    size = count;
    stride = size == 1 ? 1 : strides[0];
  }

  /** Whether every index is the same element. */
  boolean onlyRepeats() {
    return size == 1 || (dims.length == 1 && stride == 0);
  }

  int offset(int index) {
    int offset = 0;
    int rest = index;
    for (int axis = 0; axis < dims.length - 1; rest /= dims[axis++]) {
      offset += rest % dims[axis] * strides[axis];
    }
    return offset + rest * strides[dims.length - 1];
  }

  /** How many elements from this one on are {@link #stride} apart. */
  int run(int index) {
    return dims.length == 1 ? size - index : dims[0] - index % dims[0];
  }

  /** The offset and then the length of each run in a range. */
  int[] runs(int from, int to) {
    IntStream.Builder runs = IntStream.builder();
    for (int index = from; index < to; index += run(index)) {
      runs.add(offset(index)).add(Math.min(to - index, run(index)));
    }
    return runs.build().toArray();
  }
}
