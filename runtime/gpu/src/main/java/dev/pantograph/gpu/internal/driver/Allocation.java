package dev.pantograph.gpu.internal.driver;

import java.util.function.Function;

/**
 * A stretch of device memory. It goes back to its pool when it is collected, or sooner if it is
 * freed.
 */
public final class Allocation {
  final MemoryPool.Lease lease;
  private volatile boolean pinned;

  Allocation(Function<Allocation, MemoryPool.Lease> lease) {
    this.lease = lease.apply(this);
  }

  long handle() {
    return lease.handle;
  }

  /**
   * For memory that nothing will refer to any more: the pool hands this same object out again.
   * Commands that are queued may still use it, since later ones wait for them.
   */
  public void free() {
    if (!pinned) {
      lease.pool().takeBack(this);
    }
  }

  /** Leaves it to the collector, whoever tries to free it. */
  public void pin() {
    pinned = true;
  }

  public boolean isPinned() {
    return pinned;
  }
}
