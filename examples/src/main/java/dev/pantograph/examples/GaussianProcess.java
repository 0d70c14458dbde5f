package dev.pantograph.examples;

import static dev.pantograph.tracing.Ops.abs;
import static dev.pantograph.tracing.Ops.exp;
import static dev.pantograph.tracing.Ops.log;
import static dev.pantograph.tracing.Ops.oneHot;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.sin;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.zeros;

import dev.pantograph.graph.DType;
import dev.pantograph.nd4j.Nd4jTensors;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Adam;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Matrices;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Traced;
import dev.pantograph.tracing.Variable;
import java.util.List;
import java.util.Locale;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Gaussian-process regression on a noisy sine. It fits the kernel's length, height and noise by the
 * gradient of the marginal likelihood.
 */
public class GaussianProcess {
  private static final int POINTS = 60;
  private static final int STEPS = 200;

  /** The logarithms of the length scale, the signal's variance and the noise's. */
  private final Variable parameters = Variable.of(zeros(DType.FLOAT64, 3));

  private final Adam optimizer = new Adam(List.of(parameters), 0.1);

  private Tensor covariance(Tensor a, Tensor b) {
    Tensor scales = exp(parameters);
    return exp(square(a.expandDims(1).sub(b).div(scales.get(0))).mul(-0.5)).mul(scales.get(1));
  }

  private Tensor identity() {
    return oneHot(range(POINTS), POINTS, DType.FLOAT64);
  }

  private Tensor noisyCovariance(Tensor x) {
    return covariance(x, x).add(identity().mul(exp(parameters.get(2))));
  }

  @Traced
  void fitStep(Tensor x, Tensor y) {
    try (GradientTape tape = GradientTape.open()) {
      Tensor root = Matrices.cholesky(noisyCovariance(x));
      Tensor misfit = square(Matrices.solveTriangular(root, y, true)).sum().mul(0.5);
      optimizer.apply(
          tape.gradients(misfit.add(log(root.mul(identity()).sum(1)).sum()), parameters));
    }
  }

  /** ND4J's arrays go in and come out. */
  @Traced
  INDArray predict(Tensor x, Tensor y, INDArray at) {
    return Nd4jTensors.toArray(
        covariance(Nd4jTensors.toTensor(at), x).matmul(Matrices.solve(noisyCovariance(x), y)));
  }

  public static void main(String[] arguments) {
    Tensor x = RandomKey.of(1).uniform(DType.FLOAT64, POINTS).mul(10);
    Tensor y = sin(x).add(RandomKey.of(2).normal(DType.FLOAT64, POINTS).mul(0.1));
    GaussianProcess process = Context.getDefault().instantiate(GaussianProcess.class);
    for (int step = 0; step < STEPS; step++) {
      process.fitStep(x, y);
    }
    INDArray at = Nd4j.linspace(1, 9, 9).castTo(DataType.DOUBLE);
    Tensor error =
        abs(Nd4jTensors.toTensor(process.predict(x, y, at)).sub(sin(Nd4jTensors.toTensor(at))));
    System.out.printf(
        Locale.ROOT,
        "fitted noise: %.3f, where the truth is 0.1%n",
        exp(process.parameters.get(2).mul(0.5)).doubleValue());
    System.out.printf(Locale.ROOT, "largest error of the mean: %.3f%n", error.max().doubleValue());
  }
}
