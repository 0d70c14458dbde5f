package dev.pantograph.graph.internal.value;

import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A mutable pointer to an array. A reader never sees half a write, nor any change to an array that
 * it was given.
 *
 * <p>Most writes replace the array, and reading one of those takes no lock. {@link #modify} instead
 * gives the variable a copy of its own, and writes into that for as long as nobody else has it.
 */
public final class HostVariable implements Datum {
  /** An array that is {@code own} has not been read, but only lent. */
  private record Version(HostArray array, boolean own) {}

  private final ResourceType type;
  private volatile @Nullable Version version;

  /** How many loans of an own array are out. One that is never ended costs only a copy. */
  private int loans;

  /** A variable that has no value until it is assigned one. */
  public HostVariable(ResourceType type) {
    this.type = type;
  }

  @Override
  public ResourceType type() {
    return type;
  }

  private Version current() {
    Version now = version;
    if (now == null) {
      throw type.uninitialized();
    }
    return now;
  }

  /** The value, for the caller to keep. */
  public HostArray read() {
    Version now = current();
    return now.own() ? share() : now.array();
  }

  private synchronized HostArray share() {
    HostArray array = current().array();
    version = new Version(array, false);
    return array;
  }

  /** The value, for the caller to use until it calls {@link #takeBack}. */
  public HostArray lend() {
    Version now = current();
    if (!now.own()) {
      return now.array();
    }
    synchronized (this) {
      loans++;
      return current().array();
    }
  }

  public void takeBack(HostArray lent) {
    if (current().own()) {
      synchronized (this) {
        loans -= current().array() == lent ? 1 : 0;
      }
    }
  }

  public synchronized void assign(HostArray next) {
    type.checkAssignable(next.type());
    version = new Version(next, false);
  }

  /** Atomically replaces the value by a function of it, and returns the old one. */
  public synchronized HostArray update(UnaryOperator<HostArray> change) {
    HostArray old = read();
    assign(change.apply(old));
    return old;
  }

  /**
   * Atomically changes elements of the value. If {@code change} fails, it must have written none.
   */
  public synchronized void modify(Consumer<HostArray> change) {
    Version now = current();
    boolean shared = !now.own() || loans > 0;
    // Either way it is a new object, since what is derived from a value is remembered by that.
    now =
        new Version(shared ? now.array().copy() : now.array().reshaped(now.array().shape()), true);
    loans = 0;
    version = now;
    change.accept(now.array());
  }

  @Override
  public String toString() {
    return version == null ? "unassigned " + type : read().toString();
  }
}
