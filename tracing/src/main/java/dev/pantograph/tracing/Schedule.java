package dev.pantograph.tracing;

import dev.pantograph.graph.DType;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import java.io.Serializable;

/**
 * A learning rate that depends on the step. It is computed in the graph, so a new rate causes no
 * new trace.
 */
@FunctionalInterface
public interface Schedule extends Serializable {
  /** The float32 rate for an int64 scalar, which is 0 for the first step. */
  Tensor at(Tensor step);

  /**
   * Moves evenly from {@code start} to {@code end} in so many steps, and stays there. With no steps
   * it stays at {@code start}.
   */
  static Schedule linear(double start, double end, long steps) {
    SourceLines.require(steps >= 0, "a schedule's steps must be at least 0, not %d.", steps);
    return step -> progress(step, 0, steps).mul(end - start).add(start).cast(DType.FLOAT32);
  }

  /**
   * Rises evenly from 0 to {@code peak}, falls along half a cosine to {@code end}, and stays there.
   * {@code totalSteps} includes the warm-up.
   */
  static Schedule warmupCosine(double peak, long warmupSteps, long totalSteps, double end) {
    SourceLines.require(
        warmupSteps >= 0 && totalSteps > warmupSteps,
        "a warm-up of %d steps does not fit %d steps in all. The total includes it, and must be"
            + " larger.",
        warmupSteps,
        totalSteps);
    return step -> {
      Tensor falling =
          Ops.cos(progress(step, warmupSteps, totalSteps - warmupSteps).mul(Math.PI))
              .add(1)
              .mul((peak - end) / 2)
              .add(end);
      return Ops.where(step.lt(warmupSteps), progress(step, 0, warmupSteps).mul(peak), falling)
          .cast(DType.FLOAT32);
    };
  }

  /** From 0 to 1 over some steps, in float64. */
  private static Tensor progress(Tensor step, long first, long steps) {
    return Ops.clip(step.cast(DType.FLOAT64).sub(first), 0, (double) steps).div(Math.max(1, steps));
  }
}
