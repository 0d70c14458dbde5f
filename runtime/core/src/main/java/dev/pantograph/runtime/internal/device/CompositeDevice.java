package dev.pantograph.runtime.internal.device;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.ir.Pack;
import dev.pantograph.tracing.internal.dispatch.HostHandle;
import java.util.List;

/** The name under which a packed tensor has one component on each of some devices. */
public final class CompositeDevice implements DeviceRef {
  private final DeviceName name;
  private final List<Device> devices;
  private final Pack pack;

  public CompositeDevice(int index, List<Device> devices) {
    this.name = HostHandle.DEFAULT_DEVICE.overriddenBy(DeviceName.parse("COMPOSITE:" + index));
    this.devices = List.copyOf(devices);
    this.pack = new Pack(name, devices.stream().map(Device::name).toList());
  }

  @Override
  public DeviceName name() {
    return name;
  }

  public List<Device> devices() {
    return devices;
  }

  public Pack pack() {
    return pack;
  }
}
