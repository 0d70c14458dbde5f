package dev.pantograph.runtime.internal.codegen;

import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/**
 * Counts the runs of each tier in the whole JVM, and can hold back the vector tier. Code is shared
 * and stays warm, so a test could not otherwise tell which tier it checks.
 */
public final class TierCounts implements AutoCloseable {
  static volatile @Nullable TierCounts open;

  private final boolean allowsVectors;
  private final LongAdder plain = new LongAdder();
  private final LongAdder vector = new LongAdder();

  private TierCounts(boolean allowsVectors) {
    this.allowsVectors = allowsVectors;
  }

  public static TierCounts open(boolean allowsVectors) {
    TierCounts counts = new TierCounts(allowsVectors);
    open = counts;
    return counts;
  }

  boolean admitVectors(boolean ready) {
    (ready && allowsVectors ? vector : plain).increment();
    return ready && allowsVectors;
  }

  public long plainRuns() {
    return plain.sum();
  }

  public long vectorRuns() {
    return vector.sum();
  }

  @Override
  public void close() {
    open = null;
  }
}
