package dev.pantograph.compiler.internal.rewrite;

import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.op.Conditional;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.List;
import java.util.stream.IntStream;

/** What the passes and lowering need to know of branches and loops. */
public final class Regions {
  private Regions() {}

  /**
   * Whether a branch or a loop takes and gives values of exact types, which are those of its
   * regions' parameters, and which a loop's turns keep.
   */
  public static boolean isSteady(Node node) {
    return node.results().stream().allMatch(result -> result.type().isStatic())
        && isSteady(node.op(), node.inputs());
  }

  static boolean isSteady(Op op, List<? extends Operand> inputs) {
    if (op instanceof While loop) {
      return loop.regions().stream().allMatch(region -> agree(region.parameters(), inputs))
          && agree(loop.body().results(), inputs.subList(0, loop.stateSize()))
          && loop.condition().results().get(0).type().isStatic();
    }
    return op instanceof Conditional
        && inputs.get(0).type().isStatic()
        && op.regions().stream()
            .allMatch(
                region ->
                    agree(region.parameters(), inputs.subList(1, inputs.size()))
                        && agree(region.results(), op.regions().get(0).results()));
  }

  /** A list's type sharpens as it fills, so lists and variables are not compared. */
  private static boolean agree(List<? extends Operand> a, List<? extends Operand> b) {
    return IntStream.range(0, a.size())
        .allMatch(
            i ->
                !(a.get(i).type() instanceof TensorType type)
                    || (type.isStatic() && type.equals(b.get(i).type())));
  }

  static boolean hasLoop(Graph graph) {
    return graph.nodes().stream()
        .anyMatch(
            node ->
                node.op() instanceof While
                    || node.op().regions().stream().anyMatch(Regions::hasLoop));
  }
}
