package dev.pantograph.savedmodel.internal.model;

import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.FileAccess;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.NameAttrList;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.proto.OpDef;
import dev.pantograph.proto.internal.CollectionDef;
import dev.pantograph.proto.internal.MetaGraphDef;
import dev.pantograph.proto.internal.SavedModelDef;
import dev.pantograph.proto.internal.SaverDef;
import dev.pantograph.proto.internal.SignatureDef;
import dev.pantograph.proto.internal.TensorInfo;
import dev.pantograph.proto.internal.VariableDef;
import dev.pantograph.proto.internal.VersionDef;
import dev.pantograph.savedmodel.internal.bundle.BundleWriter;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.Readers;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Writes functions as a SavedModel without an object graph, which both Python and TensorFlow's
 * other front ends load.
 */
public final class ModelWriter {
  /** The version of graphs that TensorFlow 2.17 writes. */
  private static final int PRODUCER = 1882;

  private final MetaGraphDef.Builder meta = MetaGraphDef.newBuilder();
  private final Map<String, FunctionDef> functions = new LinkedHashMap<>();
  private final Map<TensorHandle, String> variables = new LinkedHashMap<>();

  public ModelWriter(Map<String, GraphFunction> signatures) {
    signatures.forEach((name, function) -> addSignature(name, (ExportedFunction) function));
    if (!variables.isEmpty()) {
      addSaver();
    }
    meta.getMetaInfoDefBuilder().addTags("serve");
    meta.getGraphDefBuilder()
        .setVersions(VersionDef.newBuilder().setProducer(PRODUCER))
        .getLibraryBuilder()
        .addAllFunction(functions.values());
  }

  private String node(
      String name, String type, List<String> inputs, Map<String, Object> attributes) {
    NodeDef.Builder node =
        meta.getGraphDefBuilder().addNodeBuilder().setName(name).setOp(type).addAllInput(inputs);
    attributes.forEach((key, value) -> node.putAttr(key, Protos.attribute(value)));
    return name;
  }

  private String constant(HostArray value) {
    return node(
        "constant_" + meta.getGraphDefBuilder().getNodeCount(),
        "Const",
        List.of(),
        Map.of("dtype", value.dtype(), "value", value));
  }

  private static TensorInfo info(String tensor, TensorSpec spec) {
    return TensorInfo.newBuilder()
        .setName(tensor)
        .setDtype(Protos.encode(spec.dtype()))
        .setTensorShape(Protos.encode(spec.shape()))
        .build();
  }

  private void addSignature(String name, ExportedFunction function) {
    for (FunctionDef each : function.toLibrary().getFunctionList()) {
      require(
          each.equals(functions.merge(each.getSignature().getName(), each, (old, again) -> old)),
          "two different functions are called '%s'.",
          each.getSignature().getName());
      if (each.getNodeDefList().stream().anyMatch(node -> node.getOp().startsWith("LookupTable"))) {
        throw unimplemented(
            "the signature '%s' uses a lookup table, which cannot be exported.", name);
      }
    }
    List<? extends Operand> captures = function.captures();
    SignatureDef.Builder signature =
        SignatureDef.newBuilder().setMethodName("tensorflow/serving/predict");
    String call = "signature_" + meta.getSignatureDefCount();
    List<String> inputs = new ArrayList<>();
    for (TensorSpec spec :
        function.inputs().subList(0, function.inputs().size() - captures.size())) {
      require(
          function.graph().parameters().get(inputs.size()).type() instanceof TensorType,
          "the signature '%s' takes the variable '%s' as an argument. Capture it instead.",
          name,
          spec.name());
      inputs.add(
          node(
              call + "/" + spec.name(),
              "Placeholder",
              List.of(),
              Map.of("dtype", spec.dtype(), "shape", spec.shape())));
      signature.putInputs(spec.name(), info(call + "/" + spec.name() + ":0", spec));
    }
    captures.stream()
        .map(TensorHandle.class::cast)
        .forEach(
            capture ->
                inputs.add(
                    capture.type() instanceof ResourceType
                        ? variables.computeIfAbsent(capture, this::addVariable)
                        : constant(Readers.host(capture))));
    OpDef declared = function.toFunctionDef().getSignature();
    node(
        call,
        "StatefulPartitionedCall",
        inputs,
        Map.of(
            "f",
            NameAttrList.newBuilder().setName(function.name()).build(),
            "Tin",
            declared.getInputArgList().stream().map(OpDef.ArgDef::getType).toList(),
            "Tout",
            declared.getOutputArgList().stream().map(OpDef.ArgDef::getType).toList()));
    require(
        !function.outputs().isEmpty(),
        "the signature '%s' has no result, so TensorFlow would never run it.",
        name);
    function
        .outputs()
        .forEach(
            spec ->
                signature.putOutputs(
                    spec.name(), info(call + ":" + signature.getOutputsCount(), spec)));
    meta.putSignatureDef(name, signature.build());
  }

  private String addVariable(TensorHandle resource) {
    Tensor variable = resource.asUserSees();
    String name = "variable_" + variables.size();
    return node(
        name,
        "VarHandleOp",
        List.of(),
        Map.of("dtype", variable.dtype(), "shape", variable.shape(), "shared_name", name));
  }

  private void addSaver() {
    List<String> names = List.copyOf(variables.values());
    List<DType> dtypes =
        variables.keySet().stream().map(resource -> resource.asUserSees().dtype()).toList();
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
                    keys, names.stream().map(name -> name.getBytes(UTF_8)).toArray(byte[][]::new))),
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

  /** Writes beside the folder, and then moves the result into its place. */
  public void write(Path path) {
    Path target = path.toAbsolutePath().normalize();
    Folder partial = new Folder(target.resolveSibling("." + UUID.randomUUID() + ".partial"));
    Path old = target.resolveSibling(target.getFileName() + ".replaced-" + UUID.randomUUID());
    try {
      try {
        require(
            !Files.exists(target) || holdsOnlyAModel(target),
            "%s exists, and holds more than a SavedModel.",
            path);
        Files.createDirectories(partial.variables().getParent());
        Map<String, Supplier<HostArray>> values = new LinkedHashMap<>();
        variables.forEach(
            (resource, name) -> values.put(name, () -> Readers.host(resource.asUserSees())));
        BundleWriter.write(partial.variables(), values, Map.of());
        FileAccess.write(
            partial.binaryGraph(),
            SavedModelDef.newBuilder().setSavedModelSchemaVersion(1).addMetaGraphs(meta).build()
                ::writeTo);
        if (Files.exists(target)) {
          Files.move(target, old, StandardCopyOption.ATOMIC_MOVE);
        }
        Files.move(partial.root(), target, StandardCopyOption.ATOMIC_MOVE);
        delete(old);
      } finally {
        delete(partial.root());
      }
    } catch (IOException e) {
      throw new PantographException(Code.UNKNOWN, path + ": it cannot be written: " + e, e);
    }
  }

  private static boolean holdsOnlyAModel(Path folder) throws IOException {
    try (Stream<Path> files =
        Files.isDirectory(folder) ? Files.list(folder) : Stream.of(Path.of("a file"))) {
      return files.allMatch(
          file ->
              file.getFileName()
                      .toString()
                      .matches(
                          "saved_model\\.pbtxt|(saved_model|fingerprint|keras_metadata)\\.pb|variables|assets")
                  && Files.exists(new Folder(folder).graph()));
    }
  }

  private static void delete(Path folder) throws IOException {
    if (Files.exists(folder)) {
      MoreFiles.deleteRecursively(folder, RecursiveDeleteOption.ALLOW_INSECURE);
    }
  }
}
