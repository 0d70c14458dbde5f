package dev.pantograph.runtime.internal.plan;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Select;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Rewrites ops into the forms that the CPU has kernels for. */
final class HostForms {
  private HostForms() {}

  /** A {@link Simplifier.Rule}. */
  static @Nullable Expr rewrite(Op op, List<Expr> inputs) {
    Expr form = widened(op, inputs);
    form = form != null ? form : Leaders.replacing(op, inputs);
    return form != null ? form : ConvolutionForms.reduce(op, inputs);
  }

  /**
   * Kernels only move and cast 16-bit floats and bytes. So arithmetic on those is done in 32 bits,
   * and its result is rounded or wrapped.
   */
  private static @Nullable Expr widened(Op op, List<Expr> inputs) {
    boolean computes =
        (op instanceof Elementwise && !(op instanceof Cast))
            || op instanceof Reduce
            || op instanceof MatMul
            || op instanceof Convolution;
    DType narrow = computes ? inputs.get(op instanceof Select ? 1 : 0).dtype() : null;
    // What a reduction of nothing gives depends on the dtype.
    if (narrow == null
        || !(narrow == DType.UINT8 || Precision.isNarrow(narrow))
        || inputs.get(0).shape().elementCount() == 0) {
      return null;
    }
    DType wide = narrow.isFloating() ? DType.FLOAT32 : DType.INT32;
    Expr result =
        inputs
            .get(0)
            .emitter()
            .apply(
                op,
                inputs.stream()
                    .map(input -> input.dtype() == narrow ? input.cast(wide) : input)
                    .toList())
            .get(0);
    return op instanceof Compare ? result : result.cast(narrow);
  }
}
