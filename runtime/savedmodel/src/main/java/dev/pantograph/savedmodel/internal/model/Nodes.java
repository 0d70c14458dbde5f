package dev.pantograph.savedmodel.internal.model;

import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.NodeDef;
import java.util.List;
import java.util.Map;

/** Makes NodeDefs. */
final class Nodes {
  private Nodes() {}

  static NodeDef of(String name, String type, List<String> inputs, Map<String, Object> attributes) {
    NodeDef.Builder node = NodeDef.newBuilder().setName(name).setOp(type).addAllInput(inputs);
    attributes.forEach((key, value) -> node.putAttr(key, Protos.attribute(value)));
    return node.build();
  }

  static NodeDef constant(String name, HostArray value) {
    return of(name, "Const", List.of(), Map.of("dtype", value.dtype(), "value", value));
  }
}
