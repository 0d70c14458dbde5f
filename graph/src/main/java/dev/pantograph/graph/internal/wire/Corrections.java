package dev.pantograph.graph.internal.wire;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Selections;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Composite;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Order;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.ScatterAdd;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.wire.Exporter.Output;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * Writes a node so that TensorFlow computes what we do, where its op of the same name would not.
 * Any other goes straight to {@link ExportRules}.
 */
final class Corrections extends NodeWriter {
  Corrections(Exporter exporter, Node node, List<Output> inputs) {
    super(exporter, node, inputs);
  }

  List<Output> write() {
    Op op = node.op();
    if (roundsAsItGoes(op) && Precision.isNarrow(node.input(0).type())) {
      return formula(
          in -> Precision.roundedOnce(in, wide -> wide.get(0).emitter().apply(op, wide).get(0)));
    }
    if (op instanceof Cast cast && cast.to().isInteger() && takesFloats()) {
      return corrected(Original.CAST, in -> saturated(Precision.widened(in.get(0)), cast.to()));
    }
    if (op instanceof Order && takesFloats()) {
      return corrected(Original.ORDER, in -> withNansFirst(in.get(0)));
    }
    return op.accept(new ExportRules(exporter, node, inputs));
  }

  private boolean takesFloats() {
    return node.input(0).tensorType().dtype().isFloating();
  }

  /** Whether TensorFlow may keep an intermediate value of the op in the dtype of its result. */
  private static boolean roundsAsItGoes(Op op) {
    return op instanceof MatMul
        || op instanceof Convolution
        || op instanceof Cumulative
        || op instanceof ScatterAdd
        || (op instanceof Composite composite && composite.rounds())
        || (op instanceof Reduce reduce
            && (reduce.kind() == Reduction.SUM || reduce.kind() == Reduction.PROD));
  }

  private List<Output> corrected(Original original, Function<List<Expr>, Expr> formula) {
    List<Output> both = List.of(formula(formula).get(0), in(0));
    return write("IdentityN", both, Map.of("T", dtypes(both), Original.ATTRIBUTE, original.name()));
  }

  /** TensorFlow casts as C++ does, which leaves NaN, and all that does not fit, undefined. */
  private static Expr saturated(Expr x, DType to) {
    if (to == DType.UINT8) {
      return saturated(x, DType.INT32).cast(to);
    }
    if (to == DType.UINT64) {
      Expr upperHalf = saturated(x.add(-0x1p63), DType.INT64).add(x.index(Long.MIN_VALUE));
      return x.ge(0x1p63).select(upperHalf, saturated(x, DType.INT64)).cast(to);
    }
    double limit = to == DType.INT32 ? 0x1p31 : 0x1p63;
    Expr fitting = x.apply(Unary.ABS).lt(limit).select(x, x.like(0)).cast(to);
    return x.ge(limit)
        .select(fitting.like(limit), x.le(-limit).select(fitting.like(-limit), fitting));
  }

  /**
   * A NaN derails TensorFlow's sort. So it sorts as infinity, and a second, stable sort brings it
   * to the front.
   */
  private static Expr withNansFirst(Expr x) {
    Expr nan = Numerics.isNan(x);
    Expr order = nan.select(x.like(Double.POSITIVE_INFINITY), x).apply(Order.DESCENDING);
    return Selections.takeAlong(
        order, Selections.takeAlong(nan.cast(DType.INT32), order).apply(Order.DESCENDING));
  }
}
