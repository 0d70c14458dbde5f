package dev.pantograph.graph.internal.value;

import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A mutable pointer to a tensor. A reader never sees half a write, nor any change to a tensor that
 * it was given.
 *
 * <p>A tensor is the variable's <em>own</em> for as long as it has only been lent, and never read.
 * Only such a tensor is changed in place, or given back for reuse once it is replaced. Reading any
 * other takes no lock.
 */
public abstract class VariableState {
  private final ResourceType type;
  private volatile @Nullable Version version;

  /** One value of the variable. */
  public final class Version {
    private final Datum value;
    private final Consumer<Datum> recycler;
    private volatile boolean own;

    /** Those of an own tensor. One that is never ended costs only a copy. */
    private int loans;

    private Version(Datum value, boolean own, Consumer<Datum> recycler) {
      this.value = value;
      this.own = own;
      this.recycler = recycler;
    }

    /** No two versions have the same object here, unless its elements are the same too. */
    public Datum value() {
      return value;
    }

    public void endLoan() {
      if (own) {
        synchronized (VariableState.this) {
          loans--;
          retire();
        }
      }
    }

    private void retire() {
      if (own && loans == 0 && this != version) {
        recycler.accept(value);
      }
    }
  }

  /** A variable that has no value until it is assigned one. */
  protected VariableState(ResourceType type) {
    this.type = type;
  }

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
  public Datum read() {
    Version now = current();
    return now.own ? share() : now.value;
  }

  private synchronized Datum share() {
    current().own = false;
    return current().value;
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

  public void assign(Datum next) {
    replace(new Version(next, false, spent -> {}));
  }

  /**
   * Assigns a tensor that nothing else refers to, and lends it back. {@code recycler} may be given
   * it once it is replaced.
   */
  public Version adopt(Datum next, Consumer<Datum> recycler) {
    Version adopted = new Version(next, true, recycler);
    adopted.loans = 1;
    replace(adopted);
    return adopted;
  }

  private synchronized void replace(Version next) {
    type.checkAssignable(next.value.tensorType());
    Version old = version;
    version = next;
    if (old != null) {
      old.retire();
    }
  }

  /** Atomically replaces the value by a function of it, and returns the old one. */
  public synchronized <V extends Datum> V update(Class<V> kind, UnaryOperator<V> change) {
    V old = kind.cast(read());
    assign(change.apply(old));
    return old;
  }

  /** The same for a function that keeps nothing, and gives a tensor that nothing else refers to. */
  public synchronized void renew(UnaryOperator<Datum> change, Consumer<Datum> recycler) {
    adopt(change.apply(current().value), recycler).endLoan();
  }

  /**
   * Atomically changes elements of the value. If {@code change} fails, it must have written none.
   *
   * @param writable gives a new object with the same elements. It is told whether that may have the
   *     same memory too
   */
  synchronized void modify(BiFunction<Datum, Boolean, Datum> writable, Consumer<Datum> change) {
    Version now = current();
    Datum value = writable.apply(now.value, now.own && now.loans == 0);
    version = new Version(value, true, now.recycler);
    change.accept(value);
  }

  public boolean isAssigned() {
    return version != null;
  }
}
