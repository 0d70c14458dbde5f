package dev.pantograph.onnx.internal.rules;

import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Composite;
import dev.pantograph.graph.internal.op.Unary;

/** The activations with at most two coefficients, which are ops and which recurrent layers name. */
enum Activation {
  RELU("Relu"),
  SIGMOID("Sigmoid"),
  TANH("Tanh"),
  SOFTPLUS("Softplus"),
  SOFTSIGN("Softsign"),
  MISH("Mish"),
  HARD_SWISH("HardSwish"),
  LEAKY_RELU("LeakyRelu", 0.01f),
  THRESHOLDED_RELU("ThresholdedRelu", 1),
  ELU("Elu", 1),
  CELU("Celu", 1),
  SWISH("Swish", 1),
  HARD_SIGMOID("HardSigmoid", 0.2f, 0.5),
  SELU("Selu", 1.6732632f, 1.050701f);

  final String type;

  /** How many coefficients it takes, and then their defaults. */
  final int coefficients;

  final double alpha;
  final double beta;

  Activation(String type, double... defaults) {
    this.type = type;
    coefficients = defaults.length;
    alpha = coefficients > 0 ? defaults[0] : 0;
    beta = coefficients > 1 ? defaults[1] : 0;
  }

  Expr apply(Expr x, double a, double b) {
    return switch (this) {
      case RELU -> x.apply(Composite.RELU);
      case SIGMOID -> x.apply(Composite.SIGMOID);
      case TANH -> x.apply(Unary.TANH);
      case SOFTPLUS -> x.apply(Composite.SOFTPLUS);
      case SOFTSIGN -> x.apply(Composite.SOFTSIGN);
      case MISH -> x.mul(x.apply(Composite.SOFTPLUS).apply(Unary.TANH));
      case HARD_SWISH -> x.mul(HARD_SIGMOID.apply(x, 1.0 / 6, 0.5));
      case LEAKY_RELU -> Numerics.leakyRelu(x, a);
      case THRESHOLDED_RELU -> x.gt(a).select(x, x.like(0));
      case ELU -> x.lt(0).select(x.apply(Composite.ELU).mul(a), x);
      case CELU -> x.div(x.like(a)).apply(Composite.ELU).mul(a);
      case SWISH -> x.mul(x.mul(a).apply(Composite.SIGMOID));
      case HARD_SIGMOID -> Numerics.clip(x.mul(a).add(b), x.like(0), x.like(1));
      case SELU -> ELU.apply(x, a, 0).mul(b);
    };
  }
}
