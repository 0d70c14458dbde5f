package dev.pantograph.conformance;

import static dev.pantograph.conformance.Agreement.assertAgree;
import static dev.pantograph.tracing.Ops.abs;
import static dev.pantograph.tracing.Ops.argsort;
import static dev.pantograph.tracing.Ops.concat;
import static dev.pantograph.tracing.Ops.cond;
import static dev.pantograph.tracing.Ops.cumsum;
import static dev.pantograph.tracing.Ops.exp;
import static dev.pantograph.tracing.Ops.gather;
import static dev.pantograph.tracing.Ops.op;
import static dev.pantograph.tracing.Ops.pad;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.relu;
import static dev.pantograph.tracing.Ops.round;
import static dev.pantograph.tracing.Ops.rsqrt;
import static dev.pantograph.tracing.Ops.sort;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.stack;
import static dev.pantograph.tracing.Ops.tanh;
import static dev.pantograph.tracing.Ops.whileLoop;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.opencl.internal.driver.Inventory;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Padding;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Tensor;
import java.util.List;
import java.util.function.UnaryOperator;

/** A use of each family of kernels, at sizes that divide no work-group. */
final class GpuKernels {
  static final List<Sample> FAMILIES =
      List.of(
          row("map", x -> tanh(x).mul(x.get(0)).add(1), 7, 41),
          row("sum of all", x -> x.sum(), 3, 3011),
          row("sums of columns", x -> x.sum(0), 301, 37),
          row("maxima of a middle axis", x -> x.max(1), 3, 45, 7),
          row("softmax", Ops::softmax, 5, 301),
          row(
              "layer norm",
              x -> {
                Tensor centred = x.sub(x.mean(1, true));
                return centred.mul(rsqrt(square(centred).mean(1, true).add(0.1)));
              },
              37,
              13),
          row(
              "matmul with an epilogue",
              x -> relu(x.matmul(x.transpose(0, 2, 1)).add(1)),
              2,
              67,
              19),
          row("matmul in large blocks", x -> x.matmul(x.transpose()), 131, 17),
          row("transpose", x -> x.transpose(0, 2, 1), 2, 35, 43),
          row(
              "pad and concat",
              x -> concat(1, pad(x, new int[][] {{0, 0}, {1, 2}}), x.slice(1, 2, 9)),
              9,
              31),
          row("argmax", x -> x.argmax(1).add(x.argmin(0).sum()), 5, 301),
          row("cumsum", x -> cumsum(x, 1, true, true).add(cumsum(x, 0)), 5, 301),
          row(
              "gather and scatter",
              x -> gradientOf(y -> gather(y, RandomKey.of(1).integers(9, 23)), x),
              9,
              31),
          row(
              "convolutions",
              x ->
                  gradientOf(
                      y ->
                          op("Conv2D")
                              .input(y, y.reshape(-1).slice(0, 0, 90).reshape(3, 2, 3, 5))
                              .attr("strides", List.of(1, 2, 1, 1))
                              .attr("padding", "SAME")
                              .execute()
                              .get(0),
                      x),
              2,
              7,
              5,
              3),
          row(
              "grouped convolutions",
              x ->
                  gradientOf(
                      y ->
                          Nn.conv2d(
                              y,
                              y.reshape(-1).slice(0, 0, 72).reshape(3, 2, 2, 6),
                              1,
                              Padding.SAME),
                      x),
              2,
              7,
              5,
              4),
          row("sort", x -> sort(x, 1), 5, 301),
          row("sort of short lines with ties", x -> argsort(round(x.mul(2)), 1), 300, 5),
          row("sort of long lines with ties", x -> argsort(round(x.mul(50)), 1), 2, 2500),
          row("map in runs, with a rest", x -> exp(x).add(1), 1003),
          row(
              "layer norm in runs",
              x -> x.sub(x.mean(1, true)).mul(x.get(0)).div(abs(x).max(1, true)),
              5,
              1100),
          row("column means in runs, split", x -> x.mean(0), 2500, 36),
          row(
              "matrix by vector",
              x -> relu(x.get(":, :1").transpose().matmul(x).add(x.get(0))),
              300,
              40),
          row(
              "matmul in runs, with prologues",
              x ->
                  relu(x).matmul(x.transpose().reshape(-1).slice(0, 0, 720).reshape(20, 36).mul(2)),
              70,
              20),
          row("matmul, split", x -> tanh(x.transpose().matmul(x).div(400)), 1100, 12),
          row(
              "sibling matmuls",
              x ->
                  x.matmul(x.get(":24"))
                      .add(1)
                      .reshape(2, 20, 2, 12)
                      .transpose(0, 2, 1, 3)
                      .reshape(-1)
                      .add(x.matmul(x.get("::-1").get(":24").neg().reshape(24, 24)).sum(1).sum())
                      .add(x.matmul(exp(x.get("3:27"))).max()),
              40,
              24),
          row("distances", x -> square(x.expandDims(1).sub(x.get(":20"))).sum(2).min(1), 50, 19),
          row("elementwise loop", x -> repeat(30, y -> y.mul(0.9).add(x), x), 7, 9),
          row(
              "loop of a few numbers",
              x ->
                  repeat(
                      30,
                      y -> cond(y.sum().lt(0), y::neg, () -> stack(y.get(1), y.get(0).sub(0.3))),
                      x),
              2),
          row(
              "Philox and range",
              x -> x.add(RandomKey.of(5).normal(x.dtype(), 301)).add(range(301).cast(x.dtype())),
              301));

  private GpuKernels() {}

  private static Sample row(String name, UnaryOperator<Tensor> function, long... sizes) {
    return new Sample(
        name, List.of(OpSamples.floats(-1, 1, sizes)), in -> List.of(function.apply(in.get(0))));
  }

  static Tensor repeat(int turns, UnaryOperator<Tensor> step, Tensor start) {
    return whileLoop(
            (List<Tensor> state) -> state.get(0).lt(turns),
            state -> List.of(state.get(0).add(1), step.apply(state.get(1))),
            List.of(Tensor.scalar(0), start))
        .get(1);
  }

  private static Tensor gradientOf(UnaryOperator<Tensor> function, Tensor x) {
    try (GradientTape tape = GradientTape.open()) {
      tape.watch(x);
      return tape.gradient(square(function.apply(x)), x);
    }
  }

  static void check(Sample row, DType floating) {
    List<Tensor> arguments = row.arguments(floating);
    try (Context plain = Context.builder().interpreted(true).build();
        Context context = Gpu.options().build()) {
      GraphFunction function = row.trace(arguments, false);
      context.addFunction(function);
      assertAgree(
          Gpu.launching(context, function, arguments),
          plain.call(() -> row.function().apply(arguments)));
    }
  }

  /** Checks every family on the first device, and says which that is. */
  public static void main(String[] arguments) {
    FAMILIES.forEach(row -> check(row, DType.FLOAT32));
    System.out.println(
        FAMILIES.size() + " families ran on " + Inventory.get().devices().get(0).name());
  }
}
