package dev.pantograph.tracing.internal.gradient;

import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.value.Operand;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** An op with regions that has been emitted in a form that saves what its gradient needs. */
interface RegionGradient extends Backward {
  /** The results of the op as it was written. */
  List<Operand> outputs();

  /** Whether it can add an input's cotangent into a total. */
  boolean accumulates(int input);

  /**
   * The cotangents of the inputs. Each has the total that is given for its position added to it,
   * and may then be wider than its input.
   */
  List<@Nullable Expr> apply(
      Emitter emitter,
      List<@Nullable Expr> upstream,
      IntPredicate wanted,
      Map<Integer, Expr> totals);

  @Override
  default List<@Nullable Expr> apply(
      Emitter emitter, List<@Nullable Expr> upstream, IntPredicate wanted) {
    return apply(emitter, upstream, wanted, Map.of());
  }
}
