package dev.pantograph.tracing;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Indexing;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.formula.Statistics;
import dev.pantograph.graph.internal.formula.Subscript;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.ArgReduce;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.dispatch.JavaArrays;
import dev.pantograph.tracing.internal.dispatch.Literals;
import dev.pantograph.tracing.internal.dispatch.NioBuffers;
import dev.pantograph.tracing.internal.dispatch.Readers;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * An immutable array of any rank. Outside a trace it holds values; inside one it may stand for
 * values to come. Tensors compare by identity, print as NumPy's arrays do, and are freed by the
 * garbage collector.
 *
 * <p>Names and broadcasting are NumPy's, and a negative axis counts from the end. Two tensors must
 * have the same dtype. A Java number takes the dtype of the tensor, and is refused if an integer
 * dtype cannot hold it exactly.
 */
public sealed interface Tensor extends Iterable<Tensor> permits TensorHandle, Variable {
  /**
   * Copies a Java array of any rank, of {@code boolean}, {@code byte} (as uint8), {@code int},
   * {@code long}, {@code float}, {@code double} or {@code String} (as UTF-8). A ragged array is
   * refused.
   */
  static Tensor of(Object array) {
    return Literals.of(JavaArrays.copy(array));
  }

  /**
   * Copies an array as {@link #of(Object)} does, and lays out its elements in {@code shape}, row by
   * row.
   */
  static Tensor of(Object array, Shape shape) {
    return Literals.of(JavaArrays.reshape(JavaArrays.copy(array), shape));
  }

  /** The same as {@link #of(Object, Shape)}. */
  static Tensor of(Shape shape, Object array) {
    return of(array, shape);
  }

  /**
   * Copies elements from a buffer, row by row, from its position on and in its byte order. The
   * position moves past them.
   */
  static Tensor copyOf(ByteBuffer bytes, DType dtype, Shape shape) {
    return Literals.of(NioBuffers.read(bytes, new TensorType(dtype, shape)));
  }

  /** A scalar byte string. */
  static Tensor ofBytes(byte[] string) {
    return ofBytes(new byte[][] {string}, Shape.of());
  }

  /** A vector of byte strings. */
  static Tensor ofBytes(byte[][] strings) {
    return ofBytes(strings, Shape.of(strings.length));
  }

  /** Byte strings, laid out in {@code shape} row by row. */
  static Tensor ofBytes(byte[][] strings, Shape shape) {
    return Literals.of(JavaArrays.reshape(JavaArrays.copyStrings(strings), shape));
  }

  /** A bool scalar. */
  static Tensor scalar(boolean value) {
    return Literals.of(HostArray.scalar(DType.BOOL, value ? 1 : 0));
  }

  /** An int32 scalar. */
  static Tensor scalar(int value) {
    return Literals.of(HostArray.scalar(DType.INT32, value));
  }

  /** An int64 scalar. */
  static Tensor scalar(long value) {
    return Literals.of(HostArray.scalar(DType.INT64, value));
  }

  /** A float32 scalar. */
  static Tensor scalar(float value) {
    return Literals.of(HostArray.scalar(DType.FLOAT32, value));
  }

  /** A float64 scalar. */
  static Tensor scalar(double value) {
    return Literals.of(HostArray.scalar(DType.FLOAT64, value));
  }

  /** A string scalar, in UTF-8. */
  static Tensor scalar(String value) {
    return Literals.of(HostArray.text(value));
  }

  /** The type of the elements. */
  DType dtype();

  /** The shape, in which a size may be unknown while tracing. */
  Shape shape();

  /** Where the tensor is. While tracing, as much of that as has been asked for. */
  DeviceName device();

  /**
   * The device whose memory holds the value. It differs where a device leaves a result on the host,
   * as a GPU does a shape.
   */
  DeviceName backingDevice();

  /**
   * Whether reading the tensor would not wait for an asynchronous executor. One whose op failed is
   * ready.
   */
  boolean isReady();

  /**
   * The size of an axis as an int32 scalar, which works where {@code shape().dim(axis)} is unknown.
   */
  default Tensor size(int axis) {
    return Dispatch.apply(this, x -> x.size(axis).cast(DType.INT32));
  }

  /** The number of elements as an int32 scalar. */
  default Tensor size() {
    return Dispatch.apply(this, x -> Sizes.count(x).cast(DType.INT32));
  }

  /**
   * The one element of a boolean tensor. In traced code, a branch or loop on it becomes a part of
   * the graph.
   */
  default boolean isTrue() {
    return booleanValue();
  }

  /**
   * The one element of a tensor. This and the other readers never convert: the dtype must match.
   */
  default float floatValue() {
    return ((float[]) Readers.scalar(this, DType.FLOAT32))[0];
  }

  /** The one element of a float64 tensor. */
  default double doubleValue() {
    return ((double[]) Readers.scalar(this, DType.FLOAT64))[0];
  }

  /** The one element of an int32 tensor. */
  default int intValue() {
    return ((int[]) Readers.scalar(this, DType.INT32))[0];
  }

  /** The one element of an int64 tensor. */
  default long longValue() {
    return ((long[]) Readers.scalar(this, DType.INT64))[0];
  }

  /** The one element of a bool tensor. */
  default boolean booleanValue() {
    return ((boolean[]) Readers.scalar(this, DType.BOOL))[0];
  }

  /** A copy of the elements, row by row. */
  default float[] toFloatArray() {
    return Readers.copy(this, DType.FLOAT32, elements -> ((float[]) elements).clone());
  }

  /** A copy of the elements of a float64 tensor, row by row. */
  default double[] toDoubleArray() {
    return Readers.copy(this, DType.FLOAT64, elements -> ((double[]) elements).clone());
  }

  /** A copy of the elements of an int32 tensor, row by row. */
  default int[] toIntArray() {
    return Readers.copy(this, DType.INT32, elements -> ((int[]) elements).clone());
  }

  /**
   * Copies the elements to a buffer, row by row, from its position on and in its byte order. The
   * position moves past them.
   */
  default void copyTo(ByteBuffer bytes) {
    NioBuffers.write(this, bytes);
  }

  /** Copies the elements of a float32 tensor, row by row, to the start of an array. */
  default void copyTo(float[] array) {
    NioBuffers.write(this, array);
  }

  /** A copy of the elements of an int64 tensor, row by row. */
  default long[] toLongArray() {
    return Readers.copy(this, DType.INT64, elements -> ((long[]) elements).clone());
  }

  /** A copy of the elements of a bool tensor, row by row. */
  default boolean[] toBooleanArray() {
    return Readers.copy(this, DType.BOOL, elements -> ((boolean[]) elements).clone());
  }

  /** The elements of a uint8 tensor; those above 127 come out negative. */
  default byte[] toByteArray() {
    return Readers.copy(this, DType.UINT8, elements -> ((byte[]) elements).clone());
  }

  /** A copy of the elements of a string tensor, row by row. */
  default byte[][] toByteStrings() {
    return Readers.copy(
        this,
        DType.STRING,
        elements -> Arrays.stream((byte[][]) elements).map(byte[]::clone).toArray(byte[][]::new));
  }

  /** The slices along the first axis. In traced code, a for-each loop over them stays rolled. */
  @Override
  default Iterator<Tensor> iterator() {
    Tensor rows = this instanceof Variable variable ? variable.read() : this;
    return LongStream.range(0, rows.shape().dim(0))
        .mapToObj(row -> Ops.gather(rows, Literals.of(DType.INT64, row)))
        .iterator();
  }

  /** {@code -this}. */
  default Tensor neg() {
    return Dispatch.apply(this, Unary.NEG);
  }

  /** {@code this + other}. */
  default Tensor add(Tensor other) {
    return Dispatch.apply(this, other, Expr::add);
  }

  /** {@link #add(Tensor)} with a number. */
  default Tensor add(int other) {
    return add(Literals.of(dtype(), other));
  }

  /** {@link #add(Tensor)} with a number. */
  default Tensor add(long other) {
    return add(Literals.of(dtype(), other));
  }

  /** {@link #add(Tensor)} with a number. */
  default Tensor add(float other) {
    return add(Literals.of(dtype(), other));
  }

  /** {@link #add(Tensor)} with a number. */
  default Tensor add(double other) {
    return add(Literals.of(dtype(), other));
  }

  /** {@code this - other}. */
  default Tensor sub(Tensor other) {
    return Dispatch.apply(this, other, Expr::sub);
  }

  /** {@link #sub(Tensor)} with a number. */
  default Tensor sub(int other) {
    return sub(Literals.of(dtype(), other));
  }

  /** {@link #sub(Tensor)} with a number. */
  default Tensor sub(long other) {
    return sub(Literals.of(dtype(), other));
  }

  /** {@link #sub(Tensor)} with a number. */
  default Tensor sub(float other) {
    return sub(Literals.of(dtype(), other));
  }

  /** {@link #sub(Tensor)} with a number. */
  default Tensor sub(double other) {
    return sub(Literals.of(dtype(), other));
  }

  /** {@code other - this}. */
  default Tensor rsub(Tensor other) {
    return Dispatch.apply(this, other, (x, y) -> y.sub(x));
  }

  /** {@link #rsub(Tensor)} with a number. */
  default Tensor rsub(int other) {
    return rsub(Literals.of(dtype(), other));
  }

  /** {@link #rsub(Tensor)} with a number. */
  default Tensor rsub(long other) {
    return rsub(Literals.of(dtype(), other));
  }

  /** {@link #rsub(Tensor)} with a number. */
  default Tensor rsub(float other) {
    return rsub(Literals.of(dtype(), other));
  }

  /** {@link #rsub(Tensor)} with a number. */
  default Tensor rsub(double other) {
    return rsub(Literals.of(dtype(), other));
  }

  /** {@code this * other}, element by element. */
  default Tensor mul(Tensor other) {
    return Dispatch.apply(this, other, Expr::mul);
  }

  /** {@link #mul(Tensor)} with a number. */
  default Tensor mul(int other) {
    return mul(Literals.of(dtype(), other));
  }

  /** {@link #mul(Tensor)} with a number. */
  default Tensor mul(long other) {
    return mul(Literals.of(dtype(), other));
  }

  /** {@link #mul(Tensor)} with a number. */
  default Tensor mul(float other) {
    return mul(Literals.of(dtype(), other));
  }

  /** {@link #mul(Tensor)} with a number. */
  default Tensor mul(double other) {
    return mul(Literals.of(dtype(), other));
  }

  /** {@code this / other}, for floating-point tensors. */
  default Tensor div(Tensor other) {
    return Dispatch.apply(this, other, Expr::div);
  }

  /** {@link #div(Tensor)} with a number. */
  default Tensor div(int other) {
    return div(Literals.of(dtype(), other));
  }

  /** {@link #div(Tensor)} with a number. */
  default Tensor div(long other) {
    return div(Literals.of(dtype(), other));
  }

  /** {@link #div(Tensor)} with a number. */
  default Tensor div(float other) {
    return div(Literals.of(dtype(), other));
  }

  /** {@link #div(Tensor)} with a number. */
  default Tensor div(double other) {
    return div(Literals.of(dtype(), other));
  }

  /** {@code other / this}, for floating-point tensors. */
  default Tensor rdiv(Tensor other) {
    return Dispatch.apply(this, other, (x, y) -> y.div(x));
  }

  /** {@link #rdiv(Tensor)} with a number. */
  default Tensor rdiv(int other) {
    return rdiv(Literals.of(dtype(), other));
  }

  /** {@link #rdiv(Tensor)} with a number. */
  default Tensor rdiv(long other) {
    return rdiv(Literals.of(dtype(), other));
  }

  /** {@link #rdiv(Tensor)} with a number. */
  default Tensor rdiv(float other) {
    return rdiv(Literals.of(dtype(), other));
  }

  /** {@link #rdiv(Tensor)} with a number. */
  default Tensor rdiv(double other) {
    return rdiv(Literals.of(dtype(), other));
  }

  /** The quotient rounded down: -7 by 2 is -4. An integer divisor of zero is an error. */
  default Tensor floorDiv(Tensor other) {
    return Dispatch.apply(this, other, Numerics::floorDiv);
  }

  /** {@link #floorDiv(Tensor)} with a number. */
  default Tensor floorDiv(int other) {
    return floorDiv(Literals.of(dtype(), other));
  }

  /** {@link #floorDiv(Tensor)} with a number. */
  default Tensor floorDiv(long other) {
    return floorDiv(Literals.of(dtype(), other));
  }

  /** {@link #floorDiv(Tensor)} with a number. */
  default Tensor floorDiv(float other) {
    return floorDiv(Literals.of(dtype(), other));
  }

  /** {@link #floorDiv(Tensor)} with a number. */
  default Tensor floorDiv(double other) {
    return floorDiv(Literals.of(dtype(), other));
  }

  /** What {@link #floorDiv} leaves, with the sign of the divisor. */
  default Tensor floorMod(Tensor other) {
    return Dispatch.apply(this, other, Binary.FLOOR_MOD);
  }

  /** {@link #floorMod(Tensor)} with a number. */
  default Tensor floorMod(int other) {
    return floorMod(Literals.of(dtype(), other));
  }

  /** {@link #floorMod(Tensor)} with a number. */
  default Tensor floorMod(long other) {
    return floorMod(Literals.of(dtype(), other));
  }

  /** {@link #floorMod(Tensor)} with a number. */
  default Tensor floorMod(float other) {
    return floorMod(Literals.of(dtype(), other));
  }

  /** {@link #floorMod(Tensor)} with a number. */
  default Tensor floorMod(double other) {
    return floorMod(Literals.of(dtype(), other));
  }

  /** {@code this} to the power {@code other}. An integer to a negative power is an error. */
  default Tensor pow(Tensor other) {
    return Dispatch.apply(this, other, Binary.POW);
  }

  /** {@link #pow(Tensor)} with a number. */
  default Tensor pow(int other) {
    return pow(Literals.of(dtype(), other));
  }

  /** {@link #pow(Tensor)} with a number. */
  default Tensor pow(long other) {
    return pow(Literals.of(dtype(), other));
  }

  /** {@link #pow(Tensor)} with a number. */
  default Tensor pow(float other) {
    return pow(Literals.of(dtype(), other));
  }

  /** {@link #pow(Tensor)} with a number. */
  default Tensor pow(double other) {
    return pow(Literals.of(dtype(), other));
  }

  /** {@code this > other}, as booleans. */
  default Tensor gt(Tensor other) {
    return Dispatch.apply(this, other, Compare.GT);
  }

  /** {@link #gt(Tensor)} with a number. */
  default Tensor gt(int other) {
    return gt(Literals.of(dtype(), other));
  }

  /** {@link #gt(Tensor)} with a number. */
  default Tensor gt(long other) {
    return gt(Literals.of(dtype(), other));
  }

  /** {@link #gt(Tensor)} with a number. */
  default Tensor gt(float other) {
    return gt(Literals.of(dtype(), other));
  }

  /** {@link #gt(Tensor)} with a number. */
  default Tensor gt(double other) {
    return gt(Literals.of(dtype(), other));
  }

  /** {@code this >= other}, as booleans. */
  default Tensor ge(Tensor other) {
    return Dispatch.apply(this, other, Compare.GE);
  }

  /** {@link #ge(Tensor)} with a number. */
  default Tensor ge(int other) {
    return ge(Literals.of(dtype(), other));
  }

  /** {@link #ge(Tensor)} with a number. */
  default Tensor ge(long other) {
    return ge(Literals.of(dtype(), other));
  }

  /** {@link #ge(Tensor)} with a number. */
  default Tensor ge(float other) {
    return ge(Literals.of(dtype(), other));
  }

  /** {@link #ge(Tensor)} with a number. */
  default Tensor ge(double other) {
    return ge(Literals.of(dtype(), other));
  }

  /** {@code this < other}, as booleans. */
  default Tensor lt(Tensor other) {
    return Dispatch.apply(this, other, Compare.LT);
  }

  /** {@link #lt(Tensor)} with a number. */
  default Tensor lt(int other) {
    return lt(Literals.of(dtype(), other));
  }

  /** {@link #lt(Tensor)} with a number. */
  default Tensor lt(long other) {
    return lt(Literals.of(dtype(), other));
  }

  /** {@link #lt(Tensor)} with a number. */
  default Tensor lt(float other) {
    return lt(Literals.of(dtype(), other));
  }

  /** {@link #lt(Tensor)} with a number. */
  default Tensor lt(double other) {
    return lt(Literals.of(dtype(), other));
  }

  /** {@code this <= other}, as booleans. */
  default Tensor le(Tensor other) {
    return Dispatch.apply(this, other, Compare.LE);
  }

  /** {@link #le(Tensor)} with a number. */
  default Tensor le(int other) {
    return le(Literals.of(dtype(), other));
  }

  /** {@link #le(Tensor)} with a number. */
  default Tensor le(long other) {
    return le(Literals.of(dtype(), other));
  }

  /** {@link #le(Tensor)} with a number. */
  default Tensor le(float other) {
    return le(Literals.of(dtype(), other));
  }

  /** {@link #le(Tensor)} with a number. */
  default Tensor le(double other) {
    return le(Literals.of(dtype(), other));
  }

  /** {@code this == other}, as booleans. */
  default Tensor eq(Tensor other) {
    return Dispatch.apply(this, other, Compare.EQ);
  }

  /** {@link #eq(Tensor)} with a number. */
  default Tensor eq(int other) {
    return eq(Literals.of(dtype(), other));
  }

  /** {@link #eq(Tensor)} with a number. */
  default Tensor eq(long other) {
    return eq(Literals.of(dtype(), other));
  }

  /** {@link #eq(Tensor)} with a number. */
  default Tensor eq(float other) {
    return eq(Literals.of(dtype(), other));
  }

  /** {@link #eq(Tensor)} with a number. */
  default Tensor eq(double other) {
    return eq(Literals.of(dtype(), other));
  }

  /** {@code this != other}, as booleans. It holds for NaN, unlike the other comparisons. */
  default Tensor ne(Tensor other) {
    return Dispatch.apply(this, other, Compare.NE);
  }

  /** {@link #ne(Tensor)} with a number. */
  default Tensor ne(int other) {
    return ne(Literals.of(dtype(), other));
  }

  /** {@link #ne(Tensor)} with a number. */
  default Tensor ne(long other) {
    return ne(Literals.of(dtype(), other));
  }

  /** {@link #ne(Tensor)} with a number. */
  default Tensor ne(float other) {
    return ne(Literals.of(dtype(), other));
  }

  /** {@link #ne(Tensor)} with a number. */
  default Tensor ne(double other) {
    return ne(Literals.of(dtype(), other));
  }

  /**
   * Logical on booleans and bitwise on integers, like {@link #or}, {@link #xor} and {@link #not}.
   */
  default Tensor and(Tensor other) {
    return Dispatch.apply(this, other, Binary.AND);
  }

  /** Logical on booleans and bitwise on integers. */
  default Tensor or(Tensor other) {
    return Dispatch.apply(this, other, Binary.OR);
  }

  /** Logical on booleans and bitwise on integers. */
  default Tensor xor(Tensor other) {
    return Dispatch.apply(this, other, Binary.XOR);
  }

  /** Logical on booleans and bitwise on integers. */
  default Tensor not() {
    return Dispatch.apply(this, Unary.NOT);
  }

  /**
   * The matrix product over the last two axes, with the others broadcast. A vector is a row on the
   * left and a column on the right.
   */
  default Tensor matmul(Tensor other) {
    return Dispatch.apply(this, other, Numerics::matmul);
  }

  /**
   * The sum along the axes given, or of everything. The other reductions take axes in the same way.
   */
  default Tensor sum(int... axes) {
    return reduce(axes, false, Reduction.SUM);
  }

  /**
   * With {@code keepDims}, the axis stays with size 1, so that the result broadcasts against this
   * tensor.
   */
  default Tensor sum(int axis, boolean keepDims) {
    return reduce(new int[] {axis}, keepDims, Reduction.SUM);
  }

  /** The product. */
  default Tensor prod(int... axes) {
    return reduce(axes, false, Reduction.PROD);
  }

  /**
   * With {@code keepDims}, the axis stays with size 1, so that the result broadcasts against this
   * tensor.
   */
  default Tensor prod(int axis, boolean keepDims) {
    return reduce(new int[] {axis}, keepDims, Reduction.PROD);
  }

  /**
   * The largest element: NaN if there is one, and the lowest value of the dtype if there are none.
   */
  default Tensor max(int... axes) {
    return reduce(axes, false, Reduction.MAX);
  }

  /**
   * With {@code keepDims}, the axis stays with size 1, so that the result broadcasts against this
   * tensor.
   */
  default Tensor max(int axis, boolean keepDims) {
    return reduce(new int[] {axis}, keepDims, Reduction.MAX);
  }

  /**
   * The smallest element: NaN if there is one, and the highest value of the dtype if there are
   * none.
   */
  default Tensor min(int... axes) {
    return reduce(axes, false, Reduction.MIN);
  }

  /**
   * With {@code keepDims}, the axis stays with size 1, so that the result broadcasts against this
   * tensor.
   */
  default Tensor min(int axis, boolean keepDims) {
    return reduce(new int[] {axis}, keepDims, Reduction.MIN);
  }

  /** Whether all of these booleans hold. */
  default Tensor all(int... axes) {
    return reduce(axes, false, Reduction.ALL);
  }

  /**
   * With {@code keepDims}, the axis stays with size 1, so that the result broadcasts against this
   * tensor.
   */
  default Tensor all(int axis, boolean keepDims) {
    return reduce(new int[] {axis}, keepDims, Reduction.ALL);
  }

  /** Whether any of these booleans holds. */
  default Tensor any(int... axes) {
    return reduce(axes, false, Reduction.ANY);
  }

  /**
   * With {@code keepDims}, the axis stays with size 1, so that the result broadcasts against this
   * tensor.
   */
  default Tensor any(int axis, boolean keepDims) {
    return reduce(new int[] {axis}, keepDims, Reduction.ANY);
  }

  /** The mean of a floating-point tensor; NaN if it is empty. */
  default Tensor mean(int... axes) {
    return mean(axes, false);
  }

  /**
   * With {@code keepDims}, the axis stays with size 1, so that the result broadcasts against this
   * tensor.
   */
  default Tensor mean(int axis, boolean keepDims) {
    return mean(new int[] {axis}, keepDims);
  }

  /**
   * The mean squared distance from the mean, of a floating-point tensor. It divides by the count,
   * not by one less.
   */
  default Tensor variance(int... axes) {
    return Dispatch.apply(this, x -> Statistics.VARIANCE.of(x, widen(axes), false));
  }

  /**
   * With {@code keepDims}, the axis stays with size 1, so that the result broadcasts against this
   * tensor.
   */
  default Tensor variance(int axis, boolean keepDims) {
    return Dispatch.apply(this, x -> Statistics.VARIANCE.of(x, new long[] {axis}, keepDims));
  }

  /** The square root of the {@link #variance}. Where that is 0, so is the gradient. */
  default Tensor std(int... axes) {
    return Dispatch.apply(this, x -> Statistics.DEVIATION.of(x, widen(axes), false));
  }

  /**
   * With {@code keepDims}, the axis stays with size 1, so that the result broadcasts against this
   * tensor.
   */
  default Tensor std(int axis, boolean keepDims) {
    return Dispatch.apply(this, x -> Statistics.DEVIATION.of(x, new long[] {axis}, keepDims));
  }

  /** The first index of the largest element along an axis, as int64. NaN is passed over. */
  default Tensor argmax(int axis) {
    return Dispatch.apply(this, x -> x.apply(new ArgReduce(true, ShapeRules.axis(axis, x.rank()))));
  }

  /** The first index of the smallest element along an axis, as int64. NaN is passed over. */
  default Tensor argmin(int axis) {
    return Dispatch.apply(
        this, x -> x.apply(new ArgReduce(false, ShapeRules.axis(axis, x.rank()))));
  }

  /**
   * Converts each element. Floats become integers by rounding toward zero, and integers that do not
   * fit wrap.
   */
  default Tensor cast(DType dtype) {
    return Dispatch.apply(this, x -> x.cast(dtype));
  }

  /** The same value on another device, such as {@code "CPU:1"}. */
  default Tensor to(String device) {
    return Ops.onDevice(device, () -> Dispatch.apply(this, Identity.COPY));
  }

  /** The same elements under other sizes, of which one may be -1 for whatever is left. */
  default Tensor reshape(long... sizes) {
    return Dispatch.apply(this, x -> x.reshape(sizes));
  }

  /** The same elements under another shape. */
  default Tensor reshape(Shape shape) {
    return reshape(shape.toArray());
  }

  /**
   * The leading sizes come from an integer scalar or vector, such as {@link #size(int)} or {@link
   * Ops#sizes}.
   */
  default Tensor reshape(Tensor leading, long... rest) {
    return Dispatch.apply(this, leading, (x, first) -> x.reshape(Sizes.join(first, rest)));
  }

  /** Each size comes from an integer scalar or vector. */
  default Tensor reshape(Tensor first, Tensor second, Tensor... rest) {
    return reshape(Ops.sizes(Stream.concat(Stream.of(first, second), Stream.of(rest)).toArray()));
  }

  /** Repeats the tensor along new leading axes, and along its axes of size 1. */
  default Tensor broadcastTo(long... sizes) {
    return Dispatch.apply(this, x -> x.broadcastTo(x.indices(sizes)));
  }

  /** The leading sizes come from an integer scalar or vector. */
  default Tensor broadcastTo(Tensor leading, long... rest) {
    return Dispatch.apply(this, leading, (x, first) -> x.broadcastTo(Sizes.join(first, rest)));
  }

  /** Inserts an axis of size 1. */
  default Tensor expandDims(int axis) {
    return Dispatch.apply(this, x -> Layouts.expandDims(x, axis));
  }

  /** Removes the axes given, which must have size 1, or else all axes of size 1. */
  default Tensor squeeze(int... axes) {
    return Dispatch.apply(this, x -> Layouts.squeeze(x, widen(axes)));
  }

  /** Puts the axes in the order given, or else reverses them. */
  default Tensor transpose(int... order) {
    return Dispatch.apply(
        this,
        x ->
            Layouts.transpose(
                x,
                order.length > 0
                    ? widen(order)
                    : LongStream.range(0, x.rank()).map(axis -> ~axis).toArray()));
  }

  /** Exchanges two axes. */
  default Tensor swapAxes(int first, int second) {
    return Dispatch.apply(this, x -> Layouts.swapAxes(x, first, second));
  }

  /**
   * {@code x[i, j, ...]}: drops one leading axis for each index. A negative index counts from the
   * end.
   */
  default Tensor get(long... indices) {
    return Dispatch.apply(
        this,
        x ->
            Indexing.get(
                x,
                Arrays.stream(indices)
                    .<Subscript>mapToObj(i -> new Subscript.At(x.index(i)))
                    .toList()));
  }

  /** {@code x[index]} for an integer scalar. To pick several, see {@link Ops#gather}. */
  default Tensor get(Tensor index) {
    return Dispatch.apply(
        this, index, (x, i) -> Indexing.get(x, List.of(new Subscript.At(Sizes.scalar(i)))));
  }

  /**
   * NumPy's basic indexing, as written between its brackets: {@code x.get("1:3, ::-1, None, ...")}.
   */
  default Tensor get(String subscripts) {
    return Dispatch.apply(this, x -> Indexing.get(x, Indexing.parse(x.emitter(), subscripts)));
  }

  /**
   * {@code start:stop} along one axis. Negative bounds count from the end, and bounds out of range
   * are clamped.
   */
  default Tensor slice(int axis, long start, long stop) {
    return slice(axis, Literals.of(DType.INT64, start), Literals.of(DType.INT64, stop));
  }

  /** The same with integer scalars as bounds. */
  default Tensor slice(int axis, Tensor start, Tensor stop) {
    return Dispatch.apply(
        List.of(this, start, stop),
        in -> Indexing.span(in.get(0), axis, Sizes.scalar(in.get(1)), Sizes.scalar(in.get(2))));
  }

  /**
   * A copy in which the part that {@link #get(String)} would give is {@code value}, which is
   * broadcast. A variable is not changed.
   */
  default Tensor with(String subscripts, Tensor value) {
    return update(Scatter.SCATTER_REPLACE, subscripts, value);
  }

  /**
   * A copy in which the row at an integer scalar is {@code value}, which is broadcast. A negative
   * index counts from the end, and one out of range is an error.
   */
  default Tensor with(Tensor index, Tensor value) {
    return Dispatch.apply(
        List.of(this, index, value),
        in ->
            Indexing.update(
                Scatter.SCATTER_REPLACE,
                in.get(0),
                List.of(new Subscript.At(Sizes.scalar(in.get(1)))),
                in.get(2)));
  }

  /** Like {@link #with(String, Tensor)}, but {@code value} is added to that part. */
  default Tensor withAdded(String subscripts, Tensor value) {
    return update(Scatter.SCATTER_ADD, subscripts, value);
  }

  /**
   * A copy that has {@code value} from {@code start} on along an axis. The start is an integer
   * scalar, and counts from the end if negative. A value that would reach past the end is an error.
   */
  default Tensor withSlice(int axis, Tensor start, Tensor value) {
    return Dispatch.apply(
        List.of(this, start, value),
        in -> Indexing.updateSpan(in.get(0), axis, Sizes.scalar(in.get(1)), in.get(2)));
  }

  private Tensor update(Scatter op, String subscripts, Tensor value) {
    return Dispatch.apply(
        this,
        value,
        (x, part) -> Indexing.update(op, x, Indexing.parse(x.emitter(), subscripts), part));
  }

  private Tensor reduce(int[] axes, boolean keepDims, Reduction kind) {
    return Dispatch.apply(
        this, x -> Numerics.over(x, widen(axes), (flat, all) -> flat.reduce(kind, all, keepDims)));
  }

  private Tensor mean(int[] axes, boolean keepDims) {
    return Dispatch.apply(
        this,
        x -> {
          require(
              x.dtype().isFloating(),
              "mean of %s: it takes floating-point numbers. Cast first.",
              x.type());
          return Numerics.over(x, widen(axes), (flat, all) -> Numerics.mean(flat, all, keepDims));
        });
  }

  private static long[] widen(int[] values) {
    return Arrays.stream(values).asLongStream().toArray();
  }
}
