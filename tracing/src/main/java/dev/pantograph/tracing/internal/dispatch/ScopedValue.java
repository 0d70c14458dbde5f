package dev.pantograph.tracing.internal.dispatch;

import static dev.pantograph.graph.internal.Errors.failedPrecondition;

import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A result that ends with a {@link Lifetime}. Its memory is reused then, unless somebody may still
 * have it: whoever takes the value <em>pins</em> it for good, and whoever borrows it holds it for a
 * while.
 */
public final class ScopedValue {
  private final ValueType type;

  private final Consumer<Datum> recycler;

  // Guarded by this. The value is null once it has ended, and the lifetime if it never will.
  private @Nullable Datum value;
  private @Nullable Lifetime lifetime;
  private boolean pinned;
  private int borrowers;

  ScopedValue(Datum value, Lifetime lifetime, Consumer<Datum> recycler) {
    this.type = value.type();
    this.value = value;

    this.lifetime = lifetime;
    this.recycler = recycler;
  }

  private synchronized Datum living() {
    if (value == null) {
      throw failedPrecondition(
          "this %s was computed in a TensorScope that has closed. Pass it to scope.keep before"
              + " that, or compute it outside the scope.",
          type);
    }
    return value;
  }

  public synchronized Datum pin() {
    pinned = true;
    return living();
  }

  /** The value, for use until {@link #giveBack}. */
  public synchronized Datum borrow() {
    Datum lent = living();
    borrowers++;
    return lent;
  }

  /** Ends a loan. {@code kept} says whether something still refers to the elements. */
  public synchronized void giveBack(boolean kept) {
    borrowers--;
    pinned |= kept;
  }

  public synchronized void outliveScopes() {
    living();
    lifetime = null;
  }

  public synchronized boolean endsWith(@Nullable Lifetime other) {
    return other != null && lifetime == other;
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
    Datum unused;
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

  public ValueType type() {
    return type;
  }

  /** Borrows it for a function that keeps none of its memory. */
  public <R extends @Nullable Object> R read(Function<Datum, R> reader) {
    Datum lent = borrow();
    try {
      return reader.apply(lent);
    } finally {
      giveBack(false);
    }
  }

  @Override
  public synchronized String toString() {
    return value == null ? type + " of a closed TensorScope" : value.onHost().toString();
  }
}
