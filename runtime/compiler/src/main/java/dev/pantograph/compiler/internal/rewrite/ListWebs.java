package dev.pantograph.compiler.internal.rewrite;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.build.GraphBuilder;
import dev.pantograph.graph.internal.build.TurnBound;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ListType;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Finds the tensor lists that can be the rows of one tensor. A <em>web</em> is all the values that
 * are versions of one list, in any region.
 */
final class ListWebs {
  /**
   * The most elements that are set aside for a list, and the most if its loop may end long before
   * they are used.
   */
  private static final long MAX_ELEMENTS = 1 << 26;

  private static final long MAX_GUESSED_ELEMENTS = 1 << 16;

  private final Map<Value, Value> parents = new HashMap<>();
  private final List<Node> listOps = new ArrayList<>();

  /** Lists that are used in ways that rows cannot serve, and those that a loop takes. */
  private final List<Value> unfit = new ArrayList<>();

  private final List<Value> looped = new ArrayList<>();

  /** The branch or loop in whose region a node stands. */
  private final Map<Node, Node> owners = new HashMap<>();

  /** The type of the tensor that stands for each list, by the node that makes the list. */
  static Map<Node, TensorType> find(Graph graph) {
    ListWebs webs = new ListWebs();
    webs.unfit.addAll(graph.parameters());
    webs.unfit.addAll(graph.results());
    webs.visit(graph, null);
    Set<Value> fit = webs.looped.stream().map(webs::root).collect(Collectors.toSet());
    webs.unfit.forEach(value -> fit.remove(webs.root(value)));
    Map<Node, TensorType> found = new HashMap<>();
    webs.listOps.stream()
        .collect(
            Collectors.groupingBy(node -> webs.root(makes(node) ? node.result() : node.input(0))))
        .forEach(
            (root, ops) -> {
              TensorType rows = fit.contains(root) ? webs.rowsFor(ops) : null;
              if (rows != null) {
                found.put(ops.get(0), rows);
              }
            });
    return found;
  }

  static ListOp.Kind kindOf(Node node) {
    return ((ListOp) node.op()).kind();
  }

  private static boolean makes(Node node) {
    return EnumSet.of(ListOp.Kind.RESERVE, ListOp.Kind.EMPTY, ListOp.Kind.UNSTACK)
        .contains(kindOf(node));
  }

  private Value root(Value value) {
    Value root = value;
    while (parents.containsKey(root)) {
      root = parents.get(root);
    }
    return root;
  }

  private void unite(List<Value> a, List<Value> b) {
    for (int i = 0; i < Math.min(a.size(), b.size()); i++) {
      if (a.get(i).type() instanceof ListType && root(a.get(i)) != root(b.get(i))) {
        parents.put(root(a.get(i)), root(b.get(i)));
      }
    }
  }

  private void visit(Graph graph, @Nullable Node owner) {
    for (Node node : graph.nodes()) {
      if (owner != null) {
        owners.put(node, owner);
      }
      if (node.op() instanceof ListOp) {
        listOps.add(node);
        unite(
            node.results(),
            makes(node) || kindOf(node) == ListOp.Kind.GET
                ? List.of()
                : node.inputs().subList(0, 1));
        unfit.addAll(node.inputs().subList(1, node.inputs().size()));
        unfit.addAll(
            kindOf(node) == ListOp.Kind.GET
                ? node.results()
                : node.results().subList(1, node.results().size()));
      } else if (Regions.isSteady(node)) {
        boolean loops = node.op() instanceof While;
        for (Graph region : node.op().regions()) {
          unite(region.parameters(), node.inputs().subList(loops ? 0 : 1, node.inputs().size()));
          unite(region.results(), node.results());
          visit(region, node);
        }
        unite(node.results(), loops ? node.inputs() : List.of());
        looped.addAll(loops ? node.inputs() : List.of());
      } else {
        unfit.addAll(node.inputs());
        unfit.addAll(node.results());
      }
    }
  }

  /**
   * Null unless one node makes the list, its elements have one exact type, and its length has a
   * bound.
   */
  private @Nullable TensorType rowsFor(List<Node> ops) {
    Node maker = ops.get(0);
    List<Node> pushes = new ArrayList<>();
    Set<ValueType> elements = new HashSet<>();
    boolean stack = kindOf(maker) == ListOp.Kind.EMPTY;
    for (Node node : ops) {
      boolean fits =
          switch (kindOf(node)) {
            case RESERVE, EMPTY, UNSTACK -> node == maker;
            case GET, SET, STACK -> !stack;
            case PUSH, POP -> stack;
            case LENGTH -> true;
            case SET_GROWING, ZEROS_LIKE, ADD -> false;
          };
      if (!fits) {
        return null;
      }
      switch (kindOf(node)) {
        case UNSTACK -> elements.add(((ListType) node.result().type()).element());
        case SET, PUSH -> elements.add(node.input(node.inputs().size() - 1).type());
        default -> {}
      }
      if (kindOf(node) == ListOp.Kind.PUSH) {
        pushes.add(node);
      }
    }
    if (!makes(maker)
        || elements.size() != 1
        || !(elements.iterator().next() instanceof TensorType row)
        || !row.isStatic()
        || row.dtype() == DType.STRING
        || row.shape().rank() == Limits.MAX_RANK
        || Forms.isEmpty(row.shape())
        || !ops.stream().allMatch(node -> ((ListOp) node.op()).element().isCompatibleWith(row))) {
      return null;
    }
    long room = MAX_ELEMENTS / row.shape().elementCount();
    HostArray reserved = maker.input(0).constant();
    long length =
        stack
            ? pushed(maker, pushes, row)
            : kindOf(maker) == ListOp.Kind.UNSTACK
                ? maker.input(0).tensorType().shape().toArray()[0]
                : reserved == null ? -1 : reserved.getLong(0);
    return length > 0 && length <= room
        ? row.with(Shape.of(ShapeRules.splice(row.shape().toArray(), 0, 0, length)))
        : null;
  }

  /**
   * A bound on the length of a list that one loop beside its maker pushes onto; negative if there
   * is none.
   */
  private long pushed(Node maker, List<Node> pushes, TensorType row) {
    Node owner = pushes.size() == 1 ? owners.get(pushes.get(0)) : null;
    if (owner == null
        || !(owner.op() instanceof While loop)
        || owners.get(owner) != owners.get(maker)
        || !loop.body().nodes().contains(pushes.get(0))) {
      return -1;
    }
    List<Expr> inputs =
        new GraphBuilder()
            .wrap(
                owner.inputs().stream()
                    .<Operand>map(input -> Objects.requireNonNullElse(input.constant(), input))
                    .toList());
    long counted =
        Objects.requireNonNullElse(new TurnBound(loop, inputs, true).turns().known(), -1L);
    long guessed =
        Objects.requireNonNullElse(new TurnBound(loop, inputs, false).turns().known(), -1L);
    return counted >= 0 || guessed > MAX_GUESSED_ELEMENTS / row.shape().elementCount()
        ? counted
        : guessed;
  }
}
