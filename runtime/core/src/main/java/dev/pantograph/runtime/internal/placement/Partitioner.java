package dev.pantograph.runtime.internal.placement;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Check;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.runtime.internal.device.Device;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Splits a placed graph into parts. An edge between devices is a <em>crossing</em>. Nodes of one
 * device share a part exactly when the same crossings lead to them and follow from them. So no node
 * waits for a transfer that it does not need, and no transfer for a node that it does not need. The
 * first set only grows along edges, and strictly so at a crossing, which rules out cycles.
 */
public final class Partitioner {
  /** {@code lane} is a device, or for a node that the host drives, the node itself. */
  private record Key(Object lane, BitSet before, BitSet after) {}

  private final Graph graph;
  private final DeviceSet devices;
  private final List<Node> nodes;
  private final Map<Node, List<Node>> predecessors = new HashMap<>();
  private final Map<Node, Object> lanes = new HashMap<>();

  private Partitioner(Graph graph, DeviceSet devices) {
    this.graph = graph;
    this.devices = devices;
    this.nodes = work(graph).toList();
    for (Node node : nodes) {
      lanes.put(node, isHostDriven(node) ? node : deviceOf(node));
      predecessors.put(
          node,
          new ArrayList<>(
              node.inputs().stream().map(Value::node).filter(lanes::containsKey).toList()));
    }
    orderEffects();
  }

  /** The parts, in an order in which they can run. */
  public static List<Part> split(Graph graph, DeviceSet devices) {
    return new Partitioner(graph, devices).parts();
  }

  /** The devices of all the work in an op's regions. */
  static Set<DeviceName> devicesWithin(Op op) {
    return within(op).map(node -> node.site().device()).collect(Collectors.toSet());
  }

  private static Stream<Node> work(Graph graph) {
    return graph.nodes().stream().filter(node -> !(node.op() instanceof Constant));
  }

  private static Stream<Node> within(Op op) {
    return op.regions().stream().flatMap(Partitioner::work).flatMap(Partitioner::withNested);
  }

  private static Stream<Node> withNested(Node node) {
    return Stream.concat(Stream.of(node), within(node.op()));
  }

  private Device deviceOf(Node node) {
    return requireNonNull(devices.named(node.site().device()));
  }

  private boolean isHostDriven(Node node) {
    Device device = deviceOf(node);
    return (node.op() instanceof Collective || !node.op().regions().isEmpty())
        && withNested(node)
            .anyMatch(
                part -> deviceOf(part) != device || !device.supports(part.op(), part.inputs()));
  }

  /**
   * Effects keep their order on each device, which is all that a variable can tell. Besides, a
   * check holds back later writes on every device, unless it follows a collective, which may itself
   * be waiting for what comes after those writes.
   */
  private void orderEffects() {
    Map<Device, Node> lastEffect = new HashMap<>();
    Map<Device, Node> lastCheck = new HashMap<>();
    boolean exchanged = false;
    for (Node node : nodes) {
      List<Node> effects =
          withNested(node)
              .filter(part -> part.op().isStateful() && part.op().regions().isEmpty())
              .toList();
      if (effects.stream()
          .anyMatch(effect -> effect.op() != VariableOp.READ && effect.op() != Check.CHECK)) {
        predecessorsOf(node).addAll(lastCheck.values());
      }
      exchanged |= effects.stream().anyMatch(effect -> effect.op() instanceof Collective);
      for (Node effect : effects) {
        Node earlier = lastEffect.put(deviceOf(effect), node);
        if (earlier != null && earlier != node) {
          predecessorsOf(node).add(earlier);
        }
        if (effect.op() == Check.CHECK && !exchanged) {
          lastCheck.put(deviceOf(effect), node);
        }
      }
    }
  }

  private List<Node> predecessorsOf(Node node) {
    return requireNonNull(predecessors.get(node));
  }

  /**
   * Members of a collective that are within one graph run in step, and gain nothing from small
   * parts.
   */
  private Map<Node, Key> keysInStep() {
    Map<Node, Key> keys = new HashMap<>();
    new Rounds(
            nodes, this::predecessorsOf, (earlier, later) -> lanes.get(earlier) != lanes.get(later))
        .assign()
        .forEach(
            (node, round) -> {
              BitSet before = new BitSet();
              before.set(0, round);
              keys.put(node, new Key(requireNonNull(lanes.get(node)), before, new BitSet()));
            });
    return keys;
  }

  private Map<Node, Key> keys() {
    Map<Node, Key> keys = new HashMap<>();
    nodes.forEach(
        node ->
            keys.put(node, new Key(requireNonNull(lanes.get(node)), new BitSet(), new BitSet())));
    Function<Node, Key> key = node -> requireNonNull(keys.get(node));
    // The crossings that leave one node share a number.
    Map<Node, Integer> crossings = new HashMap<>();
    for (Node node : nodes) {
      for (Node earlier : predecessorsOf(node)) {
        key.apply(node).before().or(key.apply(earlier).before());
        if (lanes.get(earlier) != lanes.get(node)) {
          int crossing = crossings.computeIfAbsent(earlier, source -> crossings.size());
          key.apply(node).before().set(crossing);
          key.apply(earlier).after().set(crossing);
        }
      }
    }
    for (int i = nodes.size() - 1; i >= 0; i--) {
      BitSet after = key.apply(nodes.get(i)).after();
      predecessorsOf(nodes.get(i)).forEach(earlier -> key.apply(earlier).after().or(after));
    }
    return keys;
  }

  private List<Part> parts() {
    Map<Node, Key> keys =
        nodes.stream().anyMatch(node -> Collective.rankOf(node.op()) != Collective.UNRANKED)
            ? keysInStep()
            : keys();
    Map<Key, List<Node>> members =
        nodes.stream()
            .collect(Collectors.groupingBy(keys::get, LinkedHashMap::new, Collectors.toList()));
    List<Key> order =
        members.keySet().stream()
            .sorted(
                Comparator.<Key>comparingInt(key -> key.before().cardinality())
                    .thenComparingInt(key -> -key.after().cardinality()))
            .toList();
    Map<Node, Integer> positions = new HashMap<>();
    IntStream.range(0, order.size())
        .forEach(
            i -> requireNonNull(members.get(order.get(i))).forEach(node -> positions.put(node, i)));
    Set<Value> shared = new HashSet<>(graph.results());
    nodes.forEach(
        node ->
            node.inputs().stream()
                .filter(input -> !Objects.equals(positions.get(input.node()), positions.get(node)))
                .forEach(shared::add));
    return order.stream()
        .map(
            key -> {
              List<Node> own = requireNonNull(members.get(key));
              Set<Integer> after =
                  own.stream()
                      .flatMap(node -> predecessorsOf(node).stream())
                      .map(positions::get)
                      .filter(position -> !Objects.equals(position, positions.get(own.get(0))))
                      .collect(Collectors.toSet());
              return new Part(
                  deviceOf(own.get(0)),
                  own,
                  key.lane() instanceof Node,
                  own.stream()
                      .flatMap(node -> node.results().stream())
                      .filter(shared::contains)
                      .toList(),
                  after);
            })
        .toList();
  }
}
