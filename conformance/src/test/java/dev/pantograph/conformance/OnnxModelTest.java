package dev.pantograph.conformance;

import static dev.pantograph.conformance.Models.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.onnx.OnnxModel;
import dev.pantograph.onnx.internal.wire.AttributeEntry;
import dev.pantograph.onnx.internal.wire.ModelFile;
import dev.pantograph.onnx.internal.wire.ValueEntry;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Transforms;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OnnxModelTest {
  private static final Tensor X = Tensor.of(new float[] {1, -2});
  private static final byte[] SCALING =
      OnnxFiles.scaling(2, tensor -> tensor.addFloats(3).addFloats(4));

  private final Context context = Context.getDefault();

  @TempDir Path folder;

  private OnnxModel load(ModelFile.Builder model) {
    return OnnxModel.load(context, model.build().toByteArray());
  }

  private static Tensor call(OnnxModel model, Tensor x) {
    return model.call(Map.of("x", x)).get("y");
  }

  @Test
  void itIsCalledInATraceAndDifferentiated() {
    OnnxModel model = OnnxModel.load(context, SCALING);
    model.warmUp(Map.of("x", TensorSpec.of(DType.FLOAT32, 2)));
    assertThat(model.inputs()).isEqualTo(Map.of("x", TensorSpec.of(DType.FLOAT32, -1).named("x")));
    assertThat(model.outputs()).isEqualTo(Map.of("y", TensorSpec.of(DType.FLOAT32, 2).named("y")));
    assertThat(context.jit((Tensor x) -> call(model, x).add(1)).apply(X).toFloatArray())
        .containsExactly(4, -7);
    assertThat(Transforms.gradAt(x -> call(model, x).sum(), X).toFloatArray())
        .containsExactly(3, 4);
    assertFails(Code.INVALID_ARGUMENT, () -> model.call(Map.of("z", X)), "the model takes", "[z]");
    assertFails(Code.INVALID_ARGUMENT, () -> call(model, Ops.ones(3)), "node y (Mul)");
  }

  @Test
  void aSymbolicSizeTakesAnyValueAndNodesMayComeInAnyOrder() {
    OnnxModel model =
        load(
            OnnxFiles.model(
                OnnxFiles.node("y", "Reshape", "e", "sizes"),
                OnnxFiles.node("sizes", "Shape", "x"),
                OnnxFiles.node("e", "Softmax", "x")));
    for (int length = 4; length <= 32; length *= 2) {
      assertThat(call(model, Ops.ones(length)).toFloatArray())
          .hasSize(length)
          .containsOnly(1f / length);
    }
  }

  @Test
  void convolutionsInARowAreNotTransposedInBetween() {
    ModelFile.Builder model =
        OnnxFiles.model(
            OnnxFiles.node("a", "Conv", "x", "w"),
            OnnxFiles.node("b", "Relu", "a"),
            OnnxFiles.node("c", "Conv", "b", "w"),
            OnnxFiles.node("y", "Add", "b", "c"));
    model
        .getGraphBuilder()
        .addInitializersBuilder()
        .setName("w")
        .setDtype(OnnxFiles.FLOAT32)
        .addAllSizes(List.of(2L, 2L, 1L, 1L))
        .addAllFloats(List.of(1f, 2f, 3f, 4f));
    ValueEntry.Sizes.Builder sizes =
        model
            .getGraphBuilder()
            .getInputsBuilder(0)
            .getKindBuilder()
            .getTensorBuilder()
            .getShapeBuilder();
    LongStream.of(2, 3, 3).forEach(size -> sizes.addSizesBuilder().setValue(size));
    assertThat(load(model).toFunction().toFunctionDef().getNodeDefList())
        .filteredOn(node -> node.getOp().equals("Transpose"))
        .hasSize(2);
  }

  @Test
  void aLocalFunctionTakesItsCallersAttributes() {
    ModelFile.Builder model =
        OnnxFiles.model(
            OnnxFiles.node("y", "Leak", "x")
                .setDomain("own")
                .addAttributes(
                    AttributeEntry.newBuilder()
                        .setName("slope")
                        .setKind(AttributeEntry.Kind.FLOAT)
                        .setReal(0.5f)));
    model
        .addFunctionsBuilder()
        .setDomain("own")
        .setName("Leak")
        .addInputs("a")
        .addOutputs("b")
        .addNodes(
            OnnxFiles.node("b", "LeakyRelu", "a")
                .addAttributes(AttributeEntry.newBuilder().setName("alpha").setReference("slope")));
    assertThat(call(load(model), X).toFloatArray()).containsExactly(1, -1);
  }

  @Test
  void aRandomOpDrawsAnewForEachCall() {
    OnnxModel model = load(OnnxFiles.model(OnnxFiles.node("y", "RandomUniformLike", "x")));
    Tensor first = call(model, Ops.ones(10_000));
    assertThat(first.mean().floatValue()).isBetween(0.47f, 0.53f);
    assertThat(call(model, Ops.ones(10_000)).toFloatArray()).isNotEqualTo(first.toFloatArray());
  }

  @Test
  void loadingNamesEveryUnsupportedOp() {
    assertFails(
        Code.NOT_FOUND,
        () ->
            load(
                OnnxFiles.model(
                    OnnxFiles.node("a", "Col2Im", "x"),
                    OnnxFiles.node("y", "Mine", "a").setDomain("org.example"))),
        "Col2Im, org.example.Mine");
  }

  @Test
  void externalDataComesOnlyFromTheModelsFolder() throws IOException {
    Path inner = Files.createDirectory(folder.resolve("model"));
    byte[] data =
        ByteBuffer.allocate(12)
            .order(ByteOrder.LITTLE_ENDIAN)
            .putFloat(9)
            .putFloat(3)
            .putFloat(4)
            .array();
    Files.write(inner.resolve("weights"), data);
    Files.createSymbolicLink(inner.resolve("link"), Files.write(folder.resolve("secret"), data));
    Path file = inner.resolve("m.onnx");
    assertThat(
            call(OnnxModel.load(context, Files.write(file, OnnxFiles.external(2, "weights", 4))), X)
                .toFloatArray())
        .containsExactly(3, -8);
    assertFails(
        Code.DATA_LOSS,
        () -> OnnxModel.load(context, Files.write(file, OnnxFiles.external(2, "weights", 8))),
        "weights",
        "'w'");
    assertFails(
        Code.FAILED_PRECONDITION,
        () -> OnnxModel.load(context, OnnxFiles.external(2, "weights", 4)),
        "Load it from its path");
    for (String location : List.of("../secret", "link", folder.resolve("secret").toString())) {
      assertFails(
          Code.PERMISSION_DENIED,
          () -> OnnxModel.load(context, Files.write(file, OnnxFiles.external(2, location, 0))),
          "outside its folder");
    }
  }

  @Test
  void aDamagedFileIsDataLoss() {
    for (int length = 0; length < SCALING.length; length++) {
      byte[] cut = Arrays.copyOf(SCALING, length);
      assertFails(Code.DATA_LOSS, () -> OnnxModel.load(context, cut), " ");
    }
    assertFails(
        Code.DATA_LOSS,
        () ->
            load(OnnxFiles.model(OnnxFiles.node("y", "Neg", "z"), OnnxFiles.node("z", "Neg", "y"))),
        "cycle");
    assertFails(
        Code.DATA_LOSS, () -> load(OnnxFiles.model(OnnxFiles.node("y", "Neg", "z"))), "[z]");
    assertFails(
        Code.DATA_LOSS,
        () -> OnnxModel.load(context, OnnxFiles.scaling(3, tensor -> tensor.addFloats(1))),
        "f32[3]");
  }

  @Test
  @Lengthy
  void loadingHoldsOneCopyOfTheWeights() throws Exception {
    int megabytes = 128;
    Path file =
        Files.write(
            folder.resolve("large.onnx"),
            OnnxFiles.scaling(
                megabytes << 18,
                tensor -> tensor.setRaw(ByteString.copyFrom(new byte[megabytes << 20]))));
    assertThat(
            new Child()
                .option("-XX:+UseG1GC")
                .option("-Xmx" + (megabytes + 32) + "m")
                .run(Loading.class, file.toString()))
        .contains("[x]");
  }

  /** Loads a model, and prints its inputs. */
  static final class Loading {
    private Loading() {}

    public static void main(String[] arguments) {
      System.out.println(
          OnnxModel.load(Context.getDefault(), Path.of(arguments[0])).inputs().keySet());
    }
  }
}
