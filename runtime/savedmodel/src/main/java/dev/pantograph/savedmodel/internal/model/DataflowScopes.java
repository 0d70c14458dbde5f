package dev.pantograph.savedmodel.internal.model;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.proto.AttrValue;
import dev.pantograph.proto.NodeDef;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the loop or the branch that each node of TensorFlow 1's control flow belongs to. */
final class DataflowScopes {
  /**
   * A loop's frame, or one side of the branches on a predicate.
   *
   * @param key the frame's name, or the predicate
   * @param side which output of a Switch leads here, or {@link #LOOP}
   */
  record Scope(@Nullable Scope parent, String key, int side, int depth) {
    static final int LOOP = -1;
    static final Scope TOP = new Scope(null, "", 0, 0);

    Scope inner(String name, int innerSide) {
      if (depth == Limits.MAX_DEPTH) {
        throw Errors.of(
            Code.RESOURCE_EXHAUSTED, "its branches and loops nest more than %d deep.", depth);
      }
      return new Scope(this, name, innerSide, depth + 1);
    }

    Scope outer() {
      if (parent == null) {
        throw invalidArgument("it has a Merge or an Exit outside any branch or loop.");
      }
      return parent;
    }

    boolean isLoop() {
      return side == LOOP;
    }
  }

  private final Map<String, NodeDef> nodes;

  /** An Enter, an Exit and a Merge are in the scope that they open or close. */
  private final Map<String, Scope> scopes = new HashMap<>();

  DataflowScopes(Map<String, NodeDef> nodes) {
    this.nodes = nodes;
    Map<String, List<NodeDef>> readers = new HashMap<>();
    Map<String, Integer> waiting = new HashMap<>();
    Deque<NodeDef> ready = new ArrayDeque<>();
    for (NodeDef node : nodes.values()) {
      List<String> sources = forward(node).map(Definition::sourceOf).toList();
      sources.forEach(
          source -> readers.computeIfAbsent(source, key -> new ArrayList<>()).add(node));
      waiting.put(node.getName(), sources.size());
      if (sources.isEmpty()) {
        ready.add(node);
      }
    }
    while (!ready.isEmpty()) {
      NodeDef node = ready.remove();
      Scope deepest =
          forward(node)
              .map(this::ofInput)
              .max(Comparator.comparingInt(Scope::depth))
              .orElse(Scope.TOP);
      scopes.put(
          node.getName(),
          is(node, "Enter")
              ? deepest.inner(
                  node.getAttrOrDefault("frame_name", AttrValue.getDefaultInstance())
                      .getS()
                      .toStringUtf8(),
                  Scope.LOOP)
              : deepest);
      readers.getOrDefault(node.getName(), List.of()).stream()
          .filter(reader -> waiting.merge(reader.getName(), -1, Integer::sum) == 0)
          .forEach(ready::add);
    }
    require(scopes.size() == nodes.size(), "its nodes form a cycle that is no loop.");
  }

  /** Whether a node is of this type, or of its form for references. */
  static boolean is(@Nullable NodeDef node, String type) {
    return node != null && (node.getOp().equals(type) || node.getOp().equals("Ref" + type));
  }

  Scope of(NodeDef node) {
    return requireNonNull(scopes.get(node.getName()));
  }

  @Nullable NodeDef source(String input) {
    return nodes.get(Definition.sourceOf(input));
  }

  boolean isLoopMerge(@Nullable NodeDef node) {
    return node != null
        && is(node, "Merge")
        && node.getInputList().stream().anyMatch(input -> is(source(input), "NextIteration"));
  }

  boolean isLoopSwitch(NodeDef node) {
    return is(node, "Switch") && is(source(input(node, 1)), "LoopCond");
  }

  static String input(NodeDef node, int index) {
    require(
        index < node.getInputCount() && !node.getInput(index).startsWith("^"),
        "the node %s (%s) lacks an input.",
        node.getName(),
        node.getOp());
    return node.getInput(index);
  }

  /** The inputs that come from nodes, and not from the turn before. */
  private Stream<String> forward(NodeDef node) {
    return node.getInputList().stream()
        .filter(input -> source(input) != null && !is(source(input), "NextIteration"));
  }

  /** Where a value is alive. */
  Scope ofInput(String input) {
    NodeDef source = source(input);
    if (source == null) {
      return Scope.TOP;
    }
    if (is(source, "Switch") && !isLoopSwitch(source) && !input.startsWith("^")) {
      return of(source).inner(predicate(source), input.endsWith(":1") ? 1 : 0);
    }
    return is(source, "Exit") || (is(source, "Merge") && !isLoopMerge(source))
        ? of(source).outer()
        : of(source);
  }

  /** The switches of one branch may each read a copy of its predicate. */
  private String predicate(NodeDef branch) {
    String value = input(branch, 1);
    for (NodeDef copy = source(value); copy != null && is(copy, "Identity"); copy = source(value)) {
      value = input(copy, 0);
    }
    return value;
  }
}
