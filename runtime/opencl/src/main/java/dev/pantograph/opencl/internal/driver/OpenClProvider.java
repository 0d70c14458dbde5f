package dev.pantograph.opencl.internal.driver;

import dev.pantograph.gpu.internal.device.GpuDevice;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.DeviceProvider;
import dev.pantograph.runtime.internal.device.Options;
import java.util.ArrayList;
import java.util.List;
import java.util.ServiceLoader;
import java.util.stream.IntStream;

/**
 * Gives a context a {@code GPU:n} for each OpenCL GPU, or if it asks, for each OpenCL device of any
 * type.
 */
public final class OpenClProvider implements DeviceProvider {
  /** For {@link ServiceLoader}. */
  public OpenClProvider() {}

  @Override
  public Found open(Options options) {
    Inventory inventory = Inventory.get();
    List<DeviceInfo> listed =
        inventory.devices().stream()
            .filter(device -> device.isGpu() || options.allOpenClDevices())
            .toList();
    List<String> remarks = new ArrayList<>(inventory.problems());
    if (listed.isEmpty() && !inventory.devices().isEmpty()) {
      remarks.add(
          "OpenCL has no GPU here, only %s. PANTOGRAPH_OPENCL_DEVICES=all lists such devices as GPUs."
              .formatted(inventory.devices().stream().map(DeviceInfo::name).toList()));
    } else if (listed.isEmpty()) {
      remarks.add("There is no OpenCL driver with a device. Install the one for your GPU.");
    }
    return new Found(
        IntStream.range(0, listed.size())
            .<Device>mapToObj(
                index ->
                    new GpuDevice(
                        index,
                        listed.get(index).capabilities(),
                        () -> inventory.open(listed.get(index))))
            .toList(),
        String.join(" ", remarks));
  }
}
