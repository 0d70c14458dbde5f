package dev.pantograph.savedmodel.internal.model;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.proto.DataType;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.proto.OpDef;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** A variable or a lookup table of a model that is being written. */
sealed interface ModelState {
  String name();

  /** Its value is asked for when the checkpoint is written. */
  record Weights(String name, TensorType type, Supplier<HostArray> value) implements ModelState {
    /** Python needs the suffix. */
    static String keyOf(String name) {
      return name + Mismatches.SUFFIX;
    }
  }

  /** Its entries are constants of the function that fills it. */
  record Table(String name, HostArray keys, HostArray values, boolean mutable)
      implements ModelState {
    /** The node that makes it. */
    NodeDef node() {
      Shape row = Shape.of(ShapeRules.splice(values.shape().toArray(), 0, 1));
      Map<String, Object> attributes =
          new HashMap<>(
              Map.of(
                  "key_dtype", keys.dtype(), "value_dtype", values.dtype(), "shared_name", name));
      if (row.rank() > 0) {
        attributes.put("value_shape", row);
      }
      return Nodes.of(
          name,
          row.rank() > 0
              ? "MutableHashTableOfTensorsV2"
              : mutable ? "MutableHashTableV2" : "HashTableV2",
          List.of(),
          attributes);
    }

    /** {@code () -> table}. */
    FunctionDef maker() {
      FunctionDef.Builder function =
          FunctionDef.newBuilder().addNodeDef(node()).putRet("table", name + ":table_handle:0");
      function
          .getSignatureBuilder()
          .setName("make_" + name)
          .setIsStateful(true)
          .addOutputArgBuilder()
          .setName("table")
          .setType(DataType.DT_RESOURCE);
      return function.build();
    }

    /** {@code (table) -> int32}. TensorFlow runs no call that has no result. */
    FunctionDef filler() {
      FunctionDef.Builder function =
          FunctionDef.newBuilder()
              .addNodeDef(Nodes.constant("keys", keys))
              .addNodeDef(Nodes.constant("values", values))
              .addNodeDef(
                  Nodes.of(
                      "fill",
                      "LookupTableImportV2",
                      List.of("table", "keys:output:0", "values:output:0"),
                      Map.of("Tin", keys.dtype(), "Tout", values.dtype())))
              .addNodeDef(
                  Nodes.constant("one", HostArray.scalar(DType.INT32, 1)).toBuilder()
                      .addInput("^fill"))
              .putRet("done", "one:output:0")
              .putControlRet("fill", "fill");
      OpDef.Builder signature =
          function
              .getSignatureBuilder()
              .setName("fill_" + name)
              .setIsStateful(true)
              .addControlOutput("fill");
      signature.addInputArgBuilder().setName("table").setType(DataType.DT_RESOURCE);
      signature.addOutputArgBuilder().setName("done").setType(DataType.DT_INT32);
      return function.build();
    }
  }
}
