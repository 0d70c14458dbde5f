package dev.pantograph.onnx.internal.model;

import com.google.protobuf.CodedInputStream;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.FileAccess;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.value.TensorType;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/**
 * What an ONNX file holds. The graph takes its inputs, and gives its outputs, in the order of their
 * names.
 *
 * @param types those of the graph's inputs and outputs that the file declares
 * @param functions by the type of the nodes that call them
 */
public record Model(
    Block graph, Map<String, TensorType> types, Map<String, LocalFunction> functions) {
  /** An op that the file itself defines. */
  public record LocalFunction(Block body, Map<String, Operation.Attribute> defaults) {}

  public static Model read(Path file) {
    return FileAccess.reading(
        file,
        () -> {
          try (InputStream in = FileAccess.streamOf(file)) {
            return new ModelReader(new TensorReader(file.toAbsolutePath().getParent()))
                .read(CodedInputStream.newInstance(in), (int) Files.size(file));
          }
        });
  }

  public static Model read(byte[] bytes) {
    return Limits.withinMemory(
        "the model",
        () -> {
          try {
            return new ModelReader(new TensorReader(null))
                .read(CodedInputStream.newInstance(bytes), bytes.length);
          } catch (IOException e) {
            throw new PantographException(
                Code.DATA_LOSS, "the model is truncated or corrupt (" + e.getMessage() + ").", e);
          }
        });
  }
}
