package dev.pantograph.tracing;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Einsum;
import dev.pantograph.graph.internal.formula.Exchanges;
import dev.pantograph.graph.internal.formula.Indexing;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Selections;
import dev.pantograph.graph.internal.formula.Selections.BadIndices;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.formula.Statistics;
import dev.pantograph.graph.internal.importing.TextRules;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Check;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Composite;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.tracing.internal.bytecode.Closure;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.dispatch.GroupHandle;
import dev.pantograph.tracing.internal.dispatch.JavaArrays;
import dev.pantograph.tracing.internal.dispatch.Literals;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import dev.pantograph.tracing.internal.structure.Branches;
import dev.pantograph.tracing.internal.structure.Loops;
import dev.pantograph.tracing.internal.structure.Scan;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Functions on tensors, meant for {@code import static}. They run at once outside a trace, and are
 * recorded inside one. Elementwise functions broadcast, and a negative axis counts from the end.
 */
public final class Ops {
  private Ops() {}

  // Making tensors

  /** Float32 zeros. */
  public static Tensor zeros(long... sizes) {
    return zeros(DType.FLOAT32, sizes);
  }

  /** Float32 zeros, whose leading sizes come from an integer scalar or vector. */
  public static Tensor zeros(Tensor leading, long... rest) {
    return zeros(DType.FLOAT32, leading, rest);
  }

  /** Zeros of any dtype. */
  public static Tensor zeros(DType dtype, long... sizes) {
    return Literals.bare(HostArray.scalar(dtype, 0)).broadcastTo(sizes);
  }

  /** The shape must be fully known. */
  public static Tensor zeros(DType dtype, Shape shape) {
    return zeros(dtype, shape.toArray());
  }

  /** The leading sizes come from an integer scalar or vector. */
  public static Tensor zeros(DType dtype, Tensor leading, long... rest) {
    return Literals.bare(HostArray.scalar(dtype, 0)).broadcastTo(leading, rest);
  }

  /** Zeros in the dtype and shape of x. */
  public static Tensor zerosLike(Tensor x) {
    return Dispatch.apply(x, value -> value.filledWith(0));
  }

  /** Float32 ones. */
  public static Tensor ones(long... sizes) {
    return ones(DType.FLOAT32, sizes);
  }

  /** Float32 ones, whose leading sizes come from an integer scalar or vector. */
  public static Tensor ones(Tensor leading, long... rest) {
    return ones(DType.FLOAT32, leading, rest);
  }

  /** Ones of any dtype. */
  public static Tensor ones(DType dtype, long... sizes) {
    return Literals.bare(HostArray.scalar(dtype, 1)).broadcastTo(sizes);
  }

  /** The shape must be fully known. */
  public static Tensor ones(DType dtype, Shape shape) {
    return ones(dtype, shape.toArray());
  }

  /** The leading sizes come from an integer scalar or vector. */
  public static Tensor ones(DType dtype, Tensor leading, long... rest) {
    return Literals.bare(HostArray.scalar(dtype, 1)).broadcastTo(leading, rest);
  }

  /** Ones in the dtype and shape of x. */
  public static Tensor onesLike(Tensor x) {
    return Dispatch.apply(x, value -> value.filledWith(1));
  }

  /** A tensor filled with a scalar. */
  public static Tensor full(Tensor value, long... sizes) {
    return value.reshape().broadcastTo(sizes);
  }

  /** The int32 vector 0, 1, ..., {@code limit - 1}. */
  public static Tensor range(int limit) {
    return range(0, limit, 1);
  }

  /** The int32 vector from {@code start} up to, but not including, {@code limit}. */
  public static Tensor range(int start, int limit) {
    return range(start, limit, 1);
  }

  /** The same in steps, which may be negative. */
  public static Tensor range(int start, int limit, int step) {
    return range(Tensor.scalar(start), Tensor.scalar(limit), Tensor.scalar(step));
  }

  /** From 0 up to a scalar, in its dtype. */
  public static Tensor range(Tensor limit) {
    return range(Literals.of(limit.dtype(), 0), limit, Literals.of(limit.dtype(), 1));
  }

  /** From three scalars of one dtype. It is empty if the steps lead away from the limit. */
  public static Tensor range(Tensor start, Tensor limit, Tensor step) {
    return Dispatch.roundedOnce(
        List.of(start, limit, step), in -> Indexing.range(in.get(0), in.get(1), in.get(2)));
  }

  /** The float32 identity matrix. */
  public static Tensor eye(int size) {
    return eye(DType.FLOAT32, size);
  }

  /** The identity matrix in any numeric dtype, or as booleans. */
  public static Tensor eye(DType dtype, int size) {
    SourceLines.require(size >= 0, "the size of eye must be at least 0, not %d.", size);
    Tensor positions = range(size);
    return positions.expandDims(1).eq(positions).cast(dtype);
  }

  /**
   * Evenly spaced float32 numbers, of which the first is {@code start} and the last {@code stop}.
   */
  public static Tensor linspace(double start, double stop, int count) {
    return linspace(DType.FLOAT32, start, stop, count);
  }

  /** The same in any numeric dtype. Integers are rounded down. */
  public static Tensor linspace(DType dtype, double start, double stop, int count) {
    SourceLines.require(
        count >= 0 && (dtype.isFloating() || dtype.isInteger()),
        "linspace needs a numeric dtype and a count of at least 0, not %s and %d.",
        dtype,
        count);
    HostArray values = HostArray.zeros(TensorType.of(dtype, count));
    double step = (stop - start) / Math.max(1, count - 1);
    for (int i = 0; i < count; i++) {
      double value = i > 0 && i == count - 1 ? stop : start + i * step;
      values.setDouble(i, dtype.isFloating() ? value : Math.floor(value));
    }
    return Literals.of(values);
  }

  /** The shape as an int32 vector. */
  public static Tensor shapeOf(Tensor x) {
    return Dispatch.apply(x, value -> value.sizes().cast(DType.INT32));
  }

  /**
   * One vector of sizes from Java integers, integer scalars and integer vectors: {@code sizes(2,
   * x.size(0), 4)}.
   */
  public static Tensor sizes(Object... parts) {
    List<Tensor> tensors = Stream.of(parts).map(Literals::size).toList();
    return Dispatch.apply(
        tensors, in -> Layouts.concat(in.stream().map(part -> Sizes.join(part)).toList(), 0));
  }

  /**
   * A float32 tensor with a new last axis, along which the element at each index is 1 and the
   * others are 0.
   */
  public static Tensor oneHot(Tensor indices, int depth) {
    return oneHot(indices, depth, DType.FLOAT32);
  }

  /** The same in another dtype. */
  public static Tensor oneHot(Tensor indices, int depth, DType dtype) {
    return Dispatch.apply(
        indices,
        x ->
            Layouts.oneHot(
                x,
                x.index(depth),
                -1,
                x.constant(HostArray.scalar(dtype, 1)),
                x.constant(HostArray.scalar(dtype, 0))));
  }

  // Elementwise

  /** The magnitude. */
  public static Tensor abs(Tensor x) {
    return Dispatch.apply(x, Unary.ABS);
  }

  /** -1, 0 or 1; NaN for NaN. */
  public static Tensor sign(Tensor x) {
    return Dispatch.apply(x, Unary.SIGN);
  }

  /** Rounds down. */
  public static Tensor floor(Tensor x) {
    return Dispatch.apply(x, Unary.FLOOR);
  }

  /** Rounds up. */
  public static Tensor ceil(Tensor x) {
    return Dispatch.apply(x, Unary.CEIL);
  }

  /** To the nearest integer, ties to even. */
  public static Tensor round(Tensor x) {
    return Dispatch.apply(x, Unary.ROUND);
  }

  /** The square root; NaN below zero. */
  public static Tensor sqrt(Tensor x) {
    return Dispatch.apply(x, Unary.SQRT);
  }

  /** e to the power x. */
  public static Tensor exp(Tensor x) {
    return Dispatch.apply(x, Unary.EXP);
  }

  /** {@code exp(x) - 1}, accurate near zero. */
  public static Tensor expm1(Tensor x) {
    return Dispatch.apply(x, Unary.EXPM1);
  }

  /** The natural logarithm; NaN below zero. */
  public static Tensor log(Tensor x) {
    return Dispatch.apply(x, Unary.LOG);
  }

  /** {@code log(1 + x)}, accurate near zero. */
  public static Tensor log1p(Tensor x) {
    return Dispatch.apply(x, Unary.LOG1P);
  }

  /** The sine, of radians. */
  public static Tensor sin(Tensor x) {
    return Dispatch.apply(x, Unary.SIN);
  }

  /** The cosine, of radians. */
  public static Tensor cos(Tensor x) {
    return Dispatch.apply(x, Unary.COS);
  }

  /** The tangent, of radians. */
  public static Tensor tan(Tensor x) {
    return Dispatch.apply(x, Unary.TAN);
  }

  /** The arc sine; NaN outside [-1, 1]. */
  public static Tensor asin(Tensor x) {
    return Dispatch.apply(x, Unary.ASIN);
  }

  /** The arc cosine; NaN outside [-1, 1]. */
  public static Tensor acos(Tensor x) {
    return Dispatch.apply(x, Unary.ACOS);
  }

  /** The arc tangent. */
  public static Tensor atan(Tensor x) {
    return Dispatch.apply(x, Unary.ATAN);
  }

  /** The hyperbolic sine. */
  public static Tensor sinh(Tensor x) {
    return Dispatch.apply(x, Unary.SINH);
  }

  /** The hyperbolic cosine. */
  public static Tensor cosh(Tensor x) {
    return Dispatch.apply(x, Unary.COSH);
  }

  /** The hyperbolic tangent. */
  public static Tensor tanh(Tensor x) {
    return Dispatch.apply(x, Unary.TANH);
  }

  /** The error function. */
  public static Tensor erf(Tensor x) {
    return Dispatch.apply(x, Unary.ERF);
  }

  /** {@code 1 / sqrt(x)}. */
  public static Tensor rsqrt(Tensor x) {
    return Dispatch.apply(x, Composite.RSQRT);
  }

  /** {@code 1 / (1 + exp(-x))}. */
  public static Tensor sigmoid(Tensor x) {
    return Dispatch.apply(x, Composite.SIGMOID);
  }

  /** {@code log(1 + exp(x))}, without overflow. */
  public static Tensor softplus(Tensor x) {
    return Dispatch.apply(x, Composite.SOFTPLUS);
  }

  /** {@code x / (1 + |x|)}. */
  public static Tensor softsign(Tensor x) {
    return Dispatch.apply(x, Composite.SOFTSIGN);
  }

  /** {@code max(x, 0)}, with gradient 0 at 0. */
  public static Tensor relu(Tensor x) {
    return Dispatch.apply(x, Composite.RELU);
  }

  /** {@code min(max(x, 0), 6)}. */
  public static Tensor relu6(Tensor x) {
    return Dispatch.apply(x, Composite.RELU6);
  }

  /** {@code exp(x) - 1} below zero, else x. */
  public static Tensor elu(Tensor x) {
    return Dispatch.apply(x, Composite.ELU);
  }

  /** The scaled {@link #elu} of self-normalizing networks. */
  public static Tensor selu(Tensor x) {
    return Dispatch.apply(x, Composite.SELU);
  }

  /** {@code x * x}. */
  public static Tensor square(Tensor x) {
    return Dispatch.apply(x, Expr::square);
  }

  /** {@code 1 / x}. */
  public static Tensor reciprocal(Tensor x) {
    return Dispatch.apply(x, value -> value.like(1).div(value));
  }

  /** Which elements are NaN. */
  public static Tensor isNan(Tensor x) {
    return Dispatch.apply(x, Numerics::isNan);
  }

  /** Which elements are infinite, with either sign. */
  public static Tensor isInf(Tensor x) {
    return Dispatch.apply(x, Numerics::isInf);
  }

  /** Which elements are neither NaN nor infinite. */
  public static Tensor isFinite(Tensor x) {
    return Dispatch.apply(x, Numerics::isFinite);
  }

  /** The angle of the point (x, y). */
  public static Tensor atan2(Tensor y, Tensor x) {
    return Dispatch.apply(y, x, Binary.ATAN2);
  }

  /** NaN if either is. In a tie the gradient goes to x. */
  public static Tensor maximum(Tensor x, Tensor y) {
    return Dispatch.apply(x, y, Binary.MAX);
  }

  /** NaN if either is. In a tie the gradient goes to x. */
  public static Tensor minimum(Tensor x, Tensor y) {
    return Dispatch.apply(x, y, Binary.MIN);
  }

  /** The quotient rounded toward zero, like Java's {@code /} on integers: -7 by 2 is -3. */
  public static Tensor truncateDiv(Tensor x, Tensor y) {
    return Dispatch.apply(x, y, Numerics::truncateDiv);
  }

  /** What {@link #truncateDiv} leaves, like Java's {@code %}. */
  public static Tensor truncateMod(Tensor x, Tensor y) {
    return Dispatch.apply(x, y, Binary.TRUNCATE_MOD);
  }

  /** {@code x / y}, but 0 where y is. */
  public static Tensor divNoNan(Tensor x, Tensor y) {
    return Dispatch.apply(x, y, Numerics::divNoNan);
  }

  /** {@code (x - y)} squared. */
  public static Tensor squaredDifference(Tensor x, Tensor y) {
    return Dispatch.roundedOnce(x, y, (a, b) -> a.sub(b).square());
  }

  /** The larger of each element and a number. */
  public static Tensor maximum(Tensor x, double y) {
    return maximum(x, Literals.of(x.dtype(), y));
  }

  /** The smaller of each element and a number. */
  public static Tensor minimum(Tensor x, double y) {
    return minimum(x, Literals.of(x.dtype(), y));
  }

  /** x to the power y. */
  public static Tensor pow(Tensor x, Tensor y) {
    return x.pow(y);
  }

  /** x above zero, else {@code slope * x}. */
  public static Tensor leakyRelu(Tensor x, double slope) {
    return Dispatch.apply(x, value -> Numerics.leakyRelu(value, slope));
  }

  /** Moves each element into the range from {@code low} to {@code high}. */
  public static Tensor clip(Tensor x, Tensor low, Tensor high) {
    return Dispatch.apply(
        List.of(x, low, high), in -> Numerics.clip(in.get(0), in.get(1), in.get(2)));
  }

  /** The same between two numbers. */
  public static Tensor clip(Tensor x, double low, double high) {
    return clip(x, Literals.of(x.dtype(), low), Literals.of(x.dtype(), high));
  }

  /**
   * x where the condition holds, else y. Both are computed, so an infinite slope on the side not
   * chosen makes the gradient NaN; {@link #cond} has no such trap.
   */
  public static Tensor where(Tensor condition, Tensor x, Tensor y) {
    return Dispatch.apply(List.of(condition, x, y), in -> in.get(0).select(in.get(1), in.get(2)));
  }

  /** x where the condition holds, else a number. */
  public static Tensor where(Tensor condition, Tensor x, double y) {
    return where(condition, x, Literals.of(x.dtype(), y));
  }

  /** A number where the condition holds, else y. */
  public static Tensor where(Tensor condition, double x, Tensor y) {
    return where(condition, Literals.of(y.dtype(), x), y);
  }

  // Along an axis

  /** Weights that add up to 1 along the last axis, in proportion to {@code exp(x)}. */
  public static Tensor softmax(Tensor x) {
    return softmax(x, -1);
  }

  /** {@code exp(x)}, scaled so that it sums to 1 along an axis. */
  public static Tensor softmax(Tensor x, int axis) {
    return Dispatch.apply(x, value -> Numerics.along(value, axis, Composite.SOFTMAX));
  }

  /** {@code log(softmax(x))} along the last axis, without underflow. */
  public static Tensor logSoftmax(Tensor x) {
    return logSoftmax(x, -1);
  }

  /** {@code log(softmax(x, axis))}, without underflow. */
  public static Tensor logSoftmax(Tensor x, int axis) {
    return Dispatch.apply(x, value -> Numerics.along(value, axis, Composite.LOG_SOFTMAX));
  }

  /**
   * The Euclidean length along the axes given, or of everything. Where it is 0, so is the gradient.
   */
  public static Tensor norm(Tensor x, int... axes) {
    return statistic(Statistics.NORM, x, axes, false);
  }

  /** With {@code keepDims}, the axis stays with size 1, so that the result broadcasts against x. */
  public static Tensor norm(Tensor x, int axis, boolean keepDims) {
    return statistic(Statistics.NORM, x, new int[] {axis}, keepDims);
  }

  /**
   * {@code log(exp(x).sum(axes))}, without overflow. It is minus infinity where all elements are.
   */
  public static Tensor logSumExp(Tensor x, int... axes) {
    return statistic(Statistics.LOG_SUM_EXP, x, axes, false);
  }

  /** With {@code keepDims}, the axis stays with size 1, so that the result broadcasts against x. */
  public static Tensor logSumExp(Tensor x, int axis, boolean keepDims) {
    return statistic(Statistics.LOG_SUM_EXP, x, new int[] {axis}, keepDims);
  }

  private static Tensor statistic(Statistics kind, Tensor x, int[] axes, boolean keepDims) {
    return Dispatch.apply(
        x, value -> kind.of(value, Arrays.stream(axes).asLongStream().toArray(), keepDims));
  }

  /** Running sums. */
  public static Tensor cumsum(Tensor x, int axis) {
    return cumsum(x, axis, false, false);
  }

  /**
   * With {@code exclusive} each sum leaves out its own element, and with {@code reverse} they run
   * from the end.
   */
  public static Tensor cumsum(Tensor x, int axis, boolean exclusive, boolean reverse) {
    return Dispatch.apply(
        x,
        value ->
            value.apply(
                new Cumulative(false, ShapeRules.axis(axis, value.rank()), exclusive, reverse)));
  }

  /** Running products. */
  public static Tensor cumprod(Tensor x, int axis) {
    return cumprod(x, axis, false, false);
  }

  /** With the options of {@link #cumsum(Tensor, int, boolean, boolean)}. */
  public static Tensor cumprod(Tensor x, int axis, boolean exclusive, boolean reverse) {
    return Dispatch.apply(
        x,
        value ->
            value.apply(
                new Cumulative(true, ShapeRules.axis(axis, value.rank()), exclusive, reverse)));
  }

  // Rearranging

  /** Joins tensors along an axis that they have. */
  public static Tensor concat(List<? extends Tensor> parts, int axis) {
    return Dispatch.apply(parts, in -> Layouts.concat(in, axis));
  }

  /** Joins tensors along an axis that they have. */
  public static Tensor concat(int axis, Tensor... parts) {
    return concat(List.of(parts), axis);
  }

  /** Along the first axis. */
  public static Tensor concat(Tensor... parts) {
    return concat(0, parts);
  }

  /** Joins tensors of one shape along a new axis. */
  public static Tensor stack(List<? extends Tensor> parts, int axis) {
    return Dispatch.apply(parts, in -> Layouts.stack(in, axis));
  }

  /** Along a new first axis. */
  public static Tensor stack(Tensor... parts) {
    return stack(List.of(parts), 0);
  }

  /** Undoes {@link #stack}. The axis must have a known size. */
  public static List<Tensor> unstack(Tensor x, int axis) {
    return Dispatch.applyAll(
        List.of(x), in -> Layouts.unstack(in.get(0), axis, x.shape().dim(axis)));
  }

  /** Splits an axis into {@code count} equal parts. */
  public static List<Tensor> split(Tensor x, int count, int axis) {
    return Dispatch.applyAll(List.of(x), in -> Layouts.split(in.get(0), axis, count));
  }

  /** Splits an axis into parts of the given sizes, of which one may be -1 for the rest. */
  public static List<Tensor> split(Tensor x, long[] sizes, int axis) {
    return Dispatch.applyAll(
        List.of(x), in -> Layouts.split(in.get(0), axis, Sizes.entries(in.get(0).indices(sizes))));
  }

  /** Reverses the order along an axis. */
  public static Tensor flip(Tensor x, int axis) {
    return Dispatch.apply(x, value -> Layouts.reverse(value, axis));
  }

  /**
   * Moves the elements {@code shift} places along an axis. Those that leave at one end come back at
   * the other.
   */
  public static Tensor roll(Tensor x, int shift, int axis) {
    return Dispatch.apply(x, value -> Layouts.roll(value, value.index(shift), axis));
  }

  /**
   * The matrices of the last two axes, with zeros above a diagonal. The main diagonal is 0, and
   * those above it are positive.
   */
  public static Tensor tril(Tensor x, int diagonal) {
    return Dispatch.apply(x, value -> Selections.triangle(value, true, diagonal));
  }

  /** Like {@link #tril}, with zeros below the diagonal. */
  public static Tensor triu(Tensor x, int diagonal) {
    return Dispatch.apply(x, value -> Selections.triangle(value, false, diagonal));
  }

  /** Repeats the tensor, with one count for each axis. */
  public static Tensor tile(Tensor x, long... counts) {
    return Dispatch.apply(x, value -> Layouts.tile(value, Sizes.entries(value.indices(counts))));
  }

  /** Adds a border of zeros. {@code widths} has {@code {before, after}} for each axis. */
  public static Tensor pad(Tensor x, int[][] widths) {
    return pad(x, widths, Literals.bare(HostArray.zeros(TensorType.of(x.dtype()))));
  }

  /** Adds a border of the scalar {@code fill}. */
  public static Tensor pad(Tensor x, int[][] widths, Tensor fill) {
    return Dispatch.apply(
        List.of(x, Literals.bare(JavaArrays.copy(widths)), fill),
        in -> Layouts.pad(in.get(0), in.get(1), in.get(2)));
  }

  /** Picks rows by index. */
  public static Tensor gather(Tensor x, Tensor indices) {
    return gather(x, indices, 0);
  }

  /**
   * Replaces an axis by the axes of the indices. An index that is negative or too large is an
   * error.
   */
  public static Tensor gather(Tensor x, Tensor indices, int axis) {
    return Dispatch.apply(
        x,
        indices,
        (value, picks) -> value.apply(new Gather(ShapeRules.axis(axis, value.rank()), 0), picks));
  }

  /**
   * Picks from each line along an axis by that line's own indices. They have as many axes as x, of
   * which the others broadcast. A negative index counts from the end, and one out of range is an
   * error.
   */
  public static Tensor takeAlongAxis(Tensor x, Tensor indices, int axis) {
    return Dispatch.apply(
        x, indices, (value, picks) -> Selections.takeAlongAxis(value, picks, axis));
  }

  /** x with each row of {@code updates} added to the row that its index names. */
  public static Tensor scatterAdd(Tensor x, Tensor indices, Tensor updates) {
    return scatter(Scatter.SCATTER_ADD, x, indices, updates);
  }

  /**
   * x with the rows that the indices name replaced. Of several updates to one row, the last wins.
   */
  public static Tensor scatter(Tensor x, Tensor indices, Tensor updates) {
    return scatter(Scatter.SCATTER_REPLACE, x, indices, updates);
  }

  private static Tensor scatter(Scatter op, Tensor x, Tensor indices, Tensor updates) {
    return Dispatch.apply(
        List.of(x, indices, updates),
        in ->
            Selections.scatterNd(
                op, in.get(0), Layouts.expandDims(in.get(1), -1), in.get(2), BadIndices.FAIL));
  }

  /**
   * For each of {@code count} segments, the sum of the rows with its id. The ids need not be
   * sorted, and a negative one drops its row.
   */
  public static Tensor segmentSum(Tensor rows, Tensor ids, int count) {
    return Dispatch.apply(
        rows, ids, (x, own) -> Selections.segments(Reduction.SUM, x, own, x.index(count)));
  }

  /** The mean of each segment, or zero for an empty one. */
  public static Tensor segmentMean(Tensor rows, Tensor ids, int count) {
    return Dispatch.roundedOnce(
        rows, ids, (x, own) -> Selections.segmentMean(x, own, x.index(count)));
  }

  /** The largest of each segment, or the lowest value of the dtype for an empty one. */
  public static Tensor segmentMax(Tensor rows, Tensor ids, int count) {
    return Dispatch.apply(
        rows, ids, (x, own) -> Selections.segments(Reduction.MAX, x, own, x.index(count)));
  }

  /** The smallest of each segment, or the highest value of the dtype for an empty one. */
  public static Tensor segmentMin(Tensor rows, Tensor ids, int count) {
    return Dispatch.apply(
        rows, ids, (x, own) -> Selections.segments(Reduction.MIN, x, own, x.index(count)));
  }

  /**
   * The parts of x at which a mask over its leading axes holds. While tracing, their number is
   * unknown.
   */
  public static Tensor mask(Tensor x, Tensor mask) {
    return Dispatch.apply(x, mask, Selections::mask);
  }

  /** The int64 coordinates of the elements that are not zero, as {@code [count, rank]}. */
  public static Tensor nonzero(Tensor x) {
    return Dispatch.apply(x, Selections::nonzero);
  }

  /** In rising order along an axis, with NaN last. */
  public static Tensor sort(Tensor x, int axis) {
    return Dispatch.apply(
        x,
        value -> {
          Expr lines = Layouts.swapAxes(value, axis, -1);
          return Layouts.swapAxes(
              Selections.takeAlong(lines, Selections.argsort(lines, false)), axis, -1);
        });
  }

  /** The int32 positions that {@link #sort} takes. Equal elements keep their order. */
  public static Tensor argsort(Tensor x, int axis) {
    return Dispatch.apply(
        x,
        value ->
            Layouts.swapAxes(
                Selections.argsort(Layouts.swapAxes(value, axis, -1), false), axis, -1));
  }

  /** The k largest along the last axis. Of equal elements, the first comes first. */
  public static TopK topK(Tensor x, int k) {
    List<Tensor> top =
        Dispatch.applyAll(List.of(x), in -> Selections.topK(in.get(0), in.get(0).index(k)));
    return new TopK(top.get(0), top.get(1));
  }

  /**
   * NumPy's {@code einsum}, such as {@code einsum("bij,bjk->bik", a, b)}. Of three or more
   * operands, it first multiplies those that leave the least work.
   */
  public static Tensor einsum(String equation, Tensor... operands) {
    return Dispatch.roundedOnce(List.of(operands), in -> Einsum.of(equation, in));
  }

  // Control flow

  /**
   * Runs one of two branches, by a boolean scalar. A trace records both, so they must give the same
   * structure, with the same dtypes.
   */
  public static <R> R cond(Tensor condition, Supplier<R> whenTrue, Supplier<R> whenFalse) {
    return Branches.choose(condition, DType.BOOL, List.of(whenTrue, whenFalse));
  }

  /** Like {@link #cond(Tensor, Supplier, Supplier)}, with an operand for the branch that runs. */
  public static <A, R> R cond(Tensor condition, Fn<A, R> whenTrue, Fn<A, R> whenFalse, A operand) {
    return cond(
        condition, () -> Closure.apply(whenTrue, operand), () -> Closure.apply(whenFalse, operand));
  }

  /** Runs the branch that an int32 scalar names, or the last if it is out of range. */
  public static <R> R switchCase(Tensor index, List<Supplier<R>> branches) {
    return Branches.choose(index, DType.INT32, branches);
  }

  /**
   * Applies {@code body} to a state for as long as {@code condition} gives true. The state is a
   * tensor, or a record, list, map or array of them. Its structure and dtypes must stay the same;
   * its shapes may change.
   */
  public static <S> S whileLoop(Fn<S, Tensor> condition, Fn<S, S> body, S initial) {
    return Loops.whileLoop(condition, body, initial);
  }

  /**
   * Loops over the first axis of {@code inputs}. The body takes the carry and one row, and gives
   * the next carry and an output. The result is the last carry, and the outputs stacked. Inputs and
   * outputs may be structures of tensors.
   */
  public static <C, X, Y> Step<C, Y> scan(Fn<Step<C, X>, Step<C, Y>> body, C initial, X inputs) {
    return new Scan<>(body, initial, inputs).run();
  }

  /**
   * Fails with INVALID_ARGUMENT, when the function runs, unless every element of the condition
   * holds.
   */
  public static void check(Tensor condition, String message) {
    Dispatch.applyAll(
        List.of(condition.all(), Literals.bare(HostArray.text(message))),
        in -> in.get(0).emitter().apply(Check.CHECK, in));
  }

  /**
   * Prints a line on standard output when the function runs, in order with its other effects.
   * Tensors show their values, and other parts their text; spaces go between them.
   */
  public static void print(Object... parts) {
    List<Tensor> tensors =
        Stream.of(parts).filter(Tensor.class::isInstance).map(Tensor.class::cast).toList();
    List<@Nullable String> words =
        Stream.of(parts)
            .<@Nullable String>map(part -> part instanceof Tensor ? null : String.valueOf(part))
            .toList();
    Dispatch.applyAll(
        Dispatch.traceFor(tensors), tensors, (emitter, in) -> TextRules.print(emitter, words, in));
  }

  // Collectives

  /** The sum over the components of a parallel device, on each of them. */
  public static Tensor allReduce(Tensor x) {
    return allReduce(x, Reducer.SUM);
  }

  /**
   * Combines the components of a parallel device element by element, always in their order. Their
   * shapes must be equal.
   */
  public static Tensor allReduce(Tensor x, Reducer reducer) {
    Collective.Kind kind =
        switch (reducer) {
          case SUM, MEAN -> Collective.Kind.SUM;
          case PRODUCT -> Collective.Kind.PROD;
          case MIN -> Collective.Kind.MIN;
          case MAX -> Collective.Kind.MAX;
        };
    return GroupHandle.apply(
        x,
        (own, group, rank) ->
            reducer == Reducer.MEAN
                ? Exchanges.mean(own, group)
                : Exchanges.reduce(kind, own, group));
  }

  /**
   * The components of a parallel device end to end along the first axis, on each of them. Scalars
   * give a vector. While tracing, the length of that axis is unknown.
   */
  public static Tensor allGather(Tensor x) {
    return GroupHandle.apply(x, (own, group, rank) -> Exchanges.gather(own, group));
  }

  /** The component at position {@code source}, on each component of a parallel device. */
  public static Tensor broadcastFrom(Tensor x, int source) {
    return GroupHandle.apply(
        x, (own, group, rank) -> Exchanges.broadcast(own, group, rank.eq(source)));
  }

  /** The position of each component of a parallel device, as an int32 scalar on that component. */
  public static Tensor componentIndex() {
    return GroupHandle.RANK.add(0);
  }

  // Devices and raw ops

  /**
   * Places the ops of {@code body} on a device, such as {@code "CPU:1"}. An inner scope overrides
   * the fields that it sets.
   */
  public static <R> R onDevice(String device, Supplier<R> body) {
    return Scope.current().onDevice(DeviceName.parse(device), body);
  }

  /** The void form of {@link #onDevice}. */
  public static void runOnDevice(String device, Runnable body) {
    onDevice(
        device,
        () -> {
          body.run();
          return true;
        });
  }

  /**
   * Starts an op by its TensorFlow type name, or a call of a registered function: {@code
   * op("AddV2").input(x, y).execute()}.
   */
  public static RawOp op(String type) {
    return new RawOp(null).type(type);
  }
}
