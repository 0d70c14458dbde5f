package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.runtime.internal.codegen.AllocationProbe.Finding;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The thread that runs vector code until C2 has compiled it, which shows in that it stops
 * allocating. The thread lives only while there is such code.
 */
public final class Warmer {
  /**
   * Code to run again and again, and what to do once it is fast.
   *
   * @param race for code that allocates nothing anyway, what it has to win
   * @param redraft replaces the code, and tells whether it had another draft to try
   */
  record Job(
      Object subject,
      AllocationProbe probe,
      @Nullable Race race,
      Runnable install,
      BooleanSupplier redraft) {}

  /** A job yet to be made, and what to do if it is dropped unfinished. */
  record Request(Supplier<Job> job, Runnable dropped) {}

  /** A system property that puts vector code in use at once, for tests of thousands of kernels. */
  public static final String SKIP = "dev.pantograph.skipWarming";

  private static final int CALLS_PER_PROBE = 50;

  /**
   * By now the code is in C2's queue, and running it more would only take time from the compiler.
   */
  private static final int PROBES_BEFORE_PAUSING = 100;

  private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  /** Code that still allocates after this many probes never will stop, and its plain tier stays. */
  private static final int MAX_PROBES = 5000;

  /** Enough for C2 to finish a method of which it has so far compiled only a loop. */
  private static final int PROBES_BEFORE_REDRAFTING = 300;

  private static final Object LOCK = new Object();

  // Guarded by LOCK.
  private static final Queue<Request> PENDING = new ArrayDeque<>();
  private static @Nullable Thread thread;
  private static int waiters;
  private static volatile boolean suspended;

  private static final RaceDeadline RACE_DEADLINE = new RaceDeadline();

  private Warmer() {}

  static void submit(Request request) {
    synchronized (LOCK) {
      PENDING.add(request);
      if (thread == null) {
        Thread started = new Thread(Warmer::work, "pantograph-warmer");
        started.setDaemon(true);
        started.start();
        thread = started;
      }
    }
  }

  public static boolean isIdle() {
    synchronized (LOCK) {
      return thread == null;
    }
  }

  /** Runs {@code ask}, and waits until all code that was asked for is in its final tier. */
  public static void await(Runnable ask) {
    synchronized (LOCK) {
      waiters++;
      suspended = false;
    }
    try {
      ask.run();
      synchronized (LOCK) {
        while (thread != null) {
          LOCK.wait();
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new PantographException(Code.CANCELLED, "interrupted while warming up.", e);
    } finally {
      synchronized (LOCK) {
        waiters--;
      }
    }
  }

  /**
   * Ends the thread, unless somebody is waiting for its work. Code that is still in use will ask to
   * be warmed again.
   */
  public static void suspend() {
    Thread running;
    synchronized (LOCK) {
      if (thread == null || waiters > 0) {
        return;
      }
      running = thread;
      suspended = true;
    }
    try {
      running.join();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private static void work() {
    for (Request request = next(false); request != null; ) {
      boolean finished = true;
      try {
        finished = attempt(request);
      } catch (OutOfMemoryError full) {
        // Some call has filled the heap. The code asks again if it is still in use.
        request.dropped().run();
      }
      request = next(finished);
    }
  }

  private static boolean attempt(Request request) {
    try {
      return warm(request.job().get(), request.dropped());
    } catch (RuntimeException | LinkageError e) {
      abandon("a kernel", e);
      return true;
    }
  }

  /** A request stays at the head of the queue until it is finished. */
  private static @Nullable Request next(boolean finished) {
    synchronized (LOCK) {
      if (finished) {
        PENDING.remove();
      }
      while (suspended && !PENDING.isEmpty()) {
        PENDING.remove().dropped().run();
      }
      if (PENDING.isEmpty()) {
        thread = null;
        suspended = false;
        LOCK.notifyAll();
      }
      return PENDING.peek();
    }
  }

  /** False if the request must be tried again: it was suspended, or has a new draft. */
  private static boolean warm(Job job, Runnable dropped) {
    if (Boolean.getBoolean(SKIP)) {
      job.install().run();
      return true;
    }
    Race race = job.race();
    if (race != null) {
      advance(race, job, dropped);
      return true;
    }
    int boxing = 0;
    for (int probe = 0; probe < MAX_PROBES; probe++) {
      if (suspended) {
        return false;
      }
      Finding finding = job.probe().run(probe < PROBES_BEFORE_PAUSING ? CALLS_PER_PROBE : 2);
      if (finding == Finding.CLEAN) {
        job.install().run();
        return true;
      }
      boxing = finding == Finding.BOXES ? boxing + 1 : 0;
      if (boxing == PROBES_BEFORE_REDRAFTING && job.redraft().getAsBoolean()) {
        return false;
      }
      if (probe >= PROBES_BEFORE_PAUSING) {
        LockSupport.parkNanos(PAUSE_NANOS);
      }
    }
    abandon(job.subject(), null);
    return true;
  }

  /** An undecided race goes to the back of the queue, so that all of them wait for C2 together. */
  private static void advance(Race race, Job job, Runnable dropped) {
    if (!race.hasBegun()) {
      RACE_DEADLINE.restart();
    }
    if (race.advance()) {
      job.install().run();
    } else if (!RACE_DEADLINE.hasPassed()) {
      LockSupport.parkNanos(PAUSE_NANOS);
      submit(new Request(() -> job, dropped));
    }
  }

  private static void abandon(Object subject, @Nullable Throwable cause) {
    System.getLogger("dev.pantograph")
        .log(
            System.Logger.Level.WARNING,
            "This JVM did not compile a vector kernel well, so its plain loop stays in use: "
                + subject,
            cause);
  }
}
