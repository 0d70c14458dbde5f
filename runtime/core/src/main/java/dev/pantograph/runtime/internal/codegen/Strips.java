package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ThreadState;
import dev.pantograph.graph.internal.value.HostArray;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;

/** A thread's arrays for the values that pass between {@link Stages}. */
final class Strips {
  /** The lanes in one. It is a multiple of every stripe's. */
  static final int LENGTH = 1024;

  private static final ThreadState<Map<DType, Object[]>> CURRENT =
      new ThreadState<>(() -> new EnumMap<>(DType.class));

  private Strips() {}

  /** At least so many. Generated code calls this. */
  static Object[] get(DType dtype, int count) {
    Object[] arrays = CURRENT.get().get(dtype);
    if (arrays == null || arrays.length < count) {
      arrays = new Object[count];
      Arrays.setAll(arrays, i -> HostArray.allocate(dtype, LENGTH));
      CURRENT.get().put(dtype, arrays);
    }
    return arrays;
  }
}
