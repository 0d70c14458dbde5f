package dev.pantograph.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Waits for what another thread or process is about to do. */
final class Waiting {
  private Waiting() {}

  static void until(String event, BooleanSupplier happened) {
    for (long deadline = System.nanoTime() + TimeUnit.MINUTES.toNanos(1);
        !happened.getAsBoolean();
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(5))) {
      assertThat(deadline - System.nanoTime()).as("time left until %s", event).isPositive();
    }
  }
}
