package dev.pantograph.cluster.internal;

import static java.util.Objects.requireNonNull;

import dev.pantograph.cluster.internal.wire.ContextRequest;
import dev.pantograph.cluster.internal.wire.CreateContextRequest;
import dev.pantograph.cluster.internal.wire.DeviceAttributes;
import dev.pantograph.cluster.internal.wire.EnqueueRequest;
import dev.pantograph.cluster.internal.wire.EnqueueResponse;
import dev.pantograph.cluster.internal.wire.QueueItem;
import dev.pantograph.cluster.internal.wire.UpdateContextRequest;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/**
 * Our context on one run of one server. It lasts until that server restarts or leaves the cluster,
 * and owns the tensors and functions that we keep there.
 */
final class Session {
  private static final Duration CLOSING = Duration.ofSeconds(1);

  /** The protocol's limit, less room for what surrounds the tensors. */
  static final long MAX_MESSAGE_BYTES = Integer.MAX_VALUE - (1 << 20);

  final Endpoint endpoint;
  final long contextId;
  final List<DeviceAttributes> attributes;
  final List<RemoteDevice> devices;
  final Functions functions = new Functions(this);
  final ReleaseQueue releases = new ReleaseQueue();
  final LongAdder renewals = new LongAdder();

  private volatile Duration deadline = CLOSING;
  private volatile long view;
  private volatile @Nullable PantographException ended;

  Session(Endpoint endpoint, long contextId, List<DeviceAttributes> attributes) {
    this.endpoint = endpoint;
    this.contextId = contextId;
    this.attributes = attributes;
    devices = attributes.stream().map(device -> new RemoteDevice(this, device)).toList();
  }

  void create(Settings settings, List<DeviceAttributes> cluster, long newView) {
    deadline = settings.deadline();
    view = newView;
    endpoint.call(
        Rpc.CREATE_CONTEXT,
        CreateContextRequest.newBuilder()
            .setServerDef(settings.serverDef(endpoint.task))
            .addAllClusterDeviceAttributes(cluster)
            .setKeepAliveSecs(Math.max(1, settings.keepAlive().toSeconds()))
            .setContextId(contextId)
            .setContextViewId(newView)
            .build(),
        settings.timeout());
  }

  /** Servers check each other's views, so one that has missed an update catches up. */
  void update(Settings settings, List<DeviceAttributes> cluster, long newView) {
    deadline = settings.deadline();
    for (long next = view + 1; next <= newView; next++) {
      endpoint.call(
          Rpc.UPDATE_CONTEXT,
          UpdateContextRequest.newBuilder()
              .setServerDef(settings.serverDef(endpoint.task))
              .addAllClusterDeviceAttributes(cluster)
              .setContextId(contextId)
              .setContextViewId(next)
              .build(),
          settings.timeout());
      view = next;
    }
  }

  /** Throws unless the server answers in time and still has our context. */
  void check(Duration timeout) {
    checkOpen();
    view = endpoint.call(Rpc.KEEP_ALIVE, contextRequest(), timeout).getContextViewId();
  }

  void check() {
    checkOpen();
    endpoint.call(Rpc.KEEP_ALIVE, contextRequest(), deadline);
  }

  private ContextRequest contextRequest() {
    return ContextRequest.newBuilder().setContextId(contextId).setContextViewId(view).build();
  }

  void checkOpen() {
    PantographException reason = ended;
    if (reason != null) {
      throw new PantographException(reason.code(), requireNonNull(reason.getMessage()));
    }
  }

  /** Sends one item, after whatever is waiting to be freed. */
  EnqueueResponse.Item send(QueueItem item) {
    checkOpen();
    List<EnqueueResponse.Item> replies =
        endpoint.call(Rpc.ENQUEUE, sweep().addQueue(item).build(), deadline).getQueueResponseList();
    if (replies.isEmpty()) {
      throw endpoint.failure(Code.INTERNAL, "it sent an empty reply.");
    }
    return replies.get(replies.size() - 1);
  }

  private EnqueueRequest.Builder sweep() {
    return EnqueueRequest.newBuilder().setContextId(contextId).addAllQueue(releases.take());
  }

  /**
   * Frees what has been collected, which also keeps the context alive. A failure is left for the
   * next call to find.
   */
  @SuppressWarnings("FutureReturnValueIgnored")
  void tend() {
    endpoint.start(Rpc.ENQUEUE, sweep().build(), deadline).thenRun(renewals::increment);
    functions.removeUnused();
  }

  Duration deadline() {
    return deadline;
  }

  void checkFits(long bytes) {
    if (bytes > MAX_MESSAGE_BYTES) {
      throw endpoint.failure(
          Code.RESOURCE_EXHAUSTED,
          bytes
              + " bytes are more than the 2 GiB that one message of TensorFlow's protocol can hold."
              + " Move the tensor in parts.");
    }
  }

  /**
   * Later uses fail for this reason. It waits for the server only briefly, since that may be gone.
   */
  synchronized void end(Code code, String reason) {
    if (ended == null) {
      ended = endpoint.failure(code, reason);
      endpoint
          .start(Rpc.CLOSE_CONTEXT, contextRequest(), CLOSING)
          .handle((reply, failure) -> true)
          .join();
      endpoint.close();
    }
  }
}
