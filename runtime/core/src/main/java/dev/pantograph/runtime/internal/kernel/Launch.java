package dev.pantograph.runtime.internal.kernel;

import java.util.List;

/**
 * A kernel with the values of its sizes.
 *
 * @param items how many work items there are. They write apart, so any thread may do any of them
 * @param work roughly how many scalar instructions all of them take
 */
public record Launch(Kernel kernel, List<Integer> sizes, int items, long work) {
  public Launch {
    sizes = List.copyOf(sizes);
  }
}
