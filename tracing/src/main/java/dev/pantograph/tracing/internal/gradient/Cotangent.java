package dev.pantograph.tracing.internal.gradient;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The sum of what has flowed back to one value. A value may be used thousands of times, so the sum
 * for a 16-bit float is kept in float32 until it is complete.
 */
final class Cotangent {
  private @Nullable Expr dense;

  /** They wait for a dense term, so as to be added into that and not into zeros. */
  private final List<Patch> patches = new ArrayList<>();

  /**
   * What the earlier turns of an enclosing loop gave. A branch or a loop adds its own terms into
   * that, since a sum of its own would cost a whole tensor for each row that it looked up.
   */
  private @Nullable Expr carried;

  static Expr add(Expr sum, Expr term) {
    return Numerics.add(Precision.widened(sum), Precision.widened(term));
  }

  void add(Expr term) {
    dense = dense == null ? term : add(dense, term);
  }

  void add(Patch patch) {
    patches.add(patch);
  }

  void carry(Expr total) {
    carried = total;
  }

  /** Hands over what it carries, if anything. */
  @Nullable Expr takeCarried() {
    Expr total = carried;
    carried = null;
    return total;
  }

  boolean hasPatches() {
    return !patches.isEmpty();
  }

  /** Takes in the terms of another sum. */
  void addAll(Cotangent other) {
    if (other.dense != null) {
      add(other.dense);
    }
    patches.addAll(other.patches);
  }

  /** The sum so far, which may be wider than its value. */
  Expr total() {
    Expr earlier = takeCarried();
    if (earlier != null) {
      add(earlier);
    }
    patches.forEach(patch -> dense = patch.addedTo(dense));
    patches.clear();
    return requireNonNull(dense);
  }

  /** The complete sum, in the dtype of the value that it belongs to. */
  Expr finish(ValueType primal) {
    return valueOf(primal) instanceof TensorType type ? total().cast(type.dtype()) : total();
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
