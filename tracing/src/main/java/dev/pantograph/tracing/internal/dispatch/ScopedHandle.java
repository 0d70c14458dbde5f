package dev.pantograph.tracing.internal.dispatch;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import org.jspecify.annotations.Nullable;

/** A CPU's result that ends with a {@link Lifetime}. */
public final class ScopedHandle extends TensorHandle {
  private final ScopedValue value;
  private final DeviceName device;

  public ScopedHandle(ScopedValue value, DeviceName device) {
    this.value = value;
    this.device = device;
  }

  @Override
  public ScopedValue scoped() {
    return value;
  }

  @Override
  public HostArray fetch() {
    return (HostArray) value.pin();
  }

  @Override
  public ValueType type() {
    return value.type();
  }

  /** Only sizes and axes need to be known, and asking must not pin any more than those. */
  @Override
  public @Nullable HostArray constant() {
    return tensorType().shape().elementCount() <= Operand.MAX_INTEGERS ? fetch() : null;
  }

  @Override
  public DeviceName device() {
    return device;
  }

  @Override
  public String toString() {
    return value.toString();
  }
}
