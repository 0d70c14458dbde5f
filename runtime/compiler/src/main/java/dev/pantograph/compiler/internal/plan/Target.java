package dev.pantograph.compiler.internal.plan;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.graph.DType;

/**
 * The numbers by which a function is compiled for a device.
 *
 * @param threads how many threads may share a launch. No result depends on it
 * @param groupSize the work items in a work-group, which is a power of two; 0 for a device that has
 *     threads and vectors instead
 * @param groups how many work-groups keep the device busy
 * @param fastMath whether rewrites may change how results are rounded
 * @param maxTasks the most tasks in one kernel. Cutting a chain there costs one more pass over
 *     memory
 */
public record Target(
    int threads,
    int groupSize,
    int groups,
    int maxTasks,
    boolean hasFma,
    boolean hasDoubles,
    boolean fastMath) {
  private static final int MAX_TASKS = 128;

  public static Target ofThreads(int threads, boolean hasFma) {
    return new Target(threads, 0, 0, MAX_TASKS, hasFma, true, false);
  }

  public Target withFastMath(boolean allowed) {
    return new Target(threads, groupSize, groups, maxTasks, hasFma, hasDoubles, allowed);
  }

  public boolean hasWorkGroups() {
    return groupSize > 0;
  }

  /** The dtype in which its matmul takes the elements of another. */
  public DType multiplied(DType stored) {
    return hasWorkGroups() ? stored : Array.loaded(stored);
  }
}
