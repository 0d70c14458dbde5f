package dev.pantograph.compiler.internal.shape;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.size.Conditions;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Broadcast;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Concat;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Reshape;
import dev.pantograph.graph.internal.op.Select;
import dev.pantograph.graph.internal.op.ShapeOf;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.op.Transpose;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Computes a node of a graph's arithmetic on sizes while the graph is planned. A comparison is
 * settled by the call at hand, and so becomes a condition of the plan.
 */
record SizeArithmetic(Shapes shapes, Node node) {
  /** Null if the node is no such arithmetic. */
  @Nullable List<Size> entries() {
    Op op = node.op();
    DType dtype = node.result().tensorType().dtype();
    if (op instanceof ShapeOf) {
      return shapes.dims(node.input(0));
    }
    if ((dtype != DType.INT32 && dtype != DType.INT64 && dtype != DType.BOOL)
        || node.inputs().stream()
            .anyMatch(input -> shapes.entries(input) == null || !input.type().isStatic())) {
      return null;
    }
    List<Size> entries =
        node.inputs().stream().allMatch(this::isKnown) ? interpreted() : symbolic(op);
    if (entries != null && dtype == DType.INT32) {
      entries.forEach(
          entry ->
              Unpredictable.unless(
                  shapes.conditions().isWithin(entry, Integer.MIN_VALUE, Integer.MAX_VALUE)));
    }
    return entries;
  }

  private List<Size> of(Value value) {
    return requireNonNull(shapes.entries(value));
  }

  private boolean isKnown(Value value) {
    return of(value).stream().allMatch(Size::isKnown);
  }

  private HostArray array(Value value) {
    return filled(value.tensorType(), i -> of(value).get(i).value());
  }

  private static HostArray filled(TensorType type, IntToLongFunction entries) {
    HostArray array = HostArray.zeros(type);
    IntStream.range(0, array.size()).forEach(i -> array.setLong(i, entries.applyAsLong(i)));
    return array;
  }

  private static long[] run(Op op, List<Datum> inputs) {
    return ((HostArray) Interpreter.run(op, inputs, Site.NONE).get(0)).toLongs();
  }

  private List<Size> interpreted() {
    return Size.listOf(run(node.op(), node.inputs().stream().<Datum>map(this::array).toList()));
  }

  private @Nullable List<Size> symbolic(Op op) {
    if (op instanceof Elementwise elementwise) {
      HostArray shape = HostArray.sizes(node.result().tensorType().shape().toArray());
      List<List<Size>> operands =
          node.inputs().stream()
              .map(input -> moved(Broadcast.BROADCAST, List.of(input), List.of(shape)))
              .toList();
      List<Size> results = new ArrayList<>();
      for (int i = 0; i < operands.get(0).size(); i++) {
        Size result =
            apply(
                elementwise,
                operands.get(0).get(i),
                operands.get(Math.min(1, operands.size() - 1)).get(i),
                operands.get(operands.size() - 1).get(i));
        if (result == null) {
          return null;
        }
        results.add(result);
      }
      return results;
    }
    if (op instanceof Reduce reduce && node.result().tensorType().shape().elementCount() == 1) {
      return reduce.kind() == Reduction.PROD
          ? List.of(Size.product(of(node.input(0))))
          : reduce.kind() == Reduction.SUM
              ? List.of(of(node.input(0)).stream().reduce(Size.ZERO, Size::plus))
              : null;
    }
    List<Value> sources = op instanceof Concat ? node.inputs() : node.inputs().subList(0, 1);
    List<Value> settings = node.inputs().subList(sources.size(), node.inputs().size());
    boolean moves =
        op instanceof Concat
            || op instanceof Reshape
            || op instanceof Broadcast
            || op instanceof Transpose
            || op instanceof Slice
            || op instanceof Gather;
    return moves && settings.stream().allMatch(this::isKnown)
        ? moved(op, sources, settings.stream().map(this::array).toList())
        : null;
  }

  /** The interpreter moves markers in place of the entries, and so says where each goes. */
  private List<Size> moved(Op op, List<Value> sources, List<HostArray> settings) {
    List<Size> all = new ArrayList<>();
    List<Datum> inputs = new ArrayList<>();
    for (Value source : sources) {
      inputs.add(filled(source.tensorType().with(DType.INT32), i -> (long) all.size() + i));
      all.addAll(of(source));
    }
    inputs.addAll(settings);
    return LongStream.of(run(op, inputs)).mapToObj(marker -> all.get((int) marker)).toList();
  }

  private @Nullable Size apply(Elementwise op, Size a, Size b, Size last) {
    Conditions conditions = shapes.conditions();
    if (op instanceof Select) {
      return a.is(0) ? last : b;
    }
    if (op instanceof Cast cast) {
      return cast.to() == DType.BOOL ? truth(!conditions.areEqual(a, Size.ZERO)) : a;
    }
    if (op instanceof Compare compare) {
      return truth(
          switch (compare) {
            case EQ -> conditions.areEqual(a, b);
            case NE -> !conditions.areEqual(a, b);
            case LE -> conditions.isAtMost(a, b);
            case GT -> !conditions.isAtMost(a, b);
            case GE -> conditions.isAtMost(b, a);
            case LT -> !conditions.isAtMost(b, a);
          });
    }
    if (!(op instanceof Binary binary)) {
      return op == Unary.NEG ? a.times(-1) : null;
    }
    return switch (binary) {
      case ADD -> a.plus(b);
      case SUB -> a.minus(b);
      case MUL -> a.times(b);
      case MAX -> conditions.isAtMost(a, b) ? b : a;
      case MIN -> conditions.isAtMost(a, b) ? a : b;
      case FLOOR_DIV, TRUNCATE_DIV -> quotient(a, b);
      case FLOOR_MOD, TRUNCATE_MOD -> a.minus(quotient(a, b).times(b));
      case DIV, POW, ATAN2, AND, OR, XOR -> null;
    };
  }

  private Size quotient(Size a, Size b) {
    Unpredictable.unless(
        shapes.conditions().isAtMost(Size.ZERO, a) && shapes.conditions().isAtMost(Size.ONE, b));
    return a.over(b);
  }

  private static Size truth(boolean holds) {
    return holds ? Size.ONE : Size.ZERO;
  }
}
