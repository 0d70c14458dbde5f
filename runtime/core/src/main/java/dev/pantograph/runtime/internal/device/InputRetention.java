package dev.pantograph.runtime.internal.device;

import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.TensorType;

/** Which work may hold on to the memory of its inputs, so that nobody else may reuse that. */
public final class InputRetention {
  private InputRetention() {}

  /**
   * Whether an op may refer to an input's memory after it has run, other than through a tensor that
   * it gives.
   */
  public static boolean mayKeep(Op op) {
    return op instanceof ListOp
        || stores(op)
        || op.regions().stream().anyMatch(InputRetention::mayKeep);
  }

  public static boolean mayKeep(Graph graph) {
    return stores(graph)
        || !graph.results().stream().allMatch(result -> result.type() instanceof TensorType);
  }

  private static boolean stores(Op op) {
    return op == VariableOp.ASSIGN
        || op instanceof Opaque
        || op instanceof Collective
        || op.regions().stream().anyMatch(InputRetention::stores);
  }

  private static boolean stores(Graph graph) {
    return graph.nodes().stream().anyMatch(node -> stores(node.op()) && !assignsWhatIsNew(node));
  }

  private static boolean assignsWhatIsNew(Node node) {
    Node maker = node.op() == VariableOp.ASSIGN ? node.input(1).node() : null;
    return maker != null && maker.op() instanceof Binary;
  }
}
