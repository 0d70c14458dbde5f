package dev.pantograph.tracing.internal.dispatch;

import static dev.pantograph.graph.internal.Errors.failedPrecondition;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A result that ends with a {@link Lifetime}. Its memory is reused then, unless somebody may still
 * have it: whoever fetches the value <em>pins</em> it for good, and whoever borrows it holds it for
 * a while.
 */
public final class ScopedHandle extends TensorHandle {
  private final ValueType type;
  private final DeviceName device;
  private final Consumer<HostArray> recycler;

  // Guarded by this. The value is null once it has ended, and the lifetime if it never will.
  private @Nullable HostArray value;
  private @Nullable Lifetime lifetime;
  private boolean pinned;
  private int borrowers;

  ScopedHandle(
      HostArray value, DeviceName device, Lifetime lifetime, Consumer<HostArray> recycler) {
    this.type = value.type();
    this.value = value;
    this.device = device;
    this.lifetime = lifetime;
    this.recycler = recycler;
  }

  private synchronized HostArray living() {
    if (value == null) {
      throw failedPrecondition(
          "this %s was computed in a TensorScope that has closed. Pass it to scope.keep before"
              + " that, or compute it outside the scope.",
          type);
    }
    return value;
  }

  @Override
  public synchronized HostArray fetch() {
    pinned = true;
    return living();
  }

  /** The value, for use until {@link #giveBack}. */
  public synchronized HostArray borrow() {
    HostArray lent = living();
    borrowers++;
    return lent;
  }

  /** Ends a loan. {@code kept} says whether something still refers to the elements. */
  public synchronized void giveBack(boolean kept) {
    borrowers--;
    pinned |= kept;
  }

  @Override
  public synchronized void outliveScopes() {
    living();
    lifetime = null;
  }

  /** Hands it on to the lifetime around {@code from}, if it would end with that one or before. */
  synchronized void leave(Lifetime from) {
    living();
    if (lifetime != null && lifetime.isWithin(from)) {
      lifetime = from.parent();
      if (lifetime != null) {
        lifetime.add(this);
      }
    }
  }

  void end(Lifetime ending) {
    HostArray unused;
    synchronized (this) {
      if (lifetime != ending) {
        return;
      }
      unused = pinned || borrowers > 0 ? null : value;
      value = null;
      lifetime = null;
    }
    if (unused != null) {
      recycler.accept(unused);
    }
  }

  @Override
  public ValueType type() {
    return type;
  }

  /** Only sizes and axes need to be known, and asking must not pin any more than those. */
  @Override
  public @Nullable HostArray constant() {
    return tensorType().shape().elementCount() <= Operand.MAX_INTEGERS ? fetch() : null;
  }

  @Override
  public DeviceName device() {
    return device;
  }

  @Override
  public synchronized String toString() {
    return value == null ? type + " of a closed TensorScope" : value.toString();
  }
}
