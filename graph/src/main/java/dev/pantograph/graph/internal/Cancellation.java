package dev.pantograph.graph.internal;

import dev.pantograph.graph.PantographException.Code;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A scope of work that can be cancelled or run out of time, by itself or through any scope that it
 * lies within. Each thread works in one. Whatever may run or wait without end watches it.
 */
public final class Cancellation {
  private static final Cancellation NEVER = new Cancellation(List.of());
  private static final ThreadLocal<@Nullable Cancellation> CURRENT = new ThreadLocal<>();

  private final List<Cancellation> parents;
  private final Set<Runnable> waiters = ConcurrentHashMap.newKeySet();
  private final long start;

  /** In nanoseconds from the start. No timer runs: those who watch the scope read the clock. */
  private final long timeout;

  private volatile boolean cancelled;

  /** A scope that is also cancelled when any of these is. */
  public Cancellation(List<Cancellation> parents) {
    this(parents, Long.MAX_VALUE);
  }

  /** The same, which also ends after so many nanoseconds. */
  public Cancellation(List<Cancellation> parents, long timeout) {
    this.timeout = timeout;
    this.start = timeout == Long.MAX_VALUE ? 0 : System.nanoTime();
    this.parents = parents.stream().filter(parent -> parent != NEVER).toList();
  }

  public static Cancellation current() {
    return Objects.requireNonNullElse(CURRENT.get(), NEVER);
  }

  /** Runs {@code body} with this as the thread's scope. */
  public <R> R call(Supplier<R> body) {
    Cancellation outer = CURRENT.get();
    CURRENT.set(this);
    try {
      return body.get();
    } finally {
      CURRENT.set(outer);
    }
  }

  public void cancel() {
    cancelled = true;
    waiters.forEach(Runnable::run);
  }

  public boolean isCancelled() {
    boolean any = cancelled || remaining() <= 0;
    for (int i = 0; !any && i < parents.size(); i++) {
      any = parents.get(i).isCancelled();
    }
    return any;
  }

  private long remaining() {
    return timeout == Long.MAX_VALUE ? timeout : timeout - (System.nanoTime() - start);
  }

  /** Throws CANCELLED or DEADLINE_EXCEEDED if the scope has ended. */
  public void check() {
    if (isCancelled()) {
      throw lineage()
          .filter(scope -> scope.remaining() <= 0)
          .findFirst()
          .map(
              scope ->
                  Errors.of(
                      Code.DEADLINE_EXCEEDED,
                      "the call did not end within its %d ms.",
                      TimeUnit.NANOSECONDS.toMillis(scope.timeout)))
          .orElseGet(() -> Errors.of(Code.CANCELLED, "the call was cancelled."));
    }
  }

  /** The same for long work, which an interrupt ends too. The thread stays interrupted. */
  public void poll() {
    check();
    VirtualThreads.shareCarrier();
    if (Thread.currentThread().isInterrupted()) {
      throw Errors.of(Code.CANCELLED, "the thread was interrupted.");
    }
  }

  /** Waits until an event has happened, well or badly. Throws as {@link #poll} does. */
  public void await(CompletableFuture<?> event) {
    await(event, Long.MAX_VALUE);
  }

  /** The same with a time limit; false if that passes first. */
  public boolean await(CompletableFuture<?> event, long nanos) {
    if (event.isDone()) {
      return true;
    }
    CompletableFuture<Boolean> wake = event.handle((value, failure) -> true);
    Runnable waiter = () -> wake.complete(true);
    List<Cancellation> watched = lineage().toList();
    watched.forEach(scope -> scope.waiters.add(waiter));
    try {
      check();
      wake.get(
          watched.stream().mapToLong(Cancellation::remaining).reduce(nanos, Math::min),
          TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } catch (ExecutionException | TimeoutException e) {
      check();
      return event.isDone();
    } finally {
      watched.forEach(scope -> scope.waiters.remove(waiter));
    }
    if (!event.isDone()) {
      poll();
    }
    return true;
  }

  private Stream<Cancellation> lineage() {
    return Stream.concat(Stream.of(this), parents.stream().flatMap(Cancellation::lineage));
  }
}
