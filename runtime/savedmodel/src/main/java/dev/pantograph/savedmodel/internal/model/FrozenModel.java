package dev.pantograph.savedmodel.internal.model;

import static dev.pantograph.graph.internal.Errors.notFound;
import static dev.pantograph.graph.internal.Errors.require;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.FileAccess;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.AttrValue;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.proto.TensorShapeProto;
import dev.pantograph.proto.internal.GraphDef;
import dev.pantograph.proto.internal.TensorInfo;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** A GraphDef whose weights are constants. */
public final class FrozenModel {
  private final Path file;
  private final GraphDef proto;
  private final Map<String, NodeDef> graph = new LinkedHashMap<>();

  public FrozenModel(Path file) {
    this.file = file;
    proto = FileAccess.reading(file, () -> GraphFile.readFrozen(file));
    proto.getNodeList().forEach(node -> graph.put(node.getName(), node));
  }

  public Library.Source library() {
    return Library.Source.of(GraphFile.within(file, () -> MetaGraph.functionsOf(proto)));
  }

  /** The placeholders that have a default, and so are inputs only if they are named as feeds. */
  public List<String> optionalInputs() {
    return graph.values().stream()
        .filter(node -> node.getOp().equals("PlaceholderWithDefault"))
        .map(NodeDef::getName)
        .toList();
  }

  /** The nodes that no other reads. */
  public List<String> ends() {
    Set<String> read =
        graph.values().stream()
            .flatMap(node -> node.getInputList().stream())
            .map(Subgraph::nodeOf)
            .collect(Collectors.toSet());
    return graph.keySet().stream().filter(name -> !read.contains(name)).limit(20).toList();
  }

  /**
   * It takes the feeds and the placeholders that the fetches need, and gives the fetches, each in
   * the order of their names.
   */
  public Subgraph subgraph(Collection<String> feeds, Collection<String> fetches) {
    require(
        !fetches.isEmpty(),
        "%s: name at least one node to fetch. The graph ends in: %s.",
        file,
        String.join(", ", ends()));
    Map<String, TensorInfo> outputs = new TreeMap<>();
    for (String fetch : fetches) {
      if (!graph.containsKey(Subgraph.nodeOf(fetch))) {
        throw notFound(
            "%s has no node called '%s'. The graph ends in: %s.",
            file, fetch, String.join(", ", ends()));
      }
      outputs.put(fetch, TensorInfo.newBuilder().setName(fetch).build());
    }
    feeds.forEach(
        feed ->
            require(
                graph.containsKey(feed)
                    && requireNonNull(graph.get(feed)).getOp().startsWith("Placeholder"),
                "%s has no placeholder called '%s'.",
                file,
                feed));
    Map<String, TensorInfo> inputs = new TreeMap<>();
    Deque<String> pending = new ArrayDeque<>(fetches);
    pending.addAll(feeds);
    for (Set<String> seen = new HashSet<>(); !pending.isEmpty(); ) {
      NodeDef node = graph.get(Subgraph.nodeOf(pending.remove()));
      if (node != null && (node.getOp().equals("Placeholder") || feeds.contains(node.getName()))) {
        inputs.put(node.getName(), declared(node));
      } else if (node != null && seen.add(node.getName())) {
        pending.addAll(node.getInputList());
      }
    }
    Subgraph subgraph =
        GraphFile.within(file, () -> Subgraph.of("frozen", graph, inputs, outputs, List.of()));
    if (!subgraph.state().isEmpty()) {
      throw Errors.failedPrecondition(
          "%s is not frozen: '%s' is a variable or a table. Load it as a SavedModel.",
          file, subgraph.state().get(0).getName());
    }
    return subgraph;
  }

  private TensorInfo declared(NodeDef placeholder) {
    DType dtype =
        GraphFile.within(
            file,
            () ->
                Protos.decode(
                    placeholder
                        .getAttrOrDefault("dtype", AttrValue.getDefaultInstance())
                        .getType()));
    TensorInfo.Builder info =
        TensorInfo.newBuilder().setName(placeholder.getName()).setDtype(Protos.encode(dtype));
    TensorShapeProto shape =
        placeholder.getAttrOrDefault("shape", AttrValue.getDefaultInstance()).getShape();
    // Before version 22 of the format, a placeholder of any shape looked like a scalar.
    boolean known =
        shape.getDimCount() > 0
            || (placeholder.containsAttr("shape") && proto.getVersions().getProducer() >= 22);
    return (known ? info.setTensorShape(shape) : info).build();
  }
}
