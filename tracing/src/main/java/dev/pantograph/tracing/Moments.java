package dev.pantograph.tracing;

import dev.pantograph.graph.DType;
import dev.pantograph.tracing.internal.dispatch.Components;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** What {@link Adam} and {@link AdamW} keep of the gradients, and the step that they make of it. */
final class Moments {
  static final double BETA1 = 0.9;
  static final double BETA2 = 0.999;
  static final double EPSILON = 1e-8;

  private final List<Variable> variables;
  private final double beta1;
  private final double beta2;
  private final double epsilon;
  private final Variable steps;
  private final List<Variable> means;
  private final List<Variable> squares;

  Moments(List<Variable> variables, double beta1, double beta2, double epsilon) {
    this.variables = Optimizers.trainable(variables);
    this.beta1 = Optimizers.decay("beta1", beta1);
    this.beta2 = Optimizers.decay("beta2", beta2);
    this.epsilon = epsilon;
    this.steps = Optimizers.counter(variables);
    this.means = Optimizers.slots(variables);
    this.squares = Optimizers.slots(variables);
  }

  /** {@code schedule} is given the number of steps before this one. */
  void apply(Gradients gradients, UnaryOperator<Tensor> schedule, double weightDecay) {
    int[] positions = Optimizers.withGradients(variables, gradients);
    Components.onEach(steps, () -> step(gradients, positions, schedule, weightDecay));
  }

  private void step(
      Gradients gradients, int[] positions, UnaryOperator<Tensor> schedule, double weightDecay) {
    steps.assignAdd(Tensor.scalar(1L));
    Tensor taken = steps.read();
    // The corrections are worked out in float64: in float32, 1 - 0.999 keeps only four digits.
    Tensor count = taken.cast(DType.FLOAT64);
    Tensor rate = Optimizers.rate(schedule.apply(taken.sub(1))).cast(DType.FLOAT64);
    Tensor stepSize = rate.div(Tensor.scalar(beta1).pow(count).rsub(1));
    Tensor squareScale = Tensor.scalar(beta2).pow(count).rsub(1).rdiv(1);
    for (int i : positions) {
      Variable variable = variables.get(i);
      Components.onEach(
          variable,
          () -> {
            Tensor gradient = Optimizers.widened(gradients.get(variable));
            DType dtype = gradient.dtype();
            Tensor mean = means.get(i).mul(beta1).add(gradient.mul(1 - beta1));
            Tensor square = squares.get(i).mul(beta2).add(Ops.square(gradient).mul(1 - beta2));
            Tensor step =
                mean.mul(stepSize.cast(dtype))
                    .div(Ops.sqrt(square.mul(squareScale.cast(dtype))).add(epsilon));
            if (weightDecay != 0) {
              step = step.add(Optimizers.widened(variable).mul(rate.mul(weightDecay).cast(dtype)));
            }
            means.get(i).assign(mean);
            squares.get(i).assign(square);
            variable.assignSub(Optimizers.rounded(step, variable));
          });
    }
  }

  List<Variable> state() {
    return Stream.of(List.of(steps), means, squares).flatMap(List::stream).toList();
  }
}
