package dev.pantograph.compiler.internal.rewrite;

import dev.pantograph.compiler.internal.shape.Shapes;
import dev.pantograph.compiler.internal.shape.Steadiness;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.build.TurnBound;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.ListType;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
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

  private final Shapes shapes;
  private final Counts counts;
  private final Steadiness steadiness;

  /**
   * The tensor that stands for a list.
   *
   * @param resizes whether the list is pushed or popped, so that it may not fill the tensor
   */
  record Table(DType dtype, List<Size> dims, boolean resizes) {}

  /** The type of a list's elements. */
  private record Row(DType dtype, List<Size> dims) {}

  private ListWebs(Shapes shapes, Counts counts, Steadiness steadiness) {
    this.counts = counts;
    this.shapes = shapes;
    this.steadiness = steadiness;
  }

  /**
   * The table for each list that can have one, by the node that makes the list. It has {@code
   * counts} follow the graph.
   */
  static Map<Node, Table> find(Graph graph, Shapes shapes, Counts counts, Steadiness steadiness) {
    ListWebs webs = new ListWebs(shapes, counts, steadiness);
    webs.unfit.addAll(graph.parameters());
    webs.unfit.addAll(graph.results());
    webs.visit(graph, null);
    Set<Value> fit = webs.looped.stream().map(webs::root).collect(Collectors.toSet());
    webs.unfit.forEach(value -> fit.remove(webs.root(value)));
    Map<Node, Table> found = new HashMap<>();
    webs.listOps.stream()
        .collect(
            Collectors.groupingBy(node -> webs.root(makes(node) ? node.result() : node.input(0))))
        .forEach(
            (root, ops) -> {
              Table table = fit.contains(root) ? webs.tableFor(ops) : null;
              if (table != null) {
                found.put(ops.get(0), table);
              }
            });
    return found;
  }

  static ListOp.Kind kindOf(Node node) {
    return ((ListOp) node.op()).kind();
  }

  /**
   * Null unless a node gives zeros like a list, and a new list of this length would do as well.
   * Gradients start from such zeros.
   */
  static @Nullable Size blankLength(Node node, Counts counts) {
    Size length =
        node.op() instanceof ListOp op && op.kind() == ListOp.Kind.ZEROS_LIKE
            ? counts.of(node.input(0))
            : null;
    return length != null
            && (length.is(0)
                || (node.result().type() instanceof ListType list
                    && list.element() instanceof TensorType element
                    && element.isStatic()))
        ? length
        : null;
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
      counts.follow(node);
      if (blankLength(node, counts) != null) {
        // It starts a web of its own, once it has been rewritten.
        unfit.add(node.result());
      } else if (node.op() instanceof ListOp) {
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
      } else if (steadiness.holdsFor(node)) {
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
   * Null unless one node makes the list, its elements have the same sizes, and its length has a
   * bound.
   */
  private @Nullable Table tableFor(List<Node> ops) {
    Node maker = ops.get(0);
    boolean stack = kindOf(maker) == ListOp.Kind.EMPTY;
    boolean resizes = stack || ops.stream().anyMatch(node -> kindOf(node) == ListOp.Kind.POP);
    Row row =
        makes(maker) && ops.stream().allMatch(node -> suits(node, maker, resizes))
            ? elementOf(ops)
            : null;
    if (row == null) {
      return null;
    }
    Size each = Size.product(row.dims());
    List<Size> bound =
        stack
            ? pushed(maker, ops, each)
            : kindOf(maker) == ListOp.Kind.UNSTACK
                ? shapes.dims(maker.input(0))
                : shapes.entries(maker.input(0));
    return bound != null && fits(bound.get(0), each, MAX_ELEMENTS)
        ? new Table(
            row.dtype(),
            Stream.concat(Stream.of(bound.get(0)), row.dims().stream()).toList(),
            resizes)
        : null;
  }

  private static boolean suits(Node node, Node maker, boolean resizes) {
    return switch (kindOf(node)) {
      case RESERVE, EMPTY, UNSTACK -> node == maker;
      case GET, SET -> !resizes;
      case PUSH -> kindOf(maker) == ListOp.Kind.EMPTY;
      case POP, STACK, LENGTH -> true;
      case SET_GROWING, ZEROS_LIKE, ADD, WRAP, UNWRAP -> false;
    };
  }

  /** Null unless all that the ops store is alike, and kernels can take it. */
  private @Nullable Row elementOf(List<Node> ops) {
    Row first = null;
    for (Node node : ops) {
      if (EnumSet.of(ListOp.Kind.UNSTACK, ListOp.Kind.SET, ListOp.Kind.PUSH)
          .contains(kindOf(node))) {
        Value stored =
            node.input(kindOf(node) == ListOp.Kind.UNSTACK ? 0 : node.inputs().size() - 1);
        List<Size> dims = shapes.dims(stored);
        if (dims == null) {
          return null;
        }
        Row own =
            new Row(stored.tensorType().dtype(), dims.subList(makes(node) ? 1 : 0, dims.size()));
        first = first == null ? own : first;
        if (own.dtype() != first.dtype() || !shapes.areEqual(own.dims(), first.dims())) {
          return null;
        }
      }
    }
    if (first == null
        || first.dtype() == DType.STRING
        || first.dims().size() == Limits.MAX_RANK
        || first.dims().contains(Size.ZERO)) {
      return null;
    }
    TensorType type = new TensorType(first.dtype(), Size.shapeOf(first.dims()));
    return ops.stream().allMatch(node -> ((ListOp) node.op()).element().isCompatibleWith(type))
        ? first
        : null;
  }

  private boolean fits(Size length, Size each, long room) {
    return shapes.conditions().isWithin(length, 1, room)
        && shapes.conditions().isWithin(length.times(each), 1, room);
  }

  /**
   * A bound on the length of a list that one loop beside its maker pushes onto; null if there is
   * none.
   */
  private @Nullable List<Size> pushed(Node maker, List<Node> ops, Size each) {
    List<Node> pushes = ops.stream().filter(node -> kindOf(node) == ListOp.Kind.PUSH).toList();
    Node owner = pushes.size() == 1 ? owners.get(pushes.get(0)) : null;
    if (owner == null
        || !(owner.op() instanceof While loop)
        || owners.get(owner) != owners.get(maker)
        || !loop.body().nodes().contains(pushes.get(0))) {
      return null;
    }
    int position = loop.body().results().indexOf(pushes.get(0).result());
    Size exact = position < 0 ? null : counts.of(owner.results().get(position));
    if (exact != null) {
      return List.of(exact);
    }
    List<Size> counted = turns(loop, owner.inputs(), true);
    if (counted != null && !counted.get(0).is(-1)) {
      return counted;
    }
    List<Size> guessed = turns(loop, owner.inputs(), false);
    return guessed != null && fits(guessed.get(0), each, MAX_GUESSED_ELEMENTS) ? guessed : null;
  }

  private @Nullable List<Size> turns(While loop, List<Value> inputs, boolean countsOnly) {
    List<Operand> operands =
        inputs.stream()
            .<Operand>map(input -> Objects.requireNonNullElse(input.constant(), input))
            .toList();
    Region bound =
        Region.build(
            List.of(),
            (emitter, none) ->
                List.of(new TurnBound(loop, emitter.wrap(operands), countsOnly).turns()));
    shapes.enter(bound.graph(), bound.captures().stream().map(Value.class::cast).toList(), 0);
    return shapes.entries(bound.graph().results().get(0));
  }
}
