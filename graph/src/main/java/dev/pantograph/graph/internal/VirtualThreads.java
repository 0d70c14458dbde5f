package dev.pantograph.graph.internal;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A virtual thread keeps its carrier until it blocks. A few long loops would take all the carriers,
 * and starve even the thread that is to cancel them.
 */
final class VirtualThreads {
  private static final long SLICE_NANOS = TimeUnit.MILLISECONDS.toNanos(5);
  private static final long PAUSE_NANOS = TimeUnit.MICROSECONDS.toNanos(50);

  /** Null before JDK 21. Comparing classes costs a platform thread next to nothing. */
  private static final @Nullable Class<?> VIRTUAL =
      Class.forName(Thread.class.getModule(), "java.lang.VirtualThread");

  private static final ThreadLocal<long[]> LAST_PAUSE =
      ThreadLocal.withInitial(() -> new long[] {System.nanoTime()});

  private VirtualThreads() {}

  /** Lets other virtual threads run, if this is one and has had its time. */
  static void shareCarrier() {
    if (Thread.currentThread().getClass() == VIRTUAL) {
      long[] last = LAST_PAUSE.get();
      if (System.nanoTime() - last[0] > SLICE_NANOS) {
        // After a yield, the carrier would take this thread from its queue again, and look at no
        // other.
        LockSupport.parkNanos(PAUSE_NANOS);
        last[0] = System.nanoTime();
      }
    }
  }
}
