package dev.pantograph.graph.internal.value;

import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A mutable pointer to an array. A reader never sees half a write, nor any change to an array that
 * it was given.
 *
 * <p>An array is the variable's <em>own</em> for as long as it has only been lent, and never read.
 * Only such an array is changed in place, or given back for reuse once it is replaced. Reading any
 * other takes no lock.
 */
public final class HostVariable implements Datum {
  private final ResourceType type;
  private volatile @Nullable Version version;

  /** One value of the variable. */
  public final class Version {
    private final HostArray array;
    private final Consumer<HostArray> recycler;
    private volatile boolean own;

    /** Those of an own array. One that is never ended costs only a copy. */
    private int loans;

    private Version(HostArray array, boolean own, Consumer<HostArray> recycler) {
      this.array = array;
      this.own = own;
      this.recycler = recycler;
    }

    /** No two versions have the same object here, unless its elements are the same too. */
    public HostArray array() {
      return array;
    }

    public void endLoan() {
      if (own) {
        synchronized (HostVariable.this) {
          loans--;
          retire();
        }
      }
    }

    private void retire() {
      if (own && loans == 0 && this != version) {
        recycler.accept(array);
      }
    }
  }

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
    return now.own ? share() : now.array;
  }

  private synchronized HostArray share() {
    current().own = false;
    return current().array;
  }

  /** The value, for the caller to use until it ends the loan. */
  public Version lend() {
    Version now = current();
    if (!now.own) {
      return now;
    }
    synchronized (this) {
      current().loans++;
      return current();
    }
  }

  public void assign(HostArray next) {
    replace(new Version(next, false, spent -> {}));
  }

  /**
   * Assigns an array that nothing else refers to, and lends it back. {@code recycler} may be given
   * it once it is replaced.
   */
  public Version adopt(HostArray next, Consumer<HostArray> recycler) {
    Version adopted = new Version(next, true, recycler);
    adopted.loans = 1;
    replace(adopted);
    return adopted;
  }

  private synchronized void replace(Version next) {
    type.checkAssignable(next.array.type());
    Version old = version;
    version = next;
    if (old != null) {
      old.retire();
    }
  }

  /** Atomically replaces the value by a function of it, and returns the old one. */
  public synchronized HostArray update(UnaryOperator<HostArray> change) {
    HostArray old = read();
    assign(change.apply(old));
    return old;
  }

  /** The same for a function that keeps nothing, and gives an array that nothing else refers to. */
  public synchronized void renew(UnaryOperator<HostArray> change, Consumer<HostArray> recycler) {
    adopt(change.apply(current().array), recycler).endLoan();
  }

  /**
   * Atomically changes elements of the value. If {@code change} fails, it must have written none.
   */
  public synchronized void modify(Consumer<HostArray> change) {
    Version now = current();
    HostArray array =
        now.own && now.loans == 0 ? now.array.reshaped(now.array.shape()) : now.array.copy();
    version = new Version(array, true, now.recycler);
    change.accept(array);
  }

  @Override
  public String toString() {
    return version == null ? "unassigned " + type : read().toString();
  }
}
