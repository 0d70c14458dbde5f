package dev.pantograph.conformance;

import static dev.pantograph.conformance.Agreement.assertAgree;
import static dev.pantograph.tracing.Ops.einsum;
import static dev.pantograph.tracing.Ops.eye;
import static dev.pantograph.tracing.Ops.linspace;
import static dev.pantograph.tracing.Ops.logSumExp;
import static dev.pantograph.tracing.Ops.norm;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.roll;
import static dev.pantograph.tracing.Ops.sin;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.stack;
import static dev.pantograph.tracing.Ops.takeAlongAxis;
import static dev.pantograph.tracing.Ops.tril;
import static dev.pantograph.tracing.Ops.triu;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.runtime.Numpy;
import dev.pantograph.tracing.AdamW;
import dev.pantograph.tracing.Fft;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Gradients;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.Optimizer;
import dev.pantograph.tracing.Schedule;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Transforms;
import dev.pantograph.tracing.Variable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Functions give what NumPy, JAX and Optax do, eagerly and traced. {@code make_references.py} wrote
 * those values.
 */
class ReferenceValuesTest {
  static final Path FOLDER = Path.of("src/test/resources/references");
  private static final Map<String, Tensor> VALUES = Numpy.readAll(FOLDER.resolve("values.npz"));
  private static final Tensor X = VALUES.get("x");
  private static final Tensor ROW = VALUES.get("row");
  private static final Tensor Q = VALUES.get("q");
  private static final Tensor K = VALUES.get("k");
  private static final Tensor V = VALUES.get("v");
  private static final Schedule COSINE = Schedule.warmupCosine(0.1, 2, 5, 0.01);

  private static Arguments row(String name, Tensor argument, Fn<Tensor, Tensor> function) {
    return Arguments.of(name, argument, function);
  }

  static Tensor parts(Fft.Complex z) {
    return stack(z.real(), z.imag());
  }

  static Stream<Arguments> functions() {
    Tensor steps = range(7).cast(DType.INT64);
    Tensor picks = VALUES.get("picks");
    Tensor mask = VALUES.get("mask");
    return Stream.of(
        row("variance", X, x -> x.variance(0, 2)),
        row("std", X, x -> x.std(-1, true)),
        row("swapAxes", X, x -> x.swapAxes(0, -1)),
        row("with", X, x -> x.with("1:, ::-2", ROW)),
        row("with an ellipsis", X, x -> x.with("..., -2", Tensor.scalar(7.0))),
        row("withAdded", X, x -> x.withAdded("-1, None, 1:3", ROW)),
        row("with a row", X, x -> x.with(Tensor.scalar(-2), ROW)),
        row("withSlice", X, x -> x.withSlice(1, Tensor.scalar(1), x.get(":, :2").mul(2))),
        row("eye", X, x -> eye(DType.FLOAT64, 3)),
        row("linspace", X, x -> linspace(DType.FLOAT64, 0.1, -3, 7)),
        row("tril", X, x -> tril(x, -1)),
        row("triu", X, x -> triu(x, 2)),
        row("roll", X, x -> roll(x, -7, 1)),
        row("norm", X, x -> norm(x, 1)),
        row("logSumExp", X, x -> logSumExp(x.mul(500), 2)),
        row("takeAlongAxis", X, x -> takeAlongAxis(x, picks, 1)),
        row("einsum", X, x -> einsum("abc,c,dbe,e->ad", x, ROW, x, ROW)),
        row("attention", Q, q -> Nn.attention(q, K, V)),
        row("masked attention", Q, q -> Nn.attention(q, K, V, mask)),
        row("causal attention", Q, q -> Nn.causalAttention(q, K, V)),
        row(
            "attention's gradient",
            K,
            Transforms.grad((Tensor k) -> sin(Nn.causalAttention(Q, k, k)).sum())),
        row(
            "attention's tangent",
            Q,
            q -> Transforms.jvp((Tensor at) -> Nn.causalAttention(at, K, V), q, q).tangent()),
        row(
            "causal attention",
            Q,
            q ->
                Transforms.vmap((Tensor one) -> Nn.causalAttention(one, K, V))
                    .apply(stack(q.neg(), q))
                    .get(1)),
        row("linear schedule", steps, Transforms.vmap(Schedule.linear(1, 0.2, 4)::at)),
        row("cosine schedule", steps, Transforms.vmap(COSINE::at)),
        row("globalNorm", X, x -> Gradients.of(List.of(x, ROW), List.of(x, ROW)).globalNorm()),
        row("ifft", X, x -> parts(Fft.ifft(new Fft.Complex(x, x.mul(2)), 1))),
        row("irfft", X, x -> Fft.irfft(new Fft.Complex(x, square(x)), 9, 1)));
  }

  /** They are one matmul, several, a convolution, and both. */
  static Stream<Arguments> transforms() {
    return Stream.of(1, 7, 67, 128, 148, 402)
        .flatMap(
            length -> {
              Tensor signal = VALUES.get("signal").slice(1, 0, length);
              return Stream.of(
                  row(
                      "fft " + length,
                      signal,
                      x -> parts(Fft.fft(new Fft.Complex(x.get(0), x.get(1)), 0))),
                  row("rfft " + length, signal, x -> parts(Fft.rfft(x.get(0), -1))));
            });
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource({"functions", "transforms"})
  void agreesEagerlyAndWithUnknownSizes(String name, Tensor argument, Fn<Tensor, Tensor> function) {
    assertAgree(name, function.apply(argument), VALUES.get(name));
    try (Context context = Context.create()) {
      GraphFunction open =
          context
              .jit(function)
              .freeze(
                  TensorSpec.of(
                      argument.dtype(),
                      Arrays.stream(argument.shape().toArray()).map(size -> -1).toArray()));
      assertAgree(
          name + ", traced",
          context.execute(context.addFunction(open.toLibrary().toByteArray()), argument).get(0),
          VALUES.get(name));
    }
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource({"functions", "transforms"})
  @Lengthy
  void agreesOnTheGpuAndInTensorFlow(String name, Tensor argument, Fn<Tensor, Tensor> function)
      throws IOException {
    try (Context context = Gpu.options().build()) {
      assertAgree(
          name, Gpu.on(context, () -> context.jit(function).apply(argument)), VALUES.get(name));
      try (StockTensorFlow stock =
          StockTensorFlow.unoptimized(
              context
                  .jit(function)
                  .freeze(TensorSpec.of(argument.dtype(), argument.shape().toArray())),
              List.of(argument))) {
        assertAgree(name + ", exported", stock.call().get(0), VALUES.get(name));
      }
    }
  }

  private static Tensor trained(
      Function<List<Variable>, Optimizer> maker, double maxNorm, boolean traced) {
    Variable w = Variable.of(X);
    Optimizer optimizer = maker.apply(List.of(w));
    Fn<Tensor, Tensor> step =
        unused -> {
          optimizer.apply(
              Gradients.of(List.of(w), List.of(Transforms.gradAt(at -> sin(at).mul(at).sum(), w)))
                  .clipByGlobalNorm(maxNorm));
          return unused;
        };
    JitFunction<Tensor, Tensor> compiled = Context.getDefault().jit(step);
    IntStream.range(0, 6)
        .forEach(i -> assertAgree("argument", (traced ? compiled : step).apply(X), X));
    assertThat(compiled.traceCount()).isEqualTo(traced ? 1 : 0);
    return w.read();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void adamWTakesOptaxsSteps(boolean traced) {
    assertAgree(
        "AdamW",
        trained(w -> new AdamW(w, 0.1, 0.3), Double.POSITIVE_INFINITY, traced),
        VALUES.get("AdamW"));
    // A schedule gives float32.
    assertAgree(
        "clipped AdamW",
        trained(w -> new AdamW(w, COSINE, 0.3, 0.8, 0.9, 1e-3), 7.5, traced).cast(DType.FLOAT32),
        VALUES.get("clipped AdamW").cast(DType.FLOAT32));
  }
}
