package dev.pantograph.conformance;

import static dev.pantograph.conformance.Agreement.doubles;
import static dev.pantograph.tracing.Ops.allReduce;
import static dev.pantograph.tracing.Ops.cumsum;
import static dev.pantograph.tracing.Ops.einsum;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.onesLike;
import static dev.pantograph.tracing.Ops.op;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.round;
import static dev.pantograph.tracing.Ops.scatterAdd;
import static dev.pantograph.tracing.Ops.segmentMean;
import static dev.pantograph.tracing.Ops.segmentSum;
import static dev.pantograph.tracing.Ops.shapeOf;
import static dev.pantograph.tracing.Ops.stack;
import static dev.pantograph.tracing.Ops.unstack;
import static dev.pantograph.tracing.Ops.where;
import static dev.pantograph.tracing.Ops.zeros;
import static dev.pantograph.tracing.Ops.zerosLike;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.fail;
import static org.assertj.core.api.Assertions.within;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.ParallelDevice;
import dev.pantograph.tracing.Adam;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Gradients;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Padding;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Reducer;
import dev.pantograph.tracing.Sgd;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Transforms;
import dev.pantograph.tracing.Variable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** A 16-bit op is as good as the same op in float64, rounded once. */
class NarrowFloatsTest {
  /** More than a float16 can count to, or hold. */
  private static final int LENGTH = 70_000;

  private static final List<DType> NARROW = List.of(DType.FLOAT16, DType.BFLOAT16);

  /** Rows of the op table that apply several ops, each of which rounds. */
  private static final String SEVERAL =
      "cond.*|switchCase|whileLoop.*|scan|scatter.*|range|einsum of a"
          + " diagonal|mask.*|cast|.*Norm|remat";

  private final Context context = Context.create();

  @AfterEach
  void close() {
    context.close();
  }

  static Stream<Sample> table() {
    return OpSamples.ALL.stream()
        .filter(
            row ->
                !row.name().matches(SEVERAL)
                    && !row.name().endsWith("fft")
                    // In float64 it draws other random numbers.
                    && !row.name().equals("categorical")
                    && row.arguments(DType.FLOAT16).stream().anyMatch(x -> x.dtype().isFloating()));
  }

  private static Sample row(String name, UnaryOperator<Tensor> function) {
    return new Sample(
        name,
        List.of(OpSamples.floats(0.25, 0.75, LENGTH)),
        in -> List.of(function.apply(in.get(0))));
  }

  private static Tensor raw(String type, Tensor... inputs) {
    return op(type).input(inputs).execute().get(0);
  }

  static Stream<Sample> longRows() {
    Supplier<Tensor> ids = () -> range(LENGTH).floorMod(2);
    return Stream.of(
        row("sum", Tensor::sum),
        row("sum of columns", x -> x.reshape(-1, 2).sum(0)),
        row("mean", Tensor::mean),
        row("mean of columns", x -> x.reshape(-1, 2).mean(0)),
        row("cumsum", x -> cumsum(x, 0)),
        row("max with ties", x -> round(x).max()),
        row("softmax", Ops::softmax),
        row("logSoftmax", Ops::logSoftmax),
        row("crossEntropy", x -> Nn.crossEntropy(x.reshape(1, -1), Tensor.of(new int[] {5}))),
        row("dot product", x -> x.matmul(Transforms.stopGradient(x))),
        row("matmul", x -> x.reshape(2, -1).matmul(Transforms.stopGradient(x).reshape(-1, 2))),
        row(
            "einsum",
            x -> einsum("ab,cb->c", x.reshape(-1, 2), onesLike(x).reshape(-1, 2).get(":2"))),
        row(
            "convolution",
            x ->
                Nn.conv1d(
                    x.reshape(1, 2, -1),
                    Transforms.stopGradient(x).reshape(2, -1, 1),
                    1,
                    Padding.VALID)),
        row("avgPool", x -> Nn.avgPool(x.reshape(1, 280, 250, 1), 50, 50, Padding.SAME)),
        row("layerNorm", x -> Nn.layerNorm(x, ones(x.dtype()), ones(x.dtype()), 1e-5)),
        row(
            "batchNorm",
            x -> Nn.batchNorm(x.reshape(-1, 1), ones(x.dtype()), ones(x.dtype()), 1e-5)),
        row("segmentSum", x -> segmentSum(x, ids.get(), 2)),
        row("segmentMean", x -> segmentMean(x, ids.get(), 2)),
        row("scatterAdd", x -> scatterAdd(ones(x.dtype(), 2), ids.get(), x)),
        row("embedding", x -> Nn.embedding(x.get(":2"), ids.get())),
        row("broadcast", x -> x.get(":2").mul(Transforms.stopGradient(x).reshape(-1, 2))),
        row("L2Loss", x -> raw("L2Loss", x)),
        row("AddN", x -> raw("AddN", unstack(x.reshape(100, -1), 0).toArray(Tensor[]::new))),
        row("a large number", x -> x.div(LENGTH)),
        row("a product with a large number", x -> x.mul(80_000.0)),
        row("a small number", x -> x.rdiv(1e-5)),
        row("a number between two", x -> x.rsub(0.4999)),
        row("a comparison with one", x -> where(x.lt(0.50001), x, 0.1)),
        row("a number from a tensor", x -> x.div(x.size().intValue())),
        row("dropout", x -> Nn.dropout(x, 0.3, RandomKey.of(1))));
  }

  /**
   * The results, and then the gradient of each floating-point input under a seed that 16 bits hold.
   */
  private static List<Tensor> withGradients(Sample row, List<Tensor> arguments) {
    List<Tensor> sources = arguments.stream().filter(x -> x.dtype().isFloating()).toList();
    try (GradientTape tape = GradientTape.open()) {
      sources.forEach(tape::watch);
      List<Tensor> results = new ArrayList<>(row.function().apply(arguments));
      Tensor last = results.get(results.size() - 1);
      if (last.dtype().isFloating()) {
        Tensor seed =
            range(last.size()).floorMod(5).add(1).cast(last.dtype()).div(4).reshape(shapeOf(last));
        Gradients gradients = tape.gradients(last, sources, seed);
        sources.forEach(source -> results.add(gradients.find(source).orElse(zerosLike(source))));
      }
      return results;
    }
  }

  private static void check(Sample row, Function<List<Tensor>, List<Tensor>> way) {
    for (DType dtype : NARROW) {
      List<Tensor> arguments = row.arguments(dtype);
      List<Tensor> exact = withGradients(row, cast(arguments, DType.FLOAT64));
      assertThat(way.apply(arguments))
          .zipSatisfy(exact, (got, want) -> assertRoundedOnce(dtype, got, want));
    }
  }

  private static List<Tensor> cast(List<Tensor> tensors, DType dtype) {
    return tensors.stream().map(x -> x.dtype().isFloating() ? x.cast(dtype) : x).toList();
  }

  /**
   * Half a unit in the last place is the rounding. The rest is for float32's own errors, which
   * cancellation makes relative to the largest element.
   */
  private static void assertRoundedOnce(DType dtype, Tensor got, Tensor want) {
    double[] actual = doubles(got);
    double[] exact = doubles(want);
    double[] rounded = doubles(want.cast(dtype));
    double scale = Arrays.stream(exact).filter(Double::isFinite).map(Math::abs).max().orElse(0);
    assertThat(got.shape()).isEqualTo(want.shape());
    for (int i = 0; i < exact.length; i++) {
      double unit =
          dtype == DType.FLOAT16
              ? Math.scalb(1.0, Math.max(Math.getExponent(exact[i]), -14) - 10)
              : Math.scalb(1.0, Math.getExponent(exact[i]) - 7);
      if (Double.compare(actual[i], rounded[i]) != 0
          && !(Math.abs(actual[i] - exact[i]) <= unit / 2 + 1e-5 * scale)) {
        fail(
            "%s, element %d of %s: %s, expected %s"
                .formatted(dtype, i, want.shape(), actual[i], exact[i]));
      }
    }
  }

  @ParameterizedTest
  @MethodSource({"table", "longRows"})
  @Lengthy
  void eagerAndTraced(Sample row) {
    check(row, arguments -> withGradients(row, arguments));
    check(row, context.jit(arguments -> withGradients(row, arguments)));
  }

  @ParameterizedTest
  @MethodSource("longRows")
  @Lengthy
  void onTheGpu(Sample row) {
    try (Context gpu = Gpu.options().build()) {
      check(row, arguments -> Gpu.on(gpu, () -> withGradients(row, arguments)));
      check(
          row,
          arguments ->
              Gpu.on(
                  gpu,
                  () -> gpu.jit((List<Tensor> in) -> withGradients(row, in)).apply(arguments)));
    }
  }

  @ParameterizedTest
  @MethodSource({"table", "longRows"})
  @Lengthy
  void inTensorFlow(Sample row) {
    TensorFlowJudgeTest.needsTensorFlow();
    check(
        row,
        arguments -> {
          DType dtype =
              arguments.stream()
                  .map(Tensor::dtype)
                  .filter(DType::isFloating)
                  .findAny()
                  .orElseThrow();
          List<Tensor> fed = cast(arguments, DType.FLOAT32);
          GraphFunction function =
              context
                  .jit(
                      (List<Tensor> in) -> cast(withGradients(row, cast(in, dtype)), DType.FLOAT32))
                  .traceFor(fed);
          try (StockTensorFlow stock = StockTensorFlow.unoptimized(function, fed)) {
            return stock.call();
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        });
  }

  @ParameterizedTest
  @EnumSource(names = {"FLOAT16", "BFLOAT16"})
  void theGradientsOfManyUsesAddUp(DType dtype) {
    Fn<Tensor, Tensor> slope =
        Transforms.grad(
            (Tensor w) -> {
              Tensor sum = zeros(DType.FLOAT32);
              for (Tensor unused : range(3072)) {
                sum = sum.add(w.cast(DType.FLOAT32));
              }
              return sum;
            });
    assertThat(doubles(slope.apply(ones(dtype)))).containsExactly(3072);
    assertThat(doubles(context.jit(slope).apply(ones(dtype)))).containsExactly(3072);
  }

  @Test
  void aCollectiveRoundsOnce() {
    try (Context three = Context.builder().cpuDevices(3).build()) {
      ParallelDevice parallel =
          ParallelDevice.create(
              three,
              "/job:localhost/replica:0/task:0/device:CUSTOM:0",
              List.of("CPU:0", "CPU:1", "CPU:2"));
      Tensor small =
          parallel.pack(
              Stream.of(2048f, 1f, 1f).map(x -> Tensor.scalar(x).cast(DType.FLOAT16)).toList());
      assertThat(doubles(parallel.unpack(allReduce(small)).get(0))).containsExactly(2050);
      assertThat(doubles(parallel.unpack(allReduce(small.mul(0).add(60_000), Reducer.MEAN)).get(0)))
          .containsExactly(60_000);
    }
  }

  /**
   * Under a constant gradient each step of Adam is as long as the rate, and momentum 0.99 comes to
   * make one of SGD 100 times as long.
   */
  @ParameterizedTest
  @CsvSource({"FLOAT16, 1e-4", "FLOAT16, 1000", "BFLOAT16, 1"})
  void optimizersKeepTheirStateInFloat32(DType dtype, double slope) {
    List<Variable> w = List.of(Variable.of(zeros(dtype, 2)), Variable.of(zeros(dtype, 2)));
    Tensor gradient = Tensor.of(new double[] {slope, 0}).cast(dtype);
    Adam adam = new Adam(w.subList(0, 1), 0.01);
    Sgd sgd = new Sgd(w.subList(1, 2), 1e-4 / doubles(gradient)[0], 0.99);
    Fn<Tensor, Tensor> step =
        context.jit(
            g -> {
              w.forEach(each -> each.assign(zerosLike(each)));
              try (GradientTape tape = GradientTape.open()) {
                Gradients gradients = tape.gradients(w.get(0).add(w.get(1)), w, g);
                adam.apply(gradients);
                sgd.apply(gradients);
              }
              return stack(w, 0);
            });
    List<Tensor> steps = Stream.generate(() -> step.apply(gradient)).limit(2001).toList();
    assertThat(doubles(steps.get(2000)))
        .containsExactly(new double[] {-0.01, 0, -0.01, 0}, within(4e-5));
  }
}
