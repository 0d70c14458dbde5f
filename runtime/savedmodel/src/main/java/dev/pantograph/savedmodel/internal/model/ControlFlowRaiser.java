package dev.pantograph.savedmodel.internal.model;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;
import static dev.pantograph.savedmodel.internal.model.DataflowScopes.is;
import static java.util.Objects.requireNonNull;

import com.google.common.graph.GraphBuilder;
import com.google.common.graph.Graphs;
import com.google.common.graph.MutableGraph;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.wire.Signature;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.NameAttrList;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.proto.OpDef;
import dev.pantograph.savedmodel.internal.model.DataflowScopes.Scope;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Turns TensorFlow 1's Switch and Merge into If and While, from the innermost outward. The nodes of
 * each branch and each loop move into functions of their own.
 */
final class ControlFlowRaiser {
  private final String name;
  private final Map<String, NodeDef> nodes = new LinkedHashMap<>();
  private final DataflowScopes scopes;
  private final List<Definition> functions = new ArrayList<>();

  /** The nodes that have yet to move, each with its scope. */
  private final Map<String, Scope> homes = new LinkedHashMap<>();

  private ControlFlowRaiser(FunctionDef function) {
    name = function.getSignature().getName();
    function.getNodeDefList().forEach(node -> nodes.put(node.getName(), node));
    scopes = new DataflowScopes(new LinkedHashMap<>(nodes));
    nodes
        .values()
        .forEach(
            node ->
                homes.put(
                    node.getName(), is(node, "Enter") ? scopes.of(node).outer() : scopes.of(node)));
  }

  /** The function, and then those of its branches and loops. */
  static List<Definition> raise(FunctionDef function) {
    if (function.getNodeDefList().stream()
        .noneMatch(node -> is(node, "Switch") || is(node, "Merge"))) {
      return List.of(new Definition(function));
    }
    ControlFlowRaiser raiser = new ControlFlowRaiser(function);
    raiser.raiseAll();
    raiser.functions.add(
        0,
        new Definition(
            function.toBuilder()
                .clearNodeDef()
                .addAllNodeDef(raiser.homes.keySet().stream().map(raiser::plain).toList())
                .build()));
    return raiser.functions;
  }

  private NodeDef node(String own) {
    return requireNonNull(nodes.get(own));
  }

  private void raiseAll() {
    for (int depth = homes.values().stream().mapToInt(Scope::depth).max().orElse(0);
        depth > 0;
        depth--) {
      Map<Scope, List<String>> groups = new LinkedHashMap<>();
      for (Map.Entry<String, Scope> home : homes.entrySet()) {
        Scope scope = home.getValue();
        if (scope.depth() == depth) {
          groups
              .computeIfAbsent(
                  scope.isLoop() ? scope : scope.outer().inner(scope.key(), 0),
                  key -> new ArrayList<>())
              .add(home.getKey());
        }
      }
      groups.forEach(
          (scope, members) -> {
            if (scope.isLoop()) {
              raiseLoop(scope, members);
            } else {
              connected(members).forEach(branch -> raiseBranch(scope, branch));
            }
          });
    }
  }

  /** Several branches may have one predicate, and one may need the result of another. */
  private Collection<List<String>> connected(List<String> members) {
    MutableGraph<String> links = GraphBuilder.undirected().allowsSelfLoops(true).build();
    members.forEach(links::addNode);
    members.forEach(
        member ->
            node(member).getInputList().stream()
                .map(Definition::sourceOf)
                .filter(source -> links.nodes().contains(source) && !is(node(source), "Merge"))
                .forEach(source -> links.putEdge(member, source)));
    Map<String, String> leaders = new HashMap<>();
    members.stream()
        .filter(member -> !leaders.containsKey(member))
        .forEachOrdered(
            member ->
                Graphs.reachableNodes(links, member).forEach(each -> leaders.put(each, member)));
    return members.stream()
        .collect(
            Collectors.groupingBy(
                member -> requireNonNull(leaders.get(member)),
                LinkedHashMap::new,
                Collectors.toList()))
        .values();
  }

  private void raiseBranch(Scope scope, List<String> members) {
    List<NodeDef> merges =
        members.stream().map(this::node).filter(node -> is(node, "Merge")).toList();
    if (merges.isEmpty()) {
      throw unimplemented(
          "the node %s is in a branch that never merges. Fetch the result of the whole branch.",
          members.get(0));
    }
    Set<String> inside = new LinkedHashSet<>(members);
    merges.forEach(merge -> inside.remove(merge.getName()));
    IntFunction<List<String>> results =
        side ->
            merges.stream()
                .map(
                    merge ->
                        merge.getInputList().stream()
                            .filter(
                                input ->
                                    !input.startsWith("^")
                                        && scopes.ofInput(input).side() == side
                                        && scopes.ofInput(input).key().equals(scope.key()))
                            .findFirst()
                            .orElseThrow(
                                () ->
                                    unimplemented(
                                        "the Merge %s does not join the two sides of one branch.",
                                        merge.getName())))
                .toList();
    List<String> outside =
        readFromOutside(
            inside, Stream.concat(results.apply(0).stream(), results.apply(1).stream()));
    List<String> arguments = outside.stream().filter(input -> !input.startsWith("^")).toList();
    replace(
        scope,
        members,
        merges.stream().map(NodeDef::getName).toList(),
        "If",
        Stream.concat(Stream.of(scope.key()), outside.stream()).toList(),
        Map.of(
            "then_branch",
            extract("then", inside, arguments, results.apply(1)),
            "else_branch",
            extract("else", inside, arguments, results.apply(0))));
  }

  /**
   * Each variable of a loop is a Merge of an Enter and a NextIteration, which leaves by a Switch
   * and an Exit.
   */
  private void raiseLoop(Scope scope, List<String> members) {
    List<NodeDef> all = members.stream().map(this::node).toList();
    List<NodeDef> merges = all.stream().filter(scopes::isLoopMerge).toList();
    List<String> state = merges.stream().map(merge -> merge.getName() + ":0").toList();
    Function<String, List<String>> mergedFrom =
        type ->
            merges.stream()
                .map(
                    merge ->
                        merge.getInputList().stream()
                            .filter(input -> is(scopes.source(input), type))
                            .findFirst()
                            .orElseThrow(
                                () ->
                                    invalidArgument(
                                        "the Merge %s has no %s.", merge.getName(), type)))
                .toList();
    String test =
        all.stream()
                .filter(node -> is(node, "LoopCond"))
                .findFirst()
                .orElseThrow(() -> invalidArgument("the loop %s has no condition.", scope.key()))
                .getName()
            + ":0";
    Map<Integer, String> exits = new HashMap<>();
    for (NodeDef exit : all.stream().filter(node -> is(node, "Exit")).toList()) {
      NodeDef gate = scopes.source(DataflowScopes.input(exit, 0));
      int variable =
          gate != null && scopes.isLoopSwitch(gate) ? state.indexOf(gate.getInput(0)) : -1;
      require(
          variable >= 0 && exits.put(variable, exit.getName()) == null,
          "the Exit %s does not end a variable of its loop.",
          exit.getName());
    }
    Set<String> inside = new LinkedHashSet<>(members);
    merges.forEach(merge -> inside.remove(merge.getName()));
    inside.removeAll(exits.values());
    List<String> outside =
        readFromOutside(inside, Stream.empty()).stream()
            .filter(
                input ->
                    !scopes.isLoopMerge(scopes.source(input))
                        || !members.contains(Definition.sourceOf(input)))
            .toList();
    List<String> fixed = outside.stream().filter(input -> !input.startsWith("^")).toList();
    List<String> arguments = Stream.concat(state.stream(), fixed.stream()).toList();
    replace(
        scope,
        members,
        IntStream.range(0, state.size())
            .mapToObj(i -> exits.getOrDefault(i, merges.get(i).getName()))
            .toList(),
        "While",
        Stream.concat(mergedFrom.apply("Enter").stream(), outside.stream()).toList(),
        Map.of(
            "cond",
            extract("cond", inside, arguments, List.of(test)),
            "body",
            extract(
                "body",
                inside,
                arguments,
                Stream.concat(mergedFrom.apply("NextIteration").stream(), fixed.stream())
                    .toList())));
  }

  /** The values, and then the control inputs. */
  private List<String> readFromOutside(Set<String> inside, Stream<String> results) {
    return Stream.concat(
            inside.stream().flatMap(member -> plain(member).getInputList().stream()), results)
        .filter(input -> !inside.contains(Definition.sourceOf(input)))
        .distinct()
        .sorted(Comparator.comparing(input -> input.startsWith("^")))
        .toList();
  }

  /**
   * Puts one node in place of the members, and gives its results the names that their readers know.
   */
  private void replace(
      Scope scope,
      List<String> members,
      List<String> results,
      String type,
      List<String> inputs,
      Map<String, Object> attributes) {
    members.forEach(homes::remove);
    String call = "raised/" + functions.size();
    Stream.concat(
            Stream.of(Nodes.of(call, type, inputs, attributes)),
            IntStream.range(0, results.size())
                .mapToObj(
                    i -> Nodes.of(results.get(i), "Identity", List.of(call + ":" + i), Map.of())))
        .forEach(
            node -> {
              nodes.put(node.getName(), node);
              homes.put(node.getName(), scope.outer());
            });
  }

  /** A function of the members that the results need. */
  private NameAttrList extract(
      String role, Set<String> inside, List<String> arguments, List<String> results) {
    FunctionDef.Builder function = FunctionDef.newBuilder();
    OpDef.Builder signature =
        function.getSignatureBuilder().setName(name + "/" + role + "_" + functions.size());
    Map<String, String> parameters = new HashMap<>();
    for (String argument : arguments) {
      parameters.put(
          argument,
          signature
              .addInputArgBuilder()
              .setName("in" + parameters.size())
              .setTypeAttr(Signature.ANY_TYPE)
              .getName());
    }
    results.forEach(
        result ->
            function.putRet(
                signature
                    .addOutputArgBuilder()
                    .setName("out" + function.getRetCount())
                    .setTypeAttr(Signature.ANY_TYPE)
                    .getName(),
                parameters.getOrDefault(result, result)));
    Deque<String> pending = new ArrayDeque<>(results);
    for (Set<String> seen = new HashSet<>(); !pending.isEmpty(); ) {
      String member = Definition.sourceOf(pending.remove());
      if (inside.contains(member) && seen.add(member)) {
        NodeDef node = plain(member);
        pending.addAll(node.getInputList());
        function.addNodeDef(
            node.toBuilder()
                .clearInput()
                .addAllInput(
                    node.getInputList().stream()
                        .filter(
                            input -> !input.startsWith("^") || inside.contains(input.substring(1)))
                        .map(input -> parameters.getOrDefault(input, input))
                        .toList()));
      }
    }
    functions.add(new Definition(function.build()));
    return NameAttrList.newBuilder().setName(signature.getName()).build();
  }

  /**
   * Once its scope is a function, a node of control flow only passes its value on. That may be a
   * list, whatever dtype the node declares.
   */
  private NodeDef plain(String own) {
    NodeDef node = node(own);
    boolean switches = is(node, "Switch");
    if (!switches
        && Stream.of("Enter", "NextIteration", "LoopCond", "Identity")
            .noneMatch(type -> is(node, type))) {
      return node;
    }
    return Nodes.of(
        own,
        switches ? "IdentityN" : "Identity",
        Stream.concat(
                Collections.nCopies(switches ? 2 : 1, DataflowScopes.input(node, 0)).stream(),
                node.getInputList().stream().filter(input -> input.startsWith("^")))
            .toList(),
        Map.of());
  }
}
