package dev.pantograph.savedmodel.internal.model;

import static dev.pantograph.graph.internal.Errors.notFound;
import static dev.pantograph.graph.internal.Errors.unimplemented;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.FileAccess;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.wire.Names;
import dev.pantograph.proto.DataType;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.proto.internal.AssetFileDef;
import dev.pantograph.proto.internal.CollectionDef;
import dev.pantograph.proto.internal.GraphDef;
import dev.pantograph.proto.internal.MetaGraphDef;
import dev.pantograph.proto.internal.SaverDef;
import dev.pantograph.proto.internal.SignatureDef;
import dev.pantograph.proto.internal.TensorInfo;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What {@code saved_model.pb} says: signatures, initializers and assets, each as a function. */
public final class MetaGraph {
  static final String INITIALIZER = "__saved_model_init_op";
  private final MetaGraphDef meta;
  private final Map<String, NodeDef> graph = new LinkedHashMap<>();
  private final Folder folder;

  MetaGraph(Folder folder) {
    this.folder = folder;
    meta =
        FileAccess.reading(
            folder.graph(),
            () ->
                GraphFile.read(
                    folder.confine(folder.graph()), !folder.graph().equals(folder.binaryGraph())));
    meta.getGraphDef().getNodeList().forEach(node -> graph.put(node.getName(), node));
  }

  List<Definition> functions() {
    return inGraphFile(() -> functionsOf(meta.getGraphDef()));
  }

  static List<Definition> functionsOf(GraphDef graph) {
    return graph.getLibrary().getFunctionList().stream()
        .map(function -> new Definition(withoutDevices(function)))
        .toList();
  }

  /** What reads the checkpoint into the variables, given its prefix. Empty if there are none. */
  Optional<Subgraph> restorer() {
    SaverDef saver = meta.getSaverDef();
    return Optional.of(saver.getRestoreOpName())
        .filter(target -> !target.isEmpty())
        .map(
            target ->
                inGraphFile(
                    () ->
                        Subgraph.of(
                            "restore",
                            graph,
                            Map.of("prefix", string(saver.getFilenameTensorName())),
                            Map.of(),
                            List.of(target))))
        .filter(restore -> !restore.state().isEmpty());
  }

  <T> T inGraphFile(Supplier<T> step) {
    return GraphFile.within(folder.graph(), step);
  }

  /**
   * For each variable that starts as a copy of another, that other's node. Keras 3 has {@code
   * tf.saved_model.save} store such copies in place of the variables that the signatures use.
   */
  Map<NodeDef, NodeDef> originals() {
    Map<NodeDef, NodeDef> originals = new HashMap<>();
    for (NodeDef assign : graph.values()) {
      NodeDef copy = input(assign, "AssignVariableOp", 0);
      NodeDef original = input(input(assign, "AssignVariableOp", 1), "ReadVariableOp", 0);
      if (copy != null && original != null && Subgraph.isState(original)) {
        originals.put(copy, original);
      }
    }
    return originals;
  }

  /** Null unless the node has this type, and such an input. */
  private @Nullable NodeDef input(@Nullable NodeDef node, String type, int index) {
    return node != null && node.getOp().equals(type) && index < node.getInputCount()
        ? graph.get(Subgraph.nodeOf(node.getInput(index)))
        : null;
  }

  /** The devices on which a model was trained say nothing of where it is to run. */
  private static FunctionDef withoutDevices(FunctionDef function) {
    return function.toBuilder()
        .clearNodeDef()
        .addAllNodeDef(
            function.getNodeDefList().stream()
                .map(
                    node ->
                        node.getDevice().isEmpty() ? node : node.toBuilder().clearDevice().build())
                .toList())
        .build();
  }

  public List<String> signatureNames() {
    return meta.getSignatureDefMap().keySet().stream()
        .filter(name -> !name.startsWith("__saved_model_"))
        .sorted()
        .toList();
  }

  public SignatureDef signature(String name) {
    if (!signatureNames().contains(name)) {
      throw notFound(
          "%s has no signature called '%s'. It has: %s.",
          folder.root(), name, String.join(", ", signatureNames()));
    }
    SignatureDef declared = meta.getSignatureDefOrThrow(name);
    SignatureDef.Builder signature = declared.toBuilder();
    declared.getInputsMap().forEach((key, info) -> signature.putInputs(key, asInGraph(info)));
    declared.getOutputsMap().forEach((key, info) -> signature.putOutputs(key, asInGraph(info)));
    return signature.build();
  }

  /**
   * TensorFlow goes by a placeholder's own dtype, whatever a signature says. And it numbers the
   * dtype of a reference to a variable 100 higher than that of the value.
   */
  private TensorInfo asInGraph(TensorInfo info) {
    NodeDef node = graph.get(Subgraph.nodeOf(info.getName()));
    int dtype =
        node != null && node.getOp().equals("Placeholder") && node.containsAttr("dtype")
            ? node.getAttrOrThrow("dtype").getTypeValue()
            : info.getDtypeValue();
    return info.toBuilder().setDtypeValue(dtype % 100).build();
  }

  /** Its inputs and outputs are in the order of their names. */
  public Subgraph subgraph(String name) {
    SignatureDef signature = signature(name);
    if (Stream.concat(
            signature.getInputsMap().values().stream(), signature.getOutputsMap().values().stream())
        .anyMatch(info -> info.getName().isEmpty())) {
      throw unimplemented(
          "the signature '%s' has a sparse or ragged tensor, which is not supported.", name);
    }
    return inGraphFile(
        () ->
            Subgraph.of(
                Names.isFunctionName(name) && ImportRules.find(name) == null ? name : "signature",
                graph,
                new TreeMap<>(signature.getInputsMap()),
                new TreeMap<>(signature.getOutputsMap()),
                List.of()));
  }

  /** A signature that is not valid fails when it is asked for, and spares the others. */
  public Stream<Subgraph> validSubgraphs() {
    return signatureNames().stream().flatMap(this::subgraphIfValid);
  }

  private Stream<Subgraph> subgraphIfValid(String name) {
    try {
      return Stream.of(subgraph(name));
    } catch (PantographException invalid) {
      return Stream.empty();
    }
  }

  private static TensorInfo string(String tensor) {
    return TensorInfo.newBuilder().setName(tensor).setDtype(DataType.DT_STRING).build();
  }

  List<AssetFileDef> assets() {
    List<AssetFileDef> assets = new ArrayList<>(meta.getAssetFileDefList());
    for (CollectionDef.AnyList.Any any :
        assets.isEmpty()
            ? collection("saved_model_assets").getAnyList().getValueList()
            : List.<CollectionDef.AnyList.Any>of()) {
      try {
        assets.add(AssetFileDef.parseFrom(any.getValue()));
      } catch (InvalidProtocolBufferException e) {
        throw new PantographException(Code.DATA_LOSS, "an asset's entry is corrupt.", e);
      }
    }
    return assets;
  }

  private CollectionDef collection(String name) {
    return meta.getCollectionDefOrDefault(name, CollectionDef.getDefaultInstance());
  }

  /**
   * One for each part of the model's initializer, so that a missing op holds up only what needs it.
   */
  List<Subgraph> initializers() {
    Stream<String> named =
        meta
            .getSignatureDefOrDefault(INITIALIZER, SignatureDef.getDefaultInstance())
            .getOutputsMap()
            .values()
            .stream()
            .map(TensorInfo::getName);
    Deque<String> pending =
        Stream.concat(
                named,
                Stream.of("saved_model_main_op", "legacy_init_op")
                    .flatMap(name -> collection(name).getNodeList().getValueList().stream()))
            .limit(1)
            .map(Subgraph::nodeOf)
            .collect(Collectors.toCollection(ArrayDeque::new));
    Map<String, TensorInfo> feeds = new LinkedHashMap<>();
    assets()
        .forEach(
            asset -> feeds.put("asset_" + feeds.size(), string(asset.getTensorInfo().getName())));
    List<Subgraph> parts = new ArrayList<>();
    for (Set<String> seen = new HashSet<>(pending); !pending.isEmpty(); ) {
      String name = pending.remove();
      NodeDef node = graph.get(name);
      if (node != null && node.getOp().equals("NoOp")) {
        node.getInputList().stream().map(Subgraph::nodeOf).filter(seen::add).forEach(pending::add);
      } else {
        parts.add(Subgraph.of("initializer", graph, feeds, Map.of(), List.of(name)));
      }
    }
    return parts;
  }
}
