package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.wire.Names;
import dev.pantograph.graph.internal.wire.Signature;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.proto.OpDef;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * A FunctionDef whose wiring has been checked: names are unique, every input exists, and there is
 * no cycle.
 */
public final class Definition {
  private final FunctionDef proto;
  private final Map<String, String> sourceLines;
  private final List<NodeDef> nodes;

  public Definition(FunctionDef proto) {
    this(proto, Map.of());
  }

  /**
   * {@code sourceLines} gives, by node name, the lines for messages: the one thing that the proto
   * does not carry.
   */
  public Definition(FunctionDef proto, Map<String, String> sourceLines) {
    this.proto = proto;
    this.sourceLines = Map.copyOf(sourceLines);
    require(Names.isFunctionName(name()), "'%s' is not a valid name for a function.", name());
    require(
        ImportRules.find(name()) == null,
        "a function cannot be called '%s', which is the name of an op.",
        name());
    try {
      this.nodes = sortNodes();
    } catch (PantographException failure) {
      throw Errors.at("function " + name(), failure);
    }
  }

  public String name() {
    return proto.getSignature().getName();
  }

  public FunctionDef proto() {
    return proto;
  }

  public Signature signature() {
    return new Signature(proto);
  }

  /** The nodes that the results or the effects need, each after its inputs. */
  List<NodeDef> nodes() {
    return nodes;
  }

  String originOf(NodeDef node) {
    String line = sourceLines.get(node.getName());
    return line != null
        ? line
        : "node " + node.getName() + " (" + node.getOp() + ") of function " + name();
  }

  /** The node or argument that an input such as {@code add:z:0} or {@code ^assign} refers to. */
  public static String sourceOf(String input) {
    int colon = input.indexOf(':');
    return input.substring(input.startsWith("^") ? 1 : 0, colon < 0 ? input.length() : colon);
  }

  /**
   * Sorts topologically, otherwise keeping the order in the proto, which for TensorFlow's own is
   * program order.
   */
  private List<NodeDef> sortNodes() {
    List<NodeDef> all = proto.getNodeDefList();
    Map<String, Integer> positions = new HashMap<>();
    for (OpDef.ArgDef argument : proto.getSignature().getInputArgList()) {
      require(
          positions.put(argument.getName(), -1) == null,
          "two arguments are called '%s'.",
          argument.getName());
    }
    List<List<Integer>> consumers = new ArrayList<>();
    for (NodeDef node : all) {
      require(
          positions.put(node.getName(), consumers.size()) == null,
          "the name '%s' is used twice.",
          node.getName());
      consumers.add(new ArrayList<>());
    }
    int[] waiting = new int[all.size()];
    Queue<Integer> ready = new PriorityQueue<>();
    for (int i = 0; i < all.size(); i++) {
      for (String input : all.get(i).getInputList()) {
        int source = position(positions, input, "node " + all.get(i).getName());
        if (source >= 0) {
          consumers.get(source).add(i);
          waiting[i]++;
        }
      }
      if (waiting[i] == 0) {
        ready.add(i);
      }
    }
    List<NodeDef> sorted = new ArrayList<>();
    while (!ready.isEmpty()) {
      int next = ready.remove();
      sorted.add(all.get(next));
      for (int consumer : consumers.get(next)) {
        if (--waiting[consumer] == 0) {
          ready.add(consumer);
        }
      }
    }
    if (sorted.size() < all.size()) {
      throw invalidArgument(
          "its nodes form a cycle, which holds up %s.",
          IntStream.range(0, all.size())
              .filter(i -> waiting[i] > 0)
              .limit(10)
              .mapToObj(i -> all.get(i).getName())
              .toList());
    }
    proto.getRetMap().forEach((output, input) -> position(positions, input, "output " + output));
    proto
        .getControlRetMap()
        .forEach((output, input) -> position(positions, input, "control output " + output));
    return prune(sorted);
  }

  private static int position(Map<String, Integer> positions, String input, String reader) {
    Integer position =
        Objects.equals(positions.get(input), -1)
            ? Integer.valueOf(-1)
            : input.startsWith(":") ? null : positions.get(sourceOf(input));
    if (position == null) {
      throw invalidArgument("%s reads '%s', which no node or argument provides.", reader, input);
    }
    return position;
  }

  /**
   * Drops the nodes that nothing reads and that are known to have no effect, as TensorFlow does.
   */
  private List<NodeDef> prune(List<NodeDef> sorted) {
    Set<String> needed = new HashSet<>(proto.getControlRetMap().values());
    proto.getRetMap().values().forEach(input -> needed.add(sourceOf(input)));
    Deque<NodeDef> kept = new ArrayDeque<>();
    for (int i = sorted.size() - 1; i >= 0; i--) {
      NodeDef node = sorted.get(i);
      ImportRule rule = ImportRules.find(node.getOp());
      if (needed.contains(node.getName()) || rule == null || rule.mayHaveEffects()) {
        kept.addFirst(node);
        node.getInputList().forEach(input -> needed.add(sourceOf(input)));
      }
    }
    return List.copyOf(kept);
  }
}
