package dev.pantograph.opencl.internal.driver;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pantograph.gpu.internal.driver.Capabilities;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.lwjgl.BufferUtils;
import org.lwjgl.PointerBuffer;
import org.lwjgl.opencl.CL10;
import org.lwjgl.opencl.CL12;

/** What a driver says of one device. */
public record DeviceInfo(
    long platform,
    long id,
    String name,
    String version,
    String driver,
    long type,
    int computeUnits,
    int maxGroupSize,
    long memoryBytes,
    long maxBufferBytes,
    long maxParameterBytes,
    boolean hasDoubles,
    boolean dividesExactly) {

  /**
   * Null for a device that lacks what the kernels need: OpenCL 1.2, a compiler, 64-bit integers and
   * the host's byte order.
   */
  static @Nullable DeviceInfo query(long platform, long id) {
    String version = text(id, CL10.CL_DEVICE_VERSION);
    boolean usable =
        !version.matches("OpenCL 1\\.[01]( .*)?")
            && text(id, CL10.CL_DEVICE_PROFILE).equals("FULL_PROFILE")
            && IntStream.of(CL10.CL_DEVICE_AVAILABLE, CL10.CL_DEVICE_COMPILER_AVAILABLE)
                .allMatch(flag -> number(id, flag) != 0)
            && (number(id, CL10.CL_DEVICE_ENDIAN_LITTLE) != 0)
                == (ByteOrder.nativeOrder() == ByteOrder.LITTLE_ENDIAN);
    return !usable
        ? null
        : new DeviceInfo(
            platform,
            id,
            text(id, CL10.CL_DEVICE_NAME),
            version,
            text(id, CL10.CL_DRIVER_VERSION),
            number(id, CL10.CL_DEVICE_TYPE),
            (int) number(id, CL10.CL_DEVICE_MAX_COMPUTE_UNITS),
            (int)
                Math.min(
                    number(id, CL10.CL_DEVICE_MAX_WORK_GROUP_SIZE),
                    raw(id, CL10.CL_DEVICE_MAX_WORK_ITEM_SIZES).getInt(0)),
            number(id, CL10.CL_DEVICE_GLOBAL_MEM_SIZE),
            number(id, CL10.CL_DEVICE_MAX_MEM_ALLOC_SIZE),
            number(id, CL10.CL_DEVICE_MAX_PARAMETER_SIZE),
            text(id, CL10.CL_DEVICE_EXTENSIONS).contains("cl_khr_fp64"),
            (number(id, CL10.CL_DEVICE_SINGLE_FP_CONFIG) & CL12.CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
                != 0);
  }

  public Capabilities capabilities() {
    return new Capabilities(
        name,
        toString(),
        String.join("\n", name, version, driver),
        computeUnits,
        maxGroupSize,
        memoryBytes,
        maxBufferBytes,
        maxParameterBytes,
        hasDoubles);
  }

  public boolean isGpu() {
    return (type & CL10.CL_DEVICE_TYPE_GPU) != 0;
  }

  private static long number(long id, int parameter) {
    ByteBuffer value = raw(id, parameter);
    return value.capacity() == Long.BYTES
        ? value.getLong(0)
        : Integer.toUnsignedLong(value.getInt(0));
  }

  private static String text(long id, int parameter) {
    return UTF_8.decode(raw(id, parameter)).toString().replace("\0", "").strip();
  }

  private static ByteBuffer raw(long id, int parameter) {
    PointerBuffer size = BufferUtils.createPointerBuffer(1);
    Status.check(CL10.clGetDeviceInfo(id, parameter, (ByteBuffer) null, size), "describe a device");
    ByteBuffer value = BufferUtils.createByteBuffer((int) size.get(0));
    Status.check(CL10.clGetDeviceInfo(id, parameter, value, null), "describe a device");
    return value;
  }

  /** What the device really is, whatever it is listed as. */
  @Override
  public String toString() {
    String kind = (type & CL10.CL_DEVICE_TYPE_CPU) != 0 ? "CPU" : isGpu() ? "GPU" : "accelerator";
    return "OpenCL %s: %s, %d compute units, %d MiB%s (%s)"
        .formatted(
            kind, name, computeUnits, memoryBytes >> 20, hasDoubles ? "" : ", no float64", version);
  }
}
