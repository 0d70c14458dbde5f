package dev.pantograph.runtime.internal.execution;

import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;
import java.util.stream.Stream;

/** Tells work that is done sooner than it could be handed to another thread. */
public final class WorkEstimate {
  /** Elements, or eights of multiply-adds, that take some tens of microseconds. */
  private static final double LIGHT = 1 << 15;

  private WorkEstimate() {}

  public static boolean isLight(List<Node> nodes) {
    return nodes.stream()
            .mapToDouble(
                node ->
                    of(node.op(), Operand.typesOf(node.inputs()), Operand.typesOf(node.results())))
            .sum()
        < LIGHT;
  }

  public static boolean isLight(Op op, List<ValueType> inputs, List<ValueType> results) {
    return of(op, inputs, results) < LIGHT;
  }

  /** Infinite for an op that may block, or whose work cannot be told from its types. */
  private static double of(Op op, List<ValueType> inputs, List<ValueType> results) {
    if (!op.regions().isEmpty() || op instanceof Collective || op instanceof Opaque) {
      return Double.POSITIVE_INFINITY;
    }
    if (op == VariableOp.READ || op == VariableOp.ASSIGN) {
      return 1;
    }
    if (op instanceof MatMul || op instanceof Convolution) {
      // For [m, k] by [k, n] this is m * k * n.
      return Math.sqrt(elements(inputs.get(0)) * elements(inputs.get(1)) * elements(results.get(0)))
          / 8;
    }
    return Stream.concat(inputs.stream(), results.stream())
        .mapToDouble(WorkEstimate::elements)
        .max()
        .orElse(1);
  }

  private static double elements(ValueType type) {
    if (type instanceof ResourceType variable) {
      return elements(variable.value());
    }
    return type instanceof TensorType tensor && tensor.isStatic()
        ? (double) tensor.shape().elementCount()
        : Double.POSITIVE_INFINITY;
  }
}
