package dev.pantograph.compiler.internal.shape;

import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.op.Conditional;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;
import java.util.function.BiPredicate;
import java.util.stream.IntStream;

/**
 * Which branches and loops are <em>steady</em>, going by their types: they take what their regions
 * were simplified for, and all cases or turns give values of the same sizes.
 */
public enum Steadiness {
  /** Types must tell all sizes. */
  EXACT,
  /** They may leave some open, which {@link Shapes} has to vouch for. */
  OPEN;

  /** Whether a plan can tell the sizes of a value. */
  public boolean fixes(ValueType type) {
    return type.isStatic()
        || (this == OPEN && type instanceof TensorType tensor && tensor.shape().hasRank());
  }

  public boolean holdsFor(Node node) {
    return node.results().stream().allMatch(result -> fixes(result.type()))
        && holdsFor(node.op(), node.inputs());
  }

  public boolean holdsFor(Op op, List<? extends Operand> inputs) {
    if (op instanceof While loop) {
      return loop.regions().stream()
              .allMatch(region -> agree(region.parameters(), inputs, ValueType::equals))
          && agree(loop.body().results(), inputs, ValueType::isCompatibleWith)
          && loop.condition().results().get(0).type().isStatic();
    }
    return op instanceof Conditional
        && inputs.get(0).type().isStatic()
        && op.regions().stream()
            .allMatch(
                region ->
                    agree(region.parameters(), inputs.subList(1, inputs.size()), ValueType::equals)
                        && agree(
                            region.results(),
                            op.regions().get(0).results(),
                            ValueType::isCompatibleWith));
  }

  /** A list's type sharpens as it fills, so lists and variables are not compared. */
  private boolean agree(
      List<? extends Operand> a,
      List<? extends Operand> b,
      BiPredicate<ValueType, ValueType> match) {
    return IntStream.range(0, a.size())
        .allMatch(
            i ->
                !(a.get(i).type() instanceof TensorType type)
                    || (fixes(type)
                        && fixes(b.get(i).type())
                        && match.test(type, b.get(i).type())));
  }
}
