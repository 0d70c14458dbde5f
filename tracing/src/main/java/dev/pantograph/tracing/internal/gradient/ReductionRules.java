package dev.pantograph.tracing.internal.gradient;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.build.ControlFlow;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Pad;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Segment;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Gradients of reductions and running totals. Those of products hold when elements are zero. */
final class ReductionRules {
  private ReductionRules() {}

  static @Nullable Expr reduce(Reduce op, Expr x, Expr result, Expr upstream) {
    UnaryOperator<Expr> aligned =
        reduced -> op.keepDims() ? reduced : Layouts.expandDims(reduced, op.axes());
    Expr g = aligned.apply(upstream);
    return switch (op.kind()) {
      case ALL, ANY -> null;
      case SUM -> g.broadcastTo(x.sizes());
      case PROD -> g.mul(productOfOthers(x, op.axes()));
      case MAX, MIN -> {
        // Elements that tie share the gradient equally.
        Expr wins = x.eq(aligned.apply(result)).select(x.like(1), x.like(0));
        yield wins.mul(g.div(wins.reduce(Reduction.SUM, op.axes(), true)));
      }
    };
  }

  /**
   * For each element, the product of those before it and those after it, one axis at a time.
   * Nothing is divided.
   */
  private static Expr productOfOthers(Expr x, List<Integer> axes) {
    Expr product = x.filledWith(1);
    Expr rest = x;
    for (int axis : axes) {
      product =
          product
              .mul(rest.apply(new Cumulative(true, axis, true, false)))
              .mul(rest.apply(new Cumulative(true, axis, true, true)));
      rest = rest.reduce(Reduction.PROD, List.of(axis), true);
    }
    return product;
  }

  static Expr segment(Segment op, Expr rows, Expr ids, Expr result, Expr upstream) {
    UnaryOperator<Expr> own = segments -> segments.apply(new Gather(0, 0), ids.max(ids.like(0)));
    Expr counts = Layouts.expandDims(ids.ge(0), ShapeRules.axisRange(ids.rank(), rows.rank()));
    if (op == Segment.SEGMENT_SUM) {
      return counts.select(own.apply(upstream), upstream.like(0));
    }
    // Rows that tie share the gradient equally.
    Expr wins = counts.apply(Binary.AND, rows.eq(own.apply(result)));
    Expr ties = wins.cast(DType.INT32).apply(Segment.SEGMENT_SUM, ids, result.size(0).reshape(1));
    Expr shares = Precision.widened(upstream);
    return wins.select(
        own.apply(shares.div(ties.max(ties.like(1)).cast(shares.dtype()))), shares.like(0));
  }

  static Expr cumulative(Cumulative op, Expr x, Expr upstream) {
    if (!op.product()) {
      return upstream.apply(new Cumulative(false, op.axis(), op.exclusive(), !op.reverse()));
    }
    // Element i gets the product before it, times s[i] = g[i] + x[i + 1] * s[i + 1]. Solving that
    // by doubling divides by nothing, so every order of derivative holds at zeros.
    Expr one = x.index(1);
    List<Expr> state =
        List.of(one, shifted(op, x, one), op.exclusive() ? shifted(op, upstream, one) : upstream);
    UnaryOperator<List<Expr>> doubled =
        now ->
            List.of(
                now.get(0).mul(2),
                now.get(1).mul(shifted(op, now.get(1), now.get(0))),
                now.get(2).add(now.get(1).mul(shifted(op, now.get(2), now.get(0)))));
    Expr length = x.size(op.axis());
    Long known = length.known();
    for (long reach = 1; known != null && reach < known; reach *= 2) {
      state = doubled.apply(state);
    }
    if (known == null) {
      state =
          ControlFlow.loop(
              x.emitter(),
              state,
              types ->
                  Region.build(
                      types, (emitter, now) -> List.of(now.get(0).apply(Compare.LT, length))),
              types -> Region.build(types, (emitter, now) -> doubled.apply(now)));
    }
    return x.apply(new Cumulative(true, op.axis(), true, op.reverse())).mul(state.get(2));
  }

  /** Each element is the one so far ahead in the run, or zero past its end. */
  private static Expr shifted(Cumulative op, Expr x, Expr distance) {
    Expr none = x.indices(new long[x.rank()]);
    Expr border =
        x.indices(
                IntStream.range(0, x.rank()).mapToLong(axis -> axis == op.axis() ? 1 : 0).toArray())
            .mul(distance);
    return x.apply(Pad.PAD, x.like(0), op.reverse() ? border : none, op.reverse() ? none : border)
        .apply(Slice.SLICE, op.reverse() ? none : border, x.sizes());
  }
}
