package dev.pantograph.runtime.internal.routing;

import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.tracing.internal.dispatch.ScopedValue;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A custom device's payload. */
final class CustomHandle<P> extends ContextHandle {
  final CustomDeviceAdapter<P> custom;
  final P payload;
  private final ValueType type;

  /**
   * Set for a constant that was made on the device, since ops take sizes and axes from constants.
   */
  private final @Nullable HostArray constant;

  private volatile @Nullable TensorHandle packed;

  CustomHandle(
      CustomDeviceAdapter<P> custom, P payload, ValueType type, @Nullable HostArray constant) {
    super(custom.router(), custom);
    this.custom = custom;
    this.payload = payload;
    this.type = type;
    this.constant = constant;
  }

  /** Its components as one packed value. */
  TensorHandle packed() {
    TensorHandle known = packed;
    if (known == null) {
      List<TensorHandle> parts = custom.partsOf(this);
      known = new PackedHandle(router, Packing.compositeOf(router, parts), parts);
      packed = known;
    }
    return known;
  }

  @Override
  public void forEachScoped(Consumer<ScopedValue> action) {
    if (custom.followsScopes()) {
      custom
          .device()
          .unpack(payload)
          .forEach(part -> TensorHandle.unread(part).forEachScoped(action));
    }
  }

  TensorHandle copyOff() {
    return custom.copyOff(payload);
  }

  @Override
  public Datum fetch() {
    return copyOff().fetch();
  }

  @Override
  public ValueType type() {
    return type;
  }

  @Override
  public @Nullable HostArray constant() {
    return constant;
  }

  @Override
  public String toString() {
    return String.valueOf(payload);
  }
}
