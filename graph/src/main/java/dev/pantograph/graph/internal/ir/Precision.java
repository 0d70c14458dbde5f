package dev.pantograph.graph.internal.ir;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * The rule for 16-bit floats, which are for storage: an op computes in float32 and rounds its
 * result once.
 */
public final class Precision {
  private Precision() {}

  public static boolean isNarrow(DType dtype) {
    return dtype == DType.FLOAT16 || dtype == DType.BFLOAT16;
  }

  public static boolean isNarrow(ValueType type) {
    return type instanceof TensorType tensor && isNarrow(tensor.dtype());
  }

  /** A 16-bit float as float32, and anything else as it is. */
  public static Expr widened(Expr x) {
    return isNarrow(x.type()) ? x.cast(DType.FLOAT32) : x;
  }

  public static Expr roundedOnce(Expr x, UnaryOperator<Expr> formula) {
    return roundedOnce(List.of(x), in -> formula.apply(in.get(0)));
  }

  public static Expr roundedOnce(List<Expr> inputs, Function<List<Expr>, Expr> formula) {
    return eachRoundedOnce(inputs, in -> List.of(formula.apply(in))).get(0);
  }

  /**
   * Runs a formula in float32 if its floats all have one 16-bit dtype. Mixed dtypes reach it as
   * they are, for it to refuse.
   */
  public static List<Expr> eachRoundedOnce(List<Expr> inputs, UnaryOperator<List<Expr>> formula) {
    DType floats = null;
    for (Expr input : inputs) {
      if (input.type() instanceof TensorType type && type.dtype().isFloating()) {
        if (!isNarrow(type) || (floats != null && floats != type.dtype())) {
          return formula.apply(inputs);
        }
        floats = type.dtype();
      }
    }
    return floats == null ? formula.apply(inputs) : inFloat32(floats, inputs, formula);
  }

  /** Widens the inputs, and rounds the float32 results to {@code narrow}. */
  public static List<Expr> inFloat32(
      DType narrow, List<Expr> inputs, UnaryOperator<List<Expr>> formula) {
    return formula.apply(inputs.stream().map(Precision::widened).toList()).stream()
        .map(result -> result.dtype() == DType.FLOAT32 ? result.cast(narrow) : result)
        .toList();
  }
}
