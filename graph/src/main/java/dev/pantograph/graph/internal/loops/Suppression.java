package dev.pantograph.graph.internal.loops;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Selections;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.ArgReduce;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.HostArray;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * Greedy non-max suppression, for many groups of boxes at once. Each turn picks the best box that
 * is left in each group, and drops those that overlap it too much. Of equal scores, the first wins.
 *
 * @param most how many to pick from each group, as an int64
 * @param sigma if positive, an overlap lowers a score by a Gaussian of this width, and drops
 *     nothing
 */
public record Suppression(Expr most, Expr overlapLimit, Expr scoreLimit, Expr sigma) {
  /**
   * What was picked, in that order. Both are {@code [groups, min(most, boxes)]}.
   *
   * @param indices int32, and -1 where no box was left
   */
  public record Picks(Expr indices, Expr scores) {
    public Expr valid() {
      return indices.ge(0);
    }
  }

  public Suppression(Expr most, Expr overlapLimit, Expr scoreLimit) {
    this(most, overlapLimit, scoreLimit, scoreLimit.like(0));
  }

  /**
   * Boxes are {@code [groups, boxes, 4]}, as two opposite corners. They overlap by their
   * intersection over their union.
   */
  public Picks ofBoxes(Expr boxes, Expr scores) {
    require(
        boxes.rank() == 3 && scores.rank() == 2,
        "%s and %s are no boxes and scores.",
        boxes.type(),
        scores.type());
    Layouts.check(boxes.size(1).eq(scores.size(1)), "there must be a score for each box.");
    List<Expr> given = Layouts.unstack(withSpare(boxes, 1, 0), 2, 4);
    List<Expr> sides =
        List.of(
            given.get(0).min(given.get(2)),
            given.get(1).min(given.get(3)),
            given.get(0).max(given.get(2)),
            given.get(1).max(given.get(3)));
    Expr areas = area(sides);
    return pick(
        scores,
        best -> {
          UnaryOperator<Expr> ofBest = all -> Selections.takeAlong(Repeat.beside(best, all), best);
          Expr common =
              area(
                  IntStream.range(0, 4)
                      .mapToObj(
                          side ->
                              ofBest
                                  .apply(sides.get(side))
                                  .apply(side < 2 ? Binary.MAX : Binary.MIN, sides.get(side)))
                      .toList());
          return common
              .gt(0)
              .select(common.div(ofBest.apply(areas).add(areas).sub(common)), common.like(0));
        });
  }

  /** For one group, whose overlaps are a matrix with a row for each candidate. */
  public Picks ofOverlaps(Expr overlaps, Expr scores) {
    Expr columns = Layouts.transpose(withSpare(withSpare(overlaps, 0, 0), 1, 0), 1, 0);
    return pick(scores, best -> Lists.row(columns, best.reshape(1)));
  }

  private static Expr area(List<Expr> sides) {
    Expr zero = sides.get(0).like(0);
    return sides.get(2).sub(sides.get(0)).max(zero).mul(sides.get(3).sub(sides.get(1)).max(zero));
  }

  /** A box that is never picked gives even an empty group a best one. */
  private static Expr withSpare(Expr x, int axis, double fill) {
    return Layouts.pad(x, axis, x.index(0), x.index(1), x.like(fill));
  }

  /** {@code overlaps} takes a column of indices. */
  private Picks pick(Expr scores, UnaryOperator<Expr> overlaps) {
    Expr turns = most.min(scores.size(1)).max(most.index(0));
    Expr sizes = Sizes.vector(scores.emitter(), List.of(turns, scores.size(0)));
    Expr dropped = scores.like(Double.NEGATIVE_INFINITY);
    UnaryOperator<Expr> candidates = all -> all.apply(Compare.GT, scoreLimit).select(all, dropped);
    Expr soft = sigma.gt(0);
    Expr hard = soft.apply(Unary.NOT);
    Expr decay = soft.select(sigma.like(-0.5).div(sigma), sigma.like(0));
    List<Expr> last =
        Repeat.whileHolds(
            List.of(
                turns.like(0),
                candidates.apply(withSpare(scores, 1, Double.NEGATIVE_INFINITY)),
                scores.constant(HostArray.scalar(DType.INT32, -1)).broadcastTo(sizes),
                dropped.broadcastTo(sizes)),
            state ->
                state
                    .get(0)
                    .apply(Compare.LT, turns)
                    .apply(
                        Binary.AND,
                        state
                            .get(1)
                            .apply(Compare.GT, dropped)
                            .reduce(Reduction.ANY, List.of(0, 1), false)),
            state -> {
              Expr left = state.get(1);
              Expr best = Layouts.expandDims(left.apply(new ArgReduce(true, 1)), 1);
              Expr score = Selections.takeAlong(left, best);
              Expr overlap = overlaps.apply(best);
              Expr drops =
                  best.eq(Layouts.positions(left.size(1)))
                      .apply(
                          Binary.OR,
                          overlap.apply(Compare.GT, overlapLimit).apply(Binary.AND, hard));
              BinaryOperator<Expr> noted =
                  (table, column) ->
                      table.apply(
                          Scatter.SCATTER_REPLACE,
                          state.get(0).reshape(1),
                          Layouts.transpose(column, 1, 0));
              return List.of(
                  state.get(0).add(1),
                  candidates.apply(
                      drops.select(
                          dropped, left.mul(overlap.square().mul(decay).apply(Unary.EXP)))),
                  noted.apply(
                      state.get(2),
                      score
                          .apply(Compare.GT, dropped)
                          .select(best, best.like(-1))
                          .cast(DType.INT32)),
                  noted.apply(state.get(3), score));
            });
    return new Picks(Layouts.transpose(last.get(2), 1, 0), Layouts.transpose(last.get(3), 1, 0));
  }
}
