package dev.pantograph.graph.internal.op;

import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;

/**
 * A formula that keeps its name, for the sake of an export or a gradient that is better than its
 * parts'. Passes that do not know it use {@link #expand}. Each matches a TensorFlow op whose only
 * attribute is its dtype.
 */
public enum Composite implements Op {
  RSQRT("Rsqrt"),
  SIGMOID("Sigmoid"),
  SOFTPLUS("Softplus"),
  SOFTSIGN("Softsign"),
  RELU("Relu"),
  RELU6("Relu6"),
  ELU("Elu"),
  SELU("Selu"),
  /** Along the last axis, like {@link #LOG_SOFTMAX}. */
  SOFTMAX("Softmax"),
  LOG_SOFTMAX("LogSoftmax");

  /** SELU's scale and alpha, from Klambauer et al., "Self-Normalizing Neural Networks" (2017). */
  public static final double SELU_SCALE = 1.0507009873554805;

  public static final double SELU_ALPHA = 1.6732632423543772;

  private final String tensorFlowName;

  Composite(String tensorFlowName) {
    this.tensorFlowName = tensorFlowName;
  }

  public String tensorFlowName() {
    return tensorFlowName;
  }

  /** Emits the decomposition. */
  public Expr expand(Expr x) {
    return rounds() ? Precision.roundedOnce(x, this::formula) : formula(x);
  }

  /** False if it only selects among its input and constants. */
  public boolean rounds() {
    return this != RELU && this != RELU6;
  }

  private Expr formula(Expr x) {
    return switch (this) {
      case RSQRT -> x.like(1).div(x.apply(Unary.SQRT));
      case SIGMOID -> x.like(1).div(x.neg().apply(Unary.EXP).add(1));
      case SOFTPLUS ->
          RELU.expand(x).add(x.apply(Unary.ABS).neg().apply(Unary.EXP).apply(Unary.LOG1P));
      case SOFTSIGN -> x.div(x.apply(Unary.ABS).add(1));
      // A select is a third the instructions of a NaN-safe maximum, and lets NaN through as well.
      case RELU -> x.le(0).select(x.like(0), x);
      case RELU6 -> x.ge(6).select(x.like(6), RELU.expand(x));
      case ELU -> x.lt(0).select(negativePart(x).apply(Unary.EXPM1), x);
      case SELU ->
          x.lt(0)
              .select(
                  negativePart(x).apply(Unary.EXPM1).mul(SELU_SCALE * SELU_ALPHA),
                  x.mul(SELU_SCALE));
      case SOFTMAX -> {
        Expr weights = belowMaximum(x).apply(Unary.EXP);
        yield weights.mul(x.like(1).div(weights.reduceLast(Reduction.SUM)));
      }
      case LOG_SOFTMAX -> {
        Expr shifted = belowMaximum(x);
        yield shifted.sub(shifted.apply(Unary.EXP).reduceLast(Reduction.SUM).apply(Unary.LOG));
      }
    };
  }

  /** Keeps the side that is not selected from overflowing, which would poison the gradient. */
  private static Expr negativePart(Expr x) {
    return x.lt(0).select(x, x.like(0));
  }

  private static Expr belowMaximum(Expr x) {
    return x.sub(x.reduceLast(Reduction.MAX));
  }

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    Inputs in = new Inputs(this, inputs);
    in.expect(
        (this != SOFTMAX && this != LOG_SOFTMAX) || in.dims(0).length > 0,
        "it needs at least one axis.");
    return List.of(in.tensor(0, this == RELU || this == RELU6 ? Domain.NUMERIC : Domain.FLOATING));
  }

  @Override
  public <R> R accept(Visitor<R> visitor) {
    return visitor.composite(this);
  }
}
