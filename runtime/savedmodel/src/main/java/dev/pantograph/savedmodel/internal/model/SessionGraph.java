package dev.pantograph.savedmodel.internal.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.NameAttrList;
import dev.pantograph.proto.OpDef;
import dev.pantograph.proto.internal.CollectionDef;
import dev.pantograph.proto.internal.MetaGraphDef;
import dev.pantograph.proto.internal.SaverDef;
import dev.pantograph.proto.internal.SignatureDef;
import dev.pantograph.proto.internal.TensorInfo;
import dev.pantograph.proto.internal.VariableDef;
import dev.pantograph.proto.internal.VersionDef;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The graph that a server runs: a call for each signature, and the nodes that restore the variables
 * and fill the tables.
 */
final class SessionGraph {
  /** The version of graphs that TensorFlow 2.17 writes. */
  private static final int PRODUCER = 1882;

  private final MetaGraphDef.Builder meta = MetaGraphDef.newBuilder();

  SessionGraph(Collection<ModelState> state) {
    meta.getMetaInfoDefBuilder().addTags("serve");
    meta.getGraphDefBuilder().setVersions(VersionDef.newBuilder().setProducer(PRODUCER));
    List<ModelState.Weights> variables = new ArrayList<>();
    List<String> fills = new ArrayList<>();
    for (ModelState each : state) {
      if (each instanceof ModelState.Weights variable) {
        variables.add(variable);
        node(
            variable.name(),
            "VarHandleOp",
            List.of(),
            Map.of(
                "dtype",
                variable.type().dtype(),
                "shape",
                variable.type().shape(),
                "shared_name",
                variable.name()));
      } else if (each instanceof ModelState.Table table) {
        meta.getGraphDefBuilder().addNode(table.node());
        fills.add("^" + call(table.name() + "/fill", table.filler(), List.of(table.name())));
      }
    }
    if (!variables.isEmpty()) {
      addSaver(variables);
    }
    if (!fills.isEmpty()) {
      TensorInfo target =
          TensorInfo.newBuilder().setName(node("fill_tables", "NoOp", fills, Map.of())).build();
      meta.putSignatureDef(
          MetaGraph.INITIALIZER,
          SignatureDef.newBuilder().putOutputs(MetaGraph.INITIALIZER, target).build());
    }
  }

  MetaGraphDef.Builder meta() {
    return meta;
  }

  private String node(
      String name, String type, List<String> inputs, Map<String, Object> attributes) {
    meta.getGraphDefBuilder().addNode(Nodes.of(name, type, inputs, attributes));
    return name;
  }

  private String constant(HostArray value) {
    String name = "constant_" + meta.getGraphDefBuilder().getNodeCount();
    meta.getGraphDefBuilder().addNode(Nodes.constant(name, value));
    return name;
  }

  private String call(String name, FunctionDef function, List<String> inputs) {
    OpDef declared = function.getSignature();
    return node(
        name,
        "StatefulPartitionedCall",
        inputs,
        Map.of(
            "f",
            NameAttrList.newBuilder().setName(declared.getName()).build(),
            "Tin",
            declared.getInputArgList().stream().map(OpDef.ArgDef::getType).toList(),
            "Tout",
            declared.getOutputArgList().stream().map(OpDef.ArgDef::getType).toList()));
  }

  private static TensorInfo info(String tensor, TensorSpec spec) {
    return TensorInfo.newBuilder()
        .setName(tensor)
        .setDtype(Protos.encode(spec.dtype()))
        .setTensorShape(Protos.encode(spec.shape()))
        .build();
  }

  void addSignature(ServedFunction function, List<ModelState> state) {
    SignatureDef.Builder signature =
        SignatureDef.newBuilder().setMethodName("tensorflow/serving/predict");
    String call = "signature_" + meta.getSignatureDefCount();
    List<String> inputs = new ArrayList<>();
    for (TensorSpec spec : function.inputs()) {
      inputs.add(
          node(
              call + "/" + spec.name(),
              "Placeholder",
              List.of(),
              Map.of("dtype", spec.dtype(), "shape", spec.shape())));
      signature.putInputs(spec.name(), info(call + "/" + spec.name() + ":0", spec));
    }
    state.forEach(each -> inputs.add(each.name()));
    call(call, function.entry(), inputs);
    function
        .outputs()
        .forEach(
            spec ->
                signature.putOutputs(
                    spec.name(), info(call + ":" + signature.getOutputsCount(), spec)));
    meta.putSignatureDef(function.name(), signature.build());
  }

  private void addSaver(List<ModelState.Weights> variables) {
    List<String> names = variables.stream().map(ModelState::name).toList();
    List<DType> dtypes = variables.stream().map(variable -> variable.type().dtype()).toList();
    TensorType keys = TensorType.of(DType.STRING, names.size());
    String prefix =
        node(
            "save/prefix",
            "PlaceholderWithDefault",
            List.of(constant(HostArray.text("model"))),
            Map.of("dtype", DType.STRING, "shape", Shape.of()));
    List<String> where =
        List.of(
            prefix,
            constant(
                HostArray.wrap(
                    keys,
                    names.stream()
                        .map(name -> ModelState.Weights.keyOf(name).getBytes(UTF_8))
                        .toArray(byte[][]::new))),
            constant(HostArray.zeros(keys)));
    node("save/stored", "RestoreV2", where, Map.of("dtypes", dtypes));
    CollectionDef.BytesList.Builder all = CollectionDef.BytesList.newBuilder();
    for (int i = 0; i < names.size(); i++) {
      String name = names.get(i);
      all.addValue(
          VariableDef.newBuilder()
              .setVariableName(name + ":0")
              .setIsResource(true)
              .setTrainable(dtypes.get(i).isFloating())
              .setInitializerName(
                  node(
                      name + "/restore",
                      "AssignVariableOp",
                      List.of(name, "save/stored:" + i),
                      Map.of("dtype", dtypes.get(i))))
              .setSnapshotName(
                  node(
                          name + "/read",
                          "ReadVariableOp",
                          List.of(name),
                          Map.of("dtype", dtypes.get(i)))
                      + ":0")
              .build()
              .toByteString());
    }
    node(
        "save/store",
        "SaveV2",
        Stream.concat(where.stream(), names.stream().map(name -> name + "/read")).toList(),
        Map.of("dtypes", dtypes));
    meta.putCollectionDef("variables", CollectionDef.newBuilder().setBytesList(all).build())
        .getSaverDefBuilder()
        .setVersion(SaverDef.CheckpointFormatVersion.V2)
        .setFilenameTensorName(prefix + ":0")
        .setSaveTensorName(
            node("save/done", "Identity", List.of(prefix, "^save/store"), Map.of("T", DType.STRING))
                + ":0")
        .setRestoreOpName(
            node(
                "save/restore_all",
                "NoOp",
                names.stream().map(name -> "^" + name + "/restore").toList(),
                Map.of()));
  }
}
