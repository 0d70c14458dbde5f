package dev.pantograph.graph.internal.build;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Conditional;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.Operand;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Drops the state of loops, and the results of branches, that nothing needs. A tape makes many,
 * since it saves what any gradient might ask for before it knows which will be taken.
 */
public final class UnusedResults {
  /** The values that are needed. Each belongs to one graph, so one set serves all regions. */
  private final Set<Value> needed = new HashSet<>();

  private UnusedResults() {}

  public static Graph drop(Graph graph) {
    if (graph.nodes().stream().noneMatch(UnusedResults::isControl)) {
      return graph;
    }
    UnusedResults pass = new UnusedResults();
    pass.needed.addAll(graph.results());
    // What a loop's body needs of its state, the turn before must give.
    for (int before = -1; before != pass.needed.size(); ) {
      before = pass.needed.size();
      pass.mark(graph);
    }
    return Region.build(
            Operand.typesOf(graph.parameters()),
            (emitter, parameters) ->
                pass.copy(emitter, graph, bind(graph.parameters(), parameters), graph.results()))
        .graph();
  }

  private static boolean isControl(Node node) {
    return node.op() instanceof Conditional || node.op() instanceof While;
  }

  private boolean runs(Node node) {
    return node.op().isStateful() || node.results().stream().anyMatch(needed::contains);
  }

  private void mark(Graph graph) {
    for (int i = graph.nodes().size() - 1; i >= 0; i--) {
      Node node = graph.nodes().get(i);
      if (!runs(node)) {
        continue;
      }
      if (node.op() instanceof While loop) {
        needed.addAll(loop.condition().results());
        markRegion(loop.condition(), List.of(), node.inputs());
        markRegion(loop.body(), node.results(), node.inputs());
        for (Graph region : loop.regions()) {
          needed.addAll(where(region.parameters().subList(0, loop.stateSize()), node.results()));
        }
        needed.addAll(where(node.results(), node.inputs()));
      } else if (node.op() instanceof Conditional) {
        needed.add(node.input(0));
        node.op()
            .regions()
            .forEach(
                branch ->
                    markRegion(
                        branch, node.results(), node.inputs().subList(1, node.inputs().size())));
      } else {
        needed.addAll(node.inputs());
      }
    }
  }

  private void markRegion(Graph region, List<Value> results, List<Value> arguments) {
    needed.addAll(where(results, region.results()));
    mark(region);
    needed.addAll(where(region.parameters(), arguments));
  }

  /** The items at the positions of the values that are needed. */
  private <T> List<T> where(List<Value> values, List<T> items) {
    return IntStream.range(0, values.size())
        .filter(i -> needed.contains(values.get(i)))
        .mapToObj(items::get)
        .toList();
  }

  private static Map<Value, Expr> bind(List<Value> values, List<Expr> copies) {
    Map<Value, Expr> bound = new HashMap<>();
    IntStream.range(0, values.size()).forEach(i -> bound.put(values.get(i), copies.get(i)));
    return bound;
  }

  private static List<Expr> lookUp(Map<Value, Expr> copies, List<Value> values) {
    return values.stream().map(value -> requireNonNull(copies.get(value))).toList();
  }

  /** Emits the nodes that run, and gives the copies of {@code results}. */
  private List<Expr> copy(
      Emitter emitter, Graph graph, Map<Value, Expr> copies, List<Value> results) {
    for (Node node : graph.nodes()) {
      if (runs(node)) {
        Emitter here = emitter.at(node.site());
        copies.putAll(
            isControl(node)
                ? bind(where(node.results(), node.results()), copyControl(here, node, copies))
                : bind(node.results(), here.apply(node.op(), lookUp(copies, node.inputs()))));
      }
    }
    return lookUp(copies, results);
  }

  private List<Expr> copyControl(Emitter emitter, Node node, Map<Value, Expr> outside) {
    if (node.op() instanceof While loop) {
      return ControlFlow.loop(
          emitter,
          lookUp(outside, where(node.results(), node.inputs())),
          copyRegion(node, loop.condition(), loop.condition().results(), outside),
          copyRegion(node, loop.body(), where(node.results(), loop.body().results()), outside));
    }
    return ControlFlow.conditional(
        emitter.wrap(requireNonNull(outside.get(node.input(0))).operand()),
        node.op().regions().stream()
            .map(
                branch ->
                    copyRegion(node, branch, where(node.results(), branch.results()), outside))
            .toList());
  }

  private Region copyRegion(
      Node node, Graph region, List<Value> results, Map<Value, Expr> outside) {
    int stateSize = node.op() instanceof While loop ? loop.stateSize() : 0;
    List<Value> state = where(node.results().subList(0, stateSize), region.parameters());
    List<Value> rest = region.parameters().subList(stateSize, region.parameters().size());
    List<Value> arguments =
        node.inputs().subList(node.inputs().size() - rest.size(), node.inputs().size());
    return Region.build(
        Operand.typesOf(state),
        (emitter, parameters) -> {
          Map<Value, Expr> copies = bind(state, parameters);
          copies.putAll(bind(where(rest, rest), lookUp(outside, where(rest, arguments))));
          return copy(emitter, region, copies, results);
        });
  }
}
