package dev.pantograph.cluster.internal;

import dev.pantograph.cluster.internal.wire.EnqueueRequest;
import dev.pantograph.cluster.internal.wire.QueueItem;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.proto.FunctionDef;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.ReentrantLock;

/**
 * The functions that one server has from us. Each is registered before its first call, and removed
 * when no program uses it.
 */
final class Functions {
  private final Session session;
  private final Map<String, Integer> users = new HashMap<>();
  private final Queue<String> released = new ConcurrentLinkedQueue<>();

  /**
   * Held across calls to the server, so that a removal never overtakes a registration of the same
   * name.
   */
  private final ReentrantLock lock = new ReentrantLock();

  private CompletableFuture<?> removal = CompletableFuture.completedFuture(true);

  Functions(Session session) {
    this.session = session;
  }

  /** Makes sure that the server has these until {@code owner} is collected. Callees come last. */
  void register(Object owner, List<FunctionDef> definitions) {
    lock.lock();
    try {
      Cancellation.current().await(removal);
      for (int i = definitions.size() - 1; i >= 0; i--) {
        String name = definitions.get(i).getSignature().getName();
        if (!users.containsKey(name)) {
          session.checkFits(Integer.toUnsignedLong(definitions.get(i).getSerializedSize()));
          session.send(
              QueueItem.newBuilder()
                  .setRegisterFunction(
                      QueueItem.RegisterFunction.newBuilder().setFunctionDef(definitions.get(i)))
                  .build());
        }
        users.merge(name, 1, Integer::sum);
        Queue<String> queue = released;
        ReleaseQueue.CLEANER.register(owner, () -> queue.add(name));
      }
    } finally {
      lock.unlock();
    }
  }

  /** It never waits. */
  void removeUnused() {
    if (released.isEmpty() || !lock.tryLock()) {
      return;
    }
    try {
      EnqueueRequest.Builder request = EnqueueRequest.newBuilder().setContextId(session.contextId);
      for (String name = released.poll(); name != null; name = released.poll()) {
        if (users.computeIfPresent(name, (key, count) -> count == 1 ? null : count - 1) == null) {
          request.addQueueBuilder().getRemoveFunctionBuilder().setFunctionName(name);
        }
      }
      removal =
          removal
              .handle((reply, failure) -> true)
              .thenCompose(
                  done -> session.endpoint.start(Rpc.ENQUEUE, request.build(), session.deadline()));
    } finally {
      lock.unlock();
    }
  }
}
