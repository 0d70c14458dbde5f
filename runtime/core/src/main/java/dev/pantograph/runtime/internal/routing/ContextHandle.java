package dev.pantograph.runtime.internal.routing;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.ir.Pack;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.runtime.internal.device.CompositeDevice;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.DeviceRef;
import dev.pantograph.tracing.internal.dispatch.Dispatcher;
import dev.pantograph.tracing.internal.dispatch.Replicas;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A handle that knows its location in a context, which a name alone would not find from another.
 */
abstract class ContextHandle extends TensorHandle {
  final Router router;
  final DeviceRef location;

  ContextHandle(Router router, DeviceRef location) {
    this.router = router;
    this.location = location;
  }

  @Override
  public DeviceName device() {
    return location.name();
  }

  @Override
  public @Nullable Pack pack() {
    return location instanceof CompositeDevice composite ? composite.pack() : null;
  }

  @Override
  public List<TensorHandle> packedParts() {
    return pack() == null ? List.of() : ((PackedHandle) Handles.settle(this)).components;
  }

  @Override
  public @Nullable Replicas replicas() {
    return location instanceof CustomDeviceAdapter<?> custom && !custom.components().isEmpty()
        ? custom
        : null;
  }

  @Override
  public @Nullable Dispatcher owner() {
    return location instanceof Device device && device.isHost() ? null : router.unbound();
  }

  @Override
  public List<? extends Operand> parts() {
    return location instanceof CustomDeviceAdapter<?> custom
        ? custom.unpack(this).stream().map(TensorHandle::unread).toList()
        : List.of();
  }
}
