package dev.pantograph.tracing.internal.gradient;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Selections;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The cotangent of an op that reads a few rows of its input. It is zero elsewhere, so it is added
 * to a sum by a scatter, at a cost that does not grow with the input.
 *
 * @param primal the input
 * @param axes how many leading axes of the input its rows are counted through
 * @param values a row for each index
 */
record Patch(Expr primal, int axes, Expr indices, Expr values) {
  /** What reads more than this share of its input is faster with a dense cotangent. */
  private static final int SPARSE = 8;

  /** Null if the op's cotangent is better dense. */
  static @Nullable Patch of(Op op, List<Expr> inputs, Expr upstream) {
    Expr x = inputs.get(0);
    boolean few =
        (x.shape().isFullyKnown() && upstream.shape().isFullyKnown())
            ? upstream.shape().elementCount() <= x.shape().elementCount() / SPARSE
            : op instanceof Slice && inputs.get(1).operand().constant() == null;
    if (op instanceof Gather gather) {
      return few || gather.axis() == gather.batchDims()
          ? ofGather(gather, x, inputs.get(1), upstream)
          : null;
    }
    return few ? ofSlice(x, inputs.get(1), upstream) : null;
  }

  private static Patch ofGather(Gather op, Expr x, Expr picks, Expr upstream) {
    if (op.axis() == 0) {
      return new Patch(x, 1, picks, upstream);
    }
    int rank = picks.rank() + op.axis() - op.batchDims();
    Expr lines =
        Layouts.reshape(
            Layouts.positions(Sizes.product(x, ShapeRules.axisRange(0, op.axis()))),
            Sizes.of(x).subList(0, op.axis()));
    Expr indices =
        Layouts.expandDims(lines.mul(x.size(op.axis())), ShapeRules.axisRange(op.axis(), rank))
            .add(
                Layouts.expandDims(
                    picks.cast(DType.INT64), ShapeRules.axisRange(op.batchDims(), op.axis())));
    return new Patch(x, op.axis() + 1, indices, upstream);
  }

  private static Patch ofSlice(Expr x, Expr begin, Expr upstream) {
    int axes = x.rank();
    while (axes > 0
        && x.shape().isKnown(axes - 1)
        && Objects.equals(upstream.size(axes - 1).known(), x.shape().dim(axes - 1))) {
      axes--;
    }
    Expr indices = x.index(0);
    for (int axis = 0; axis < axes; axis++) {
      Expr own = Layouts.positions(upstream.size(axis)).add(begin.entry(axis));
      indices = axis == 0 ? own : Layouts.expandDims(indices.mul(x.size(axis)), -1).add(own);
    }
    return new Patch(x, axes, indices, upstream);
  }

  /** The result is float32 for a 16-bit input. A null sum is zero. */
  Expr addedTo(@Nullable Expr sum) {
    Expr rows = Precision.widened(values);
    Expr base =
        sum == null
            ? rows.like(0).broadcastTo(primal.sizes())
            : Precision.widened(primal.emitter().wrap(sum.operand()));
    // With or without a sum, this uses the same forward values, which a region may have to save.
    Expr result = Selections.scatterRows(Scatter.SCATTER_ADD, base, axes, indices, rows);
    return result.shape().isFullyKnown() && primal.shape().isFullyKnown()
        ? result
        : result.reshape(primal.sizes());
  }
}
