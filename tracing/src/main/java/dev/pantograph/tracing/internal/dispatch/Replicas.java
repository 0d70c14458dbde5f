package dev.pantograph.tracing.internal.dispatch;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.tracing.Tensor;
import java.util.List;

/** A device that runs each op on every one of its components, as a parallel device does. */
public interface Replicas {
  DeviceName name();

  List<DeviceName> components();

  /**
   * The value on each component, of a tensor or variable that is on this device. No tape sees this.
   */
  List<TensorHandle> partsOf(TensorHandle handle);

  /** The reverse of {@link #partsOf}. */
  Tensor join(List<? extends Tensor> parts);

  /** A variable that is on this device, as a packed one. */
  TensorHandle packed(TensorHandle variable);
}
