package dev.pantograph.graph.internal.exporting;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.exporting.Exporter.Output;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Selections;
import dev.pantograph.graph.internal.importing.Original;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Composite;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Order;
import dev.pantograph.graph.internal.op.Range;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Segment;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.Integers;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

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
    if (computes(op) && hasFewKernels(node.input(0).tensorType().dtype())) {
      return formula(
          in -> {
            DType own = in.get(0).dtype();
            List<Expr> wide =
                in.stream().map(x -> x.dtype() == own ? x.cast(Integers.carrier(own)) : x).toList();
            return wide.get(0)
                .emitter()
                .apply(op, wide)
                .get(0)
                .cast(node.result().tensorType().dtype());
          });
    }
    if (op instanceof Cast cast && cast.to().isInteger() && takesFloats()) {
      return corrected(Original.CAST, in -> saturated(Precision.widened(in.get(0)), cast.to()));
    }
    if (op instanceof Order && takesFloats()) {
      return corrected(Original.ORDER, in -> withNansFirst(in.get(0)));
    }
    if (op instanceof Segment segment && segment != Segment.SEGMENT_SUM && takesFloats()) {
      return corrected(Original.valueOf(segment.name()), in -> extremes(segment, in));
    }
    if (op == Scatter.SCATTER_REPLACE && !node.input(1).tensorType().shape().equals(Shape.of(1))) {
      // TensorFlow does not say which of several updates to a row wins, so all become the last.
      return corrected(
          Original.SCATTER_REPLACE,
          in ->
              in.get(0)
                  .apply(
                      op,
                      in.get(1),
                      in.get(2)
                          .apply(
                              new Gather(0, 0), Selections.lastPositions(in.get(1).cast(INDEX)))));
    }
    return op.accept(new ExportRules(exporter, node, inputs));
  }

  private static boolean computes(Op op) {
    return roundsAsItGoes(op)
        || op instanceof Unary
        || op instanceof Binary
        || op instanceof Composite
        || op instanceof Range;
  }

  /** For these, TensorFlow has little but the ops that move and compare elements. */
  private static boolean hasFewKernels(DType dtype) {
    return dtype == DType.INT8
        || dtype == DType.INT16
        || dtype == DType.UINT16
        || dtype == DType.UINT32;
  }

  private boolean takesFloats() {
    return node.input(0).tensorType().dtype().isFloating();
  }

  /** Whether TensorFlow may keep an intermediate value of the op in the dtype of its result. */
  private static boolean roundsAsItGoes(Op op) {
    return op instanceof MatMul
        || op instanceof Convolution
        || op instanceof Cumulative
        || op == Segment.SEGMENT_SUM
        || op == Scatter.SCATTER_ADD
        || (op instanceof Composite composite && composite.rounds())
        || (op instanceof Reduce reduce
            && (reduce.kind() == Reduction.SUM || reduce.kind() == Reduction.PROD));
  }

  private List<Output> corrected(Original original, Function<List<Expr>, Expr> formula) {
    List<Output> all = Stream.concat(formula(formula).stream(), inputs.stream()).toList();
    return write("IdentityN", all, Map.of("T", dtypes(all), Original.ATTRIBUTE, original.name()));
  }

  /** TensorFlow starts each segment from a finite number, and may pass over a NaN. */
  private static Expr extremes(Segment op, List<Expr> in) {
    Expr rows = in.get(0);
    Expr start = rows.constant(op.kind().identity(rows.dtype()));
    Function<Expr, Expr> any =
        holds -> holds.cast(DType.INT32).apply(Segment.SEGMENT_MAX, in.get(1), in.get(2)).gt(0);
    return any.apply(Numerics.isNan(rows))
        .select(
            rows.like(Double.NaN),
            any.apply(rows.apply(Compare.NE, start))
                .select(rows.apply(op, in.get(1), in.get(2)), start));
  }

  /** TensorFlow casts as C++ does, which leaves NaN, and all that does not fit, undefined. */
  private static Expr saturated(Expr x, DType to) {
    if (to != Integers.carrier(to) && to != DType.UINT64) {
      return saturated(x, Integers.carrier(to)).cast(to);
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
