package dev.pantograph.tracing.internal.dispatch;

import static dev.pantograph.graph.internal.Errors.failedPrecondition;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.tracing.Tensor;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The results that one thread has computed since it opened a tensor scope. Another thread adds to
 * it only while it {@linkplain #lentTo helps} that one.
 */
public final class Lifetime {
  private static final int MIN_SWEEP = 64;

  private final Scope scope = Scope.current();
  private final @Nullable Lifetime parent = scope.lifetime;

  /**
   * The collector may still take what nobody refers to, so a long scope needs no more memory than
   * none.
   */
  private final List<WeakReference<ScopedValue>> results = new ArrayList<>();

  private int nextSweep = MIN_SWEEP;
  private boolean ended;

  private Lifetime() {}

  public static Lifetime begin() {
    Lifetime lifetime = new Lifetime();
    lifetime.scope.lifetime = lifetime;
    return lifetime;
  }

  /** For a result that nothing else refers to. {@code recycler} may be given its memory. */
  public ScopedValue own(Datum result, Consumer<Datum> recycler) {
    ScopedValue value = new ScopedValue(result, this, recycler);
    add(value);
    return value;
  }

  synchronized void add(ScopedValue value) {
    if (results.size() == nextSweep) {
      results.removeIf(result -> result.refersTo(null));
      nextSweep = 2 * results.size() + MIN_SWEEP;
    }
    results.add(new WeakReference<>(value));
  }

  /**
   * A task whose results belong to this lifetime, on whichever thread it runs. It must end before
   * the lifetime does.
   */
  public Runnable lentTo(Runnable task) {
    return () -> {
      Scope helper = Scope.current();
      Lifetime own = helper.lifetime;
      helper.lifetime = this;
      try {
        task.run();
      } finally {
        helper.lifetime = own;
      }
    };
  }

  @Nullable Lifetime parent() {
    return parent;
  }

  boolean isWithin(Lifetime other) {
    return this == other || (parent != null && parent.isWithin(other));
  }

  public void keep(List<Tensor> tensors) {
    checkThread();
    if (ended) {
      throw failedPrecondition("this TensorScope has closed, so it can keep nothing.");
    }
    for (Tensor tensor : tensors) {
      if (tensor instanceof TensorHandle handle) {
        handle.forEachScoped(result -> result.leave(this));
      }
    }
  }

  /** Those that began within it end first. */
  public void end() {
    checkThread();
    while (!ended) {
      Lifetime inner = requireNonNull(scope.lifetime);
      scope.lifetime = inner.parent;
      inner.ended = true;
      for (WeakReference<ScopedValue> result : inner.results) {
        ScopedValue value = result.get();
        if (value != null) {
          value.end(inner);
        }
      }
      inner.results.clear();
    }
  }

  private void checkThread() {
    if (Scope.current() != scope) {
      throw failedPrecondition("a TensorScope belongs to the thread that opened it.");
    }
  }
}
