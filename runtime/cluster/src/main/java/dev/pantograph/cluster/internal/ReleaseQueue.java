package dev.pantograph.cluster.internal;

import dev.pantograph.cluster.internal.wire.QueueItem;
import dev.pantograph.cluster.internal.wire.RemoteTensorHandle;
import java.lang.ref.Cleaner;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/**
 * The tensors on one server that nothing here refers to any more, and a count of those that
 * something may.
 */
final class ReleaseQueue {
  /** A handle is too small to prompt a collection, so this many new bytes on the server do. */
  private static final long BYTES_BETWEEN_COLLECTIONS = 1L << 30;

  /** What a server spends on a tensor besides its elements. */
  private static final long OVERHEAD_BYTES = 2048;

  static final Cleaner CLEANER = Cleaner.create();

  private final Queue<QueueItem> dead = new ConcurrentLinkedQueue<>();
  private final AtomicLong liveBytes = new AtomicLong();
  private final AtomicLong sinceCollection = new AtomicLong();

  void watch(Object owner, RemoteTensorHandle handle, long bytes) {
    liveBytes.addAndGet(bytes);
    CLEANER.register(
        owner,
        () -> {
          dead.add(QueueItem.newBuilder().setHandleToDecref(handle).build());
          liveBytes.addAndGet(-bytes);
          sinceCollection.set(0);
        });
    if (sinceCollection.addAndGet(bytes + OVERHEAD_BYTES) > BYTES_BETWEEN_COLLECTIONS) {
      sinceCollection.set(0);
      System.gc();
    }
  }

  List<QueueItem> take() {
    return Stream.generate(dead::poll).takeWhile(Objects::nonNull).toList();
  }

  long liveBytes() {
    return liveBytes.get();
  }
}
