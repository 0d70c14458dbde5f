package dev.pantograph.graph.internal.formula;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Range;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** NumPy's basic indexing, as one slice, a gather for each axis with a step, and a reshape. */
public final class Indexing {
  private final Expr x;
  private final List<Expr> begins;
  private final List<Expr> sizes;
  private final Map<Integer, Expr> gathered = new TreeMap<>();
  private final List<Expr> resultSizes = new ArrayList<>();
  private boolean sliced;
  private int axis;

  /** The axes from this one on are taken whole. */
  private int indexed;

  private Indexing(Expr x) {
    this.x = x;
    this.begins = new ArrayList<>(Collections.nCopies(x.rank(), x.index(0)));
    this.sizes = Sizes.of(x);
  }

  public static Expr get(Expr x, List<Subscript> subscripts) {
    return of(x, subscripts).result(subscripts.contains(Subscript.Marker.NEW_AXIS));
  }

  /**
   * The transpose of {@link #get}: these zeros, with a part where the subscripts would take it
   * from.
   */
  public static Expr spread(Expr part, Expr zeros, List<Subscript> subscripts) {
    Indexing indexing = of(zeros, subscripts);
    List<Expr> sizes = new ArrayList<>(indexing.sizes);
    indexing.gathered.forEach((axis, positions) -> sizes.set(axis, positions.size(0)));
    Expr result = Layouts.reshape(part, sizes);
    for (int axis = zeros.rank() - 1; axis >= 0; axis--) {
      Expr begin = indexing.begins.get(axis);
      Expr positions = indexing.gathered.get(axis);
      if (positions == null && begin.known() != null) {
        result =
            Layouts.pad(
                result,
                axis,
                begin,
                zeros.size(axis).sub(begin).sub(sizes.get(axis)),
                part.like(0));
      } else {
        Expr rows = Layouts.moveAxis(result, axis, 0);
        List<Expr> whole = Sizes.of(rows);
        whole.set(0, zeros.size(axis));
        result =
            Layouts.moveAxis(
                part.like(0)
                    .broadcastTo(Sizes.vector(part.emitter(), whole))
                    .apply(
                        Scatter.SCATTER_ADD,
                        positions != null
                            ? positions
                            : Layouts.positions(sizes.get(axis)).add(begin),
                        rows),
                0,
                axis);
      }
    }
    return result;
  }

  /**
   * x with a value applied to the part that {@link #get} would give. It is one scatter of rows,
   * which a loop can do in place.
   */
  public static Expr update(Scatter op, Expr x, List<Subscript> subscripts, Expr value) {
    Indexing indexing = of(x, subscripts);
    requireFits(value, x, indexing.resultSizes);
    return indexing.scatter(op, value.broadcastTo(Sizes.vector(x.emitter(), indexing.resultSizes)));
  }

  /** x with a value in place of as many elements from {@code start} on, along one axis. */
  public static Expr updateSpan(Expr x, long axis, Expr start, Expr value) {
    int along = ShapeRules.axis(axis, x.rank());
    require(
        value.rank() == x.rank(),
        "a slice of %s cannot be replaced by %s. Give the value %d axes.",
        x.type(),
        value.type(),
        x.rank());
    Indexing indexing = new Indexing(x);
    indexing.keep(along);
    indexing.narrow(indexing.fromFront(start), value.size(along));
    requireFits(value, x, indexing.sizes);
    return indexing.scatter(
        Scatter.SCATTER_REPLACE, value.broadcastTo(Sizes.vector(x.emitter(), indexing.sizes)));
  }

  private static void requireFits(Expr value, Expr x, List<Expr> sizes) {
    require(
        value.dtype() == x.dtype(),
        "a part of %s cannot be changed by %s. Cast one of them.",
        x.type(),
        value.type());
    Shape part =
        Shape.of(
            sizes.stream()
                .mapToLong(size -> Objects.requireNonNullElse(size.known(), Shape.UNKNOWN_SIZE))
                .toArray());
    Shape both = ShapeRules.broadcast(value.shape(), part);
    require(
        both != null && both.isCompatibleWith(part),
        "this part of %s has shape %s, to which %s does not broadcast. Reshape the value.",
        x.type(),
        part,
        value.type());
  }

  /** The rows are counted through all axes up to the last that is indexed. */
  private Expr scatter(Scatter op, Expr part) {
    Expr rows = x.indices(0);
    for (int each = 0; each < indexed; each++) {
      Expr positions = gathered.getOrDefault(each, within(each, begins.get(each), sizes.get(each)));
      rows =
          each == 0
              ? positions
              : Layouts.merge(Layouts.expandDims(rows.mul(x.size(each)), 1).add(positions), 0);
    }
    List<Expr> updates = new ArrayList<>(sizes.subList(indexed, x.rank()));
    updates.add(0, rows.size(0));
    return Selections.scatterRows(op, x, indexed, rows, Layouts.reshape(part, updates));
  }

  /**
   * Consecutive positions along an axis. One that is out of range fails, since it would otherwise
   * name another row.
   */
  private Expr within(int along, Expr begin, Expr count) {
    Expr positions = Layouts.positions(count).add(begin);
    // A scatter checks its own indices.
    return indexed == 1
        ? positions
        : Layouts.positions(x.size(along)).apply(new Gather(0, 0), positions);
  }

  private static Indexing of(Expr x, List<Subscript> subscripts) {
    long consumed =
        subscripts.stream().filter(subscript -> !(subscript instanceof Subscript.Marker)).count();
    require(consumed <= x.rank(), "%d indices are too many for %s.", consumed, x.type());
    require(
        Collections.frequency(subscripts, Subscript.Marker.ELLIPSIS) <= 1,
        "an index may have only one ellipsis.");
    Indexing indexing = new Indexing(x);
    for (Subscript subscript : subscripts) {
      if (subscript instanceof Subscript.At at) {
        indexing.at(at.position());
      } else if (subscript instanceof Subscript.Span span) {
        indexing.span(span);
      } else if (subscript == Subscript.Marker.NEW_AXIS) {
        indexing.resultSizes.add(x.index(1));
      } else {
        indexing.keep(x.rank() - consumed);
      }
    }
    indexing.keep(x.rank() - indexing.axis);
    return indexing;
  }

  /** {@code start:stop} along one axis. */
  public static Expr span(Expr x, long axis, Expr start, Expr stop) {
    List<Subscript> subscripts =
        new ArrayList<>(
            Collections.nCopies(
                ShapeRules.axis(axis, x.rank()), new Subscript.Span(null, null, x.index(1))));
    subscripts.add(new Subscript.Span(start, stop, x.index(1)));
    return get(x, subscripts);
  }

  /** A range that is empty, as in NumPy, when the steps lead away from the limit. */
  public static Expr range(Expr start, Expr limit, Expr step) {
    return start.apply(Range.RANGE, step.gt(0).select(limit.max(start), limit.min(start)), step);
  }

  private void keep(long axes) {
    for (long i = 0; i < axes; i++) {
      resultSizes.add(sizes.get(axis++));
    }
  }

  private void at(Expr position) {
    Long known = position.known();
    if (known != null && x.shape().isKnown(axis)) {
      long size = x.shape().dim(axis);
      require(
          known >= -size && known < size,
          "index %d is out of range for axis %d of %s.",
          known,
          axis,
          x.type());
    }
    narrow(fromFront(position), x.index(1));
  }

  private void span(Subscript.Span span) {
    Expr step = span.step();
    require(!Objects.equals(step.known(), 0L), "a slice's step cannot be zero.");
    boolean unit = Objects.equals(step.known(), 1L);
    if (unit && span.start() == null && span.stop() == null) {
      keep(1);
      return;
    }
    Expr forward = step.gt(0);
    Expr low = forward.select(x.index(0), x.index(-1));
    Expr high = sizes.get(axis).add(low);
    Expr start =
        span.start() == null
            ? forward.select(low, high)
            : fromFront(span.start()).max(low).min(high);
    Expr stop =
        span.stop() == null ? forward.select(high, low) : fromFront(span.stop()).max(low).min(high);
    if (unit) {
      Expr size = stop.sub(start).max(x.index(0));
      resultSizes.add(size);
      narrow(start, size);
    } else {
      Expr positions = range(start, stop, step);
      resultSizes.add(positions.size(0));
      gathered.put(axis++, positions);
      indexed = axis;
    }
  }

  private Expr fromFront(Expr position) {
    Long known = position.known();
    return known != null && known >= 0
        ? position
        : position.lt(0).select(position.add(sizes.get(axis)), position);
  }

  private void narrow(Expr begin, Expr size) {
    sliced = true;
    begins.set(axis, begin);
    sizes.set(axis++, size);
    indexed = axis;
  }

  private Expr result(boolean addsAxes) {
    Expr result = sliced ? Layouts.slice(x, begins, sizes) : x;
    for (Map.Entry<Integer, Expr> entry : gathered.entrySet()) {
      result = result.apply(new Gather(entry.getKey(), 0), entry.getValue());
    }
    return addsAxes || resultSizes.size() != x.rank()
        ? Layouts.reshape(result, resultSizes)
        : result;
  }

  /** Reads subscripts as NumPy writes them, such as {@code 1:3, ::-1, None, ...}. */
  public static List<Subscript> parse(Emitter emitter, String text) {
    List<Subscript> subscripts = new ArrayList<>();
    for (String entry : text.split(",", -1)) {
      subscripts.add(parseOne(emitter, entry.strip()));
    }
    return subscripts;
  }

  private static Subscript parseOne(Emitter emitter, String text) {
    if (text.equals("...")) {
      return Subscript.Marker.ELLIPSIS;
    }
    if (text.equals("None") || text.equals("newaxis")) {
      return Subscript.Marker.NEW_AXIS;
    }
    String bound = "\\s*(-?\\d{1,18})?\\s*";
    Matcher parts = Pattern.compile(bound + "(?::" + bound + "(?::" + bound + ")?)?").matcher(text);
    require(
        !text.isEmpty() && parts.matches(),
        "'%s' is not an index. Write a number, start:stop:step, None or an ellipsis.",
        text);
    if (!text.contains(":")) {
      return new Subscript.At(number(emitter, text));
    }
    return new Subscript.Span(
        parts.group(1) == null ? null : number(emitter, parts.group(1)),
        parts.group(2) == null ? null : number(emitter, parts.group(2)),
        number(emitter, Objects.requireNonNullElse(parts.group(3), "1")));
  }

  private static Expr number(Emitter emitter, String digits) {
    return emitter.wrap(HostArray.scalar(DType.INT64, Long.parseLong(digits)));
  }
}
