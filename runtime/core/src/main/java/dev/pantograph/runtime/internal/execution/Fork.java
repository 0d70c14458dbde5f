package dev.pantograph.runtime.internal.execution;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.tracing.internal.classfile.Throwables;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Tasks that run at once, in one cancellation scope. The first failure cancels the rest. Since it
 * is noted before it does so, what the caller sees is never a mere consequence.
 */
public final class Fork {
  /** About what it costs to be parked and woken. */
  private static final long SPIN_NANOS = TimeUnit.MICROSECONDS.toNanos(50);

  private final HelperThreads helpers;
  private final Cancellation scope = new Cancellation(List.of(Cancellation.current()));
  private final AtomicInteger running = new AtomicInteger(1);
  private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
  private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();

  public Fork(HelperThreads helpers) {
    this.helpers = helpers;
  }

  /** Starts a task on another thread. Only a task of this fork may call it. */
  public void spawn(Runnable task) {
    running.incrementAndGet();
    try {
      helpers.execute(() -> perform(task));
    } catch (RuntimeException | Error noThread) {
      running.decrementAndGet();
      throw noThread;
    }
  }

  /**
   * Runs the first task on this thread, waits until every task has ended, and throws the first
   * failure.
   */
  public void run(Runnable first) {
    perform(first);
    for (long start = System.nanoTime();
        !ended.isDone() && System.nanoTime() - start < SPIN_NANOS; ) {
      Thread.onSpinWait();
    }
    try {
      scope.await(ended);
    } catch (PantographException cancelled) {
      fail(cancelled);
      ended.join();
    }
    Throwable thrown = failure.get();
    if (thrown != null) {
      throw Throwables.unchecked(thrown);
    }
  }

  private void perform(Runnable task) {
    try {
      scope.call(
          () -> {
            task.run();
            return true;
          });
    } catch (Throwable thrown) {
      fail(thrown);
    } finally {
      if (running.decrementAndGet() == 0) {
        ended.complete(true);
      }
    }
  }

  private void fail(Throwable thrown) {
    failure.compareAndSet(null, thrown);
    scope.cancel();
  }
}
