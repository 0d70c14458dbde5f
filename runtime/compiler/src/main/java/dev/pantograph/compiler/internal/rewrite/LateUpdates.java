package dev.pantograph.compiler.internal.rewrite;

import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Scatter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Puts off each scatter until its result is needed, if its base is read after it. The scatter can
 * then work in place, where it would have had to copy.
 */
final class LateUpdates {
  private final List<Node> order = new ArrayList<>();
  private final Set<Node> waiting = new LinkedHashSet<>();

  private LateUpdates() {}

  static Graph apply(Graph graph) {
    Map<Value, Node> lastReaders = new HashMap<>();
    graph.nodes().forEach(node -> node.inputs().forEach(input -> lastReaders.put(input, node)));
    LateUpdates pass = new LateUpdates();
    for (Node node : graph.nodes()) {
      if (node.op() instanceof Scatter && lastReaders.get(node.input(0)) != node) {
        pass.waiting.add(node);
      } else {
        // A scatter may fail, and must do so before any later effect.
        if (node.op().isStateful()) {
          pass.placeAll();
        }
        pass.place(node);
      }
    }
    pass.placeAll();
    return new Graph(graph.parameters(), pass.order, graph.results());
  }

  private void placeAll() {
    while (!waiting.isEmpty()) {
      place(waiting.iterator().next());
    }
  }

  private void place(Node node) {
    waiting.remove(node);
    for (Value input : node.inputs()) {
      Node maker = input.node();
      if (maker != null && waiting.contains(maker)) {
        place(maker);
      }
    }
    order.add(node);
  }
}
