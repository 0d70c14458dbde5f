package dev.pantograph.tracing;

import java.util.List;

/**
 * Changes variables by their gradients. The variables may be on a parallel device, or packed, and
 * every component is then changed.
 */
public interface Optimizer {
  /** Takes one step. A variable without a gradient is left alone. */
  void apply(Gradients gradients);

  /**
   * The variables that the optimizer keeps between steps, always in the same order. A checkpoint of
   * the optimizer holds these.
   */
  List<Variable> state();
}
