package dev.pantograph.tracing.internal.dispatch;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.tracing.Tensor;

/**
 * Carries a Java number into {@link Dispatch} beside a 16-bit float that cannot hold it. The number
 * stays a float32, and the op is computed in that. Users never hold one.
 */
public final class WideNumber extends TensorHandle {
  private final DType narrow;
  private final Tensor value;

  /** {@code value} is a float32 scalar. */
  public WideNumber(DType narrow, Tensor value) {
    this.narrow = narrow;
    this.value = value;
  }

  static Tensor unwrap(Tensor tensor) {
    return tensor instanceof WideNumber number ? number.value : tensor;
  }

  @Override
  public Datum fetch() {
    return HostArray.scalar(narrow, Readers.host(value).getDouble(0));
  }

  @Override
  public ValueType type() {
    return TensorType.of(narrow);
  }

  @Override
  public DeviceName device() {
    return value.device();
  }
}
