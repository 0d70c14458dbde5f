package dev.pantograph.conformance;

import static dev.pantograph.conformance.Agreement.assertAgree;
import static dev.pantograph.conformance.Models.assertFails;
import static dev.pantograph.tracing.Ops.cos;
import static dev.pantograph.tracing.Ops.full;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.op;
import static dev.pantograph.tracing.Ops.runOnDevice;
import static dev.pantograph.tracing.Ops.sin;
import static dev.pantograph.tracing.Ops.tanh;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.Numpy;
import dev.pantograph.savedmodel.SavedModel;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Sgd;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Models go to TensorFlow and come from it. */
class SavedModelTest {
  private static final Tensor X = Tensor.of(new float[] {1, 2});

  private final Context context = Context.create();

  @TempDir Path folder;

  @AfterEach
  void close() {
    context.close();
  }

  private static void assertGivesTensorFlowsResults(SavedModel model, String name) {
    Map<String, Tensor> results = model.signature("serving_default").call(Models.inputs(name));
    Map<String, Tensor> expected = Numpy.readAll(Models.FOLDER.resolve(name + ".out.npz"));
    assertThat(results).containsOnlyKeys(expected.keySet());
    expected.forEach((key, value) -> assertAgree(key, results.get(key), value));
  }

  @ParameterizedTest
  @MethodSource("dev.pantograph.conformance.Models#names")
  void theFirstCallGivesTensorFlowsResults(String name) {
    assertGivesTensorFlowsResults(SavedModel.load(context, Models.FOLDER.resolve(name)), name);
  }

  @ParameterizedTest
  @ValueSource(strings = {"cnn", "examples_and_vocabulary"})
  @Lengthy
  void onTheGpu(String name) {
    try (Context both = Gpu.options().build()) {
      assertThat(
              Gpu.during(
                      () ->
                          both.run(
                              () ->
                                  runOnDevice(
                                      "GPU:0",
                                      () ->
                                          assertGivesTensorFlowsResults(
                                              SavedModel.load(both, Models.FOLDER.resolve(name)),
                                              name))))
                  .launches())
          .isPositive();
    }
  }

  @Test
  void aLoadedModelIsFineTunedAndExportedAgain() {
    SavedModel model = SavedModel.load(context, Models.FOLDER.resolve("cnn"));
    Fn<Map<String, Tensor>, Tensor> loss =
        in -> model.signature("serving_default").call(in).get("output_0").get(0, 0).neg();
    List<Variable> weights =
        model.variables().values().stream()
            .filter(variable -> variable.dtype().isFloating())
            .toList();
    Sgd optimizer = new Sgd(weights, 0.01);
    Fn<Map<String, Tensor>, Tensor> step =
        context.jit(
            in -> {
              try (GradientTape tape = GradientTape.open()) {
                Tensor value = loss.apply(in);
                optimizer.apply(tape.gradients(value, weights));
                return value;
              }
            });
    Map<String, Tensor> inputs = Models.inputs("cnn");
    float before = step.apply(inputs).floatValue();
    assertThat(loss.apply(inputs).floatValue()).isLessThan(before);
    GraphFunction tuned = context.jit(loss).traceFor(inputs);
    SavedModel.exporter().signature("tuned", tuned).write(folder);
    assertAgree(
        "loss",
        SavedModel.load(context, folder)
            .signature("tuned")
            .call(Map.of(tuned.inputs().get(0).name(), inputs.values().iterator().next()))
            .get("output_0"),
        loss.apply(inputs));
  }

  @Test
  void aTracedCallerKeepsTablesAndExamples() {
    String name = "examples_and_vocabulary";
    SavedModel.Signature signature =
        SavedModel.load(context, Models.FOLDER.resolve(name)).signature("serving_default");
    assertAgree(
        "score",
        context
            .jit((Map<String, Tensor> in) -> signature.call(in).get("score"))
            .apply(Models.inputs(name)),
        signature.call(Models.inputs(name)).get("score"));
  }

  @Test
  void tensorFlowLoadsWhatWeWrite() {
    TensorFlowJudgeTest.needsTensorFlow();
    Variable w = Variable.of(Tensor.scalar(3f));
    Variable label = Variable.of(Tensor.of(new String[] {"a", "", "long enough".repeat(20)}));
    SavedModel.exporter()
        .signature(
            "line",
            context
                .jit(
                    (Tensor x) ->
                        label.get(0).eq(Tensor.scalar("a")).isTrue() ? w.mul(x).add(1) : x)
                .trace(Models.VECTOR.named("x")))
        .signature(
            "grow",
            context
                .jit(
                    (Tensor x) -> {
                      w.assignAdd(x.sum());
                      return w.read();
                    })
                .trace(Models.VECTOR.named("x")))
        .write(folder);
    try (org.tensorflow.SavedModelBundle bundle =
            org.tensorflow.SavedModelBundle.load(folder.toString(), "serve");
        org.tensorflow.types.TFloat32 x = org.tensorflow.types.TFloat32.vectorOf(1, 2)) {
      Supplier<Float> second =
          () -> ((org.tensorflow.types.TFloat32) bundle.function("line").call(x)).getFloat(1);
      assertThat(second.get()).isEqualTo(7);
      bundle.function("grow").call(x).close();
      assertThat(second.get()).isEqualTo(13);
    }
    assertThat(
            SavedModel.load(context, folder)
                .signature("line")
                .call(Map.of("x", X))
                .get("output_0")
                .toFloatArray())
        .containsExactly(4, 7);
  }

  @Test
  void writingReplacesAModelButNothingElse() throws IOException {
    Models.writeLine(folder.resolve("model"), Tensor.scalar(2f));
    assertThat(
            Models.call(
                    SavedModel.load(
                        context, Models.writeLine(folder.resolve("model"), Tensor.scalar(5f))),
                    X)
                .toFloatArray())
        .containsExactly(6, 11);
    assertFails(Code.INVALID_ARGUMENT, () -> Models.writeLine(folder, X), "more than a SavedModel");
    try (Stream<Path> files = Files.list(folder)) {
      assertThat(files).hasSize(1);
    }
  }

  @Test
  void missingOpsAreListedAndCanBeSupplied() throws IOException {
    SavedModel.exporter()
        .signature(
            "odd",
            context
                .jit((Tensor x) -> x.sum().gt(0).isTrue() ? sin(cos(x)) : x)
                .trace(Models.VECTOR.named("x")))
        .signature("jax", context.jit((Tensor x) -> tanh(x)).trace(Models.VECTOR.named("x")))
        .signature(
            "serving_default", context.jit((Tensor x) -> x.neg()).trace(Models.VECTOR.named("x")))
        .write(folder);
    Map<String, String> renamed = Map.of("Sin", "Double", "Cos", "Treble", "Tanh", "XlaCallModule");
    Models.edit(
        folder,
        meta ->
            meta.getGraphDefBuilder()
                .getLibraryBuilder()
                .getFunctionBuilderList()
                .forEach(
                    function ->
                        function
                            .getNodeDefBuilderList()
                            .forEach(
                                node ->
                                    node.setOp(renamed.getOrDefault(node.getOp(), node.getOp())))));
    SavedModel model = SavedModel.load(context, folder);
    assertFails(Code.NOT_FOUND, () -> model.signature("odd"), "Double, Treble");
    assertFails(Code.NOT_FOUND, () -> model.signature("jax"), "XlaCallModule", "JAX");
    assertThat(Models.call(model, X).toFloatArray()).containsExactly(-1, -2);
    context.addOp("Double", (in, attributes) -> List.of(in.get(0).mul(2)));
    context.addOp("Treble", (in, attributes) -> List.of(in.get(0).mul(3)));
    assertThat(model.signature("odd").call(Map.of("x", X)).get("output_0").toFloatArray())
        .containsExactly(6, 12);
    assertThat(
            context
                .jit((Tensor x) -> op("Double").input(x).execute().get(0))
                .apply(X)
                .toFloatArray())
        .containsExactly(2, 4);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "saved_model.pb",
        "variables/variables.index",
        "variables/variables.data-00000-of-00001"
      })
  void aDamagedFileIsDataLoss(String name) throws IOException {
    Path model = Models.copy("mlp", folder);
    Path file = model.resolve(name);
    byte[] whole = Files.readAllBytes(file);
    for (int length : new int[] {0, 1, whole.length / 2, whole.length - 1}) {
      Files.write(file, Arrays.copyOf(whole, length));
      assertFails(Code.DATA_LOSS, () -> SavedModel.load(context, model), file.toString());
    }
    // The graph has no checksum, and the index's footer has padding.
    for (int at = 0; name.startsWith("variables") && at < whole.length - 48; at += 97) {
      byte[] flipped = whole.clone();
      flipped[at] ^= 4;
      Files.write(file, flipped);
      assertFails(Code.DATA_LOSS, () -> SavedModel.load(context, model), file.toString());
    }
  }

  @Test
  void noPathLeavesTheFolder() throws IOException {
    Path model = Models.copy("examples_and_vocabulary", folder);
    Path secret = Files.writeString(folder.resolve("secret.txt"), "secret\n");
    Files.createSymbolicLink(model.resolve("assets/link.txt"), secret);
    for (String name : List.of("../../secret.txt", secret.toString(), "link.txt")) {
      Models.edit(model, meta -> meta.getAssetFileDefBuilder(0).setFilename(name));
      assertFails(
          Code.PERMISSION_DENIED, () -> SavedModel.load(context, model), "outside its folder");
    }
    Path other = Models.copy("mlp", folder);
    Path shard = other.resolve("variables/variables.data-00000-of-00001");
    Files.createSymbolicLink(shard, Files.move(shard, folder.resolve("moved")));
    assertFails(
        Code.PERMISSION_DENIED, () -> SavedModel.load(context, other), "outside its folder");
  }

  @Test
  void twoVersionsServeManyThreadsAndSwapUnderLoad() throws Exception {
    List<Path> versions =
        List.of(
            Models.writeLine(folder.resolve("1"), Tensor.scalar(2f)),
            Models.writeLine(folder.resolve("2"), Tensor.scalar(3f)));
    AtomicReference<Map.Entry<Integer, SavedModel>> live =
        new AtomicReference<>(Map.entry(2, SavedModel.load(context, versions.get(0))));
    ExecutorService pool = Executors.newFixedThreadPool(32);
    try {
      List<Future<?>> callers =
          IntStream.range(0, 32)
              .<Future<?>>mapToObj(
                  thread ->
                      pool.submit(
                          () ->
                              IntStream.range(0, 200)
                                  .forEach(
                                      call -> {
                                        Map.Entry<Integer, SavedModel> version = live.get();
                                        int batch = 1 + (thread + call) % 9;
                                        assertThat(
                                                Models.call(
                                                        version.getValue(),
                                                        full(Tensor.scalar((float) thread), batch))
                                                    .toFloatArray())
                                            .hasSize(batch)
                                            .containsOnly(version.getKey() * thread + 1);
                                      })))
              .toList();
      for (int swap = 1; swap <= 20; swap++) {
        live.set(Map.entry(2 + swap % 2, SavedModel.load(context, versions.get(swap % 2))));
      }
      for (Future<?> caller : callers) {
        caller.get();
      }
    } finally {
      pool.shutdownNow();
    }
  }

  static final class Reloading {
    public static void main(String[] arguments) {
      System.out.println(
          IntStream.range(0, 1000)
              .mapToDouble(
                  round ->
                      Models.call(SavedModel.load(Context.getDefault(), Path.of(arguments[0])), X)
                          .get(0)
                          .floatValue())
              .sum());
    }

    private Reloading() {}
  }

  @Test
  @Lengthy
  void aThousandLoadsOfTenMegabytesFitASmallHeap() throws IOException, InterruptedException {
    assertThat(
            new Child()
                .option("-Xmx96m")
                .run(Reloading.class, Models.writeLine(folder, ones(2_500_000)).toString()))
        .contains("2000.0");
  }
}
