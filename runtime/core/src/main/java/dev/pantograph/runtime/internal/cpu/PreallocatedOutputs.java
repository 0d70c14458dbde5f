package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.HostArray;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Results must be fresh arrays. Zeroing one can take as long as computing it, and only one thread
 * can do it. So once a size proves to be asked for again, the next call's array is allocated as an
 * extra task, beside this call's work.
 */
final class PreallocatedOutputs {
  /**
   * The fewest and the most elements in an array that is allocated ahead, and so held between
   * calls.
   */
  private static final int MIN_SIZE = 1 << 14;

  private static final int MAX_SIZE = 1 << 23;

  /** The calls after which a size that has not been asked for again is forgotten. */
  private static final int PATIENCE = 3;

  private static final class Output {
    final DType dtype;
    final int size;
    long call;
    @Nullable Object array;

    Output(DType dtype, int size, long call) {
      this.dtype = dtype;
      this.size = size;
      this.call = call;
    }
  }

  private final List<Output> recent = new ArrayList<>();
  private final List<Output> wanted = new ArrayList<>();
  private long call;

  static boolean suits(int size) {
    return size >= MIN_SIZE && size <= MAX_SIZE;
  }

  Object take(DType dtype, int size) {
    for (Output output : recent) {
      if (output.dtype == dtype && output.size == size && output.call < call) {
        Object array = output.array;
        output.array = null;
        output.call = call;
        wanted.add(output);
        return array != null ? array : HostArray.allocate(dtype, size);
      }
    }
    if (recent.size() < Long.SIZE) {
      recent.add(new Output(dtype, size, call));
    }
    return HostArray.allocate(dtype, size);
  }

  /** Runs a job, with the allocations that are due as its first tasks if other threads can help. */
  void runBeside(WorkerPool pool, int tasks, WorkerPool.Job job) {
    int count = tasks > 1 && pool.threads() > 1 ? wanted.size() : 0;
    pool.run(
        count + tasks,
        count == 0
            ? job
            : (thread, task) -> {
              if (task < count) {
                Output output = wanted.get(task);
                output.array = HostArray.allocate(output.dtype, output.size);
              } else {
                job.run(thread, task - count);
              }
            });
    wanted.clear();
  }

  void endCall() {
    call++;
    wanted.clear();
    if (!recent.isEmpty()) {
      recent.removeIf(output -> call - output.call > PATIENCE);
    }
  }
}
