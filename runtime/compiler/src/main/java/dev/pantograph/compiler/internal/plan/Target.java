package dev.pantograph.compiler.internal.plan;

import java.util.function.BooleanSupplier;

/**
 * The numbers by which a function is compiled for a device.
 *
 * @param threads how many threads may share a launch. No result depends on it
 * @param groupSize the work items in a work-group, which is a power of two; 0 for a device that has
 *     threads and vectors instead
 * @param groups how many work-groups keep the device busy
 * @param argumentBytes the room for a kernel's arguments
 * @param fma whether there is a fused multiply-add, which on a CPU is slow to find out
 * @param fastMath whether rewrites may change how results are rounded
 */
public record Target(
    int threads,
    int groupSize,
    int groups,
    int argumentBytes,
    BooleanSupplier fma,
    boolean hasDoubles,
    boolean fastMath) {
  public static Target ofThreads(int threads, BooleanSupplier fma) {
    return new Target(threads, 0, 0, Integer.MAX_VALUE, fma, true, false);
  }

  public static Target ofWorkGroups(
      int groupSize, int groups, int argumentBytes, boolean hasDoubles) {
    return new Target(1, groupSize, groups, argumentBytes, () -> true, hasDoubles, false);
  }

  public Target withFastMath(boolean allowed) {
    return new Target(threads, groupSize, groups, argumentBytes, fma, hasDoubles, allowed);
  }

  public Target withGroupSize(int size) {
    return new Target(threads, size, groups, argumentBytes, fma, hasDoubles, fastMath);
  }

  public boolean hasFma() {
    return fma.getAsBoolean();
  }

  public boolean hasWorkGroups() {
    return groupSize > 0;
  }

  /** The most buffers that a kernel may take, besides one for failures. */
  int maxBuffers() {
    return argumentBytes / Long.BYTES - 1;
  }
}
