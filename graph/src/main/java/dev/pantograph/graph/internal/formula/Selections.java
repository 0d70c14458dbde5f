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
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Segment;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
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

  /**
   * NumPy's {@code take_along_axis}: the other axes broadcast, and a negative index counts from the
   * end.
   */
  public static Expr takeAlongAxis(Expr x, Expr indices, long axis) {
    require(
        indices.dtype().isInteger() && indices.rank() == x.rank(),
        "takeAlongAxis of %s needs integer indices with %d axes, not %s. Cast them, or use"
            + " expandDims.",
        x.type(),
        x.rank(),
        indices.type());
    Expr lines = Layouts.swapAxes(x, axis, -1);
    Expr picks = Layouts.swapAxes(indices, axis, -1).cast(DType.INT64);
    List<Expr> batch = new ArrayList<>();
    for (int each = 0; each < x.rank() - 1; each++) {
      Long own = lines.size(each).known();
      Long other = picks.size(each).known();
      require(
          own == null || other == null || own == 1 || other == 1 || own.equals(other),
          "takeAlongAxis of %s and %s: the axes other than %d must broadcast.",
          x.type(),
          indices.type(),
          axis);
      batch.add(
          own == null && other != null && other != 1
              ? picks.size(each)
              : lines.size(each).eq(1).select(picks.size(each), lines.size(each)));
    }
    UnaryOperator<Expr> spread =
        part ->
            part.broadcastTo(
                Sizes.vector(
                    x.emitter(), Stream.concat(batch.stream(), Stream.of(part.size(-1))).toList()));
    return Layouts.swapAxes(
        takeAlong(
            spread.apply(lines),
            spread.apply(picks.lt(0).select(picks.add(lines.size(-1)), picks))),
        axis,
        -1);
  }

  /** The values, then their positions. */
  public static List<Expr> topK(Expr x, Expr k) {
    Expr positions = Layouts.slice(argsort(x, true), x.rank() - 1, x.index(0), k);
    return List.of(takeAlong(x, positions), positions);
  }

  /**
   * The flat int32 positions at which a mask holds. How many there are is known only when it runs.
   */
  private static Expr flatPositions(Expr mask) {
    Expr flat = mask.reshape(-1).cast(DType.BOOL);
    Expr ones = flat.cast(DType.INT32);
    return Layouts.positions(flat.size(0))
        .cast(DType.INT32)
        .apply(
            Segment.SEGMENT_SUM,
            ones.apply(new Cumulative(false, 0, false, false)).mul(ones).add(-1),
            ones.reduce(Reduction.SUM, List.of(0), true).cast(DType.INT64));
  }

  /** The coordinates of the elements that are not zero, as {@code [count, rank]}. */
  public static Expr nonzero(Expr x) {
    Expr column = Layouts.expandDims(flatPositions(x), 1);
    Expr sizes = x.sizes().max(x.index(1)).cast(DType.INT32);
    return column
        .apply(Binary.FLOOR_DIV, sizes.apply(new Cumulative(true, 0, true, true)))
        .apply(Binary.FLOOR_MOD, sizes)
        .cast(DType.INT64);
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

  /** With the leading axes as one. */
  public static Expr flattened(Expr x, int leading) {
    return leading == 1
        ? x
        : Layouts.reshape(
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

  private static void requireCoordinates(Expr coordinates, int rank) {
    require(
        coordinates.dtype().isInteger()
            && coordinates.rank() > 0
            && coordinates.shape().dim(-1) <= rank,
        "%s are no coordinates for %d axes.",
        coordinates.type(),
        rank);
  }

  /** One index for each vector of coordinates; -1 for one that is ignored. */
  private static Expr flatIndices(Expr coordinates, List<Expr> sizes, BadIndices policy) {
    requireCoordinates(coordinates, sizes.size());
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
    Expr zeros = updates.like(0).broadcastTo(Sizes.vector(updates.emitter(), sizes));
    return scatterNd(Scatter.SCATTER_ADD, zeros, coordinates, updates, policy);
  }

  /** x with the updates applied at their coordinates. */
  public static Expr scatterNd(
      Scatter op, Expr x, Expr coordinates, Expr updates, BadIndices policy) {
    requireCoordinates(coordinates, x.rank());
    int axes = (int) coordinates.shape().dim(-1);
    // A scatter checks its own indices, which leaves a lone coordinate nothing to do.
    Expr indices =
        axes == 1 && policy == BadIndices.FAIL
            ? Layouts.squeeze(coordinates, -1)
            : flatIndices(coordinates, Sizes.of(x), policy);
    Expr rows = op == Scatter.SCATTER_REPLACE ? stretched(updates, x, axes) : updates;
    Shape row = Shape.of(ShapeRules.splice(x.shape().toArray(), 0, axes));
    require(
        rows.shape()
            .isCompatibleWith(
                Shape.of(ShapeRules.splice(row.toArray(), 0, 0, indices.shape().toArray()))),
        "updates of %s must have a row of shape %s for each of the indices, which have shape %s.",
        updates.type(),
        row,
        indices.shape());
    if (policy == BadIndices.FAIL) {
      return scatterRows(op, x, axes, indices, rows);
    }
    Expr flat = flattened(x, axes);
    Expr withSink = scatterRows(op, afterZeros(flat), 1, indices.add(1), rows);
    return Layouts.slice(withSink, 0, x.index(1), flat.size(0)).reshape(x.sizes());
  }

  /** The updates, with each axis of size 1 in their rows repeated to fill a row of x. */
  private static Expr stretched(Expr updates, Expr x, int axes) {
    List<Expr> sizes = Sizes.of(updates);
    boolean stretches = false;
    for (int back = 1; back <= Math.min(x.rank() - axes, updates.rank()); back++) {
      if (Objects.equals(updates.size(-back).known(), 1L)) {
        sizes.set(sizes.size() - back, x.size(-back));
        stretches = true;
      }
    }
    return stretches ? updates.broadcastTo(Sizes.vector(x.emitter(), sizes)) : updates;
  }

  /**
   * A scatter whose rows are counted through the first {@code axes} axes of x. The indices may have
   * any shape, which is that of the leading axes of the updates.
   */
  public static Expr scatterRows(Scatter op, Expr x, int axes, Expr indices, Expr updates) {
    Expr rows =
        flattened(x, axes)
            .apply(op, flattened(indices, indices.rank()), flattened(updates, indices.rank()));
    return axes == 1 ? rows : rows.reshape(x.sizes());
  }

  /** For each entry of an integer vector, the int32 position of the last entry that equals it. */
  public static Expr lastPositions(Expr indices) {
    Expr count = indices.size(0);
    if (Objects.equals(count.known(), 1L)) {
      return Layouts.positions(count).cast(DType.INT32);
    }
    Expr order = argsort(indices, true);
    Expr sorted = takeAlong(indices, order);
    Expr before = takeAlong(sorted, Layouts.positions(count).add(-1).max(count.like(0)));
    Expr runs =
        sorted
            .apply(Compare.NE, before)
            .cast(DType.INT32)
            .apply(new Cumulative(false, 0, false, false));
    Expr last = takeAlong(order.apply(Segment.SEGMENT_MAX, runs, count.reshape(1)), runs);
    return last.apply(Segment.SEGMENT_SUM, order, count.reshape(1));
  }

  /** Reduces the rows of each segment. A negative id drops its row. */
  public static Expr segments(Reduction kind, Expr rows, Expr ids, Expr count) {
    return Stream.of(Segment.values())
        .filter(op -> op.kind() == kind)
        .findAny()
        .map(op -> rows.apply(op, ids, count.reshape(1)))
        .orElseGet(() -> maskedSegments(kind, rows, ids, count));
  }

  /**
   * Takes time for every row and segment. It serves products, whose derivatives it keeps right at
   * zeros.
   */
  private static Expr maskedSegments(Reduction kind, Expr rows, Expr ids, Expr count) {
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

  /** NumPy's {@code tril} or {@code triu}: each matrix with zeros on one side of a diagonal. */
  public static Expr triangle(Expr x, boolean lower, long diagonal) {
    require(
        x.rank() >= 2,
        "%s of %s: it takes matrices. Give it at least two axes.",
        lower ? "tril" : "triu",
        x.type());
    return Layouts.positions(x.size(-1))
        .sub(Layouts.expandDims(Layouts.positions(x.size(-2)), 1))
        .apply(lower ? Compare.LE : Compare.GE, x.index(diagonal))
        .select(x, Numerics.zero(x.emitter(), x.dtype()));
  }

  /** Indices of which a negative one counts from the end, as indices that count from the front. */
  public static Expr fromFront(Expr indices, Expr size) {
    HostArray known = indices.operand().constant();
    if (known != null && LongStream.of(known.toLongs()).allMatch(index -> index >= 0)) {
      return indices;
    }
    return indices.lt(0).select(indices.add(size.cast(indices.dtype())), indices);
  }

  /**
   * The same as int64. One that is out of range fails, since as part of a flat index it would name
   * another element.
   */
  public static Expr checked(Expr indices, Expr size) {
    return Layouts.positions(size).apply(new Gather(0, 0), fromFront(indices, size));
  }

  /**
   * The transpose of a gather along an axis: it adds each slice to the position that it came from.
   */
  public static Expr spread(Expr x, int axis, Expr positions, Expr size) {
    return Layouts.swapAxes(
        segments(Reduction.SUM, Layouts.swapAxes(x, 0, axis), positions, size), 0, axis);
  }
}
