package dev.pantograph.graph.internal.formula;

import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Composite;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ListType;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;

/** Arithmetic that is a formula over the primitives. */
public final class Numerics {
  /** Beside the square of a larger number, 1 is lost in any float. */
  private static final double HUGE = 0x1p28;

  private Numerics() {}

  /**
   * Applies a reduction to the axes given, or if there are none, to all elements, whether or not
   * the rank is known.
   */
  public static Expr over(Expr x, long[] axes, BiFunction<Expr, List<Integer>, Expr> reduction) {
    if (axes.length > 0) {
      return reduction.apply(x, ShapeRules.axes(axes, x.rank()));
    }
    Expr ranked = x.shape().hasRank() ? x : x.reshape(-1);
    return reduction.apply(ranked, ShapeRules.axisRange(0, ranked.rank()));
  }

  /** For integers, the mean is rounded toward zero. */
  public static Expr mean(Expr x, List<Integer> axes, boolean keepDims) {
    DType wide =
        x.dtype().isInteger()
            ? (x.dtype() == DType.UINT64 ? DType.UINT64 : DType.INT64)
            : x.dtype() == DType.FLOAT64 ? DType.FLOAT64 : DType.FLOAT32;
    Expr sum = x.cast(wide).reduce(Reduction.SUM, axes, keepDims);
    Expr count = Sizes.product(x, axes).cast(wide);
    return (wide.isInteger()
            ? sum.apply(Binary.TRUNCATE_DIV, count.max(count.like(1)))
            : sum.div(count))
        .cast(x.dtype());
  }

  public static Expr floorDiv(Expr x, Expr y) {
    return x.dtype().isFloating()
        ? roundedQuotient(x, y, quotient -> quotient.apply(Unary.FLOOR))
        : x.apply(Binary.FLOOR_DIV, y);
  }

  public static Expr truncateDiv(Expr x, Expr y) {
    if (!x.dtype().isFloating()) {
      return x.apply(Binary.TRUNCATE_DIV, y);
    }
    return roundedQuotient(
        x,
        y,
        quotient -> quotient.lt(0).select(quotient.apply(Unary.CEIL), quotient.apply(Unary.FLOOR)));
  }

  private static Expr roundedQuotient(Expr x, Expr y, UnaryOperator<Expr> round) {
    return Precision.roundedOnce(List.of(x, y), in -> round.apply(in.get(0).div(in.get(1))));
  }

  /**
   * Zero where the divisor is. The division never sees that zero, so the gradient is finite too.
   */
  public static Expr divNoNan(Expr x, Expr y) {
    Expr zero = y.eq(0);
    return zero.select(x.like(0), x.div(zero.select(y.like(1), y)));
  }

  /**
   * {@code x / y}, but 0 where x is. With a cotangent as x, an infinite slope does no harm where
   * nothing depends on it. Only a y of 0 or NaN is replaced, so the derivatives at 0 are the
   * quotient's.
   */
  public static Expr xDivY(Expr x, Expr y) {
    Expr divides = y.apply(Unary.ABS).gt(0);
    return x.div(divides.apply(Binary.OR, x.eq(0).apply(Unary.NOT)).select(y, y.like(1)));
  }

  public static Expr isNan(Expr x) {
    return x.apply(Compare.NE, x);
  }

  public static Expr isInf(Expr x) {
    return x.dtype().isFloating() ? x.apply(Unary.ABS).eq(Double.POSITIVE_INFINITY) : isNan(x);
  }

  public static Expr isFinite(Expr x) {
    return x.dtype().isFloating() ? x.apply(Unary.ABS).lt(Double.POSITIVE_INFINITY) : x.eq(x);
  }

  public static Expr leakyRelu(Expr x, double slope) {
    require(
        x.dtype().isFloating(),
        "leakyRelu of %s: it takes floating-point numbers. Cast first.",
        x.type());
    return Precision.roundedOnce(x, wide -> wide.gt(0).select(wide, wide.mul(slope)));
  }

  /**
   * {@code x * y}, but 0 where y is. Here and in {@link #xLogY}, only an operand that is not finite
   * is replaced, so the derivatives at 0 are the product's.
   */
  public static Expr mulNoNan(Expr x, Expr y) {
    return y.eq(0).apply(Binary.AND, isFinite(x).apply(Unary.NOT)).select(x.like(0), x).mul(y);
  }

  /** {@code x * log(y)}, but 0 where x is. */
  public static Expr xLogY(Expr x, Expr y) {
    Expr hasLogarithm = y.gt(0).apply(Binary.AND, isFinite(y));
    return x.mul(
        hasLogarithm
            .apply(Binary.OR, x.eq(0).apply(Unary.NOT))
            .select(y, y.like(1))
            .apply(Unary.LOG));
  }

  /** The cotangent of x for {@code y = 1 / sqrt(x)}. It is 0 wherever that of y is. */
  public static Expr rsqrtGradient(Expr y, Expr cotangent) {
    Expr finite =
        cotangent.eq(0).apply(Binary.AND, isFinite(y).apply(Unary.NOT)).select(y.like(0), y);
    return cotangent.mul(-0.5).mul(finite).mul(finite).mul(finite);
  }

  public static Expr clip(Expr x, Expr low, Expr high) {
    return x.min(high).max(low);
  }

  /** Adds tensors, or lists of them element by element. */
  public static Expr add(Expr a, Expr b) {
    return a.type() instanceof ListType list
        ? a.apply(new ListOp(ListOp.Kind.ADD, list.element()), b)
        : a.add(b);
  }

  /** Zeros in the shape of a tensor, of a list's elements, or of a variable's value. */
  public static Expr zerosLike(Expr x) {
    if (x.type() instanceof ListType list) {
      return x.apply(new ListOp(ListOp.Kind.ZEROS_LIKE, list.element()));
    }
    if (x.type() instanceof ResourceType variable) {
      TensorType value = variable.value();
      return value.isStatic()
          ? zero(x.emitter(), value.dtype()).broadcastTo(x.indices(value.shape().toArray()))
          : zerosLike(x.apply(VariableOp.READ));
    }
    return zero(x.emitter(), x.dtype()).broadcastTo(x.sizes());
  }

  /** A scalar zero, false or empty string. */
  public static Expr zero(Emitter emitter, DType dtype) {
    return emitter.wrap(HostArray.zeros(TensorType.of(dtype)));
  }

  /**
   * A list that will hold at most {@code capacity} elements, which is an int32 scalar, or -1 if
   * nobody knows.
   */
  public static Expr emptyList(Expr capacity, ValueType element) {
    return capacity.apply(new ListOp(ListOp.Kind.EMPTY, element));
  }

  /** Some value of a type, as cheap as can be, for a result that will never be read. */
  public static Expr placeholder(Emitter emitter, ValueType type) {
    if (type instanceof ListType list) {
      return emptyList(emitter.wrap(HostArray.scalar(DType.INT32, -1)), list.element());
    }
    if (!(type instanceof TensorType tensor)) {
      throw unimplemented("a branch or loop cannot give a %s as a result.", type);
    }
    Expr zero = zero(emitter, tensor.dtype());
    return tensor.shape().hasRank()
        ? zero.broadcastTo(zero.indices(tensor.assuming(0).shape().toArray()))
        : zero;
  }

  /** NumPy's matmul, in which a vector stands for a row on the left and a column on the right. */
  public static Expr matmul(Expr left, Expr right) {
    boolean row = left.rank() == 1;
    boolean column = right.rank() == 1;
    Expr product =
        (row ? Layouts.expandDims(left, 0) : left)
            .apply(new MatMul(false, false), column ? Layouts.expandDims(right, 1) : right);
    product = row ? Layouts.squeeze(product, -2) : product;
    return column ? Layouts.squeeze(product, -1) : product;
  }

  /** Applies an op that works on the last axis to another. */
  public static Expr along(Expr x, long axis, Composite op) {
    return Layouts.swapAxes(Layouts.swapAxes(x, axis, -1).apply(op), axis, -1);
  }

  public static Expr asinh(Expr x) {
    Expr size = x.ge(0).select(x, x.neg());
    Expr large = size.gt(HUGE);
    Expr small = large.select(x.like(0), size);
    Expr result =
        large.select(
            doubledLog(large.select(size, x.like(1))),
            small
                .add(small.square().div(small.square().add(1).apply(Unary.SQRT).add(1)))
                .apply(Unary.LOG1P));
    return x.ge(0).select(result, result.neg());
  }

  public static Expr acosh(Expr x) {
    Expr large = x.gt(HUGE);
    Expr excess = large.select(x.like(2), x).add(-1);
    return large.select(
        doubledLog(large.select(x, x.like(1))),
        excess
            .add(excess.apply(Unary.SQRT).mul(excess.add(2).apply(Unary.SQRT)))
            .apply(Unary.LOG1P));
  }

  public static Expr atanh(Expr x) {
    return x.apply(Unary.LOG1P).sub(x.neg().apply(Unary.LOG1P)).mul(0.5);
  }

  private static Expr doubledLog(Expr x) {
    return x.apply(Unary.LOG).add(Math.log(2));
  }

  /** An integer quotient is rounded toward zero. */
  public static Expr divide(Expr x, Expr y) {
    return x.dtype().isInteger() ? x.apply(Binary.TRUNCATE_DIV, y) : x.div(y);
  }
}
