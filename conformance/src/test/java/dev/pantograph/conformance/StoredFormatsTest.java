package dev.pantograph.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.Numpy;
import dev.pantograph.runtime.ParallelDevice;
import dev.pantograph.runtime.TracedFunction;
import dev.pantograph.savedmodel.Checkpoint;
import dev.pantograph.savedmodel.SavedModel;
import dev.pantograph.tracing.Adam;
import dev.pantograph.tracing.Fft;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Gradients;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Rng;
import dev.pantograph.tracing.Sgd;
import dev.pantograph.tracing.Spec;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TensorList;
import dev.pantograph.tracing.Transforms;
import dev.pantograph.tracing.Variable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * What each release stored opens in this one, and gives the same results. A folder under {@code
 * releases} is never changed; {@link #main} writes that of a new release.
 */
class StoredFormatsTest {
  private static final Path RELEASES = Path.of("src/test/resources/releases");
  private static final Tensor X = Tensor.of(new float[][] {{1, -2}, {0.5f, 3}, {-1, 0}});

  /** Its field names are part of the checkpoints. */
  static class Model {
    final Variable w = Variable.of(Tensor.of(new float[][] {{1, 2}, {3, -4}}));
    final Map<String, Variable> extras = Map.of("bias", Variable.of(Ops.zeros(2)));
    final Adam adam = new Adam(List.of(w, extras.get("bias")), 0.1);
    final Sgd sgd = new Sgd(List.of(w), 0.01, 0.9);
    final Rng rng = new Rng(7);

    /**
     * It has a branch, a loop, a list and a custom gradient, which each have a form of their own.
     */
    Tensor predict(
        @Spec(
                name = "x",
                dtype = DType.FLOAT32,
                shape = {-1, 2})
            Tensor x) {
      Tensor y = x.matmul(w).add(extras.get("bias"));
      TensorList steps = TensorList.empty();
      while (Ops.abs(y).max().gt(1).isTrue()) {
        y = y.sum().gt(0).isTrue() ? y.mul(0.5) : y.mul(-0.25);
        steps = steps.append(y);
      }
      Fn<Tensor, Tensor> doubling =
          Transforms.customGradient(Ops::tanh, pullback -> pullback.upstream().mul(2));
      return doubling.apply(steps.stack().sum(0));
    }

    Tensor step() {
      try (GradientTape tape = GradientTape.open()) {
        Tensor loss = Ops.square(X.add(rng.normal(3, 2)).matmul(w).add(extras.get("bias"))).mean();
        Gradients gradients = tape.gradients(loss, w, extras.get("bias"));
        adam.apply(gradients);
        sgd.apply(gradients);
      }
      return w.read();
    }
  }

  /** Its checkpoint has 16-bit variables, and their optimizers' state. */
  static class NarrowModel {
    final List<Variable> weights =
        Stream.of(DType.FLOAT16, DType.BFLOAT16).map(dtype -> Variable.of(X.cast(dtype))).toList();
    final Adam adam = new Adam(weights, 0.125);
    final Sgd sgd = new Sgd(weights, 0.125, 0.5);

    void step() {
      try (GradientTape tape = GradientTape.open()) {
        Gradients gradients =
            tape.gradients(
                weights.stream()
                    .map(w -> Ops.square(w.add(4)).sum().cast(DType.FLOAT32))
                    .reduce(Tensor::add)
                    .orElseThrow(),
                weights);
        adam.apply(gradients);
        sgd.apply(gradients);
      }
    }

    Map<String, Tensor> values() {
      List<Variable> all =
          Stream.of(weights, adam.state(), sgd.state()).flatMap(List::stream).toList();
      return IntStream.range(0, all.size())
          .boxed()
          .collect(Collectors.toMap(i -> "variable " + i, i -> all.get(i).cast(DType.FLOAT32)));
    }
  }

  /** Each of these ops is exported as several, with a note of what they stand for. */
  static Tensor byRows(Tensor x) {
    Tensor rows = Tensor.of(new int[] {2, 0, 2});
    return Ops.concat(
        Ops.segmentMax(x, rows, 3), Ops.segmentMin(x, rows, 3), Ops.scatter(x, rows, x.neg()));
  }

  /** It has a recomputation and complex numbers. */
  static Tensor spectral(Tensor x) {
    return Transforms.gradAt(
        Transforms.remat((Tensor y) -> Ops.square(Fft.rfft(y, 1).real()).sum()), x);
  }

  /** Takes the folder to write. */
  public static void main(String[] arguments) throws IOException {
    Path folder = Files.createDirectories(Path.of(arguments[0]));
    Model model = new Model();
    IntStream.range(0, 3).forEach(i -> model.step());
    TracedFunction predict = Context.getDefault().function(model, "predict");
    predict.freeze().writeTo(folder.resolve("function.pb"));
    SavedModel.exporter()
        .signature("serving_default", predict.trace())
        .write(folder.resolve("model"));
    Checkpoint.of(model).save(folder.resolve("checkpoint"));
    Numpy.writeAll(
        folder.resolve("expected.npz"),
        Map.of(
            "prediction", model.predict(X),
            "gradient", Transforms.gradAt(x -> model.predict(x).sum(), X),
            "next weights", model.step()));
    Context.getDefault()
        .jit(StoredFormatsTest::byRows)
        .trace(TensorSpec.of(DType.FLOAT32, 3, 2))
        .writeTo(folder.resolve("rows.pb"));

    try (Context context = Context.builder().cpuDevices(2).build()) {
      ParallelDevice parallel = ParallelDevice.create(context, "CPU:1", "CPU:0");
      context
          .jit((Tensor x) -> parallel.unpack(Ops.allGather(spectral(parallel.shard(x)))).get(0))
          .trace(TensorSpec.of(DType.FLOAT32, 2, 3))
          .writeTo(folder.resolve("parallel.pb"));
    }

    NarrowModel narrow = new NarrowModel();
    IntStream.range(0, 3).forEach(i -> narrow.step());
    Checkpoint.of(narrow).save(folder.resolve("narrow"));
    Numpy.writeAll(folder.resolve("narrow.npz"), narrow.values());
  }

  static List<Path> releases() throws IOException {
    try (Stream<Path> folders = Files.list(RELEASES)) {
      return folders.sorted().toList();
    }
  }

  private static Tensor expected(Path release, String name) {
    return Numpy.readAll(release.resolve("expected.npz")).get(name);
  }

  @ParameterizedTest
  @MethodSource("releases")
  void aFunctionDefKeepsItsResultAndItsGradient(Path release) throws IOException {
    try (Context context = Context.create()) {
      String name = context.addFunction(Files.readAllBytes(release.resolve("function.pb")));
      Agreement.assertAgree(
          "prediction", context.execute(name, X).get(0), expected(release, "prediction"));
      Agreement.assertAgree(
          "gradient",
          Transforms.gradAt(x -> context.execute(name, x).get(0).sum(), X),
          expected(release, "gradient"));
    }
  }

  @ParameterizedTest
  @MethodSource("releases")
  void aSavedModelKeepsItsResult(Path release) {
    SavedModel model = SavedModel.load(Context.getDefault(), release.resolve("model"));
    Agreement.assertAgree("prediction", Models.call(model, X), expected(release, "prediction"));
  }

  @ParameterizedTest
  @MethodSource("releases")
  void trainingGoesOnFromACheckpoint(Path release) {
    Model model = new Model();
    Checkpoint.of(model).restore(release.resolve("checkpoint"));
    Agreement.assertAgree("next weights", model.step(), expected(release, "next weights"));
  }

  @ParameterizedTest
  @MethodSource("releases")
  void sixteenBitOptimizersGetTheirStateBack(Path release) {
    NarrowModel model = new NarrowModel();
    Checkpoint.of(model).restore(release.resolve("narrow"));
    Map<String, Tensor> stored = Numpy.readAll(release.resolve("narrow.npz"));
    assertThat(model.values())
        .containsOnlyKeys(stored.keySet())
        .allSatisfy(
            (name, value) ->
                assertThat(value.toFloatArray())
                    .as(name)
                    .isEqualTo(stored.get(name).toFloatArray()));
    model.step();
    assertThat(model.adam.state().get(0).longValue()).isEqualTo(4);
  }

  @ParameterizedTest
  @MethodSource("releases")
  void segmentsAndScattersKeepTheirResults(Path release) throws IOException {
    try (Context context = Context.create()) {
      String name = context.addFunction(Files.readAllBytes(release.resolve("rows.pb")));
      assertThat(context.execute(name, X).get(0).toFloatArray())
          .isEqualTo(byRows(X).toFloatArray());
    }
  }

  static Stream<Path> releasesWithParallelFunctions() throws IOException {
    return releases().stream().filter(release -> Files.exists(release.resolve("parallel.pb")));
  }

  @ParameterizedTest
  @MethodSource("releasesWithParallelFunctions")
  void aParallelFunctionKeepsTheOrderOfItsComponents(Path release) throws IOException {
    try (Context context = Context.builder().cpuDevices(2).build()) {
      String name = context.addFunction(Files.readAllBytes(release.resolve("parallel.pb")));
      Agreement.assertAgree(
          "spectra", context.execute(name, X.transpose()).get(0), spectral(X.transpose()));
    }
  }
}
