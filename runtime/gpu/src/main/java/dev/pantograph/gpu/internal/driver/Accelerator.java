package dev.pantograph.gpu.internal.driver;

import dev.pantograph.gpu.internal.source.KernelCode;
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

  /** What the device has been asked to do so far. */
  public record Activity(long launches, long bytesUploaded, long bytesDownloaded) {
    public Activity since(Activity earlier) {
      return new Activity(
          launches - earlier.launches,
          bytesUploaded - earlier.bytesUploaded,
          bytesDownloaded - earlier.bytesDownloaded);
    }
  }

  private final Driver driver;
  private final MemoryPool memory;

  private final LongAdder launches = new LongAdder();
  private final LongAdder uploaded = new LongAdder();
  private final LongAdder downloaded = new LongAdder();

  public Accelerator(Capabilities device, Driver driver) {
    this.driver = driver;
    memory = new MemoryPool(device, driver);
  }

  public MemoryPool memory() {
    return memory;
  }

  public Activity activity() {
    return new Activity(launches.sum(), uploaded.sum(), downloaded.sum());
  }

  /** Builds a kernel ahead of its first launch. */
  public void prepare(KernelCode code) {
    driver.prepare(code);
  }

  public void launch(KernelCode code, List<Allocation> buffers) {
    submit(
        buffers,
        () -> driver.launch(code, buffers.stream().mapToLong(Allocation::handle).toArray()));
    launches.increment();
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
