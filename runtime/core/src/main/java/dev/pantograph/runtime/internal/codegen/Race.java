package dev.pantograph.runtime.internal.codegen;

/** Times code against a rival. The fastest run of each counts, since the others were disturbed. */
final class Race {
  /** Enough runs to put both in C2's queue. */
  private static final int FIRST_RUNS = 400;

  private static final int LATER_RUNS = 4;

  private final Runnable code;
  private final Runnable rival;
  private long own = Long.MAX_VALUE;
  private long other = Long.MAX_VALUE;

  Race(Runnable code, Runnable rival) {
    this.code = code;
    this.rival = rival;
  }

  boolean hasBegun() {
    return own != Long.MAX_VALUE;
  }

  /** Runs both some more, and tells whether the code is now clearly the faster. */
  boolean advance() {
    boolean begun = hasBegun();
    for (int run = 0; run < (begun ? LATER_RUNS : FIRST_RUNS); run++) {
      own = Math.min(own, nanos(code));
      other = Math.min(other, nanos(rival));
    }
    return begun && own < other - other / 8;
  }

  private static long nanos(Runnable code) {
    long start = System.nanoTime();
    code.run();
    return System.nanoTime() - start;
  }
}
