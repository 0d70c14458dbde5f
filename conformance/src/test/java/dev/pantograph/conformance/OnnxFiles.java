package dev.pantograph.conformance;

import dev.pantograph.onnx.internal.wire.FunctionEntry;
import dev.pantograph.onnx.internal.wire.GraphEntry;
import dev.pantograph.onnx.internal.wire.ModelFile;
import dev.pantograph.onnx.internal.wire.NodeEntry;
import dev.pantograph.onnx.internal.wire.OpsetEntry;
import dev.pantograph.onnx.internal.wire.TensorEntry;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Writes small ONNX models. Each takes a float32 vector x, and gives y. */
final class OnnxFiles {
  static final Path CASES = Path.of("src/test/resources/onnx");
  static final int FLOAT32 = 1;

  private OnnxFiles() {}

  static ModelFile.Builder model(NodeEntry.Builder... nodes) {
    ModelFile.Builder model =
        ModelFile.newBuilder().addOpsets(OpsetEntry.newBuilder().setVersion(17));
    GraphEntry.Builder graph = model.getGraphBuilder();
    Stream.of(nodes).forEach(graph::addNodes);
    graph
        .addInputsBuilder()
        .setName("x")
        .getKindBuilder()
        .getTensorBuilder()
        .setDtype(FLOAT32)
        .getShapeBuilder()
        .addSizesBuilder();
    graph.addOutputsBuilder().setName("y");
    return model;
  }

  static NodeEntry.Builder node(String output, String op, String... inputs) {
    return NodeEntry.newBuilder().setOpType(op).addAllInputs(List.of(inputs)).addOutputs(output);
  }

  /**
   * A model of {@code x * w}, where w is a vector of so many elements that {@code contents} gives.
   */
  static byte[] scaling(long size, Consumer<TensorEntry.Builder> contents) {
    ModelFile.Builder model = model(node("y", "Mul", "x", "w"));
    contents.accept(
        model
            .getGraphBuilder()
            .addInitializersBuilder()
            .setName("w")
            .setDtype(FLOAT32)
            .addSizes(size));
    return model.build().toByteArray();
  }

  static byte[] external(long size, String location, long offset) {
    return scaling(
        size,
        tensor -> {
          tensor.setIsExternal(true).addExternalBuilder().setKey("location").setValue(location);
          tensor.addExternalBuilder().setKey("offset").setValue(Long.toString(offset));
        });
  }

  /** Each function calls the next so many times, and the last negates. */
  static ModelFile.Builder tower(int height, int calls) {
    ModelFile.Builder model = model(node("y", "f0", "x"));
    for (int level = 0; level < height; level++) {
      FunctionEntry.Builder function =
          model.addFunctionsBuilder().setName("f" + level).addInputs("v0").addOutputs("v" + calls);
      for (int i = 0; i < calls; i++) {
        function.addNodes(
            node("v" + (i + 1), level + 1 < height ? "f" + (level + 1) : "Neg", "v" + i));
      }
    }
    return model;
  }
}
