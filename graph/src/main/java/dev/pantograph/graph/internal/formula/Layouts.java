package dev.pantograph.graph.internal.formula;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Check;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Concat;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Pad;
import dev.pantograph.graph.internal.op.Range;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.op.Transpose;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Formulas that rearrange elements. A negative axis counts from the end. */
public final class Layouts {
  private Layouts() {}

  public static Expr reshape(Expr x, List<Expr> sizes) {
    return x.reshape(Sizes.vector(x.emitter(), sizes));
  }

  /** Tells type inference the size of the first axis. */
  public static Expr withLength(Expr x, Expr length) {
    List<Expr> sizes = Sizes.of(x);
    sizes.set(0, length);
    return reshape(x, sizes);
  }

  public static Expr expandDims(Expr x, long axis) {
    return expandDims(x, List.of(ShapeRules.axis(axis, x.rank() + 1)));
  }

  /** Inserts axes of size 1, so that they end up at the sorted positions given. */
  public static Expr expandDims(Expr x, List<Integer> axes) {
    List<Expr> sizes = Sizes.of(x);
    axes.forEach(axis -> sizes.add(axis, x.index(1)));
    return axes.isEmpty() ? x : reshape(x, sizes);
  }

  /** Removes the given axes, or if there are none, every axis of size 1. */
  public static Expr squeeze(Expr x, long... axes) {
    Set<Integer> named = new HashSet<>();
    for (long axis : axes) {
      named.add(ShapeRules.axis(axis, x.rank()));
    }
    List<Expr> kept = new ArrayList<>();
    for (int axis = 0; axis < x.rank(); axis++) {
      if (named.contains(axis)) {
        require(
            !x.shape().isKnown(axis) || x.shape().dim(axis) == 1,
            "squeeze of %s: axis %d does not have size 1.",
            x.type(),
            axis);
      } else if (axes.length > 0 || x.shape().dim(axis) != 1) {
        kept.add(x.size(axis));
      }
    }
    return reshape(x, kept);
  }

  public static Expr transpose(Expr x, long... order) {
    return x.apply(
        new Transpose(
            Arrays.stream(order).mapToObj(axis -> ShapeRules.axis(axis, x.rank())).toList()));
  }

  public static Expr swapAxes(Expr x, long a, long b) {
    List<Integer> order = new ArrayList<>(ShapeRules.axisRange(0, x.rank()));
    Collections.swap(order, ShapeRules.axis(a, x.rank()), ShapeRules.axis(b, x.rank()));
    return order.equals(ShapeRules.axisRange(0, x.rank())) ? x : x.apply(new Transpose(order));
  }

  /** Makes one axis of this one and the next. */
  public static Expr merge(Expr x, int axis) {
    List<Expr> sizes = Sizes.of(x);
    sizes.set(axis, sizes.get(axis).mul(sizes.remove(axis + 1)));
    return reshape(x, sizes);
  }

  /** Makes two axes of one. */
  public static Expr unmerge(Expr x, int axis, Expr outer, Expr inner) {
    List<Expr> sizes = Sizes.of(x);
    sizes.set(axis, inner);
    sizes.add(axis, outer);
    return reshape(x, sizes);
  }

  /** Adds a border along one axis. A negative width crops instead. */
  public static Expr pad(Expr x, int axis, Expr before, Expr after, Expr fill) {
    Expr zero = x.index(0);
    UnaryOperator<Expr> along =
        width ->
            Sizes.vector(
                x.emitter(),
                IntStream.range(0, x.rank())
                    .mapToObj(each -> each == axis ? width.max(zero) : zero)
                    .toList());
    boolean grows =
        Stream.of(before, after).map(Expr::known).anyMatch(width -> width == null || width > 0);
    boolean shrinks =
        Stream.of(before, after).map(Expr::known).anyMatch(width -> width == null || width < 0);
    Expr padded = grows ? x.apply(Pad.PAD, fill, along.apply(before), along.apply(after)) : x;
    return shrinks
        ? slice(padded, axis, before.neg().max(zero), x.size(axis).add(before).add(after))
        : padded;
  }

  /** The int64 vector 0, 1, ..., {@code count - 1}. */
  public static Expr positions(Expr count) {
    return count.index(0).apply(Range.RANGE, count, count.index(1));
  }

  /** A vector, shaped to broadcast along one axis of a tensor of some rank. */
  public static Expr along(Expr vector, int axis, int rank) {
    return expandDims(vector, ShapeRules.axisRange(1, rank - axis));
  }

  /** Moves one axis, and keeps the others in their order. */
  public static Expr moveAxis(Expr x, long from, long to) {
    List<Integer> order = new ArrayList<>(ShapeRules.axisRange(0, x.rank()));
    order.add(ShapeRules.axis(to, x.rank()), order.remove(ShapeRules.axis(from, x.rank())));
    return order.equals(ShapeRules.axisRange(0, x.rank())) ? x : x.apply(new Transpose(order));
  }

  /** Tells type inference sizes that are known to be so, but that it has lost track of. */
  public static Expr assuming(Expr x, Shape shape) {
    if (!shape.hasRank() || ShapeRules.merge(x.shape(), shape).equals(x.shape())) {
      return x;
    }
    return reshape(
        x,
        IntStream.range(0, shape.rank())
            .mapToObj(
                axis -> shape.isKnown(axis) ? x.index(shape.dim(axis)) : x.sizes().entry(axis))
            .toList());
  }

  public static Expr concat(List<Expr> parts, long axis) {
    require(!parts.isEmpty(), "there must be at least one tensor to join.");
    Expr first = parts.get(0);
    Concat op = new Concat(ShapeRules.axis(axis, first.rank()));
    return parts.size() == 1 ? first : first.emitter().apply(op, parts).get(0);
  }

  public static Expr stack(List<Expr> parts, long axis) {
    return concat(parts.stream().map(part -> expandDims(part, axis)).toList(), axis);
  }

  public static List<Expr> unstack(Expr x, long axis, long count) {
    return split(x, axis, Collections.nCopies(Math.toIntExact(count), x.index(1))).stream()
        .map(part -> squeeze(part, axis))
        .toList();
  }

  /** Splits into {@code count} equal parts. */
  public static List<Expr> split(Expr x, long axis, long count) {
    int along = ShapeRules.axis(axis, x.rank());
    require(
        count > 0 && (!x.shape().isKnown(along) || x.shape().dim(along) % count == 0),
        "split of %s: axis %d does not divide into %d equal parts.",
        x.type(),
        axis,
        count);
    Expr size = x.size(along).apply(Binary.FLOOR_DIV, x.index(count));
    return split(x, axis, Collections.nCopies(Math.toIntExact(count), size));
  }

  /** Splits into parts of these sizes, of which one may be -1 for the rest. */
  public static List<Expr> split(Expr x, long axis, List<Expr> sizes) {
    int along = ShapeRules.axis(axis, x.rank());
    Expr rest =
        x.size(along)
            .sub(sizes.stream().map(size -> size.max(x.index(0))).reduce(x.index(0), Expr::add));
    List<Expr> parts = new ArrayList<>();
    Expr begin = x.index(0);
    for (Expr given : sizes) {
      Expr size =
          given.known() == null || Objects.equals(given.known(), -1L)
              ? given.eq(-1).select(rest, given)
              : given;
      parts.add(slice(x, along, begin, size));
      begin = begin.add(size);
    }
    check(
        begin.eq(x.size(along)),
        "split of " + x.type() + ": the parts do not add up to the size of axis " + axis + ".");
    return parts;
  }

  /**
   * Fails now if a condition is known to be false, and checks it at run time if it is not known.
   */
  public static void check(Expr condition, String message) {
    Long known = condition.known();
    if (known == null) {
      condition
          .emitter()
          .apply(Check.CHECK, List.of(condition, condition.constant(HostArray.text(message))));
    } else {
      require(known != 0, "%s", message);
    }
  }

  /** {@code size} elements from {@code begin} along one axis. */
  public static Expr slice(Expr x, int axis, Expr begin, Expr size) {
    List<Expr> begins = new ArrayList<>(Collections.nCopies(x.rank(), x.index(0)));
    List<Expr> sizes = Sizes.of(x);
    begins.set(axis, begin);
    sizes.set(axis, size);
    return slice(x, begins, sizes);
  }

  public static Expr slice(Expr x, List<Expr> begins, List<Expr> sizes) {
    return x.apply(
        Slice.SLICE, Sizes.vector(x.emitter(), begins), Sizes.vector(x.emitter(), sizes));
  }

  /** Adds a border; {@code widths} has a row of {@code [before, after]} for each axis. */
  public static Expr pad(Expr x, Expr widths, Expr fill) {
    require(
        widths.dtype().isInteger() && widths.shape().isCompatibleWith(Shape.of(x.rank(), 2)),
        "pad of %s: the widths must be integers of shape [%d,2].",
        x.type(),
        x.rank());
    List<Expr> sides = unstack(widths.cast(DType.INT64), 1, 2);
    return x.apply(Pad.PAD, fill, sides.get(0), sides.get(1));
  }

  public static Expr reverse(Expr x, long... axes) {
    Expr result = x;
    for (int axis : ShapeRules.axes(axes, x.rank())) {
      result =
          result.apply(
              new Gather(axis, 0),
              x.size(axis).add(-1).apply(Range.RANGE, x.index(-1), x.index(-1)));
    }
    return result;
  }

  /**
   * Moves the elements along an axis by an int64 scalar. Those that leave at one end come back at
   * the other.
   */
  public static Expr roll(Expr x, Expr shift, long axis) {
    int along = ShapeRules.axis(axis, x.rank());
    Expr length = x.size(along);
    Expr kept = shift.neg().apply(Binary.FLOOR_MOD, length.max(x.index(1)));
    if (kept.known() != null) {
      return concat(
          List.of(slice(x, along, kept, length.sub(kept)), slice(x, along, x.index(0), kept)),
          along);
    }
    Expr sources = positions(length).add(kept);
    return x.apply(
        new Gather(along, 0),
        sources.apply(Compare.LT, length).select(sources, sources.sub(length)));
  }

  /** Repeats x along each axis. */
  public static Expr tile(Expr x, List<Expr> counts) {
    require(
        counts.size() == x.rank(),
        "tile of %s: it needs %d counts, not %d.",
        x.type(),
        x.rank(),
        counts.size());
    Expr result = x;
    // One axis at a time, since TensorFlow broadcasts at most five.
    for (int axis = 0; axis < x.rank(); axis++) {
      if (!Objects.equals(counts.get(axis).known(), 1L)) {
        List<Expr> repeated = Sizes.of(result);
        List<Expr> merged = new ArrayList<>(repeated);
        repeated.add(axis, counts.get(axis));
        merged.set(axis, merged.get(axis).mul(counts.get(axis)));
        result =
            reshape(
                expandDims(result, axis).broadcastTo(Sizes.vector(x.emitter(), repeated)), merged);
      }
    }
    return result;
  }

  /** {@code on} where the position along a new axis equals the index, and {@code off} elsewhere. */
  public static Expr oneHot(Expr indices, Expr depth, long axis, Expr on, Expr off) {
    require(
        indices.dtype().isInteger(), "oneHot of %s: the indices must be integers.", indices.type());
    int along = ShapeRules.axis(axis, indices.rank() + 1);
    Expr positions = indices.index(0).apply(Range.RANGE, depth.cast(DType.INT64), indices.index(1));
    Expr column = expandDims(positions, ShapeRules.axisRange(1, indices.rank() + 1 - along));
    return expandDims(indices.cast(DType.INT64), along).eq(column).select(on, off);
  }

  /**
   * Undoes a broadcast of {@code target} by summing, even if whether an axis was stretched is known
   * only at run time.
   */
  public static Expr sumToShape(Expr x, Expr target) {
    int added = x.rank() - target.rank();
    List<Integer> summed = new ArrayList<>(ShapeRules.axisRange(0, added));
    List<Expr> factored = new ArrayList<>(Sizes.of(x).subList(0, added));
    for (int axis = 0; axis < target.rank(); axis++) {
      Expr size = x.size(added + axis);
      if (!target.shape().isKnown(axis)) {
        // The axis becomes [repeats, target's size], one of which is 1. So the axes to sum are
        // fixed.
        summed.add(factored.size());
        factored.add(target.size(axis).eq(1).select(size, x.index(1)));
        size = target.size(axis);
      } else if (target.shape().dim(axis) == 1 && !Objects.equals(size.known(), 1L)) {
        summed.add(factored.size());
      }
      factored.add(size);
    }
    if (summed.isEmpty()) {
      return x;
    }
    Expr sum =
        (factored.size() == x.rank() ? x : reshape(x, factored))
            .reduce(Reduction.SUM, summed, false);
    return sum.rank() == target.rank() ? sum : sum.reshape(target.sizes());
  }

  /**
   * Each line along one axis with its first elements reversed: as many as {@code lengths} gives for
   * its place along another axis.
   */
  public static Expr reverseWithin(Expr x, Expr lengths, int axis, int batchAxis) {
    require(
        axis != batchAxis && lengths.rank() == 1,
        "%s cannot be reversed within lengths of %s.",
        x.type(),
        lengths.type());
    int moved = axis < batchAxis ? axis + 1 : axis;
    Expr ends = expandDims(lengths.cast(DType.INT64), 1);
    Expr places = positions(x.size(axis));
    return moveAxis(
        moveAxis(x, batchAxis, 0)
            .apply(
                new Gather(moved, 1),
                places.apply(Compare.LT, ends).select(ends.sub(places).add(-1), places)),
        0,
        batchAxis);
  }
}
