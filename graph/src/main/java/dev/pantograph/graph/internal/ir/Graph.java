package dev.pantograph.graph.internal.ir;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.op.Op;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Predicate;

/**
 * An immutable function of its parameters alone. The nodes are in an order in which they can run,
 * and each stateful node has the one before it as a control input. Graphs compare by identity.
 */
public final class Graph {
  private final List<Value> parameters;
  private final List<Node> nodes;
  private final List<Value> results;
  private final boolean stateful;

  public Graph(List<Value> parameters, List<Node> nodes, List<Value> results) {
    this.parameters = List.copyOf(parameters);
    this.nodes = List.copyOf(nodes);
    this.results = List.copyOf(results);
    this.stateful = nodes.stream().anyMatch(node -> node.op().isStateful());
  }

  public List<Value> parameters() {
    return parameters;
  }

  public List<Node> nodes() {
    return nodes;
  }

  public List<Value> results() {
    return results;
  }

  public boolean isStateful() {
    return stateful;
  }

  /** Whether some op passes a test, here or in a region at any depth. */
  public boolean has(Predicate<Op> test) {
    for (Node node : nodes) {
      if (test.test(node.op()) || node.op().regions().stream().anyMatch(each -> each.has(test))) {
        return true;
      }
    }
    return false;
  }

  /**
   * Walks the graph with a {@code T} for each value: {@code step} gives a node's results from its
   * inputs.
   */
  public <T> List<T> evaluate(
      List<? extends T> arguments, BiFunction<Node, List<T>, List<? extends T>> step) {
    Map<Value, T> values = new HashMap<>();
    bind(values, parameters, arguments);
    for (Node node : nodes) {
      bind(values, node.results(), step.apply(node, lookUp(values, node.inputs())));
    }
    return lookUp(values, results);
  }

  private static <T> void bind(Map<Value, T> values, List<Value> keys, List<? extends T> bound) {
    for (int i = 0; i < keys.size(); i++) {
      values.put(keys.get(i), bound.get(i));
    }
  }

  private static <T> List<T> lookUp(Map<Value, T> values, List<Value> keys) {
    List<T> found = new ArrayList<>(keys.size());
    for (Value key : keys) {
      found.add(requireNonNull(values.get(key)));
    }
    return found;
  }

  @Override
  public String toString() {
    return new GraphPrinter().print(this);
  }
}
