package dev.pantograph.runtime.internal.routing;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.DeviceDatum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.tracing.internal.dispatch.HostHandle;
import org.jspecify.annotations.Nullable;

/** A result of a device that has memory of its own. */
final class DeviceHandle extends ContextHandle {
  final Datum datum;

  DeviceHandle(Router router, Device device, Datum datum) {
    super(router, device);
    this.datum = datum;
  }

  @Override
  public Datum fetch() {
    return datum.onHost();
  }

  @Override
  public ValueType type() {
    return datum.type();
  }

  @Override
  public @Nullable HostArray constant() {
    return datum.constant();
  }

  @Override
  public DeviceName backingDevice() {
    return datum instanceof DeviceDatum ? device() : HostHandle.DEFAULT_DEVICE;
  }

  @Override
  public String toString() {
    return fetch().toString();
  }

  @Override
  public boolean hasValue() {
    return true;
  }
}
