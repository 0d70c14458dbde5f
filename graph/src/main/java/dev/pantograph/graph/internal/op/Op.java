package dev.pantograph.graph.internal.op;

import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;

/**
 * What to compute. Ops are immutable, and equal ops on equal inputs give equal results unless they
 * are stateful.
 */
public sealed interface Op
    permits Constant,
        Identity,
        Elementwise,
        Reduce,
        ArgReduce,
        Cumulative,
        Order,
        MatMul,
        Convolution,
        ShapeOf,
        Reshape,
        Broadcast,
        Transpose,
        Slice,
        Pad,
        Concat,
        Gather,
        Scatter,
        Segment,
        Range,
        RandomDraw,
        NewVariable,
        VariableOp,
        Collective,
        ListOp,
        Check,
        Conditional,
        While,
        Call,
        Composite,
        Opaque {

  /**
   * Checks the inputs, and gives the types of the results. Given data, it gives their exact shapes.
   */
  List<ValueType> infer(List<? extends Operand> inputs);

  <R> R accept(Visitor<R> visitor);

  /** Whether the op has an effect or observes one, so that it must run once, in program order. */
  default boolean isStateful() {
    for (Graph region : regions()) {
      if (region.isStateful()) {
        return true;
      }
    }
    return false;
  }

  /** The graphs that the op runs. */
  default List<Graph> regions() {
    return List.of();
  }

  /**
   * A pass over ops. It has no default methods, so a new primitive fails to compile wherever it
   * lacks a rule.
   */
  interface Visitor<R> {
    R constant(Constant op);

    R identity(Identity op);

    R unary(Unary op);

    R binary(Binary op);

    R compare(Compare op);

    R select(Select op);

    R cast(Cast op);

    R reduce(Reduce op);

    R argReduce(ArgReduce op);

    R cumulative(Cumulative op);

    R order(Order op);

    R matMul(MatMul op);

    R convolution(Convolution op);

    R shapeOf(ShapeOf op);

    R reshape(Reshape op);

    R broadcast(Broadcast op);

    R transpose(Transpose op);

    R slice(Slice op);

    R pad(Pad op);

    R concat(Concat op);

    R gather(Gather op);

    R scatter(Scatter op);

    R segment(Segment op);

    R range(Range op);

    R randomDraw(RandomDraw op);

    R newVariable(NewVariable op);

    R variable(VariableOp op);

    R collective(Collective op);

    R list(ListOp op);

    R check(Check op);

    R conditional(Conditional op);

    R loop(While op);

    R call(Call op);

    R composite(Composite op);

    R opaque(Opaque op);
  }
}
