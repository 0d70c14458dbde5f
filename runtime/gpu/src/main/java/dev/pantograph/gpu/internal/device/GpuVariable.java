package dev.pantograph.gpu.internal.device;

import dev.pantograph.gpu.internal.driver.Accelerator;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.DeviceDatum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.HostVariable;
import dev.pantograph.graph.internal.value.ResourceType;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A mutable pointer to an immutable tensor that a GPU holds. */
final class GpuVariable implements DeviceDatum {
  final Accelerator accelerator;
  private final ResourceType type;
  private volatile @Nullable Datum value;

  GpuVariable(Accelerator accelerator, ResourceType type) {
    this.accelerator = accelerator;
    this.type = type;
  }

  @Override
  public ResourceType type() {
    return type;
  }

  Datum read() {
    Datum now = value;
    if (now == null) {
      throw type.uninitialized();
    }
    return now;
  }

  synchronized void assign(Datum next) {
    type.checkAssignable(next.tensorType());
    value = next;
  }

  /** Atomically replaces the value by a function of it, and returns the old one. */
  synchronized Datum update(UnaryOperator<Datum> change) {
    Datum old = read();
    assign(change.apply(old));
    return old;
  }

  @Override
  public Datum onHost() {
    HostVariable snapshot = new HostVariable(type);
    Datum now = value;
    if (now != null) {
      snapshot.assign((HostArray) now.onHost());
    }
    return snapshot;
  }
}
