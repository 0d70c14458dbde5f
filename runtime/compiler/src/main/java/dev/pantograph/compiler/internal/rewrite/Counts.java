package dev.pantograph.compiler.internal.rewrite;

import dev.pantograph.compiler.internal.shape.Shapes;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The lengths of lists and the values of counters, where those follow from sizes alone. It sees
 * through a loop that counts by ones to a limit.
 */
final class Counts {
  /**
   * Where a loop's test stands.
   *
   * @param state the values of that region which stand for the state that is tested
   */
  private record Test(While loop, List<Value> inputs, Graph region, List<Value> state) {
    private int positionOf(Value tested) {
      return state.subList(0, loop.stateSize()).indexOf(tested);
    }

    boolean moves(Value tested, int step) {
      return positionOf(tested) >= 0 && Objects.equals(stepOf(loop, positionOf(tested)), step);
    }

    boolean isFixed(Value tested) {
      return tested.constant() != null || region.parameters().indexOf(tested) >= loop.stateSize();
    }

    /** What a value that moves or is fixed is before the first turn. */
    Value atStart(Value tested) {
      return tested.constant() != null
          ? tested
          : inputs.get(isFixed(tested) ? region.parameters().indexOf(tested) : positionOf(tested));
    }
  }

  private final Shapes shapes;
  private final Map<Value, Size> known = new HashMap<>();

  Counts(Shapes shapes) {
    this.shapes = shapes;
  }

  /** A list's length or an integer's value; null if that depends on data. */
  @Nullable Size of(Value value) {
    List<Size> entries = isCounter(value) ? shapes.entries(value) : null;
    return entries != null ? entries.get(0) : known.get(value);
  }

  private static boolean isCounter(Value value) {
    return value.type().equals(TensorType.of(DType.INT32));
  }

  /** Takes in a node, after those that come before it. */
  void follow(Node node) {
    if (node.op() instanceof While loop) {
      Size turns = turns(loop, node.inputs());
      for (int i = 0; i < loop.stateSize(); i++) {
        Integer step = stepOf(loop, i);
        if (step != null && (step == 0 || turns != null)) {
          note(node.results().get(i), node.input(i), turns == null ? Size.ZERO : turns.times(step));
        }
      }
    } else if (node.op() instanceof ListOp op) {
      switch (op.kind()) {
        case EMPTY -> known.put(node.result(), Size.ZERO);
        case RESERVE -> note(node.result(), node.input(0), Size.ZERO);
        case UNSTACK -> {
          List<Size> dims = shapes.dims(node.input(0));
          if (dims != null) {
            known.put(node.result(), dims.get(0));
          }
        }
        default -> {
          Integer step = stepOf(node);
          if (step != null) {
            note(node.results().get(0), node.input(0), Size.of(step));
          }
        }
      }
    }
  }

  private void note(Value after, Value before, Size change) {
    Size start = of(before);
    if (start != null && shapes.conditions().isWithin(start.plus(change), 0, Integer.MAX_VALUE)) {
      known.put(after, start.plus(change));
    }
  }

  /** Null unless the loop's whole test is that a counter has not passed a limit. */
  private @Nullable Size turns(While loop, List<Value> inputs) {
    Value test = loop.condition().results().get(0);
    int flag = loop.condition().parameters().indexOf(test);
    if (flag < 0) {
      return turns(new Test(loop, inputs, loop.condition(), loop.condition().parameters()), test);
    }
    // A loop from Java tests the next state in its body, and carries the outcome.
    return flag < loop.stateSize() && List.of(Size.ONE).equals(shapes.entries(inputs.get(flag)))
        ? turns(
            new Test(loop, inputs, loop.body(), loop.body().results()),
            loop.body().results().get(flag))
        : null;
  }

  private @Nullable Size turns(Test test, Value outcome) {
    Node node = outcome.node();
    if (node == null
        || !(node.op() instanceof Compare compare)
        || compare == Compare.EQ
        || compare == Compare.NE) {
      return null;
    }
    boolean ascends = compare == Compare.LT || compare == Compare.LE;
    Value lower = node.input(ascends ? 0 : 1);
    Value upper = node.input(ascends ? 1 : 0);
    if (!(test.moves(lower, 1) && test.isFixed(upper))
        && !(test.moves(upper, -1) && test.isFixed(lower))) {
      return null;
    }
    Size from = of(test.atStart(lower));
    Size to = of(test.atStart(upper));
    if (from == null
        || to == null
        || !shapes.conditions().isWithin(to, Integer.MIN_VALUE, Integer.MAX_VALUE - 1)) {
      return null;
    }
    Size turns = to.minus(from).plus(compare == Compare.LE || compare == Compare.GE ? 1 : 0);
    return shapes.conditions().isWithin(turns, 1, Integer.MAX_VALUE) ? turns : null;
  }

  /** What each turn adds to a part of a loop's state; null unless that is always the same. */
  private static @Nullable Integer stepOf(While loop, int position) {
    int total = 0;
    for (Value value = loop.body().results().get(position);
        value != loop.body().parameters().get(position); ) {
      Node node = value.node();
      Integer step = node == null || node.results().get(0) != value ? null : stepOf(node);
      if (node == null || step == null) {
        return null;
      }
      total += step;
      value = node.input(0);
    }
    return total;
  }

  /** The same for what a node adds to its first input, if that is 1, 0 or -1. */
  private static @Nullable Integer stepOf(Node node) {
    if (node.op() instanceof ListOp op) {
      return switch (op.kind()) {
        case PUSH -> 1;
        case POP -> -1;
        case SET, ZEROS_LIKE, ADD -> 0;
        default -> null;
      };
    }
    boolean adds = node.op() == Binary.ADD;
    HostArray step =
        (adds || node.op() == Binary.SUB) && isCounter(node.result())
            ? node.input(1).constant()
            : null;
    return step == null || Math.abs(step.getLong(0)) != 1
        ? null
        : (int) step.getLong(0) * (adds ? 1 : -1);
  }
}
