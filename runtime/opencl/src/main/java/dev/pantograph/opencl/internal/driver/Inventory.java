package dev.pantograph.opencl.internal.driver;

import dev.pantograph.gpu.internal.driver.Accelerator;
import dev.pantograph.gpu.internal.driver.DiskCache;
import dev.pantograph.graph.PantographException;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.ToIntBiFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.lwjgl.BufferUtils;
import org.lwjgl.PointerBuffer;
import org.lwjgl.opencl.CL10;

/**
 * The OpenCL devices of this process, real GPUs first. They are looked for once, and opened when
 * first used.
 */
public final class Inventory {
  private static final class Holder {
    static final Inventory INSTANCE = new Inventory();
  }

  private final List<DeviceInfo> devices = new ArrayList<>();
  private final List<String> problems = new ArrayList<>();
  private final Map<DeviceInfo, Accelerator> opened = new ConcurrentHashMap<>();

  private Inventory() {
    try {
      Loader.load();
      list(CL10::clGetPlatformIDs).forEach(this::search);
      Signals.keepFromCompilers();
    } catch (LinkageError | RuntimeException e) {
      problems.add(
          "The OpenCL library did not load: "
              + Objects.requireNonNullElse(e.getMessage(), e.toString())
                  .strip()
                  .lines()
                  .findFirst()
                  .orElse(""));
    }
    devices.sort(Comparator.comparing(device -> !device.isGpu()));
  }

  public static Inventory get() {
    return Holder.INSTANCE;
  }

  private void search(long platform) {
    try {
      for (long id :
          list(
              (ids, count) -> CL10.clGetDeviceIDs(platform, CL10.CL_DEVICE_TYPE_ALL, ids, count))) {
        DeviceInfo info = DeviceInfo.query(platform, id);
        if (info != null) {
          devices.add(info);
        } else {
          problems.add("A device was passed over, since it lacks OpenCL 1.2's full profile.");
        }
      }
    } catch (PantographException failure) {
      problems.add("A platform was passed over: " + failure.getMessage());
    }
  }

  /** OpenCL reports that there are none as an error. */
  private static List<Long> list(ToIntBiFunction<@Nullable PointerBuffer, IntBuffer> query) {
    IntBuffer count = BufferUtils.createIntBuffer(1);
    if (query.applyAsInt(null, count) != CL10.CL_SUCCESS || count.get(0) == 0) {
      return List.of();
    }
    PointerBuffer ids = BufferUtils.createPointerBuffer(count.get(0));
    Status.check(query.applyAsInt(ids, count), "list its devices");
    return IntStream.range(0, ids.capacity()).mapToObj(ids::get).toList();
  }

  public List<DeviceInfo> devices() {
    return List.copyOf(devices);
  }

  /** What went wrong in the search, as sentences. */
  public List<String> problems() {
    return List.copyOf(problems);
  }

  public Accelerator open(DeviceInfo device) {
    return opened.computeIfAbsent(
        device,
        key -> {
          DiskCache cache = DiskCache.ofUser(device.capabilities().identity());
          return new Accelerator(device.capabilities(), new OpenClDriver(device, cache), cache);
        });
  }
}
