package dev.pantograph.graph.internal.loops;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.build.ControlFlow;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Compare;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Writes loops over a state of several values. */
public final class Repeat {
  private Repeat() {}

  /** Both functions may use any value from outside, once {@link #beside} has brought it in. */
  public static List<Expr> whileHolds(
      List<Expr> initial, Function<List<Expr>, Expr> condition, UnaryOperator<List<Expr>> body) {
    return ControlFlow.loop(
        initial.get(0).emitter(),
        initial,
        types -> Region.build(types, (emitter, state) -> List.of(condition.apply(state))),
        types -> Region.build(types, (emitter, state) -> body.apply(state)));
  }

  /**
   * Changes one value for each int32 from 0 to before {@code count}. The body takes the value, and
   * then that number.
   */
  public static Expr times(Expr count, Expr initial, BinaryOperator<Expr> body) {
    Expr limit = count.cast(DType.INT32);
    return whileHolds(
            List.of(limit.like(0), initial),
            state -> state.get(0).apply(Compare.LT, limit),
            state -> List.of(state.get(0).add(1), body.apply(state.get(1), state.get(0))))
        .get(1);
  }

  /** A value from outside, such that ops on it go into the loop that {@code inner} belongs to. */
  public static Expr beside(Expr inner, Expr outer) {
    return inner.emitter().wrap(outer.operand());
  }
}
