package dev.pantograph.onnx.internal.rules;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Selections;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.loops.Lists;
import dev.pantograph.graph.internal.loops.Repeat;
import dev.pantograph.graph.internal.loops.Suppression;
import dev.pantograph.graph.internal.op.ArgReduce;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Scatter;
import java.util.List;
import java.util.stream.Stream;

/** Rules for ops that find the best or the distinct elements. */
final class OrderRules {
  private OrderRules() {}

  static void addTo(OnnxRules rules) {
    rules.single(
        "ArgMax ArgMin",
        node -> {
          Expr x = node.input(0);
          int axis = node.axis(0);
          ArgReduce op = new ArgReduce(node.type().equals("ArgMax"), axis);
          Expr best =
              node.flag("select_last_index", false)
                  ? x.size(axis).add(-1).sub(Layouts.reverse(x, axis).apply(op))
                  : x.apply(op);
          return node.flag("keepdims", true) ? Layouts.expandDims(best, axis) : best;
        });
    rules.multiple(
        "TopK",
        node -> {
          int axis = node.axis(-1);
          Expr lines = Layouts.swapAxes(node.input(0), axis, -1);
          Expr best =
              Layouts.slice(
                  Selections.argsort(lines, node.flag("largest", true)),
                  lines.rank() - 1,
                  lines.index(0),
                  node.required(1, "k").reshape());
          return Stream.of(Selections.takeAlong(lines, best), best.cast(DType.INT64))
              .map(each -> Layouts.swapAxes(each, axis, -1))
              .toList();
        });
    rules.multiple("Unique", OrderRules::unique);
    rules.single("NonMaxSuppression", OrderRules::suppress);
  }

  /**
   * The distinct slices, where each first appears, which of them each slice is, and how often each
   * appears.
   */
  private static List<Expr> unique(OnnxNode node) {
    boolean flat = node.literal("axis").isEmpty();
    Expr x = flat ? node.input(0).reshape(-1) : node.input(0);
    int axis = flat ? 0 : node.axis(0);
    Expr rows = ReshapingRules.matrix(Layouts.moveAxis(x, axis, 0), 1);
    Expr places = Layouts.positions(rows.size(0));
    // Stable sorts, from the last column to the first.
    Expr order =
        Repeat.times(
            rows.size(1),
            places,
            (before, turn) -> {
              Expr column =
                  Repeat.beside(turn, rows)
                      .apply(
                          new Gather(1, 0), turn.neg().add(rows.size(1).add(-1).cast(DType.INT32)));
              return Lists.row(before, Selections.argsort(Lists.row(column, before), false));
            });
    Expr sorted = Lists.row(rows, order);
    Expr starts =
        sorted
            .apply(Compare.NE, Lists.row(sorted, places.add(-1).max(x.index(0))))
            .reduce(Reduction.ANY, List.of(1), false)
            .apply(Binary.OR, places.eq(0));
    Expr firsts = Selections.mask(order, starts);
    Expr which =
        places.apply(
            Scatter.SCATTER_REPLACE,
            order,
            starts.cast(DType.INT64).apply(new Cumulative(false, 0, false, false)).add(-1));
    if (!node.flag("sorted", true)) {
      Expr byPlace = Selections.argsort(firsts, false);
      firsts = Lists.row(firsts, byPlace);
      which = Lists.row(Selections.argsort(byPlace, false), which).cast(DType.INT64);
    }
    return List.of(
        x.apply(new Gather(axis, 0), firsts),
        firsts,
        which,
        Selections.segments(Reduction.SUM, which.filledWith(1), which, firsts.size(0)));
  }

  /** A row of image, class and box for each that is kept. */
  private static Expr suppress(OnnxNode node) {
    Expr scores = node.input(1);
    Expr boxes = node.input(0);
    if (node.flag("center_point_box", false)) {
      List<Expr> halves = Layouts.split(boxes, 2, 2);
      boxes =
          Layouts.concat(
              List.of(
                  halves.get(0).sub(halves.get(1).mul(0.5)),
                  halves.get(0).add(halves.get(1).mul(0.5))),
              2);
    }
    Suppression.Picks picks =
        new Suppression(
                node.optional(2).orElse(scores.index(0)).reshape(),
                node.optional(3).orElse(scores.like(0)).reshape(),
                node.optional(4).orElse(scores.like(Double.NEGATIVE_INFINITY)).reshape())
            .ofBoxes(
                Layouts.merge(
                    Layouts.expandDims(boxes, 1).broadcastTo(Sizes.join(scores.sizes(), 4)), 0),
                Layouts.merge(scores, 0));
    Expr group =
        Layouts.expandDims(Layouts.positions(picks.indices().size(0)), 1)
            .broadcastTo(picks.indices().sizes());
    return Selections.mask(
        Layouts.stack(
            List.of(
                group.apply(Binary.FLOOR_DIV, scores.size(1)),
                group.apply(Binary.FLOOR_MOD, scores.size(1)),
                picks.indices().cast(DType.INT64)),
            2),
        picks.valid());
  }
}
