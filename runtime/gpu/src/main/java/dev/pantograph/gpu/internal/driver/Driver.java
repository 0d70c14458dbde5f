package dev.pantograph.gpu.internal.driver;

import dev.pantograph.gpu.internal.source.KernelCode;
import dev.pantograph.graph.internal.value.HostArray;
import java.nio.ByteBuffer;
import java.util.function.Consumer;

/**
 * One opened device, with a single queue that runs commands in order. Only reading and finishing
 * wait for it. A command for which the device has no room fails as {@code RESOURCE_EXHAUSTED}.
 */
public interface Driver {
  /** Gives the handle of a new buffer. */
  long allocate(long bytes);

  void free(long buffer);

  /** A kernel with its integers, which any number of threads may launch. */
  interface Kernel {
    void launch(long[] buffers);
  }

  /**
   * A kernel needs so much of the device that it cannot have as many work items in a group as it
   * asks for.
   */
  final class GroupTooLarge extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final int limit;

    public GroupTooLarge(int limit) {
      super("a kernel can have only " + limit + " work items in a group");
      this.limit = limit;
    }

    public int limit() {
      return limit;
    }
  }

  /**
   * Builds a kernel, or finds it built.
   *
   * @throws GroupTooLarge if it must be written for smaller groups
   */
  Kernel prepare(KernelCode code);

  /** {@code source} supplies {@code length} bytes. */
  void write(long buffer, long offset, int length, Consumer<ByteBuffer> source);

  void read(long buffer, long offset, int length, Consumer<ByteBuffer> sink);

  /** Repeats one element. */
  void fill(long buffer, HostArray element, int count);

  void copy(long from, long fromOffset, long to, long toOffset, long bytes);

  /** Starts what has been queued. */
  void flush();

  void finish();
}
