package dev.pantograph.cluster;

import dev.pantograph.cluster.internal.Membership;
import dev.pantograph.graph.PantographException;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.internal.placement.DeviceSet;
import dev.pantograph.runtime.internal.routing.Binding;
import java.time.Duration;
import java.util.List;

/**
 * Stock TensorFlow servers, whose devices a context uses as it does its own:
 *
 * <pre>{@code
 * Cluster.connect(context, ClusterSpec.of("worker", List.of("10.0.0.1:2222", "10.0.0.2:2222")));
 * Tensor y = context.call(() -> onDevice("/job:worker/task:1", () -> model.predict(x)));
 * }</pre>
 *
 * <p>The connections are neither encrypted nor authenticated. The client opens no port. It is safe
 * to share between threads.
 */
public final class Cluster implements AutoCloseable {
  private final Context context;
  private final Membership members;

  private Cluster(Context context, Membership members) {
    this.context = context;
    this.members = members;
  }

  /**
   * Gives a context the servers' devices. Any cluster that it had is closed first, and this one is
   * closed with the context.
   */
  public static Cluster connect(Context context, ClusterSpec spec) {
    DeviceSet devices = context.call(() -> Binding.current().router().devices());
    Membership members = new Membership(devices);
    devices.adoptCluster(members::close);
    Cluster cluster = new Cluster(context, members);
    try {
      cluster.update(spec);
    } catch (PantographException failure) {
      members.close();
      throw failure;
    }
    return cluster;
  }

  /**
   * Changes the servers. One that is still running at the same address keeps its tensors and
   * variables; one that has restarted joins afresh. If any cannot be reached, the update fails, and
   * the devices stay as they were.
   */
  public void update(ClusterSpec spec) {
    members.update(spec.settings());
    context.clearCaches();
  }

  /** The servers' names, such as {@code /job:worker/replica:0/task:0}. */
  public List<String> tasks() {
    return members.tasks();
  }

  /**
   * Throws UNAVAILABLE or DEADLINE_EXCEEDED unless a task answers in time and has not restarted.
   */
  public void checkHealth(String task, Duration timeout) {
    members.checkHealth(task, timeout);
  }

  /**
   * Throws FAILED_PRECONDITION unless the spec had {@linkplain ClusterSpec#withCoordination
   * coordination}.
   */
  public Coordinator coordinator() {
    return members.coordination();
  }

  /**
   * Takes the devices from the context, and frees all that it has on the servers, which go on
   * running.
   */
  @Override
  public void close() {
    members.close();
    context.clearCaches();
  }
}
