package dev.pantograph.graph.internal;

import static java.util.Objects.requireNonNull;

import java.lang.ref.WeakReference;
import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.function.Supplier;

/**
 * A value for each thread, which the thread does not keep alive. A plain {@link ThreadLocal} of one
 * of our classes would hold our class loader for as long as a server's pool holds the thread.
 *
 * @param <T> must not refer to its thread
 */
public final class ThreadState<T> {
  private final Map<Thread, T> owned = Collections.synchronizedMap(new WeakHashMap<>());

  @SuppressWarnings("ThreadLocalUsage") // Every instance is a constant.
  private final ThreadLocal<WeakReference<T>> local;

  public ThreadState(Supplier<T> initial) {
    local =
        ThreadLocal.withInitial(
            () -> {
              T value = initial.get();
              owned.put(Thread.currentThread(), value);
              return new WeakReference<>(value);
            });
  }

  public T get() {
    return requireNonNull(local.get().get());
  }
}
