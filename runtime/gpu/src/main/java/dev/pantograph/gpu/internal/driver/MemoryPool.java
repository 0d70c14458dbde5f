package dev.pantograph.gpu.internal.driver;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.LongSupplier;

/**
 * One device's memory. The collector cannot see how much of it small Java objects hold, so the pool
 * asks for a collection whenever that has doubled. It notices collected allocations itself, when it
 * is next used, and so needs no thread.
 */
public final class MemoryPool {
  private static final long MIN_BLOCK = 256;
  private static final long MIN_COLLECTION_THRESHOLD = 256L << 20;

  record Block(long handle, long bytes) {}

  /** One allocation's hold on a block. */
  final class Lease extends PhantomReference<Allocation> {
    private final Block block;

    private Lease(Allocation owner, Block block) {
      super(owner, collected);
      this.block = block;
    }

    Block block() {
      return block;
    }

    void end() {
      takeBack(this);
    }
  }

  private final Capabilities device;
  private final Driver driver;
  private final ReferenceQueue<Allocation> collected = new ReferenceQueue<>();

  // Guarded by this.
  private final Set<Lease> leases = new HashSet<>();
  private final Map<Long, Deque<Block>> idle = new HashMap<>();
  private long liveBytes;
  private long idleBytes;
  private long collectionThreshold = MIN_COLLECTION_THRESHOLD;

  MemoryPool(Capabilities device, Driver driver) {
    this.device = device;
    this.driver = driver;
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
    long size = Math.min(sizeClass(bytes), device.maxBufferBytes());
    sweep();
    if (liveBytes + size > Math.min(collectionThreshold, device.memoryBytes())) {
      collect(size);
    }
    Deque<Block> reusable = idle.get(size);
    Block block = reusable == null || reusable.isEmpty() ? create(size) : reusable.pop();
    idleBytes -= size;
    liveBytes += size;
    Allocation allocation = new Allocation(owner -> new Lease(owner, block));
    leases.add(allocation.lease);
    return allocation;
  }

  /**
   * Eight sizes to each power of two, so that near sizes share blocks and at most an eighth is
   * wasted.
   */
  private static long sizeClass(long bytes) {
    long step = Math.max(MIN_BLOCK, Long.highestOneBit(bytes) / 8);
    return (Math.max(bytes, 1) + step - 1) / step * step;
  }

  /** A new block, which counts as idle. */
  private Block create(long size) {
    if (liveBytes + size > device.memoryBytes()) {
      throw Errors.of(
          Code.RESOURCE_EXHAUSTED,
          "%s is full: %d more bytes do not fit beside the %d that live tensors hold, of %d.",
          device.name(),
          size,
          liveBytes,
          device.memoryBytes());
    }
    if (liveBytes + idleBytes + size > Math.min(device.memoryBytes(), 2 * collectionThreshold)) {
      trim();
    }
    long handle = retrying(() -> driver.allocate(size));
    idleBytes += size;
    return new Block(handle, size);
  }

  /**
   * Other processes use the device too, and drivers allocate only at first use. So any command may
   * find it full, and gets a second try.
   */
  long retrying(LongSupplier command) {
    try {
      return command.getAsLong();
    } catch (PantographException failure) {
      if (failure.code() != Code.RESOURCE_EXHAUSTED) {
        throw failure;
      }
      collect(0);
      trim();
      return command.getAsLong();
    }
  }

  private synchronized void collect(long wanted) {
    System.gc();
    // The references are cleared by now, though another thread may not have queued them yet.
    leases.stream().filter(lease -> lease.refersTo(null)).toList().forEach(this::takeBack);
    collectionThreshold = Math.max(MIN_COLLECTION_THRESHOLD, 2 * (liveBytes + wanted));
  }

  private void sweep() {
    for (Reference<?> lease = collected.poll(); lease != null; lease = collected.poll()) {
      takeBack((Lease) lease);
    }
  }

  private synchronized void takeBack(Lease lease) {
    if (leases.remove(lease)) {
      liveBytes -= lease.block.bytes();
      idleBytes += lease.block.bytes();
      idle.computeIfAbsent(lease.block.bytes(), size -> new ArrayDeque<>()).push(lease.block);
    }
  }

  /** Gives the idle blocks back to the driver. */
  public synchronized void trim() {
    sweep();
    // The device frees a block only once its commands have ended.
    driver.finish();
    idle.values().forEach(blocks -> blocks.forEach(block -> driver.free(block.handle())));
    idle.clear();
    idleBytes = 0;
  }

  public synchronized long liveBytes() {
    sweep();
    return liveBytes;
  }
}
