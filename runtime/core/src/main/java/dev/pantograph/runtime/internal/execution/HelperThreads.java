package dev.pantograph.runtime.internal.execution;

import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * The threads that work beside callers. Their work may block, on a collective or on another of
 * them, so none of it ever queues: a task that finds no idle thread gets a new one.
 */
public final class HelperThreads {
  private static final long IDLE_SECONDS = 2;

  private final Set<Thread> threads = ConcurrentHashMap.newKeySet();

  /**
   * A call that is still running when the pool is closed gets threads that end with their tasks.
   */
  private final ThreadPoolExecutor pool =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          IDLE_SECONDS,
          TimeUnit.SECONDS,
          new SynchronousQueue<>(),
          this::newThread,
          (task, closed) -> newThread(task).start());

  private Thread newThread(Runnable work) {
    threads.removeIf(thread -> thread.getState() == Thread.State.TERMINATED);
    Thread thread = new Thread(work, "pantograph-helper");
    thread.setDaemon(true);
    threads.add(thread);
    return thread;
  }

  public void execute(Runnable task) {
    pool.execute(task);
  }

  /** Waits for the threads to finish their tasks and end. */
  public void close() {
    pool.shutdown();
    try {
      for (Optional<Thread> next = other(); next.isPresent(); next = other()) {
        next.get().join();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private Optional<Thread> other() {
    return threads.stream()
        .filter(thread -> thread.isAlive() && thread != Thread.currentThread())
        .findAny();
  }
}
