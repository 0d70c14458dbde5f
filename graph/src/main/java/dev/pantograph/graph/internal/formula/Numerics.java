package dev.pantograph.graph.internal.formula;

import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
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
import java.util.stream.DoubleStream;

/** Arithmetic that is a formula over the primitives. */
public final class Numerics {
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
            ? DType.INT64
            : x.dtype() == DType.FLOAT64 ? DType.FLOAT64 : DType.FLOAT32;
    Expr sum = x.cast(wide).reduce(Reduction.SUM, axes, keepDims);
    Expr count = Sizes.product(x, axes).cast(wide);
    return (wide.isInteger()
            ? sum.apply(Binary.TRUNCATE_DIV, count.max(count.like(1)))
            : sum.div(count))
        .cast(x.dtype());
  }

  public static Expr floorDiv(Expr x, Expr y) {
    return x.dtype().isFloating() ? x.div(y).apply(Unary.FLOOR) : x.apply(Binary.FLOOR_DIV, y);
  }

  public static Expr truncateDiv(Expr x, Expr y) {
    if (!x.dtype().isFloating()) {
      return x.apply(Binary.TRUNCATE_DIV, y);
    }
    Expr quotient = x.div(y);
    return quotient.lt(0).select(quotient.apply(Unary.CEIL), quotient.apply(Unary.FLOOR));
  }

  /**
   * Zero where the divisor is. The division never sees that zero, so the gradient is finite too.
   */
  public static Expr divNoNan(Expr x, Expr y) {
    Expr zero = y.eq(0);
    return zero.select(x.like(0), x.div(zero.select(y.like(1), y)));
  }

  /**
   * A cotangent over the reciprocal of a slope. Where the slope is infinite and nothing depends on
   * the result, it is 0 rather than NaN. It stays linear in the cotangent everywhere else, as
   * higher derivatives need.
   */
  public static Expr slope(Expr cotangent, Expr divisor) {
    return cotangent.div(
        cotangent.eq(0).apply(Binary.AND, divisor.eq(0)).select(divisor.like(1), divisor));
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
    return x.gt(0).select(x, x.mul(slope));
  }

  /**
   * In float32, a Chebyshev fit with a relative error of about 1e-7 (Press et al., Numerical
   * Recipes). In float64 it is {@code 1 - erf(x)}, which is exact only in absolute terms.
   */
  public static Expr erfc(Expr input) {
    if (input.dtype() == DType.FLOAT64) {
      return input.like(1).sub(input.apply(Unary.ERF));
    }
    Expr x = Networks.widened(input);
    Expr t = x.like(2).div(x.lt(0).select(x.neg(), x).add(2));
    Expr fit =
        DoubleStream.of(
                0.17087277,
                -0.82215223,
                1.48851587,
                -1.13520398,
                0.27886807,
                -0.18628806,
                0.09678418,
                0.37409196,
                1.00002368,
                -1.26551223)
            .mapToObj(x::like)
            .reduce((sum, next) -> sum.mul(t).add(next))
            .orElseThrow();
    Expr tail = t.mul(fit.sub(x.square()).apply(Unary.EXP));
    return x.lt(0).select(x.like(2).sub(tail), tail).cast(input.dtype());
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

  /** Some value of a type, as cheap as can be, for a result that will never be read. */
  public static Expr placeholder(Emitter emitter, ValueType type) {
    if (type instanceof ListType list) {
      return zero(emitter, DType.INT32).apply(new ListOp(ListOp.Kind.RESERVE, list.element()));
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
}
