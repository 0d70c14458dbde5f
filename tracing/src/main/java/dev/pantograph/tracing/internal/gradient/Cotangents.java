package dev.pantograph.tracing.internal.gradient;

import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;

/**
 * Sums of cotangents. A value may be used thousands of times, so the sum for a 16-bit float is kept
 * in float32 until it is complete.
 */
final class Cotangents {
  private Cotangents() {}

  static Expr add(Expr sum, Expr term) {
    return Numerics.add(Precision.widened(sum), Precision.widened(term));
  }

  /** A complete sum, in the dtype of the value that it belongs to. */
  static Expr finish(Expr sum, ValueType primal) {
    return valueOf(primal) instanceof TensorType type ? sum.cast(type.dtype()) : sum;
  }

  /**
   * Restores sizes that are known of a value, but that the rule for its cotangent lost track of.
   */
  static Expr refined(Expr cotangent, ValueType primal) {
    return valueOf(primal) instanceof TensorType type
        ? Layouts.assuming(cotangent, type.shape())
        : cotangent;
  }

  private static ValueType valueOf(ValueType primal) {
    return primal instanceof ResourceType variable ? variable.value() : primal;
  }
}
