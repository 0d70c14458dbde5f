package dev.pantograph.graph.internal.build;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Bounds the turns of a loop whose test compares a counter with a limit. XLA can compile the
 * gradient of no other loop, since it must know how many residuals to make room for.
 *
 * @param countsOnly whether to give up on a loop that anything but a counter can end
 */
public record TurnBound(While loop, List<Expr> inputs, boolean countsOnly) {
  /** The test may come before the step or after it, and may let the limit itself pass. */
  private static final int SLACK = 2;

  /** A part of the state, moved by a constant. */
  private record Counter(int position, long offset) {}

  /** An int32 scalar, which is -1 if no bound is found. */
  public Expr turns() {
    Expr turns = whileHolds(loop.condition(), loop.condition().results().get(0), true);
    Expr none = inputs.get(0).index(-1);
    return (turns == null ? none : turns.gt(Integer.MAX_VALUE).select(none, turns))
        .cast(DType.INT32);
  }

  /** For a loop that goes on only while a value of one of its regions is as {@code expected}. */
  private @Nullable Expr whileHolds(Graph region, Value test, boolean expected) {
    Node node = test.node();
    if (node == null) {
      // A loop from Java carries the outcome of its test.
      int flag = region.parameters().indexOf(test);
      return region == loop.condition() && flag < loop.stateSize()
          ? whileHolds(loop.body(), loop.body().results().get(flag), expected)
          : null;
    }
    if (node.op() == Unary.NOT) {
      return whileHolds(region, node.input(0), !expected);
    }
    if (node.op() == (expected ? Binary.AND : Binary.OR)) {
      Expr first = whileHolds(region, node.input(0), expected);
      Expr second = whileHolds(region, node.input(1), expected);
      return first != null && second != null
          ? first.min(second)
          : countsOnly ? null : first != null ? first : second;
    }
    if (!(node.op() instanceof Compare compare) || compare == Compare.EQ || compare == Compare.NE) {
      return null;
    }
    int lower = (compare == Compare.LT || compare == Compare.LE) == expected ? 0 : 1;
    Expr rising = until(region, node.input(lower), node.input(1 - lower), 1);
    return rising != null ? rising : until(region, node.input(1 - lower), node.input(lower), -1);
  }

  /** The turns until a counter that moves in a direction has passed a limit. */
  private @Nullable Expr until(Graph region, Value moving, Value fixed, int direction) {
    Counter counter = counter(region, moving);
    Expr limit = invariant(region, fixed);
    Counter next =
        counter == null
            ? null
            : counter(loop.body(), loop.body().results().get(counter.position()));
    if (counter == null
        || limit == null
        || next == null
        || next.position() != counter.position()
        || Long.signum(next.offset()) != direction) {
      return null;
    }
    Expr start =
        inputs.get(counter.position()).cast(DType.INT64).add(limit.index(counter.offset()));
    Expr turns =
        limit.cast(DType.INT64).sub(start).apply(Binary.FLOOR_DIV, limit.index(next.offset()));
    return turns.max(turns.index(0)).add(SLACK);
  }

  /** Only int32 counts, since the arithmetic of a bound cannot then overflow. */
  private @Nullable Counter counter(Graph region, Value value) {
    Node node = value.node();
    if (!value.type().equals(TensorType.of(DType.INT32))) {
      return null;
    }
    if (node == null) {
      int position = region.parameters().indexOf(value);
      return position < loop.stateSize() ? new Counter(position, 0) : null;
    }
    HostArray step =
        node.op() == Binary.ADD || node.op() == Binary.SUB ? node.input(1).constant() : null;
    Counter before = step == null ? null : counter(region, node.input(0));
    return step == null || before == null
        ? null
        : new Counter(
            before.position(),
            before.offset() + (node.op() == Binary.ADD ? 1 : -1) * step.getLong(0));
  }

  private @Nullable Expr invariant(Graph region, Value value) {
    HostArray constant = value.constant();
    int position = region.parameters().indexOf(value);
    return constant != null
        ? inputs.get(0).constant(constant)
        : position >= loop.stateSize() ? inputs.get(position) : null;
  }
}
