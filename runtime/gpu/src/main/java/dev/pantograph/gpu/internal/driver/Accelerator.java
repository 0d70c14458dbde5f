package dev.pantograph.gpu.internal.driver;

import dev.pantograph.gpu.internal.source.KernelCode;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.lang.ref.Reference;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BiConsumer;

/**
 * One device, opened for the life of the process and shared by all contexts. It has a single queue,
 * which runs commands in order. That is why memory can be reused as soon as its last command has
 * been queued. Only reading waits for the device.
 */
public final class Accelerator {
  /** Transfers go in pieces, so that a large tensor is never twice in the host's memory. */
  private static final int CHUNK_BYTES = 16 << 20;

  /**
   * What the device has been asked to do so far.
   *
   * @param launches without those that time a choice of kernels
   * @param reads how often the host has waited for a value
   * @param collections those of the Java heap that the back end has asked for
   */
  public record Activity(
      long launches, long bytesUploaded, long bytesDownloaded, long reads, long collections) {
    public Activity since(Activity earlier) {
      return new Activity(
          launches - earlier.launches,
          bytesUploaded - earlier.bytesUploaded,
          bytesDownloaded - earlier.bytesDownloaded,
          reads - earlier.reads,
          collections - earlier.collections);
    }
  }

  private final Driver driver;
  private final MemoryPool memory;
  private final Choices choices;
  private final LongAdder reads = new LongAdder();

  private final LongAdder launches = new LongAdder();
  private final LongAdder uploaded = new LongAdder();
  private final LongAdder downloaded = new LongAdder();

  public Accelerator(Capabilities device, Driver driver, DiskCache cache) {
    this.driver = driver;
    choices = new Choices(cache);
    memory = new MemoryPool(device, driver);
  }

  public MemoryPool memory() {
    return memory;
  }

  public Choices choices() {
    return choices;
  }

  public Activity activity() {
    return new Activity(
        launches.sum(), uploaded.sum(), downloaded.sum(), reads.sum(), memory.collections());
  }

  /** See {@link Driver#prepare}. */
  public Driver.Kernel prepare(KernelCode code) {
    return driver.prepare(code);
  }

  /** {@code handles} is room of the same length, so that a launch allocates nothing. */
  public void launch(Driver.Kernel kernel, Allocation[] buffers, long[] handles) {
    queue(kernel, buffers, handles);
    launches.increment();
  }

  private void queue(Driver.Kernel kernel, Allocation[] buffers, long[] handles) {
    for (int i = 0; i < buffers.length; i++) {
      handles[i] = buffers[i].handle();
    }
    try {
      kernel.launch(handles);
    } catch (PantographException failure) {
      memory.makeRoomAfter(failure);
      kernel.launch(handles);
    } finally {
      Reference.reachabilityFence(buffers);
    }
  }

  /** The nanoseconds of one launch, with nothing queued before it. */
  public long time(Driver.Kernel kernel, Allocation[] buffers) {
    finish();
    long start = System.nanoTime();
    queue(kernel, buffers, new long[buffers.length]);
    finish();
    return System.nanoTime() - start;
  }

  /**
   * Copies to another device, by way of memory outside the Java heap. It waits for this one alone.
   */
  public void relay(Allocation from, Accelerator target, Allocation to, long bytes) {
    for (long done = 0; done < bytes; done += CHUNK_BYTES) {
      long offset = done;
      int length = (int) Math.min(CHUNK_BYTES, bytes - done);
      submit(
          List.of(from),
          () ->
              driver.read(
                  from.handle(),
                  offset,
                  length,
                  chunk ->
                      target.submit(
                          List.of(to),
                          () ->
                              target.driver.write(
                                  to.handle(),
                                  offset,
                                  length,
                                  staged -> staged.put(0, chunk, 0, length)))));
    }
  }

  public void upload(HostArray values, Allocation to) {
    int width = ArrayBytes.width(values.dtype());
    inChunks(
        values,
        (from, count) ->
            submit(
                List.of(to),
                () ->
                    driver.write(
                        to.handle(),
                        (long) from * width,
                        count * width,
                        bytes -> ArrayBytes.write(values, from, count, bytes))));
    uploaded.add((long) values.size() * width);
  }

  /** Waits for all that was queued before. */
  public HostArray download(Allocation source, TensorType type) {
    HostArray values = HostArray.zeros(type);
    int width = ArrayBytes.width(type.dtype());
    inChunks(
        values,
        (from, count) ->
            submit(
                List.of(source),
                () ->
                    driver.read(
                        source.handle(),
                        (long) from * width,
                        count * width,
                        bytes -> ArrayBytes.read(bytes, values, from, count))));
    reads.increment();
    downloaded.add((long) values.size() * width);
    return values;
  }

  private static void inChunks(HostArray values, BiConsumer<Integer, Integer> transfer) {
    for (int done = 0, count; done < values.size(); done += count) {
      count = Math.min(CHUNK_BYTES / ArrayBytes.width(values.dtype()), values.size() - done);
      transfer.accept(done, count);
    }
  }

  /** Repeats one element. */
  public void fill(HostArray element, int count, Allocation to) {
    submit(List.of(to), () -> driver.fill(to.handle(), element, count));
  }

  /** Copies bytes within the device. */
  public void copy(Allocation from, long fromOffset, Allocation to, long toOffset, long bytes) {
    submit(
        List.of(from, to),
        () -> driver.copy(from.handle(), fromOffset, to.handle(), toOffset, bytes));
  }

  private void submit(List<Allocation> used, Runnable command) {
    try {
      memory.retrying(
          () -> {
            command.run();
            return 0;
          });
    } finally {
      // Until the command is queued, the collector must not give its memory to another.
      Reference.reachabilityFence(used);
    }
  }

  /** Starts what has been queued, without waiting for it. */
  public void flush() {
    driver.flush();
  }

  public void finish() {
    driver.finish();
  }
}
