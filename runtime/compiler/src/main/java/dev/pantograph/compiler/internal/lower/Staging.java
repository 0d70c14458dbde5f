package dev.pantograph.compiler.internal.lower;

import dev.pantograph.compiler.internal.shape.Shapes;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Call;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.ShapeOf;
import dev.pantograph.graph.internal.value.Operand;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Splits a graph where a size depends on data. What comes after becomes a call, which is planned
 * when the size is known, so that lowering sees only shapes that it can tell.
 */
final class Staging {
  private Staging() {}

  static Graph stage(Graph graph, Shapes shapes) {
    Set<Node> later = new LinkedHashSet<>();
    List<Node> now = new ArrayList<>();
    for (Node node : graph.nodes()) {
      // An opaque op has no kernel to plan.
      boolean waits =
          node.inputs().stream()
                  .anyMatch(
                      input ->
                          later.contains(input.node())
                              || !(shapes.isSized(input) || node.op() instanceof Opaque))
              || node.controlInputs().stream().anyMatch(later::contains);
      (waits ? later : now).add(node);
    }
    if (later.isEmpty()) {
      return graph;
    }
    Set<Node> callee = withSizes(later, graph, shapes);
    List<Value> handedOver =
        callee.stream()
            .flatMap(node -> node.inputs().stream())
            .filter(input -> !callee.contains(input.node()))
            .distinct()
            .toList();
    List<Value> finished =
        graph.results().stream().filter(result -> later.contains(result.node())).toList();
    List<Node> lastEffect =
        now.stream()
            .filter(node -> node.op().isStateful())
            .reduce((first, second) -> second)
            .stream()
            .toList();
    Node call =
        new Node(
            new Call(new Graph(handedOver, List.copyOf(callee), finished)),
            handedOver,
            lastEffect,
            Site.NONE,
            Operand.typesOf(finished),
            null);
    now.add(call);
    Iterator<Value> returned = call.results().iterator();
    return new Graph(
        graph.parameters(),
        now,
        graph.results().stream()
            .map(result -> later.contains(result.node()) ? returned.next() : result)
            .toList());
  }

  /** Adds the nodes that compute from sizes what some need. Handed over, that would be data. */
  private static Set<Node> withSizes(Set<Node> nodes, Graph graph, Shapes shapes) {
    Set<Node> all = new HashSet<>(nodes);
    for (int i = graph.nodes().size() - 1; i >= 0; i--) {
      Node node = graph.nodes().get(i);
      if (all.contains(node) && !(node.op() instanceof ShapeOf)) {
        node.inputs().stream()
            .filter(shapes::isDerived)
            .map(Value::node)
            .filter(Objects::nonNull)
            .forEach(all::add);
      }
    }
    return graph.nodes().stream()
        .filter(all::contains)
        .collect(Collectors.toCollection(LinkedHashSet::new));
  }
}
