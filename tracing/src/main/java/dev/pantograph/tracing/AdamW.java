package dev.pantograph.tracing;

import static java.util.Objects.requireNonNull;

import dev.pantograph.tracing.internal.bytecode.BytecodeInterpreter;
import dev.pantograph.tracing.internal.bytecode.Closure;
import dev.pantograph.tracing.internal.classfile.ClassFiles;
import dev.pantograph.tracing.internal.classfile.Members;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.util.List;

/**
 * {@link Adam} with decoupled weight decay (Loshchilov and Hutter, 2019). A step is {@code w -=
 * rate * (adam + weightDecay * w)}. To spare some variables the decay, such as biases, give them an
 * optimizer of their own.
 */
public final class AdamW implements Optimizer {
  private static final Method AT =
      requireNonNull(
          Members.resolve(Schedule.class, "at", MethodType.methodType(Tensor.class, Tensor.class)));

  private final Moments moments;
  private final Schedule rate;
  private final double weightDecay;

  /** With a fixed rate, betas 0.9 and 0.999, and epsilon 1e-8. */
  public AdamW(List<Variable> variables, double rate, double weightDecay) {
    this(variables, step -> Tensor.scalar(rate), weightDecay);
  }

  /** With betas 0.9 and 0.999, and epsilon 1e-8. The first step reads the schedule at 0. */
  public AdamW(List<Variable> variables, Schedule rate, double weightDecay) {
    this(variables, rate, weightDecay, Moments.BETA1, Moments.BETA2, Moments.EPSILON);
  }

  /** The betas are the decay rates of the first and second moments. */
  public AdamW(
      List<Variable> variables,
      Schedule rate,
      double weightDecay,
      double beta1,
      double beta2,
      double epsilon) {
    SourceLines.require(
        weightDecay >= 0, "a weight decay must be at least 0, not %s.", weightDecay);
    this.moments = new Moments(variables, beta1, beta2, epsilon);
    this.rate = requireNonNull(rate);
    this.weightDecay = weightDecay;
  }

  @Override
  public void apply(Gradients gradients) {
    moments.apply(gradients, this::rateAt, weightDecay);
  }

  /** A trace follows a user's schedule as it does any other code of theirs. */
  private Tensor rateAt(Tensor step) {
    return BytecodeInterpreter.active() == null || ClassFiles.isOwn(rate.getClass())
        ? rate.at(step)
        : (Tensor) requireNonNull(Closure.virtual(AT, rate).call(step));
  }

  /** The same as {@link Adam#state}. */
  @Override
  public List<Variable> state() {
    return moments.state();
  }
}
