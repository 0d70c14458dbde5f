package dev.pantograph.compiler.internal.rewrite;

import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.build.Simplifier;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.ArgReduce;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Range;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.List;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Writes the ops that have no lowering of their own in terms of those that have. */
record Forms(Target target) implements Simplifier.Rule {
  /**
   * The stretches into which a long line is cut, where one work item would otherwise scan it alone.
   */
  private static final int STRETCH = 256;

  static boolean isEmpty(Shape shape) {
    return LongStream.of(shape.toArray()).anyMatch(size -> size == 0);
  }

  @Override
  public @Nullable Expr rewrite(Op op, List<Expr> inputs) {
    if (op instanceof ArgReduce reduce && !isEmpty(inputs.get(0).shape())) {
      return firstBest(reduce, inputs.get(0));
    }
    if (op instanceof Reduce reduce) {
      return overAllMatrices(reduce, inputs.get(0));
    }
    if (op instanceof Convolution) {
      Expr faster = target.fastMath() ? Winograd.rewrite(op, inputs) : null;
      return faster != null ? faster : ConvolutionForms.reduce(op, inputs);
    }
    return target.hasWorkGroups()
            && op instanceof Cumulative scan
            && inputs.get(0).type().isStatic()
            && inputs.get(0).shape().dim(scan.axis()) > STRETCH
            && !isEmpty(inputs.get(0).shape())
        ? Precision.roundedOnce(inputs.get(0), x -> inStretches(scan, x))
        : null;
  }

  /**
   * Two reductions, which fuse, and run in vectors and on all threads. The positions are as wide as
   * the elements, so that they share lanes.
   */
  private static Expr firstBest(ArgReduce op, Expr x) {
    Reduction kind = op.largest() ? Reduction.MAX : Reduction.MIN;
    List<Integer> axis = List.of(op.axis());
    Expr numbers =
        x.dtype().isFloating() ? x.eq(x).select(x, x.constant(kind.identity(x.dtype()))) : x;
    Expr length =
        x.size(op.axis())
            .cast(ArrayBytes.width(x.dtype()) == Long.BYTES ? DType.INT64 : DType.INT32);
    Expr positions =
        Layouts.along(
            length.like(0).apply(Range.RANGE, length, length.like(1)), op.axis(), x.rank());
    Expr first =
        x.eq(numbers.reduce(kind, axis, true))
            .select(positions, length)
            .reduce(Reduction.MIN, axis, false);
    return first.apply(Binary.FLOOR_MOD, length).cast(DType.INT64);
  }

  /** Scans each stretch, and then the stretches' totals. */
  private static Expr inStretches(Cumulative op, Expr x) {
    int axis = op.axis();
    Reduction kind = op.product() ? Reduction.PROD : Reduction.SUM;
    long length = x.shape().dim(axis);
    long count = (length - 1) / STRETCH + 1;
    Expr stretches =
        Layouts.unmerge(
            Layouts.pad(
                x,
                axis,
                x.index(0),
                x.index(count * STRETCH - length),
                x.constant(kind.identity(x.dtype()))),
            axis,
            x.index(count),
            x.index(STRETCH));
    Expr before =
        stretches
            .reduce(kind, List.of(axis + 1), true)
            .apply(new Cumulative(op.product(), axis, true, op.reverse()));
    return Layouts.slice(
        Layouts.merge(
            stretches
                .apply(new Cumulative(op.product(), axis + 1, op.exclusive(), op.reverse()))
                .apply(kind.combiner(), before),
            axis),
        axis,
        x.index(0),
        x.index(length));
  }

  /**
   * The sum of a batch of products is one deeper product. TensorFlow writes the gradient of a
   * weight matrix as such a sum.
   */
  private static @Nullable Expr overAllMatrices(Reduce op, Expr x) {
    Node product = x.operand() instanceof Value value ? value.node() : null;
    if (op.kind() != Reduction.SUM
        || product == null
        || !product.op().equals(new MatMul(true, false))
        || Precision.isNarrow(x.dtype())
        || !x.type().isStatic()
        || isEmpty(x.shape())
        || x.rank() == 2
        || !op.axes().equals(ShapeRules.axisRange(0, x.rank() - 2))) {
      return null;
    }
    long matrices = x.shape().elementCount() / x.shape().dim(-2) / x.shape().dim(-1);
    List<Expr> sides = x.emitter().wrap(product.inputs());
    if (!sides.stream()
        .allMatch(
            side ->
                side.type().isStatic()
                    && !isEmpty(side.shape())
                    && side.shape().elementCount()
                        == matrices * side.shape().dim(-2) * side.shape().dim(-1))) {
      return null;
    }
    return sides
        .get(0)
        .reshape(-1, x.shape().dim(-2))
        .apply(product.op(), sides.get(1).reshape(-1, x.shape().dim(-1)))
        .reshape(((TensorType) op.infer(List.of(x.operand())).get(0)).shape().toArray());
  }
}
