package dev.pantograph.opencl.internal.driver;

import dev.pantograph.compiler.internal.kernel.Kernel;
import dev.pantograph.gpu.internal.driver.DiskCache;
import dev.pantograph.gpu.internal.driver.Driver;
import dev.pantograph.gpu.internal.source.KernelCode;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.HostArray;
import java.nio.ByteBuffer;
import java.util.function.Consumer;
import org.lwjgl.BufferUtils;
import org.lwjgl.PointerBuffer;
import org.lwjgl.opencl.CL10;
import org.lwjgl.opencl.CL12;
import org.lwjgl.system.MemoryStack;
import org.lwjgl.system.MemoryUtil;

/** A device through OpenCL. */
public final class OpenClDriver implements Driver {
  private final long context;
  private final long queue;
  private final KernelCache kernels;
  private final Uploads uploads;

  public OpenClDriver(DeviceInfo device, DiskCache cache) {
    PointerBuffer properties =
        BufferUtils.createPointerBuffer(3)
            .put(0, CL10.CL_CONTEXT_PLATFORM)
            .put(1, device.platform());
    context =
        Status.create(
            "open " + device.name(),
            status -> CL10.clCreateContext(properties, device.id(), null, 0, status));
    queue =
        Status.create(
            "make a queue", status -> CL10.clCreateCommandQueue(context, device.id(), 0, status));
    uploads = new Uploads(queue);
    kernels = new KernelCache(new KernelBuilder(device, context, cache), queue);
  }

  @Override
  public long allocate(long bytes) {
    return Status.create(
        "allocate " + bytes + " bytes",
        status -> CL10.clCreateBuffer(context, CL10.CL_MEM_READ_WRITE, bytes, status));
  }

  @Override
  public void free(long buffer) {
    Status.check(CL10.clReleaseMemObject(buffer), "free memory");
  }

  @Override
  public Kernel prepare(KernelCode code) {
    return kernels.prepare(code);
  }

  @Override
  public void write(long buffer, long offset, int length, Consumer<ByteBuffer> source) {
    uploads.write(buffer, offset, length, source);
  }

  @Override
  public void read(long buffer, long offset, int length, Consumer<ByteBuffer> sink) {
    ByteBuffer bytes = MemoryUtil.memAlloc(length);
    try {
      Status.check(
          CL10.clEnqueueReadBuffer(queue, buffer, true, offset, bytes, null, null),
          "copy from the device");
      sink.accept(bytes);
    } finally {
      MemoryUtil.memFree(bytes);
    }
    uploads.reap();
  }

  @Override
  public void fill(long buffer, HostArray element, int count) {
    try (MemoryStack stack = MemoryStack.stackPush()) {
      ByteBuffer pattern = stack.malloc(ArrayBytes.width(element.dtype()));
      ArrayBytes.write(element, 0, 1, pattern);
      Status.check(
          CL12.clEnqueueFillBuffer(
              queue, buffer, pattern, 0, (long) count * pattern.capacity(), null, null),
          "fill memory");
    }
  }

  @Override
  public void copy(long from, long fromOffset, long to, long toOffset, long bytes) {
    Status.check(
        CL10.clEnqueueCopyBuffer(queue, from, to, fromOffset, toOffset, bytes, null, null),
        "copy memory");
  }

  @Override
  public void flush() {
    Status.check(CL10.clFlush(queue), "start its commands");
  }

  @Override
  public void finish() {
    Status.check(CL10.clFinish(queue), "finish its commands");
    uploads.reap();
  }
}
