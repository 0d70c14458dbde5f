package dev.pantograph.graph.internal.value;

/** A computed value. Its type has no unknown size, except within a list or a variable. */
public sealed interface Datum extends Operand
    permits HostArray, HostList, HostVariable, DeviceDatum {
  /** The value on the Java heap: this one, or a copy of it. */
  default Datum onHost() {
    return this;
  }

  /** What values that share their memory have in common. */
  default Object storage() {
    return this;
  }
}
