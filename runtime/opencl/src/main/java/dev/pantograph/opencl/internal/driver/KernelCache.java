package dev.pantograph.opencl.internal.driver;

import dev.pantograph.gpu.internal.driver.Driver;
import dev.pantograph.gpu.internal.source.KernelCode;
import java.nio.IntBuffer;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.lwjgl.BufferUtils;
import org.lwjgl.PointerBuffer;
import org.lwjgl.opencl.CL10;
import org.lwjgl.system.MemoryUtil;
import org.lwjgl.system.Pointer;

/**
 * Built kernels by their source, and their launches. One that has been dropped is built again when
 * it is next launched. Its lock stops two threads from setting one kernel's arguments at once.
 */
final class KernelCache {
  private static final int CAPACITY = 2048;

  /** Its handle is null once it has been dropped. */
  private static final class Built {
    long handle;

    Built(long handle) {
      this.handle = handle;
    }
  }

  private final KernelBuilder builder;
  private final long queue;

  // Guarded by this. The kernels are in the order in which plans last asked for them.
  private final Map<String, Built> kernels = new LinkedHashMap<>(16, 0.75f, true);

  /** What the driver's calls point to. LWJGL would allocate an object for each number. */
  private final PointerBuffer words = BufferUtils.createPointerBuffer(2);

  private final IntBuffer integer = BufferUtils.createIntBuffer(1);

  KernelCache(KernelBuilder builder, long queue) {
    this.builder = builder;
    this.queue = queue;
  }

  Driver.Kernel prepare(KernelCode code) {
    int[] integers = code.integers().stream().mapToInt(value -> value).toArray();
    return new Driver.Kernel() {
      private volatile Built built = find(code);

      @Override
      public void launch(long[] buffers) {
        while (!enqueue(built, buffers, integers, code)) {
          built = find(code);
        }
      }
    };
  }

  /** Building holds up no other thread. */
  private Built find(KernelCode code) {
    synchronized (this) {
      Built known = kernels.get(code.text());
      if (known != null) {
        return known;
      }
    }
    Built built = new Built(builder.build(code));
    synchronized (this) {
      drop(kernels.put(code.text(), built));
      drop(kernels.size() > CAPACITY ? kernels.remove(kernels.keySet().iterator().next()) : null);
    }
    return built;
  }

  private static void drop(@Nullable Built built) {
    if (built != null) {
      KernelBuilder.release(built.handle);
      built.handle = MemoryUtil.NULL;
    }
  }

  /** False if the kernel has been dropped. */
  private synchronized boolean enqueue(
      Built built, long[] buffers, int[] integers, KernelCode code) {
    if (built.handle == MemoryUtil.NULL) {
      return false;
    }
    int position = 0;
    for (long buffer : buffers) {
      Status.check(
          CL10.nclSetKernelArg(
              built.handle, position++, Pointer.POINTER_SIZE, words.put(0, buffer).address()),
          "pass a buffer");
    }
    for (int size : integers) {
      Status.check(
          CL10.nclSetKernelArg(
              built.handle, position++, Integer.BYTES, MemoryUtil.memAddress(integer.put(0, size))),
          "pass a size");
    }
    words.put(0, code.groups() * code.groupSize()).put(1, code.groupSize());
    Status.check(
        CL10.nclEnqueueNDRangeKernel(
            queue,
            built.handle,
            1,
            MemoryUtil.NULL,
            words.address(0),
            words.address(1),
            0,
            MemoryUtil.NULL,
            MemoryUtil.NULL),
        "launch a kernel");
    return true;
  }
}
