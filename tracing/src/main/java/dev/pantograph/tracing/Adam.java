package dev.pantograph.tracing;

import dev.pantograph.graph.DType;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The Adam optimizer (Kingma and Ba, 2015). Its state is made at once, not on first use. */
public final class Adam {
  private static final double BETA1 = 0.9;
  private static final double BETA2 = 0.999;
  private static final double EPSILON = 1e-8;

  private final List<Variable> variables;
  private final Supplier<Tensor> rate;
  private final double beta1;
  private final double beta2;
  private final double epsilon;
  private final Variable steps = Variable.of(Tensor.scalar(0L));
  private final List<Variable> means;
  private final List<Variable> squares;

  /** With rate 0.001, betas 0.9 and 0.999, and epsilon 1e-8. */
  public Adam(List<Variable> variables) {
    this(variables, 0.001);
  }

  /** With betas 0.9 and 0.999, and epsilon 1e-8. */
  public Adam(List<Variable> variables, double rate) {
    this(variables, rate, BETA1, BETA2, EPSILON);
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
    this(variables, rate, BETA1, BETA2, EPSILON);
  }

  /** With a scalar rate, as in {@link #Adam(List, Tensor)}, and betas of one's own. */
  public Adam(List<Variable> variables, Tensor rate, double beta1, double beta2, double epsilon) {
    this(variables, () -> rate, beta1, beta2, epsilon);
    Optimizers.rate(rate);
  }

  private Adam(
      List<Variable> variables, Supplier<Tensor> rate, double beta1, double beta2, double epsilon) {
    this.variables = Optimizers.trainable(variables);
    this.rate = rate;
    this.beta1 = Optimizers.decay("beta1", beta1);
    this.beta2 = Optimizers.decay("beta2", beta2);
    this.epsilon = epsilon;
    this.means = Optimizers.slots(variables);
    this.squares = Optimizers.slots(variables);
  }

  /** Takes one step. A variable without a gradient is left alone. */
  public void apply(Gradients gradients) {
    int[] positions = Optimizers.withGradients(variables, gradients);
    steps.assignAdd(Tensor.scalar(1L));
    // The corrections are worked out in float64: in float32, 1 - 0.999 keeps only four digits.
    Tensor count = steps.cast(DType.FLOAT64);
    Tensor stepSize = rate.get().cast(DType.FLOAT64).div(Tensor.scalar(beta1).pow(count).rsub(1));
    Tensor squareScale = Tensor.scalar(beta2).pow(count).rsub(1).rdiv(1);
    for (int i : positions) {
      Tensor gradient = Optimizers.widened(gradients.get(variables.get(i)));
      DType dtype = gradient.dtype();
      Tensor mean = means.get(i).mul(beta1).add(gradient.mul(1 - beta1));
      Tensor square = squares.get(i).mul(beta2).add(Ops.square(gradient).mul(1 - beta2));
      Tensor step =
          mean.mul(stepSize.cast(dtype))
              .div(Ops.sqrt(square.mul(squareScale.cast(dtype))).add(epsilon));
      means.get(i).assign(mean);
      squares.get(i).assign(square);
      variables.get(i).assignSub(Optimizers.rounded(step, variables.get(i)));
    }
  }

  /**
   * The optimizer's own variables: the step count, the first moments, then the second moments. The
   * moments of a 16-bit variable are float32.
   */
  public List<Variable> state() {
    return Stream.of(List.of(steps), means, squares).flatMap(List::stream).toList();
  }
}
