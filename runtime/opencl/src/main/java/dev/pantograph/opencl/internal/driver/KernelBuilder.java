package dev.pantograph.opencl.internal.driver;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pantograph.gpu.internal.driver.DiskCache;
import dev.pantograph.gpu.internal.driver.Driver;
import dev.pantograph.gpu.internal.source.KernelCode;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.util.function.ToLongBiFunction;
import org.lwjgl.BufferUtils;
import org.lwjgl.PointerBuffer;
import org.lwjgl.opencl.CL;
import org.lwjgl.opencl.CL10;
import org.lwjgl.system.MemoryStack;
import org.lwjgl.system.MemoryUtil;

/**
 * Builds kernels for one device, from their source or from what an earlier process built of that.
 */
record KernelBuilder(DeviceInfo device, long context, DiskCache cache) {
  /**
   * A sound build can fail. An LLVM that {@link Signals} cannot reach deletes its temporary files
   * on SIGSEGV, which the JVM raises in its ordinary work on any thread.
   */
  private static final int ATTEMPTS = 3;

  /** Without exact division, floor(6f / 3f) could be 1. */
  private String options() {
    return "-cl-std=CL1.2 -w"
        + (device.dividesExactly() ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
  }

  /** Gives the kernel's handle. See {@link Driver#prepare}. */
  long build(KernelCode code) {
    String key = options() + "\n" + code.text();
    long kernel = fromCache(code, key);
    kernel = kernel != MemoryUtil.NULL ? kernel : fromSource(code, key);
    int limit = groupLimit(kernel);
    if (limit < code.groupSize()) {
      release(kernel);
      throw new Driver.GroupTooLarge(limit);
    }
    return kernel;
  }

  static void release(long kernel) {
    Status.check(CL10.clReleaseKernel(kernel), "drop a kernel");
  }

  /**
   * A layer that serves OpenCL over another API may leave out the calls that a kernel runs without.
   */
  private static boolean givesBinaries() {
    return CL.getICD().clGetProgramInfo != MemoryUtil.NULL;
  }

  private int groupLimit(long kernel) {
    if (CL.getICD().clGetKernelWorkGroupInfo == MemoryUtil.NULL) {
      return device.maxGroupSize();
    }
    PointerBuffer limit = BufferUtils.createPointerBuffer(1);
    Status.check(
        CL10.clGetKernelWorkGroupInfo(
            kernel, device.id(), CL10.CL_KERNEL_WORK_GROUP_SIZE, limit, null),
        "describe a kernel");
    return (int) Math.max(1, Math.min(limit.get(0), device.maxGroupSize()));
  }

  /** A null handle if it is not there, or the driver no longer takes it. */
  private long fromCache(KernelCode code, String key) {
    byte[] binary = givesBinaries() ? cache.read(key) : null;
    if (binary == null || binary.length == 0) {
      return MemoryUtil.NULL;
    }
    IntBuffer status = BufferUtils.createIntBuffer(1);
    long program =
        CL10.clCreateProgramWithBinary(
            context,
            BufferUtils.createPointerBuffer(1).put(0, device.id()),
            BufferUtils.createByteBuffer(binary.length).put(0, binary),
            null,
            status);
    if (status.get(0) != CL10.CL_SUCCESS) {
      return MemoryUtil.NULL;
    }
    try {
      return CL10.clBuildProgram(program, device.id(), options(), null, 0) == CL10.CL_SUCCESS
          ? CL10.clCreateKernel(program, code.name(), status)
          : MemoryUtil.NULL;
    } finally {
      Status.check(CL10.clReleaseProgram(program), "drop a program");
    }
  }

  private long fromSource(KernelCode code, String key) {
    long program =
        Status.create(
            "read a kernel",
            status ->
                withText(
                    code.text(),
                    (text, length) ->
                        CL10.clCreateProgramWithSource(context, text, length, status)));
    try {
      int status = CL10.CL_BUILD_PROGRAM_FAILURE;
      for (int attempt = 0;
          attempt < ATTEMPTS && status == CL10.CL_BUILD_PROGRAM_FAILURE;
          attempt++) {
        status = CL10.clBuildProgram(program, device.id(), options(), null, 0);
      }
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
      if (givesBinaries()) {
        cache.write(key, () -> binaryOf(program));
      }
      // PoCL has just compiled the binary, and would compile the source again at its first launch.
      long cached = fromCache(code, key);
      return cached != MemoryUtil.NULL
          ? cached
          : Status.create(
              "make a kernel", result -> CL10.clCreateKernel(program, code.name(), result));
    } finally {
      Status.check(CL10.clReleaseProgram(program), "drop a program");
    }
  }

  /** Empty if the driver gives none. */
  private static byte[] binaryOf(long program) {
    PointerBuffer size = BufferUtils.createPointerBuffer(1);
    if (CL10.clGetProgramInfo(program, CL10.CL_PROGRAM_BINARY_SIZES, size, null)
        != CL10.CL_SUCCESS) {
      return new byte[0];
    }
    ByteBuffer bytes = BufferUtils.createByteBuffer((int) size.get(0));
    int status =
        CL10.clGetProgramInfo(
            program,
            CL10.CL_PROGRAM_BINARIES,
            BufferUtils.createPointerBuffer(1).put(0, bytes),
            null);
    byte[] binary = new byte[status == CL10.CL_SUCCESS ? bytes.capacity() : 0];
    bytes.get(binary);
    return binary;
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
