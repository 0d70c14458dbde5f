package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.tracing.internal.classfile.Throwables;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Threads that help a caller through numbered tasks. The caller claims tasks too, so it never waits
 * for a worker to wake, and a caller that finds the pool busy simply works alone.
 */
public final class WorkerPool implements AutoCloseable {
  /** Handing work to a spinning thread takes about a microsecond, and to a parked one fifty. */
  private static final long SPIN_NANOS = TimeUnit.MICROSECONDS.toNanos(100);

  /**
   * Within a call, a thread waits this long before it parks. A virtual processor with nothing to
   * run goes back to its host, and a busy host returns it only after milliseconds.
   */
  private static final long STAND_BY_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  /**
   * A worker that has been idle this long ends, so a context that nobody closes leaves no threads
   * behind.
   */
  private static final long IDLE_NANOS = TimeUnit.SECONDS.toNanos(2);

  /** Work in pieces. {@code thread} is 0 for the caller, and less than {@link #threads} for all. */
  interface Job {
    void run(int thread, int task);
  }

  /**
   * Each thread has a share of the tasks, which is the same in every job. So what it wrote in one
   * kernel, or read in the last call, is in its own cache. It works from the front of that share,
   * and then takes from the backs of the others'.
   */
  private static final class Batch extends AtomicLongArray {
    /**
     * An entry for each share holds its first task that is left in the upper half, and its end in
     * the lower. They are so far apart that each has its own cache line.
     */
    private static final int SPACING = 8;

    /** The entry that counts the tasks that are done. */
    static final int FINISHED = 1;

    final Job job;
    final int threads;

    volatile boolean claimed;

    /** That of the first task to fail, whichever thread ran it. */
    volatile @Nullable Throwable failure;

    private int failedTask = Integer.MAX_VALUE;

    Batch(Job job, int tasks, int threads) {
      super((threads - 1) * SPACING + 1);
      this.threads = threads;
      this.job = job;
      for (long thread = 0; thread < threads; thread++) {
        setPlain(
            (int) thread * SPACING,
            (((thread * tasks + threads - 1) / threads) << Integer.SIZE)
                | (((thread + 1) * tasks + threads - 1) / threads));
      }
    }

    void work(int thread) {
      int done = 0;
      for (int i = 0; i < threads; i++) {
        done += drain(thread, (thread + i) % threads);
      }
      claimed = true;
      addAndGet(FINISHED, done);
    }

    /**
     * Claims long runs first, which stream through memory, and short ones last, which even out the
     * end.
     */
    private int drain(int thread, int owner) {
      int done = 0;
      while (true) {
        long share = get(owner * SPACING);
        int first = (int) (share >>> Integer.SIZE);
        int end = (int) share;
        if (first == end) {
          return done;
        }
        int count = Math.max(1, (end - first) / 4);
        if (compareAndSet(
            owner * SPACING,
            share,
            owner == thread ? share + ((long) count << Integer.SIZE) : share - count)) {
          run(thread, owner == thread ? first : end - count, owner == thread ? first + count : end);
          done += count;
        }
      }
    }

    private void run(int thread, int from, int to) {
      try {
        for (int task = from; task < to; task++) {
          job.run(thread, task);
        }
      } catch (RuntimeException | Error e) {
        fail(from, e);
      }
    }

    private synchronized void fail(int task, Throwable cause) {
      if (task < failedTask) {
        failedTask = task;
        failure = cause;
      }
    }
  }

  private final AtomicReference<@Nullable Batch> current = new AtomicReference<>();
  private final AtomicReferenceArray<@Nullable Thread> workers;
  private volatile boolean closed;

  /** Whether a call that has shared a job is still running. It is only a hint to the workers. */
  private volatile boolean engaged;

  /** {@code threads} counts the caller. */
  public WorkerPool(int threads) {
    workers = new AtomicReferenceArray<>(threads);
  }

  int threads() {
    return workers.length();
  }

  /**
   * Says that a call is about to share a job, and may have more soon. It gives false, and does
   * nothing, if the pool is busy.
   */
  boolean engage() {
    boolean free = current.get() == null;
    if (free && !engaged) {
      engaged = true;
    }
    return free;
  }

  /** Says that such a call has ended, so the workers may park. */
  void dismiss() {
    engaged = false;
  }

  void run(int tasks, Job job) {
    Batch batch =
        tasks > 1 && threads() > 1 ? new Batch(job, tasks, Math.min(tasks, threads())) : null;
    if (batch == null || !current.compareAndSet(null, batch)) {
      for (int task = 0; task < tasks; task++) {
        job.run(0, task);
      }
      return;
    }
    try {
      for (int thread = 1; thread < Math.min(threads(), tasks); thread++) {
        wake(thread);
      }
      batch.work(0);
      for (long start = System.nanoTime(); batch.get(Batch.FINISHED) < tasks; ) {
        if (!pause(System.nanoTime() - start, true)) {
          LockSupport.parkNanos(1);
        }
      }
    } finally {
      current.set(null);
    }
    Throwable failure = batch.failure;
    if (failure != null) {
      throw Throwables.unchecked(failure);
    }
  }

  /**
   * Waits a moment for another thread, which may need this core. It gives false if the wait has
   * been so long that the thread should park instead.
   */
  @SuppressWarnings("ThreadPriorityCheck") // Only speed depends on the yield.
  private static boolean pause(long waited, boolean withinCall) {
    if (waited < SPIN_NANOS) {
      Thread.onSpinWait();
      return true;
    }
    if (withinCall && waited < STAND_BY_NANOS) {
      Thread.yield();
      return true;
    }
    return false;
  }

  private void wake(int index) {
    Thread worker = workers.get(index);
    if (worker != null) {
      LockSupport.unpark(worker);
    } else {
      start(index);
    }
  }

  private synchronized void start(int index) {
    if (!closed) {
      Thread worker = new Thread(() -> serve(index), "pantograph-worker-" + index);
      worker.setDaemon(true);
      worker.start();
      workers.set(index, worker);
    }
  }

  private void serve(int index) {
    long idleSince = System.nanoTime();
    for (long idle = 0; !closed && idle < IDLE_NANOS; idle = System.nanoTime() - idleSince) {
      if (help(index)) {
        idleSince = System.nanoTime();
      } else if (!pause(idle, engaged)) {
        LockSupport.parkNanos(IDLE_NANOS - idle);
      }
    }
    workers.set(index, null);
  }

  private boolean help(int index) {
    Batch batch = current.get();
    if (batch == null || batch.claimed || index >= batch.threads) {
      return false;
    }
    batch.work(index);
    return true;
  }

  /** Waits for the workers to end. Jobs still run afterwards, on their callers alone. */
  @Override
  public synchronized void close() {
    closed = true;
    for (int index = 1; index < threads(); index++) {
      Thread worker = workers.get(index);
      try {
        if (worker != null) {
          LockSupport.unpark(worker);
          worker.join();
        }
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
