package dev.pantograph.graph.internal.value;

import java.util.function.Consumer;

/** A variable whose value is on the Java heap. */
public final class HostVariable extends VariableState implements Datum {
  /** A variable that has no value until it is assigned one. */
  public HostVariable(ResourceType type) {
    super(type);
  }

  @Override
  public HostArray read() {
    return (HostArray) super.read();
  }

  /**
   * Atomically changes elements of the value. If {@code change} fails, it must have written none.
   */
  public void modify(Consumer<HostArray> change) {
    modify(
        (value, inPlace) -> {
          HostArray array = (HostArray) value;
          return inPlace ? array.reshaped(array.shape()) : array.copy();
        },
        value -> change.accept((HostArray) value));
  }

  @Override
  public String toString() {
    return isAssigned() ? read().toString() : "unassigned " + type();
  }
}
