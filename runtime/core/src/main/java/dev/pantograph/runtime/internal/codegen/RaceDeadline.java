package dev.pantograph.runtime.internal.codegen;

import java.lang.management.ManagementFactory;
import java.util.concurrent.TimeUnit;

/**
 * When undecided {@link Race races} are lost: once C2 has had its time for them. Only the warm-up
 * thread uses it.
 */
final class RaceDeadline {
  private static final long PERIOD_MILLIS = 1500;

  /** A JIT that the application keeps busy is not waited for any longer than this. */
  private static final int MAX_PERIODS = 12;

  private long periodBegan;
  private long compiledBefore;
  private int periodsLeft;

  /** For when a race begins. */
  void restart() {
    periodsLeft = MAX_PERIODS;
    periodBegan = System.nanoTime();
    compiledBefore = compiledMillis();
  }

  /** It passes with the first period in which the JIT was mostly idle. */
  boolean hasPassed() {
    long elapsed = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - periodBegan);
    if (periodsLeft > 0 && elapsed >= PERIOD_MILLIS) {
      long compiled = compiledMillis();
      periodsLeft = compiled - compiledBefore < elapsed / 4 ? 0 : periodsLeft - 1;
      periodBegan = System.nanoTime();
      compiledBefore = compiled;
    }
    return periodsLeft == 0;
  }

  private static long compiledMillis() {
    return ManagementFactory.getCompilationMXBean().getTotalCompilationTime();
  }
}
