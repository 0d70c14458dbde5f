package dev.pantograph.onnx.internal.model;

import dev.pantograph.graph.internal.value.HostArray;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A node of an ONNX graph. An input or an output that is left out has an empty name.
 *
 * @param type with its domain and a dot before it, unless that is ONNX's own
 * @param opset the version of that domain
 */
public record Operation(
    String name,
    String type,
    long opset,
    List<String> inputs,
    List<String> outputs,
    Map<String, Attribute> attributes) {
  /** An attribute's value. */
  public sealed interface Attribute permits Literal, Reference, Block {}

  /** A tensor. A number or a string is a scalar, and a list of those a vector. */
  public record Literal(HostArray value) implements Attribute {}

  /** Stands for an attribute of the function that the node is in. */
  public record Reference(String name) implements Attribute {}

  public Stream<Block> blocks() {
    return attributes.values().stream().filter(Block.class::isInstance).map(Block.class::cast);
  }

  /** What it reads, also from within its blocks. */
  Stream<String> reads() {
    return Stream.concat(
            inputs.stream().filter(input -> !input.isEmpty()),
            blocks().flatMap(block -> block.captures().stream()))
        .distinct();
  }

  public String describe() {
    return "node "
        + (name.isEmpty() && !outputs.isEmpty() ? outputs.get(0) : name)
        + " ("
        + type
        + ")";
  }
}
