package dev.pantograph.compiler.internal.rewrite;

import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Conditional;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.Op;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** Finds the values that a sum grows from, through additions and branches. */
final class Totals {
  private Totals() {}

  static boolean isAddition(Op op) {
    return op == Binary.ADD || (op instanceof ListOp list && list.kind() == ListOp.Kind.ADD);
  }

  /** A value, and each value that gives it when things are added. */
  static Set<Value> termsOf(Value sum) {
    Set<Value> terms = new HashSet<>(List.of(sum));
    for (Deque<Value> pending = new ArrayDeque<>(terms); !pending.isEmpty(); ) {
      directTerms(pending.remove()).stream().filter(terms::add).forEach(pending::add);
    }
    return terms;
  }

  private static List<Value> directTerms(Value sum) {
    Node node = sum.node();
    if (node == null) {
      return List.of();
    }
    return isAddition(node.op())
        ? node.inputs()
        : inputsGrownInto(node.op(), node.results().indexOf(sum)).mapToObj(node::input).toList();
  }

  /** The positions of the inputs that are a term of one result in every branch of an op. */
  static IntStream inputsGrownInto(Op op, int result) {
    if (!(op instanceof Conditional)) {
      return IntStream.empty();
    }
    IntStream captures = IntStream.range(0, op.regions().get(0).parameters().size());
    for (Graph branch : op.regions()) {
      Set<Value> terms = termsOf(branch.results().get(result));
      captures = captures.filter(i -> terms.contains(branch.parameters().get(i)));
    }
    return captures.map(i -> i + 1);
  }
}
