package dev.pantograph.gpu.internal.driver;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.tracing.internal.dispatch.Scope;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/**
 * One device's memory. The collector cannot see how much of it small Java objects hold, so the pool
 * asks for a collection when the device is nearly full. It notices collected allocations itself,
 * when it is next used, and so needs no thread. Reusing memory allocates nothing on the heap.
 */
public final class MemoryPool {
  /**
   * There are eight sizes to each power of two, so near sizes share blocks and at most an eighth is
   * wasted.
   */
  private static final int SIZES_LOG = 3;

  private static final int MIN_STEP_LOG = 8;

  /** Idle blocks may take this much, or twice the most that has been in use. */
  private static final long MIN_IDLE_LIMIT = 256L << 20;

  /** One allocation's hold on a block of the driver's. */
  final class Lease extends PhantomReference<Allocation> {
    final long handle;
    private final long bytes;

    private Lease(Allocation owner, long handle, long bytes) {
      super(owner, collected);
      this.handle = handle;
      this.bytes = bytes;
    }

    MemoryPool pool() {
      return MemoryPool.this;
    }
  }

  private final Capabilities device;
  private final Driver driver;
  private final ReferenceQueue<Allocation> collected = new ReferenceQueue<>();

  // Guarded by this.
  private final Set<Lease> leases = new HashSet<>();
  private final List<Deque<Allocation>> idle =
      Stream.<Deque<Allocation>>generate(ArrayDeque::new).limit(Long.SIZE << SIZES_LOG).toList();
  private long liveBytes;
  private long peakBytes;
  private long idleBytes;
  private long nearlyFull;
  private long collections;

  MemoryPool(Capabilities device, Driver driver) {
    this.device = device;
    this.driver = driver;
    nearlyFull = nearlyFullAfter(0);
  }

  /**
   * Three quarters of the device, or if live tensors need most of that, half of what they leave.
   */
  private long nearlyFullAfter(long live) {
    return Math.max(device.memoryBytes() / 4 * 3, live / 2 + device.memoryBytes() / 2);
  }

  private static int stepLog(long bytes) {
    return Math.max(MIN_STEP_LOG, Long.SIZE - 1 - Long.numberOfLeadingZeros(bytes) - SIZES_LOG);
  }

  private static long rounded(long bytes) {
    return (((Math.max(bytes, 1) - 1) >> stepLog(bytes)) + 1) << stepLog(bytes);
  }

  private Deque<Allocation> idleOf(long bytes) {
    long size = rounded(bytes);
    return idle.get(((stepLog(size) - MIN_STEP_LOG) << SIZES_LOG) + (int) (size >> stepLog(size)));
  }

  /** The contents are whatever was left there. */
  public synchronized Allocation allocate(long bytes) {
    if (bytes > device.maxBufferBytes()) {
      throw Errors.of(
          Code.RESOURCE_EXHAUSTED,
          "%s cannot hold a tensor of %d bytes: its limit for one is %d.",
          device.name(),
          bytes,
          device.maxBufferBytes());
    }
    long size = Math.min(rounded(bytes), device.maxBufferBytes());
    sweep();
    Deque<Allocation> reusable = idleOf(size);
    if (reusable.isEmpty() && liveBytes + size > Math.min(nearlyFull, device.memoryBytes())) {
      // A tensor scope frees its own results, so there a collection is only the last resort.
      if (liveBytes + size > device.memoryBytes() || Scope.current().lifetime() == null) {
        collect(size);
      } else {
        nearlyFull = nearlyFullAfter(liveBytes + size);
      }
    }
    idleBytes -= reusable.isEmpty() ? 0 : size;
    Allocation allocation = reusable.isEmpty() ? create(size) : reusable.pop();
    liveBytes += size;
    peakBytes = Math.max(peakBytes, liveBytes);
    return allocation;
  }

  private Allocation create(long size) {
    if (liveBytes + size > device.memoryBytes()) {
      throw Errors.of(
          Code.RESOURCE_EXHAUSTED,
          "%s is full: %d more bytes do not fit beside the %d that live tensors hold, of %d.",
          device.name(),
          size,
          liveBytes,
          device.memoryBytes());
    }
    if (liveBytes + idleBytes + size > nearlyFull
        || idleBytes > Math.max(MIN_IDLE_LIMIT, 2 * peakBytes)) {
      trim();
    }
    return lease(retrying(() -> driver.allocate(size)), size);
  }

  private Allocation lease(long handle, long bytes) {
    Allocation allocation = new Allocation(owner -> new Lease(owner, handle, bytes));
    leases.add(allocation.lease);
    return allocation;
  }

  /**
   * Other processes use the device too, and drivers allocate only at first use. So any command may
   * find it full, and gets a second try.
   */
  long retrying(LongSupplier command) {
    try {
      return command.getAsLong();
    } catch (PantographException failure) {
      makeRoomAfter(failure);
      return command.getAsLong();
    }
  }

  /** Throws the failure, unless it is for want of room. */
  void makeRoomAfter(PantographException failure) {
    if (failure.code() != Code.RESOURCE_EXHAUSTED) {
      throw failure;
    }
    collect(0);
    trim();
  }

  private synchronized void collect(long wanted) {
    collections++;
    System.gc();
    // The references are cleared by now, though another thread may not have queued them yet.
    leases.stream().filter(lease -> lease.refersTo(null)).toList().forEach(this::reclaim);
    nearlyFull = nearlyFullAfter(liveBytes + wanted);
  }

  private void sweep() {
    for (Reference<?> lease = collected.poll(); lease != null; lease = collected.poll()) {
      reclaim((Lease) lease);
    }
  }

  private void reclaim(Lease ended) {
    if (leases.remove(ended)) {
      takeBack(lease(ended.handle, ended.bytes));
    }
  }

  synchronized void takeBack(Allocation allocation) {
    liveBytes -= allocation.lease.bytes;
    idleBytes += allocation.lease.bytes;
    idleOf(allocation.lease.bytes).push(allocation);
  }

  /** Gives the idle blocks back to the driver. */
  public synchronized void trim() {
    sweep();
    // The device frees a block only once its commands have ended.
    driver.finish();
    for (Deque<Allocation> blocks : idle) {
      while (!blocks.isEmpty()) {
        Lease lease = blocks.pop().lease;
        leases.remove(lease);
        idleBytes -= lease.bytes;
        driver.free(lease.handle);
      }
    }
  }

  public synchronized long liveBytes() {
    sweep();
    return liveBytes;
  }

  /** How many it has asked for. */
  synchronized long collections() {
    return collections;
  }
}
