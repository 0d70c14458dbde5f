package dev.pantograph.runtime.internal.plan;

import dev.pantograph.graph.internal.build.Simplifier;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Concat;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Order;
import dev.pantograph.graph.internal.op.Pad;
import dev.pantograph.graph.internal.op.Range;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Reshape;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.op.Transpose;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A loop whose body no longer computes what is the same on every turn.
 *
 * @param prelude computes that from the loop's inputs. It has no effects and cannot fail
 * @param loop takes the prelude's results as further invariants
 */
public record Hoisting(Graph prelude, While loop) {
  /** For a loop whose state keeps these types. Null if there is nothing to take out. */
  public static @Nullable Hoisting of(While loop, List<ValueType> types) {
    Graph body = Simplifier.simplify(loop.body(), types);
    Set<Value> fixed = new HashSet<>(body.parameters().subList(loop.stateSize(), types.size()));
    List<Node> before = new ArrayList<>();
    List<Node> inside = new ArrayList<>();
    for (Node node : body.nodes()) {
      boolean constant = node.op() instanceof Constant;
      boolean hoisted = fixed.containsAll(node.inputs()) && isWorthKeeping(node);
      if (constant || hoisted) {
        fixed.addAll(node.results());
        before.add(node);
      }
      if (!hoisted) {
        inside.add(node);
      }
    }
    List<Value> kept =
        Stream.concat(
                inside.stream().flatMap(node -> node.inputs().stream()), body.results().stream())
            .filter(
                value -> fixed.contains(value) && value.node() != null && value.constant() == null)
            .distinct()
            .toList();
    Graph condition = loop.condition();
    return kept.isEmpty()
        ? null
        : new Hoisting(
            new Graph(body.parameters(), before, kept),
            new While(
                new Graph(
                    Stream.concat(
                            condition.parameters().stream(),
                            Operand.typesOf(kept).stream().map(Value::parameter))
                        .toList(),
                    condition.nodes(),
                    condition.results()),
                new Graph(
                    Stream.concat(body.parameters().stream(), kept.stream()).toList(),
                    inside,
                    body.results())));
  }

  /** Not what broadcasts: storing that would cost more than computing it where it is used. */
  private static boolean isWorthKeeping(Node node) {
    Op op = node.op();
    if (!Stream.concat(node.inputs().stream(), node.results().stream())
        .allMatch(value -> value.type() instanceof TensorType type && type.isStatic())) {
      return false;
    }
    if (op instanceof Elementwise) {
      return !Iteration.mayFail(node)
          && node.inputs().stream()
              .anyMatch(
                  input -> input.tensorType().shape().equals(node.result().tensorType().shape()));
    }
    return op instanceof Reduce
        || op instanceof MatMul
        || op instanceof Convolution
        || op instanceof Reshape
        || op instanceof Transpose
        || op instanceof Concat
        || op instanceof Pad
        || op instanceof Range
        || op instanceof Cumulative
        || op instanceof Order
        || (op instanceof Slice && node.input(1).constant() != null);
  }
}
