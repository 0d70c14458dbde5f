package dev.pantograph.runtime.internal.lower;

import dev.pantograph.graph.Shape;
import java.util.Arrays;

/** A shape seen as {@code [outer, length, inner]}, around one of its axes. */
record Lines(long outer, long length, long inner) {
  static Lines of(Shape shape, int axis) {
    long[] dims = shape.toArray();
    return new Lines(product(dims, 0, axis), dims[axis], product(dims, axis + 1, dims.length));
  }

  static long product(long[] dims, int from, int to) {
    return Arrays.stream(dims, from, to).reduce(1, (a, b) -> a * b);
  }
}
