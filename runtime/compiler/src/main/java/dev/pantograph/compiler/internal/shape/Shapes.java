package dev.pantograph.compiler.internal.shape;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.size.Conditions;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.ShapeOf;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The sizes of a graph's values, and the entries of its short integer vectors, in terms of the
 * arguments' sizes. A size that is not known is at least 2. A tensor has no sizes here if they
 * depend on data.
 */
public final class Shapes {
  private final Conditions conditions;
  private final Map<Value, List<Size>> dims = new HashMap<>();
  private final Map<Value, List<Size>> entries = new HashMap<>();
  private final ListSizes lists = new ListSizes(this);
  private final Set<Node> steady = new HashSet<>();

  /** The values that a compiler for exact shapes would know. */
  private final Set<Value> fromSizes = new HashSet<>();

  private boolean gapInRegions;

  private Shapes(Conditions conditions) {
    this.conditions = conditions;
  }

  /**
   * Follows the unknown sizes of a graph's parameters through it. Those that are equal in the call
   * at hand get one symbol.
   *
   * @throws Unpredictable if some size cannot be followed, though it does not depend on data
   */
  public static Shapes of(Graph graph, Conditions conditions) {
    Shapes shapes = ofParameters(graph, conditions);
    if (!shapes.dims.isEmpty()) {
      graph.nodes().forEach(shapes::follow);
    }
    return shapes;
  }

  /** The types of a graph's parameters, with each size that is 0 or 1 in the call at hand. */
  public static List<ValueType> settledTypes(Graph graph, Conditions conditions) {
    Shapes shapes = ofParameters(graph, conditions);
    return graph.parameters().stream()
        .map(
            parameter ->
                parameter.type().isStatic()
                    ? parameter.type()
                    : parameter
                        .tensorType()
                        .with(Size.shapeOf(requireNonNull(shapes.dims(parameter)))))
        .toList();
  }

  private static Shapes ofParameters(Graph graph, Conditions conditions) {
    Shapes shapes = new Shapes(conditions);
    List<Size> symbols = new ArrayList<>();
    for (int i = 0; i < graph.parameters().size(); i++) {
      Value parameter = graph.parameters().get(i);
      Unpredictable.unless(Steadiness.OPEN.fixes(parameter.type()));
      if (!parameter.type().isStatic()) {
        List<Size> own = Size.listOf(parameter.tensorType().shape().toArray());
        for (int axis = 0; axis < own.size(); axis++) {
          own.set(
              axis,
              own.get(axis).is(Shape.UNKNOWN_SIZE)
                  ? shapes.unified(Size.symbol(i, axis), symbols)
                  : own.get(axis));
        }
        shapes.dims.put(parameter, own);
      }
    }
    return shapes;
  }

  public Conditions conditions() {
    return conditions;
  }

  private Size unified(Size symbol, List<Size> earlier) {
    Size settled = settled(symbol);
    if (settled.isKnown()) {
      return settled;
    }
    for (Size other : earlier) {
      if (conditions.areEqual(other, symbol)) {
        return other;
      }
    }
    earlier.add(symbol);
    return symbol;
  }

  /** A size as the plan takes it: a 0 or a 1 changes what is done, and so must be known. */
  public Size settled(Size size) {
    if (conditions.isWithin(size, 2, Limits.MAX_LENGTH)) {
      return size;
    }
    Unpredictable.unless(conditions.isWithin(size, 0, 1));
    return conditions.isWithin(size, 0, 0) ? Size.ZERO : Size.ONE;
  }

  private void follow(Node node) {
    if (!node.inputs().stream().allMatch(this::isSized)) {
      gapInRegions |= !node.op().regions().isEmpty();
      return;
    }
    if (node.op() instanceof ShapeOf
        || (!node.op().isStateful() && node.inputs().stream().allMatch(this::isFromSizes))) {
      fromSizes.addAll(node.results());
    }
    if (node.op() instanceof ListOp op) {
      lists.follow(node, op);
    } else if (!node.op().regions().isEmpty()) {
      followRegions(node);
    } else if (isOpen(node) && !takesSizesFromData(node)) {
      List<Size> inferred = node.op().accept(new ShapeInference(this, node));
      if (!inferred.equals(ShapeInference.NO_RULE)) {
        define(node.result(), inferred);
        Shape declared = node.result().tensorType().shape();
        List<Size> values =
            declared.isFullyKnown() && declared.elementCount() <= Operand.MAX_INTEGERS
                ? new SizeArithmetic(this, node).entries()
                : null;
        if (values != null) {
          entries.put(node.result(), values);
        }
      }
    }
  }

  private boolean isFromSizes(Value value) {
    return value.constant() != null || fromSizes.contains(value);
  }

  private boolean isOpen(Node node) {
    return node.inputs().stream().anyMatch(input -> !input.type().isStatic() || isDerived(input))
        || !node.results().stream().allMatch(result -> result.type().isStatic());
  }

  private boolean takesSizesFromData(Node node) {
    return IntStream.range(0, node.inputs().size())
        .anyMatch(i -> ShapeInference.decidesShape(node.op(), i) && !isFromSizes(node.input(i)));
  }

  /** Gives a tensor its sizes. */
  void define(Value value, List<Size> inferred) {
    Shape declared = value.tensorType().shape();
    Unpredictable.unless(declared.hasRank() && declared.rank() == inferred.size());
    List<Size> own = new ArrayList<>();
    for (Size size : inferred) {
      own.add(
          declared.isKnown(own.size())
              ? same(Size.of(declared.dim(own.size())), size)
              : settled(size));
    }
    Unpredictable.unless(!own.contains(Size.ZERO) || declared.isFullyKnown());
    dims.put(value, own);
  }

  /**
   * One that is not steady becomes a call of the host, unless exact shapes might make it steady.
   */
  private void followRegions(Node node) {
    boolean holds = Steadiness.OPEN.holdsFor(node);
    Unpredictable.unless(
        holds || node.inputs().stream().allMatch(input -> input.type().isStatic()));
    if (holds) {
      boolean loops = node.op() instanceof While;
      List<Value> arguments = node.inputs().subList(loops ? 0 : 1, node.inputs().size());
      List<Graph> regions = node.op().regions();
      regions.forEach(region -> enter(region, arguments, loops ? node.results().size() : 0));
      List<Value> first = loops ? arguments : regions.get(0).results();
      holds =
          regions.stream()
              .skip(loops ? 1 : 0)
              .allMatch(region -> areAlike(region.results(), first));
      if (holds) {
        steady.add(node);
        IntStream.range(0, node.results().size())
            .forEach(i -> pass(first.get(i), node.results().get(i)));
      }
    }
    gapInRegions |= !holds;
  }

  /** Follows a region. Its first parameters, so many of them, change from turn to turn. */
  public void enter(Graph region, List<Value> arguments, int changing) {
    for (int i = 0; i < arguments.size(); i++) {
      Value parameter = region.parameters().get(i);
      Value argument = arguments.get(i);
      pass(argument, parameter);
      if (i >= changing && isFromSizes(argument)) {
        fromSizes.add(parameter);
        entries.computeIfAbsent(parameter, key -> entries.get(argument));
      }
    }
    for (Node node : region.nodes()) {
      follow(node);
      gapInRegions |= !node.results().stream().allMatch(this::isSized);
    }
  }

  private void pass(Value from, Value to) {
    lists.share(from, to);
    if (!to.type().isStatic()) {
      define(to, requireNonNull(dims(from)));
    }
  }

  private boolean areAlike(List<Value> values, List<Value> others) {
    return IntStream.range(0, values.size())
        .allMatch(
            i ->
                values.get(i).type() instanceof TensorType
                    ? areEqual(dims(values.get(i)), dims(others.get(i)))
                    : lists.areAlike(values.get(i), others.get(i)));
  }

  /** False if either is null. */
  public boolean areEqual(@Nullable List<Size> a, @Nullable List<Size> b) {
    return a != null
        && b != null
        && a.size() == b.size()
        && IntStream.range(0, a.size())
            .allMatch(axis -> conditions.areEqual(a.get(axis), b.get(axis)));
  }

  /** One of two sizes that an op needs to be equal. */
  Size same(Size a, Size b) {
    Unpredictable.unless(conditions.areEqual(a, b));
    return b.isKnown() ? b : a;
  }

  /** Whether a branch or a loop can be a part of the plan. */
  public boolean isSteady(Node node) {
    return steady.contains(node) || Steadiness.EXACT.holdsFor(node);
  }

  /** How much of the types of branches and loops can be relied on. */
  public Steadiness steadiness() {
    return steady.isEmpty() || gapInRegions ? Steadiness.EXACT : Steadiness.OPEN;
  }

  /** False for a tensor that has a size which depends on data. */
  public boolean isSized(Value value) {
    return value.type().isStatic() || dims.containsKey(value);
  }

  /** Null for what is no tensor, or has a size that depends on data. */
  public @Nullable List<Size> dims(Value value) {
    return value.type() instanceof TensorType type && type.isStatic()
        ? Size.listOf(type.shape().toArray())
        : dims.get(value);
  }

  /** Whether a value is computed from sizes alone, and is no constant. */
  public boolean isDerived(Value value) {
    return entries.containsKey(value);
  }

  /** Null unless a value is a few integers or booleans that do not depend on data. */
  public @Nullable List<Size> entries(Value value) {
    HostArray constant = value.constant();
    return constant != null
            && constant.size() <= Operand.MAX_INTEGERS
            && (constant.dtype().isInteger() || constant.dtype() == DType.BOOL)
        ? Size.listOf(constant.toLongs())
        : entries.get(value);
  }
}
