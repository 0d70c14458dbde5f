package dev.pantograph.runtime.internal.placement;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.build.GraphBuilder;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.runtime.internal.device.Device;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/**
 * Nodes that run as one on one device, once all that they wait for has ended.
 *
 * @param hostDriven whether it is a single collective, or a branch or loop that the device cannot
 *     run by itself
 * @param outputs the values that other parts or the caller read
 * @param after the positions of the parts that it waits for, all earlier than its own
 */
public record Part(
    Device device, List<Node> nodes, boolean hostDriven, List<Value> outputs, Set<Integer> after) {
  public Part {
    nodes = List.copyOf(nodes);
    outputs = List.copyOf(outputs);
    after = Set.copyOf(after);
  }

  /**
   * The nodes as a function of the values that they read. Constants are built in, and so are never
   * transferred.
   */
  public Region toRegion() {
    GraphBuilder builder = new GraphBuilder();
    Map<Value, Value> own = new HashMap<>();
    Function<Value, Operand> local =
        value ->
            own.containsKey(value)
                ? requireNonNull(own.get(value))
                : value.node() != null && value.constant() != null
                    ? requireNonNull(value.constant())
                    : value;
    for (Node node : nodes) {
      Iterator<Value> results =
          builder
              .emit(node.op(), node.inputs().stream().map(local).toList(), node.site())
              .iterator();
      node.results().forEach(result -> own.put(result, results.next()));
    }
    return builder.finish(outputs.stream().map(local).toList());
  }

  /** Whether it may wait for another part, or for another call. */
  public boolean mayWait() {
    return hostDriven
        || nodes.stream().flatMap(node -> Collective.within(node.op())).findAny().isPresent();
  }
}
