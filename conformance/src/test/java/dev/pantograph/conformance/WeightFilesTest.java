package dev.pantograph.conformance;

import static dev.pantograph.conformance.Agreement.assertAgree;
import static dev.pantograph.conformance.Models.assertFails;
import static dev.pantograph.tracing.Ops.allReduce;
import static dev.pantograph.tracing.Ops.concat;
import static dev.pantograph.tracing.Ops.full;
import static dev.pantograph.tracing.Ops.onDevice;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.runOnDevice;
import static dev.pantograph.tracing.Ops.zeros;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.ParallelDevice;
import dev.pantograph.savedmodel.Checkpoint;
import dev.pantograph.savedmodel.Safetensors;
import dev.pantograph.savedmodel.SavedModel;
import dev.pantograph.tracing.Gradients;
import dev.pantograph.tracing.Optimizer;
import dev.pantograph.tracing.Structures;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Safetensors files, partial restores, and variables that are on several devices. */
class WeightFilesTest {
  private static final Path SAMPLE = ReferenceValuesTest.FOLDER.resolve("weights.safetensors");

  private final Context context = Context.builder().cpuDevices(2).build();
  private final ParallelDevice parallel = ParallelDevice.create(context, "CPU:0", "CPU:1");
  @TempDir Path folder;

  private record Model(Map<String, Variable> layers) {
    static Model of(float value, String... names) {
      return new Model(
          Stream.of(names)
              .collect(
                  Collectors.toMap(
                      name -> name, name -> Variable.of(full(Tensor.scalar(value), 2)))));
    }
  }

  @AfterEach
  void close() {
    context.close();
  }

  @Test
  void aFileOfTheReferenceLibraryIsReadAndWrittenAgain() {
    Map<String, Tensor> tensors = Safetensors.read(SAMPLE);
    assertThat(tensors.keySet())
        .containsExactly("count", "empty", "flags", "half", "layers/0/weight");
    assertAgree(
        "weight", tensors.get("layers/0/weight"), range(6).cast(DType.FLOAT32).reshape(2, 3));
    assertAgree("half", tensors.get("half"), Tensor.of(new float[] {0.5f, -2}).cast(DType.FLOAT16));
    tensors.put("a \"name\", \\ é", ones(DType.BFLOAT16, 3));
    Safetensors.write(folder.resolve("copy"), tensors);
    assertThat(Safetensors.read(folder.resolve("copy")))
        .containsOnlyKeys(tensors.keySet())
        .allSatisfy((name, tensor) -> assertAgree(name, tensor, tensors.get(name)));
  }

  @Test
  void everyTruncationIsRefusedByName() throws IOException {
    byte[] whole = Files.readAllBytes(SAMPLE);
    for (int length = 0; length <= whole.length + 1; length += length == whole.length - 1 ? 2 : 1) {
      Path cut = Files.write(folder.resolve("cut"), Arrays.copyOf(whole, length));
      assertFails(Code.DATA_LOSS, () -> Safetensors.read(cut), cut.toString());
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {"w":{"dtype":"F32","shape":[3],"data_offsets":[0,4]}}                   | DATA_LOSS
          {"w":{"dtype":"F32","shape":[-1],"data_offsets":[4,0]}}                  | DATA_LOSS
          {"w":{"dtype":"F32","shape":[1e9,1e9],"data_offsets":[0,4]}}             | DATA_LOSS
          {"w":{"dtype":"U8","shape":[4000000000],"data_offsets":[0,4000000000]}}  | DATA_LOSS
          {"w":{"dtype":"F32","shape":[1]}}                                        | DATA_LOSS
          {"w":[]}                                                                 | DATA_LOSS
          {"w":{"dtype":"F8_E4M3","shape":[4],"data_offsets":[0,4]}}               | UNIMPLEMENTED
          """)
  void aBadHeaderNamesItsTensor(String header, Code code) throws IOException {
    Path file =
        Files.write(
            folder.resolve("bad"),
            ByteBuffer.allocate(12 + header.length())
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(header.length())
                .put(header.getBytes(UTF_8))
                .array());
    assertFails(code, () -> Safetensors.read(file), "bad", "'w'");
  }

  @Test
  void aRestoreThatDoesNotFitChangesNothing() {
    Path file = folder.resolve("weights");
    Model model = Model.of(0, "a", "b");
    Safetensors.write(file, Map.of("layers/a", ones(2), "layers/b", ones(3), "layers/c", ones(1)));
    assertFails(
        Code.INVALID_ARGUMENT,
        () -> Safetensors.restore(file, model),
        "layers/b is f32[3], not f32[2]",
        "layers/c has no variable");
    assertThat(model.layers().get("a").toFloatArray()).containsOnly(0);
    Safetensors.write(file, Structures.variables(Model.of(5, "a", "b")));
    Safetensors.restore(file, model);
    assertThat(model.layers().get("b").toFloatArray()).containsOnly(5);
  }

  @Test
  void aPartialRestoreListsWhatItLeftAlone() {
    Path prefix = folder.resolve("old");
    Checkpoint.of(Model.of(5, "body", "old head")).save(prefix);
    Model model = Model.of(0, "head", "body", "extra");
    assertThat(Checkpoint.of(model).restoreMatching(prefix))
        .containsExactly("0/layers/extra", "0/layers/head");
    assertThat(model.layers().get("body").toFloatArray()).containsOnly(5);
    Model wider =
        new Model(Map.of("body", Variable.of(zeros(2)), "old head", Variable.of(zeros(3))));
    assertFails(
        Code.INVALID_ARGUMENT,
        () -> Checkpoint.of(wider).restoreMatching(prefix),
        "0/layers/old head");
    assertThat(wider.layers().get("body").toFloatArray()).containsOnly(0);
  }

  @Test
  void aCheckpointHoldsTheStateOfAUsersOptimizer() {
    class Counting implements Optimizer {
      final transient Variable count = Variable.of(Tensor.scalar(0));

      @Override
      public void apply(Gradients gradients) {
        count.assignAdd(Tensor.scalar(1));
      }

      @Override
      public List<Variable> state() {
        return List.of(count);
      }
    }
    Counting saved = new Counting();
    saved.apply(null);
    Checkpoint.of(saved).save(folder.resolve("c"));
    Counting restored = new Counting();
    Checkpoint.of(restored).restore(folder.resolve("c"));
    assertThat(restored.count.intValue()).isOne();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aVariableOnSeveralDevicesIsStoredOnce(boolean packed) {
    List<Variable> parts =
        Stream.of("CPU:0", "CPU:1")
            .map(device -> context.call(() -> onDevice(device, () -> Variable.of(zeros(2)))))
            .toList();
    Variable w =
        packed
            ? context.pack(parts.get(0), parts.get(1))
            : parallel.pack(parts.get(0), parts.get(1));
    Model spread = new Model(Map.of("w", w));
    Path prefix = folder.resolve("c");
    Checkpoint.of(Model.of(3, "w")).save(prefix);
    context.run(() -> runOnDevice("CPU:1", () -> Checkpoint.of(spread).restore(prefix)));
    assertThat(parts).allSatisfy(part -> assertThat(part.toFloatArray()).containsOnly(3));

    Checkpoint.of(spread).save(prefix);
    SavedModel.Exporter exporter =
        SavedModel.exporter()
            .signature(
                "serving_default",
                context
                    .jit((Tensor x) -> x.mul(packed ? onDevice("CPU:1", w::read) : w))
                    .trace(Models.VECTOR.named("x")));
    exporter.write(folder.resolve("model"));
    SavedModel loaded = SavedModel.load(Context.getDefault(), folder.resolve("model"));
    assertThat(loaded.variables()).hasSize(1);
    assertThat(Models.call(loaded, ones(2)).toFloatArray()).containsOnly(3);

    parts.get(1).assignAdd(ones(2));
    assertFails(
        Code.FAILED_PRECONDITION,
        () -> Checkpoint.of(spread).save(prefix),
        "0/layers/w",
        "0 and 1");
    assertFails(
        Code.FAILED_PRECONDITION,
        () -> Safetensors.write(folder.resolve("s"), Structures.variables(spread)),
        "layers/w");
    assertFails(
        Code.FAILED_PRECONDITION, () -> exporter.write(folder.resolve("model")), "variable_0");
    Model single = Model.of(0, "w");
    Checkpoint.of(single).restore(prefix);
    assertThat(single.layers().get("w").toFloatArray()).containsOnly(3);
  }

  @Test
  void aSignatureMayShardButNotExchange() {
    Variable w = parallel.run(() -> Variable.of(Tensor.scalar(2f)));
    TensorSpec spec = Models.VECTOR.named("x");
    SavedModel.exporter()
        .signature(
            "serving_default",
            context
                .jit((Tensor x) -> concat(parallel.unpack(parallel.shard(x).mul(w)), 0))
                .trace(spec))
        .write(folder.resolve("model"));
    assertThat(
            Models.call(SavedModel.load(Context.getDefault(), folder.resolve("model")), ones(3))
                .toFloatArray())
        .containsExactly(2, 2, 2);
    GraphFunction exchanging =
        context
            .jit((Tensor x) -> parallel.unpack(allReduce(parallel.shard(x).sum())).get(0))
            .trace(spec);
    assertFails(
        Code.INVALID_ARGUMENT,
        () -> SavedModel.exporter().signature("s", exchanging).write(folder.resolve("other")),
        "collective");
  }
}
