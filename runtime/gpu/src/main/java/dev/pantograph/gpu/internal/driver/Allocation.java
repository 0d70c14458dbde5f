package dev.pantograph.gpu.internal.driver;

import java.util.function.Function;

/**
 * A stretch of device memory. It goes back to its pool when it is collected, or sooner if it is
 * freed.
 */
public final class Allocation {
  final MemoryPool.Lease lease;

  Allocation(Function<Allocation, MemoryPool.Lease> lease) {
    this.lease = lease.apply(this);
  }

  long handle() {
    return lease.block().handle();
  }

  /**
   * For memory that nothing can refer to any more. Commands that are queued may still use it, since
   * later ones wait for them.
   */
  public void free() {
    lease.end();
  }
}
