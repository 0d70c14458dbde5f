package dev.pantograph.runtime.internal.routing;

import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.tracing.internal.dispatch.ScopedValue;
import org.jspecify.annotations.Nullable;

/**
 * A result of a device that has memory of its own, which ends with a tensor scope. Reading it
 * copies, and so pins nothing.
 */
final class ScopedDeviceHandle extends ContextHandle {
  private final ScopedValue value;

  ScopedDeviceHandle(Router router, Device device, ScopedValue value) {
    super(router, device);
    this.value = value;
  }

  @Override
  public ScopedValue scoped() {
    return value;
  }

  @Override
  public Datum fetch() {
    return value.read(Datum::onHost);
  }

  @Override
  public ValueType type() {
    return value.type();
  }

  @Override
  public @Nullable HostArray constant() {
    return tensorType().shape().elementCount() <= Operand.MAX_INTEGERS
        ? value.read(Datum::constant)
        : null;
  }

  @Override
  public String toString() {
    return value.toString();
  }
}
