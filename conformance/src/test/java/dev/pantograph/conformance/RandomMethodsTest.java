package dev.pantograph.conformance;

import static dev.pantograph.conformance.Agreement.assertAgree;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Transforms.valueAndGrad;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.runtime.TracedFunction;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.ValueAndGrad;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.bytecode.Callee;
import java.io.IOException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Random Java methods give what they give eagerly, from a single trace. */
class RandomMethodsTest {
  private static final int COUNT = 500;
  private static final int QUICK = 125;
  private static final int JUDGED = 12;

  @TempDir static Path folder;

  private static URLClassLoader loader;

  /** Every other class has no debug information. */
  @BeforeAll
  static void compile() throws IOException {
    int count = "lengthy".equals(System.getProperty("groups")) ? COUNT : QUICK;
    for (int half = 0; half < 2; half++) {
      List<String> arguments =
          new ArrayList<>(
              List.of(
                  "-proc:none",
                  half == 0 ? "-g" : "-g:none",
                  "-cp",
                  System.getProperty("java.class.path")));
      for (int seed = half; seed < count; seed += 2) {
        arguments.add(
            Files.writeString(
                    folder.resolve("M" + seed + ".java"), RandomMethods.source("M" + seed, seed))
                .toString());
      }
      assertThat(
              ToolProvider.getSystemJavaCompiler()
                  .run(null, null, null, arguments.toArray(String[]::new)))
          .isZero();
    }
    loader = new URLClassLoader(new URL[] {folder.toUri().toURL()});
  }

  @AfterAll
  static void close() throws IOException {
    loader.close();
  }

  static IntStream seeds() {
    return IntStream.range(0, QUICK);
  }

  static IntStream furtherSeeds() {
    return IntStream.range(QUICK, COUNT);
  }

  static IntStream judgedSeeds() {
    return IntStream.range(0, JUDGED);
  }

  private static List<Tensor> arguments(int input) {
    Random random = new Random(input * 7919L);
    Supplier<Tensor> vector = () -> Tensor.of(random.doubles(3, -1, 1).toArray());
    return List.of(vector.get(), vector.get(), Tensor.scalar(input % 4), Variable.of(vector.get()));
  }

  private static Fn<List<Tensor>, Tensor> eagerly(int seed) throws ReflectiveOperationException {
    Method method =
        loader
            .loadClass("M" + seed)
            .getMethod("run", Tensor.class, Tensor.class, Tensor.class, Variable.class);
    return in -> (Tensor) Callee.exactly(method).call(in.toArray());
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void agreesWithEagerExecution(int seed) throws ReflectiveOperationException {
    try (Context context = Context.builder().interpreted(seed % 5 > 0).build()) {
      TracedFunction traced = context.function(loader.loadClass("M" + seed), "run");
      for (int input = 0; input < 8; input++) {
        List<Tensor> ours = arguments(input);
        List<Tensor> theirs = arguments(input);
        assertAgree(
            List.of(traced.callFlat(ours).get(0), ours.get(3)),
            List.of(eagerly(seed).apply(theirs), theirs.get(3)));
      }
      assertThat(traced.traceCount()).isEqualTo(1);
    }
  }

  private static List<Tensor> withGradients(Fn<List<Tensor>, Tensor> function, List<Tensor> in) {
    ValueAndGrad<List<Tensor>> both =
        valueAndGrad(
                (List<Tensor> at) ->
                    square(function.apply(List.of(at.get(0), at.get(1), in.get(2), in.get(3))))
                        .sum())
            .apply(in.subList(0, 2));
    return List.of(both.value(), both.grad().get(0), both.grad().get(1));
  }

  @ParameterizedTest
  @MethodSource("furtherSeeds")
  @Lengthy
  void theRestAgreeToo(int seed) throws ReflectiveOperationException {
    agreesWithEagerExecution(seed);
  }

  @ParameterizedTest
  @MethodSource("judgedSeeds")
  @Lengthy
  void tensorFlowAgreesOnValuesAndGradients(int seed)
      throws ReflectiveOperationException, IOException {
    TensorFlowJudgeTest.needsTensorFlow();
    Fn<List<Tensor>, Tensor> method = eagerly(seed);
    JitFunction<List<Tensor>, List<Tensor>> traced =
        Context.getDefault().jit(in -> withGradients(method, in));
    for (int input = 0; input < 4; input++) {
      List<Tensor> expected = withGradients(method, arguments(input));
      assertAgree(traced.apply(arguments(input)), expected);
      try (StockTensorFlow stock =
          new StockTensorFlow(traced.traceFor(arguments(input)), arguments(input))) {
        assertAgree(stock.call(), expected);
      }
    }
  }
}
