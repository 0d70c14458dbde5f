package dev.pantograph.gpu.internal.source;

import java.util.List;

/**
 * A kernel, and one way to launch it. Its parameters are its buffers and then its integers. Sizes
 * are among those, so the text depends only on structure.
 */
public record KernelCode(
    String name, String text, List<Integer> integers, long groups, int groupSize) {
  public KernelCode {
    integers = List.copyOf(integers);
  }
}
