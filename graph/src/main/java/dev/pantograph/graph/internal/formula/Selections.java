package dev.pantograph.graph.internal.formula;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Order;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.ScatterAdd;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.Arrays;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Formulas that pick elements, or put them in place, by their indices. */
public final class Selections {
  private Selections() {}

  /** The int32 positions that sort the last axis, stably. */
  public static Expr argsort(Expr x, boolean descending) {
    if (descending) {
      return x.apply(Order.DESCENDING);
    }
    // Reversing twice keeps equal elements in their order.
    return x.size(-1)
        .add(-1)
        .cast(DType.INT32)
        .sub(Layouts.reverse(Layouts.reverse(x, -1).apply(Order.DESCENDING), -1));
  }

  /** The elements of each line along the last axis, at that line's own positions. */
  public static Expr takeAlong(Expr x, Expr positions) {
    return x.apply(new Gather(x.rank() - 1, x.rank() - 1), positions);
  }

  /** The values, then their positions. */
  public static List<Expr> topK(Expr x, Expr k) {
    Expr positions = Layouts.slice(argsort(x, true), x.rank() - 1, x.index(0), k);
    return List.of(takeAlong(x, positions), positions);
  }

  /** The flat positions at which a mask holds. How many there are is known only when it runs. */
  public static Expr flatPositions(Expr mask) {
    Expr flat = mask.reshape(-1).cast(DType.BOOL);
    Expr ones = flat.cast(DType.INT64);
    return Layouts.positions(flat.size(0))
        .apply(
            ScatterAdd.SCATTER_ADD,
            flat.select(ones.apply(new Cumulative(false, 0, true, false)), mask.index(-1)),
            ones.reduce(Reduction.SUM, List.of(0), true));
  }

  /** The coordinates of the elements that are not zero, as {@code [count, rank]}. */
  public static Expr nonzero(Expr x) {
    Expr column = Layouts.expandDims(flatPositions(x), 1);
    Expr sizes = x.sizes().max(x.index(1));
    return column
        .apply(Binary.FLOOR_DIV, sizes.apply(new Cumulative(true, 0, true, true)))
        .apply(Binary.FLOOR_MOD, sizes);
  }

  /** The parts of x at which a mask over its leading axes holds. */
  public static Expr mask(Expr x, Expr mask) {
    require(
        mask.dtype() == DType.BOOL && mask.rank() <= x.rank(),
        "a mask of %s must be booleans over its leading axes, not %s.",
        x.type(),
        mask.type());
    IntStream.range(0, mask.rank())
        .forEach(
            axis ->
                Layouts.check(
                    x.size(axis).eq(mask.size(axis)),
                    "a mask of " + mask.type() + " does not fit " + x.type() + "."));
    return flattened(x, mask.rank()).apply(new Gather(0, 0), flatPositions(mask));
  }

  private static Expr flattened(Expr x, int leading) {
    return Layouts.reshape(
        x,
        Stream.concat(
                Stream.of(Sizes.product(x, ShapeRules.axisRange(0, leading))),
                Sizes.of(x).stream().skip(leading))
            .toList());
  }

  /** What becomes of coordinates that are out of range. */
  public enum BadIndices {
    FAIL,
    /** They read zeros, and their updates are dropped. */
    IGNORE
  }

  /** One index for each vector of coordinates; -1 for one that is ignored. */
  private static Expr flatIndices(Expr coordinates, List<Expr> sizes, BadIndices policy) {
    require(
        coordinates.dtype().isInteger()
            && coordinates.rank() > 0
            && coordinates.shape().dim(-1) <= sizes.size(),
        "%s are no coordinates for %d axes.",
        coordinates.type(),
        sizes.size());
    List<Expr> axes =
        Layouts.unstack(coordinates.cast(DType.INT64), -1, coordinates.shape().dim(-1));
    Expr flat =
        coordinates
            .index(0)
            .broadcastTo(
                Sizes.vector(
                    coordinates.emitter(),
                    Sizes.of(coordinates).subList(0, coordinates.rank() - 1)));
    for (int axis = 0; axis < axes.size(); axis++) {
      Expr own = axes.get(axis);
      Expr before = flat.mul(sizes.get(axis));
      if (policy == BadIndices.FAIL) {
        // The gather changes nothing, but fails with the coordinate that was given.
        flat = before.add(Layouts.positions(sizes.get(axis)).apply(new Gather(0, 0), own));
      } else {
        Expr valid = own.min(flat).ge(0).apply(Binary.AND, own.apply(Compare.LT, sizes.get(axis)));
        flat = valid.select(before.add(own), own.like(-1));
      }
    }
    return flat;
  }

  public static Expr gatherNd(Expr x, Expr coordinates, BadIndices policy) {
    Expr indices = flatIndices(coordinates, Sizes.of(x), policy);
    Expr rows = flattened(x, (int) coordinates.shape().dim(-1));
    return policy == BadIndices.FAIL
        ? rows.apply(new Gather(0, 0), indices)
        : afterZeros(rows).apply(new Gather(0, 0), indices.add(1));
  }

  private static Expr afterZeros(Expr rows) {
    return Layouts.pad(
        rows, 0, rows.index(1), rows.index(0), Numerics.zero(rows.emitter(), rows.dtype()));
  }

  /** Zeros of these sizes, with the updates added at their coordinates. */
  public static Expr scatterNd(
      Expr coordinates, Expr updates, List<Expr> sizes, BadIndices policy) {
    Expr indices = flatIndices(coordinates, sizes, policy);
    Expr count =
        sizes.stream().limit(coordinates.shape().dim(-1)).reduce(updates.index(1), Expr::mul);
    Expr sums = updates.apply(ScatterAdd.SCATTER_ADD, indices, count.reshape(1));
    Shape row =
        Shape.of(
            sizes.stream()
                .skip(coordinates.shape().dim(-1))
                .map(Expr::known)
                .mapToLong(size -> size == null ? Shape.UNKNOWN_SIZE : size)
                .toArray());
    // The reshape would hide rows that are transposed.
    require(
        row.isCompatibleWith(Shape.of(ShapeRules.splice(sums.shape().toArray(), 0, 1))),
        "updates of %s must have a row of shape %s for each index.",
        updates.type(),
        row);
    return Layouts.reshape(sums, sizes);
  }

  /**
   * * x with the updates in place of what is at their coordinates. Of several for one place, the
   * last wins.
   */
  public static Expr updateNd(Expr x, Expr coordinates, Expr updates, BadIndices policy) {
    Expr all = flatIndices(coordinates, Sizes.of(x), policy);
    Expr indices = all.reshape(-1);
    Expr rows = flattened(x, (int) coordinates.shape().dim(-1));
    Expr order = argsort(indices, false);
    Expr sorted = takeAlong(indices, order);
    Expr isLast =
        sorted.apply(Compare.NE, Layouts.pad(sorted, 0, x.index(-1), x.index(1), x.index(-1)));
    // For each row, one more than the position of its update, and so 0 if it has none.
    Expr source =
        order
            .add(1)
            .apply(
                ScatterAdd.SCATTER_ADD,
                isLast.select(sorted, x.index(-1)),
                rows.size(0).reshape(1));
    require(
        updates.rank() >= all.rank()
            && all.shape()
                .isCompatibleWith(Shape.of(Arrays.copyOf(updates.shape().toArray(), all.rank()))),
        "updates of %s must have a row for each of the indices, which have shape %s.",
        updates.type(),
        all.shape());
    Expr padded = afterZeros(flattened(updates, all.rank()));
    return Layouts.along(source.gt(0), 0, rows.rank())
        .select(padded.apply(new Gather(0, 0), source), rows)
        .reshape(x.sizes());
  }

  /**
   * Reduces the rows of each segment. A negative id drops its row. Any kind but a sum takes time
   * for every row and segment.
   */
  public static Expr segments(Reduction kind, Expr rows, Expr ids, Expr count) {
    if (kind == Reduction.SUM) {
      return rows.apply(ScatterAdd.SCATTER_ADD, ids, count.reshape(1));
    }
    Expr flat = flattened(rows, ids.rank());
    Expr own = ids.reshape(-1).cast(DType.INT64);
    Layouts.check(
        own.apply(Compare.LT, count).reduce(Reduction.ALL, List.of(0), false),
        "a segment's id is out of range.");
    Expr belongs =
        Layouts.along(Layouts.positions(count), 0, flat.rank() + 1)
            .eq(Layouts.along(own, 0, flat.rank()));
    return belongs
        .select(flat, rows.constant(kind.identity(rows.dtype())))
        .reduce(kind, List.of(1), false);
  }

  /** Zero for a segment with no rows. */
  public static Expr segmentMean(Expr rows, Expr ids, Expr count) {
    Expr sums = segments(Reduction.SUM, rows, ids, count);
    return sums.div(
        Layouts.along(
            segments(Reduction.SUM, rows.like(1).broadcastTo(ids.sizes()), ids, count)
                .max(rows.like(1)),
            0,
            sums.rank()));
  }

  /**
   * Each matrix with zeros beyond so many diagonals below and above the main one; a negative count
   * keeps all.
   */
  public static Expr band(Expr x, Expr below, Expr above) {
    Expr depth =
        Layouts.expandDims(Layouts.positions(x.size(-2)), 1).sub(Layouts.positions(x.size(-1)));
    BinaryOperator<Expr> within =
        (distance, limit) -> limit.lt(0).apply(Binary.OR, distance.apply(Compare.LE, limit));
    return within
        .apply(depth, below)
        .apply(Binary.AND, within.apply(depth.neg(), above))
        .select(x, Numerics.zero(x.emitter(), x.dtype()));
  }
}
