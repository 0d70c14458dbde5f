package dev.pantograph.opencl.internal.driver;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pantograph.gpu.internal.source.KernelCode;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.LongConsumer;
import java.util.function.ToLongBiFunction;
import org.jspecify.annotations.Nullable;
import org.lwjgl.BufferUtils;
import org.lwjgl.PointerBuffer;
import org.lwjgl.opencl.CL10;
import org.lwjgl.system.MemoryStack;
import org.lwjgl.system.MemoryUtil;

/**
 * Built kernels by their source, which holds no sizes. One that has been dropped is built again
 * when it is next launched.
 */
final class KernelCache {
  private static final int CAPACITY = 2048;

  private final DeviceInfo device;
  private final long context;

  /**
   * In order of use. Guarded by this, which also stops two threads from setting one kernel's
   * arguments at once.
   */
  private final Map<String, Long> kernels = new LinkedHashMap<>(16, 0.75f, true);

  KernelCache(DeviceInfo device, long context) {
    this.device = device;
    this.context = context;
  }

  /** Does something with a kernel, while no other thread can. Building holds up no other thread. */
  void use(KernelCode code, LongConsumer action) {
    synchronized (this) {
      Long known = kernels.get(code.text());
      if (known != null) {
        action.accept(known);
        return;
      }
    }
    long built = build(code);
    synchronized (this) {
      release(kernels.put(code.text(), built));
      release(
          kernels.size() > CAPACITY ? kernels.remove(kernels.keySet().iterator().next()) : null);
      action.accept(built);
    }
  }

  private static void release(@Nullable Long kernel) {
    if (kernel != null) {
      Status.check(CL10.clReleaseKernel(kernel), "drop a kernel");
    }
  }

  private long build(KernelCode code) {
    long program =
        Status.create(
            "read a kernel",
            status ->
                withText(
                    code.text(),
                    (text, length) ->
                        CL10.clCreateProgramWithSource(context, text, length, status)));
    try {
      // Without exact division, floor(6f / 3f) could be 1.
      int status =
          CL10.clBuildProgram(
              program,
              device.id(),
              "-cl-std=CL1.2 -w"
                  + (device.dividesExactly() ? " -cl-fp32-correctly-rounded-divide-sqrt" : ""),
              null,
              0);
      if (status != CL10.CL_SUCCESS) {
        throw Errors.of(
            Code.INTERNAL,
            "%s could not build the kernel %s (error %d). Its log:%n%s%nThe kernel:%n%s",
            device.name(),
            code.name(),
            status,
            log(program),
            code.text());
      }
      return Status.create(
          "make a kernel", result -> CL10.clCreateKernel(program, code.name(), result));
    } finally {
      Status.check(CL10.clReleaseProgram(program), "drop a program");
    }
  }

  /** LWJGL would put the text on its small stack. */
  private static long withText(String source, ToLongBiFunction<PointerBuffer, PointerBuffer> call) {
    ByteBuffer text = MemoryUtil.memUTF8(source, false);
    try (MemoryStack stack = MemoryStack.stackPush()) {
      return call.applyAsLong(stack.pointers(text), stack.pointers(text.remaining()));
    } finally {
      MemoryUtil.memFree(text);
    }
  }

  private String log(long program) {
    PointerBuffer size = BufferUtils.createPointerBuffer(1);
    Status.check(
        CL10.clGetProgramBuildInfo(
            program, device.id(), CL10.CL_PROGRAM_BUILD_LOG, (ByteBuffer) null, size),
        "give a build log");
    ByteBuffer text = BufferUtils.createByteBuffer((int) size.get(0) + 1);
    Status.check(
        CL10.clGetProgramBuildInfo(program, device.id(), CL10.CL_PROGRAM_BUILD_LOG, text, null),
        "give a build log");
    return UTF_8.decode(text).toString().replace("\0", "").strip();
  }
}
