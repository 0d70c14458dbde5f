package dev.pantograph.savedmodel.internal.model;

import static dev.pantograph.graph.internal.Errors.require;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.graph.internal.wire.Signature;
import dev.pantograph.proto.DataType;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.proto.internal.TensorInfo;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * What a session would run of a graph, as a function. It takes the fed tensors, and then the
 * variables and tables that it uses.
 *
 * @param regions the functions of the branches and loops that were Switch and Merge nodes
 * @param state the nodes that make the variables and tables
 */
public record Subgraph(Definition function, List<Definition> regions, List<NodeDef> state) {
  /** Keeps the nodes' names apart from the arguments'. */
  private static final String PREFIX = "graph/";

  /** Its own functions, and then the model's. */
  public Library.Source callees(Library.Source model) {
    Library.Source own = Library.Source.of(regions);
    Library.Source both =
        name -> Optional.ofNullable(own.find(name)).orElseGet(() -> model.find(name));
    return both.withOpsOf(model);
  }

  static boolean isState(NodeDef node) {
    return node.getOp().matches("VarHandleOp|Variable(V2)?|(Mutable)?HashTable(OfTensors)?V2");
  }

  private static boolean isReference(NodeDef node) {
    return node.getOp().startsWith("Variable") && isState(node);
  }

  private static boolean writesReference(NodeDef node) {
    return node.getOp().matches("Assign(Add|Sub)?") && node.getInputCount() > 0;
  }

  static String nodeOf(String tensor) {
    return tensor.replaceFirst("^\\^", "").replaceFirst(":\\d+$", "");
  }

  private static String withIndex(String tensor) {
    return tensor.contains(":") ? tensor : tensor + ":0";
  }

  /**
   * Feeds and fetches are by the names that the function gives them. A fetch need not declare its
   * dtype. Targets are nodes to run for their effects.
   */
  static Subgraph of(
      String name,
      Map<String, NodeDef> graph,
      Map<String, TensorInfo> feeds,
      Map<String, TensorInfo> fetches,
      List<String> targets) {
    Builder builder = new Builder(graph);
    builder.function.getSignatureBuilder().setName(name);
    feeds.forEach(builder::feed);
    fetches.forEach(
        (key, info) ->
            builder
                .function
                .putRet(key, builder.value(info.getName()))
                .getSignatureBuilder()
                .addOutputArgBuilder()
                .setName(key)
                .setTypeValue(info.getDtypeValue())
                .setTypeAttr(info.getDtypeValue() == 0 ? Signature.ANY_TYPE : ""));
    targets.forEach(
        target -> builder.function.putControlRet(target, builder.include(nodeOf(target))));
    while (!builder.pending.isEmpty()) {
      builder.add(builder.pending.remove());
    }
    List<Definition> functions = ControlFlowRaiser.raise(builder.function.build());
    return new Subgraph(functions.get(0), functions.subList(1, functions.size()), builder.state);
  }

  private static final class Builder {
    final Map<String, NodeDef> graph;
    final FunctionDef.Builder function = FunctionDef.newBuilder();
    final Map<String, String> fed = new HashMap<>();
    final Set<String> seen = new HashSet<>();
    final Deque<NodeDef> pending = new ArrayDeque<>();
    final List<NodeDef> state = new ArrayList<>();

    Builder(Map<String, NodeDef> graph) {
      this.graph = graph;
    }

    void feed(String key, TensorInfo info) {
      String argument = key.replaceAll("[:^]", "_");
      if (info.hasTensorShape()) {
        function.putArgAttr(
            function.getSignature().getInputArgCount(),
            FunctionDef.ArgAttrs.newBuilder()
                .putAttr(
                    "_output_shapes",
                    Protos.attribute(List.of(Protos.decode(info.getTensorShape()))))
                .build());
      }
      function
          .getSignatureBuilder()
          .addInputArgBuilder()
          .setName(argument)
          .setTypeValue(info.getDtypeValue());
      fed.put(withIndex(info.getName()), argument);
    }

    NodeDef node(String name) {
      NodeDef node = graph.get(name);
      if (node == null) {
        throw Errors.of(Code.DATA_LOSS, "the graph refers to a node '%s' that it lacks.", name);
      }
      return node;
    }

    String include(String name) {
      if (seen.add(name)) {
        pending.add(node(name));
      }
      return PREFIX + name;
    }

    /** A variable of TensorFlow 1 is read wherever it is used, or wherever a write to it is. */
    String value(String tensor) {
      if (fed.containsKey(withIndex(tensor))) {
        return requireNonNull(fed.get(withIndex(tensor)));
      }
      String name = include(nodeOf(tensor));
      NodeDef node = node(nodeOf(tensor));
      if (!isReference(node) && !writesReference(node)) {
        return PREFIX + withIndex(tensor);
      }
      String read = "read/" + function.getNodeDefCount();
      function
          .addNodeDefBuilder()
          .setName(read)
          .setOp("ReadVariableOp")
          .addAllInput(
              isReference(node) ? List.of(name) : List.of(variable(node.getInput(0)), "^" + name));
      return read + ":0";
    }

    /** The variable behind a reference, which may have passed into a branch or a loop. */
    String variable(String reference) {
      NodeDef node = node(nodeOf(reference));
      for (int steps = 0;
          steps < graph.size()
              && node.getInputCount() > 0
              && (node.getOp().startsWith("Ref") || writesReference(node));
          steps++) {
        node = node(nodeOf(node.getInput(0)));
      }
      return include(node.getName());
    }

    void add(NodeDef node) {
      String name = PREFIX + node.getName();
      if (isState(node)) {
        state.add(node);
        function
            .getSignatureBuilder()
            .addInputArgBuilder()
            .setName(name)
            .setType(DataType.DT_RESOURCE);
        return;
      }
      require(
          !node.getOp().equals("Placeholder"),
          "it needs a value for '%s', which is none of its inputs.",
          node.getName());
      NodeDef.Builder copy = node.toBuilder().setName(name).clearDevice().clearInput();

      for (String input : node.getInputList()) {
        if (input.startsWith("^")) {
          if (!fed.containsKey(nodeOf(input) + ":0")) {
            copy.addInput("^" + include(nodeOf(input)));
          }
        } else {
          copy.addInput(
              writesReference(node) && copy.getInputCount() == 0 ? variable(input) : value(input));
        }
      }
      function.addNodeDef(writesReference(node) ? copy.setOp(node.getOp() + "VariableOp") : copy);
    }
  }
}
