package dev.pantograph.graph.internal.value;

/** A value in memory of a device's own. Only that device computes with it. */
public non-sealed interface DeviceDatum extends Datum {
  /** Waits for the value and copies it. The copy of a variable is a snapshot. */
  @Override
  Datum onHost();

  /** Whether a variable or a list has taken its memory, which only the collector may then free. */
  default boolean isPinned() {
    return false;
  }
}
