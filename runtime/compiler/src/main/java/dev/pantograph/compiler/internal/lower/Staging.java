package dev.pantograph.compiler.internal.lower;

import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Call;
import dev.pantograph.graph.internal.value.Operand;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Splits a graph where a size depends on data. What comes after becomes a call, which is planned
 * when the size is known, so that lowering sees only shapes that it can tell.
 */
final class Staging {
  private Staging() {}

  static Graph stage(Graph graph) {
    Set<Node> later = new LinkedHashSet<>();
    List<Node> now = new ArrayList<>();
    for (Node node : graph.nodes()) {
      boolean waits =
          node.inputs().stream()
                  .anyMatch(input -> !input.type().isStatic() || later.contains(input.node()))
              || node.controlInputs().stream().anyMatch(later::contains);
      (waits ? later : now).add(node);
    }
    if (later.isEmpty()) {
      return graph;
    }
    List<Value> handedOver =
        later.stream()
            .flatMap(node -> node.inputs().stream())
            .filter(input -> !later.contains(input.node()))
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
            new Call(new Graph(handedOver, List.copyOf(later), finished)),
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
}
