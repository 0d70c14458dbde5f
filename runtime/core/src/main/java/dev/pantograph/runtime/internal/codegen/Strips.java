package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ThreadState;
import dev.pantograph.graph.internal.value.HostArray;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** A thread's arrays for the values that pass between {@link Stages}. */
final class Strips {
  /** The lanes in one. It is a multiple of every stripe's. */
  static final int LENGTH = 1024;

  private static final ThreadState<Map<DType, List<Object>>> CURRENT =
      new ThreadState<>(() -> new EnumMap<>(DType.class));

  private Strips() {}

  /** Generated code calls this. */
  static Object get(DType dtype, int number) {
    List<Object> arrays = CURRENT.get().computeIfAbsent(dtype, key -> new ArrayList<>());
    while (arrays.size() <= number) {
      arrays.add(HostArray.allocate(dtype, LENGTH));
    }
    return arrays.get(number);
  }
}
