package dev.pantograph.tracing;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.tracing.internal.dispatch.SourceLines.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.tracing.internal.dispatch.Components;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import dev.pantograph.tracing.internal.dispatch.VariableHandle;
import java.util.List;
import java.util.stream.IntStream;

/** What the optimizers have in common. */
final class Optimizers {
  private Optimizers() {}

  static List<Variable> trainable(List<Variable> variables) {
    require(
        variables.stream().allMatch(variable -> variable.dtype().isFloating()),
        "an optimizer takes floating-point variables.");
    require(
        variables.stream().distinct().count() == variables.size(),
        "an optimizer was given the same variable twice.");
    return List.copyOf(variables);
  }

  static Tensor rate(Tensor rate) {
    require(
        rate.dtype().isFloating() && rate.shape().equals(Shape.of()),
        "a learning rate must be a floating-point scalar, not %s%s.",
        rate.dtype(),
        rate.shape());
    return rate;
  }

  /** Checks a rate that an optimizer is to hold on to. */
  static void keep(Tensor rate) {
    TensorHandle.unread(rate(rate)).outliveScopes();
  }

  static double decay(String name, double value) {
    require(value >= 0 && value < 1, "%s must be at least 0 and less than 1, not %s.", name, value);
    return value;
  }

  /** A variable of zeros for each variable, in the dtype that its steps are computed in. */
  static List<Variable> slots(List<Variable> variables) {
    return variables.stream().map(Optimizers::slot).toList();
  }

  /** An int64 zero that can be used together with the variables. */
  static Variable counter(List<Variable> variables) {
    return Components.beside(variables, () -> Variable.of(Tensor.scalar(0L)));
  }

  private static Variable slot(Variable variable) {
    Variable slot =
        Components.likewise(variable, () -> Variable.of(widened(Ops.zerosLike(variable))));
    ((VariableHandle) slot).serve(variable);
    return slot;
  }

  /** A 16-bit moment would lose small gradients, and stop decaying. */
  static Tensor widened(Tensor x) {
    return Precision.isNarrow(x.dtype()) ? x.cast(DType.FLOAT32) : x;
  }

  static Tensor rounded(Tensor step, Variable variable) {
    return Precision.isNarrow(variable.dtype()) ? step.cast(variable.dtype()) : step;
  }

  /**
   * The positions of the variables that have a gradient. That none has is a mistake, which would
   * silently train nothing.
   */
  static int[] withGradients(List<Variable> variables, Gradients gradients) {
    int[] positions =
        IntStream.range(0, variables.size())
            .filter(i -> gradients.find(variables.get(i)).isPresent())
            .toArray();
    if (positions.length == 0) {
      throw SourceLines.locate(
          invalidArgument(
              "none of the optimizer's variables has a gradient. Compute the loss while the tape is"
                  + " open."));
    }
    return positions;
  }
}
