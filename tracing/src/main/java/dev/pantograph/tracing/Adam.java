package dev.pantograph.tracing;

import java.util.List;
import java.util.function.Supplier;

/** The Adam optimizer (Kingma and Ba, 2015). Its state is made at once, not on first use. */
public final class Adam implements Optimizer {
  private final Moments moments;
  private final Supplier<Tensor> rate;

  /** With rate 0.001, betas 0.9 and 0.999, and epsilon 1e-8. */
  public Adam(List<Variable> variables) {
    this(variables, 0.001);
  }

  /** With betas 0.9 and 0.999, and epsilon 1e-8. */
  public Adam(List<Variable> variables, double rate) {
    this(variables, rate, Moments.BETA1, Moments.BETA2, Moments.EPSILON);
  }

  /** The betas are the decay rates of the first and second moments. */
  public Adam(List<Variable> variables, double rate, double beta1, double beta2, double epsilon) {
    this(variables, () -> Tensor.scalar(rate), beta1, beta2, epsilon);
  }

  /**
   * The rate is a scalar. If it is a variable, each step reads it, so assigning it causes no new
   * trace.
   */
  public Adam(List<Variable> variables, Tensor rate) {
    this(variables, rate, Moments.BETA1, Moments.BETA2, Moments.EPSILON);
  }

  /** With a scalar rate, as in {@link #Adam(List, Tensor)}, and betas of one's own. */
  public Adam(List<Variable> variables, Tensor rate, double beta1, double beta2, double epsilon) {
    this(variables, () -> rate, beta1, beta2, epsilon);
    Optimizers.keep(rate);
  }

  private Adam(
      List<Variable> variables, Supplier<Tensor> rate, double beta1, double beta2, double epsilon) {
    this.moments = new Moments(variables, beta1, beta2, epsilon);
    this.rate = rate;
  }

  @Override
  public void apply(Gradients gradients) {
    moments.apply(gradients, step -> rate.get(), 0);
  }

  /**
   * The optimizer's own variables: the step count, the first moments, then the second moments. The
   * moments of a 16-bit variable are float32.
   */
  @Override
  public List<Variable> state() {
    return moments.state();
  }
}
