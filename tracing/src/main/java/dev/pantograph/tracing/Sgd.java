package dev.pantograph.tracing;

import dev.pantograph.tracing.internal.dispatch.Components;
import java.util.List;
import java.util.function.Supplier;

/**
 * Gradient descent with momentum: {@code v = momentum * v + gradient}, then {@code w -= rate * v}.
 */
public final class Sgd implements Optimizer {
  private final List<Variable> variables;
  private final Supplier<Tensor> rate;
  private final double momentum;
  private final List<Variable> velocities;

  /** Without momentum. */
  public Sgd(List<Variable> variables, double rate) {
    this(variables, rate, 0);
  }

  /** With a fixed rate. */
  public Sgd(List<Variable> variables, double rate, double momentum) {
    this(variables, () -> Tensor.scalar(rate), momentum);
  }

  /**
   * The rate is a scalar. If it is a variable, each step reads it, so assigning it causes no new
   * trace.
   */
  public Sgd(List<Variable> variables, Tensor rate, double momentum) {
    this(variables, () -> rate, momentum);
    Optimizers.keep(rate);
  }

  private Sgd(List<Variable> variables, Supplier<Tensor> rate, double momentum) {
    this.variables = Optimizers.trainable(variables);
    this.rate = rate;
    this.momentum = Optimizers.decay("momentum", momentum);
    this.velocities = momentum == 0 ? List.of() : Optimizers.slots(variables);
  }

  @Override
  public void apply(Gradients gradients) {
    for (int i : Optimizers.withGradients(variables, gradients)) {
      Components.onEach(variables.get(i), () -> update(i, gradients.get(variables.get(i))));
    }
  }

  private void update(int position, Tensor gradient) {
    Tensor step = Optimizers.widened(gradient);
    if (momentum != 0) {
      step = velocities.get(position).mul(momentum).add(step);
      velocities.get(position).assign(step);
    }
    Variable variable = variables.get(position);
    variable.assignSub(Optimizers.rounded(step.mul(rate.get().cast(step.dtype())), variable));
  }

  /**
   * The optimizer's own variables: the velocities, if it has momentum. That of a 16-bit variable is
   * float32.
   */
  @Override
  public List<Variable> state() {
    return velocities;
  }
}
