package dev.pantograph.compiler.internal.lower;

import dev.pantograph.compiler.internal.size.Conditions;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The sizes of a graph's values, and the entries of its short integer vectors, in terms of the
 * arguments' sizes. A size that is not known is at least 2.
 */
final class Shapes {
  final Conditions conditions;
  private final Map<Value, List<Size>> dims = new HashMap<>();
  private final Map<Value, List<Size>> entries = new HashMap<>();

  /** For a graph whose parameters have exact types. */
  Shapes(Conditions conditions) {
    this.conditions = conditions;
  }

  /**
   * Follows the unknown sizes of a graph's parameters through it. Those that are equal in the call
   * at hand get one symbol.
   *
   * @throws Unpredictable if some size cannot be followed
   */
  static Shapes follow(Graph graph, Conditions conditions) {
    Shapes shapes = new Shapes(conditions);
    List<Size> symbols = new ArrayList<>();
    for (int i = 0; i < graph.parameters().size(); i++) {
      Value parameter = graph.parameters().get(i);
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
    graph.nodes().forEach(shapes::follow);
    return shapes;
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
  Size settled(Size size) {
    if (conditions.isWithin(size, 2, Limits.MAX_LENGTH)) {
      return size;
    }
    Unpredictable.unless(conditions.isWithin(size, 0, 1));
    return conditions.isWithin(size, 0, 0) ? Size.ZERO : Size.ONE;
  }

  private void follow(Node node) {
    if (node.inputs().stream()
            .anyMatch(input -> !input.type().isStatic() || entries.containsKey(input))
        || !node.results().stream().allMatch(result -> result.type().isStatic())) {
      List<Size> inferred = node.op().accept(new ShapeInference(this, node));
      if (!inferred.equals(ShapeInference.FIXED)) {
        Shape declared = node.result().tensorType().shape();
        Unpredictable.unless(declared.hasRank());
        List<Size> own = new ArrayList<>();
        for (Size size : inferred) {
          own.add(
              declared.isKnown(own.size())
                  ? same(Size.of(declared.dim(own.size())), size)
                  : settled(size));
        }
        Unpredictable.unless(!own.contains(Size.ZERO) || declared.isFullyKnown());
        dims.put(node.result(), own);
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

  /** One of two sizes that an op needs to be equal. */
  Size same(Size a, Size b) {
    Unpredictable.unless(conditions.areEqual(a, b));
    return b.isKnown() ? b : a;
  }

  /** Null for what is no tensor, or has a size that depends on data. */
  @Nullable List<Size> dims(Value value) {
    return value.type() instanceof TensorType type && type.isStatic()
        ? Size.listOf(type.shape().toArray())
        : dims.get(value);
  }

  /** Whether a value is computed from sizes alone, and is no constant. */
  boolean isDerived(Value value) {
    return entries.containsKey(value);
  }

  /** Null unless a value is a few integers or booleans that do not depend on data. */
  @Nullable List<Size> entries(Value value) {
    HostArray constant = value.constant();
    return constant != null
            && constant.size() <= Operand.MAX_INTEGERS
            && (constant.dtype().isInteger() || constant.dtype() == DType.BOOL)
        ? Size.listOf(constant.toLongs())
        : entries.get(value);
  }
}
