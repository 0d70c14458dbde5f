package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.compiler.internal.nest.Failure;
import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.size.SizeTable;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.runtime.internal.codegen.CompiledKernel;
import dev.pantograph.runtime.internal.codegen.KernelFailure;
import dev.pantograph.runtime.internal.device.Backend;
import dev.pantograph.runtime.internal.device.Frame;
import java.util.Arrays;
import java.util.List;

/** Runs a kernel, and shares its work items among threads. */
final class Launcher implements Backend.Action {
  /**
   * A thread with fewer chunks of work gets them as one task. Claiming them one by one, or taking
   * another's and with them its cache lines, would cost more than an even finish saves.
   */
  private static final int MIN_CHUNKS_TO_BALANCE = 16;

  private final CompiledKernel kernel;
  private final List<Failure> failures;

  private final int[] buffers;

  /** Positions in the table. */
  private final int[] sizes;

  private final int items;
  private final int work;

  Launcher(Launch launch, CompiledKernel kernel, SizeTable table) {
    this.kernel = kernel;
    failures = launch.failures();
    buffers = launch.buffers().stream().mapToInt(Buffer::id).toArray();
    sizes = launch.sizes().stream().mapToInt(table::positionOf).toArray();
    items = table.positionOf(launch.items());
    work = table.positionOf(launch.work());
  }

  @Override
  public void promote() {
    kernel.promote();
  }

  @Override
  public Runnable bind(Frame frame) {
    return new Runner(frame);
  }

  private final class Runner implements Runnable, WorkerPool.Job {
    private final Frame frame;
    private final int[] arguments = Arrays.copyOf(buffers, buffers.length + sizes.length);
    private int version;
    private long count;
    private int tasks;

    Runner(Frame frame) {
      this.frame = frame;
    }

    @Override
    public void run() {
      if (version != frame.version()) {
        resize();
      }
      for (int buffer : buffers) {
        frame.provide(buffer);
      }
      try {
        if (tasks == 1) {
          kernel.run(frame.storage(), arguments, 0, 0, (int) count);
        } else {
          HeapMemory.run(frame, tasks, this);
        }
      } catch (KernelFailure failure) {
        throw failures.get(failure.site).explain(failure.detail, frame::size);
      }
    }

    private void resize() {
      version = frame.version();
      for (int i = 0; i < sizes.length; i++) {
        arguments[buffers.length + i] = (int) frame.size(sizes[i]);
      }
      count = frame.size(items);
      long chunks = frame.size(work) / Launch.CHUNK_WORK;
      int threads = HeapMemory.threads(frame);
      long wanted =
          chunks < (long) MIN_CHUNKS_TO_BALANCE * threads ? Math.min(chunks, threads) : chunks;
      tasks = (int) Math.max(1, Math.min(count, wanted));
    }

    @Override
    public void run(int thread, int task) {
      kernel.run(
          frame.storage(),
          arguments,
          thread,
          (int) (count * task / tasks),
          (int) (count * (task + 1) / tasks));
    }
  }
}
