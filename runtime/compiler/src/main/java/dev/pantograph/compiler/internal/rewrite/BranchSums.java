package dev.pantograph.compiler.internal.rewrite;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.build.ControlFlow;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Conditional;
import dev.pantograph.graph.internal.value.Operand;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Moves the addition of a branch's result to a total into the branch. There, {@link LoopPass} can
 * see that the term is zero, or zero but for some rows.
 */
final class BranchSums {
  private record Addition(Node node, Value total) {}

  private final Graph graph;

  /** The additions that move, by the result of a branch that each adds. */
  private final Map<Value, Addition> moved = new HashMap<>();

  /** The copies of the parameters, and of the sums that branches now give. */
  private final Map<Value, Expr> sums = new HashMap<>();

  private BranchSums(Graph graph) {
    this.graph = graph;
  }

  /** The totals are some of the graph's parameters. */
  static Graph apply(Graph graph, List<Value> totals) {
    if (totals.isEmpty() || !graph.has(Conditional.class::isInstance)) {
      return graph;
    }
    BranchSums pass = new BranchSums(graph);
    pass.findAdditions(totals);
    return pass.moved.isEmpty() ? graph : Region.like(graph.parameters(), pass::copy).graph();
  }

  /** The total must be there before the branch, and nothing else may read the term. */
  private void findAdditions(List<Value> totals) {
    Map<Value, Integer> reads = new HashMap<>();
    Stream.concat(
            graph.nodes().stream().flatMap(node -> node.inputs().stream()),
            graph.results().stream())
        .forEach(value -> reads.merge(value, 1, Integer::sum));
    Map<Value, Integer> totalsSince = new HashMap<>();
    totals.forEach(total -> totalsSince.put(total, -1));
    for (Node node : graph.nodes()) {
      for (int side = 0; side < 2 && node.op() == Binary.ADD; side++) {
        Value total = node.input(side);
        Value term = node.input(1 - side);
        Node branch = term.node();
        Integer since = totalsSince.get(total);
        if (since != null
            && branch != null
            && branch.op() instanceof Conditional
            && since < graph.nodes().indexOf(branch)
            && total.type().equals(term.type())
            && reads.getOrDefault(term, 0) == 1) {
          moved.put(term, new Addition(node, total));
          totalsSince.put(node.result(), graph.nodes().indexOf(branch));
        }
      }
    }
  }

  private List<Expr> copy(Emitter emitter, List<Expr> parameters) {
    for (int i = 0; i < parameters.size(); i++) {
      sums.put(graph.parameters().get(i), parameters.get(i));
    }
    return graph.evaluate(
        parameters, (node, inputs) -> copy(emitter.at(node.site()), node, inputs));
  }

  private List<Expr> copy(Emitter emitter, Node node, List<Expr> inputs) {
    if (node.inputs().stream().anyMatch(moved::containsKey)) {
      return List.of(requireNonNull(sums.get(node.result())));
    }
    if (node.results().stream().noneMatch(moved::containsKey)) {
      return emitter.apply(node.op(), inputs);
    }
    List<Operand> captures = Expr.operands(inputs.subList(1, inputs.size()));
    List<Expr> results =
        ControlFlow.conditional(
            emitter.wrap(inputs.get(0).operand()),
            node.op().regions().stream().map(branch -> adding(node, branch, captures)).toList());
    for (int i = 0; i < results.size(); i++) {
      Addition addition = moved.get(node.results().get(i));
      if (addition != null) {
        sums.put(addition.node().result(), results.get(i));
      }
    }
    return results;
  }

  private Region adding(Node node, Graph branch, List<Operand> captures) {
    Region region =
        Region.build(
            List.of(),
            (emitter, none) -> {
              List<Expr> results = new ArrayList<>(emitter.inline(branch, emitter.wrap(captures)));
              for (int i = 0; i < results.size(); i++) {
                Addition addition = moved.get(node.results().get(i));
                if (addition != null) {
                  Operand total = requireNonNull(sums.get(addition.total())).operand();
                  results.set(
                      i, emitter.at(addition.node().site()).wrap(total).add(results.get(i)));
                }
              }
              return results;
            });
    return new Region(apply(region.graph(), region.graph().parameters()), region.captures());
  }
}
