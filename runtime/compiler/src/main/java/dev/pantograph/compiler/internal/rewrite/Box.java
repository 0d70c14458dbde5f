package dev.pantograph.compiler.internal.rewrite;

import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Range;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A part of a tensor: a {@link Span} of each axis. */
record Box(List<Span> spans) {
  static Box whole(Shape shape) {
    List<Span> spans = new ArrayList<>();
    for (long size : shape.toArray()) {
      spans.add(Span.whole(size));
    }
    return new Box(spans);
  }

  Span span(int axis) {
    return spans.get(axis);
  }

  Box with(int axis, Span span) {
    List<Span> changed = new ArrayList<>(spans);
    changed.set(axis, span);
    return new Box(changed);
  }

  /** The smallest box that holds both. */
  Box join(Box other) {
    return new Box(
        IntStream.range(0, spans.size())
            .mapToObj(axis -> span(axis).join(other.span(axis)))
            .toList());
  }

  /** How much of a tensor this is, from 0 to 1. */
  double shareOf(Shape shape) {
    double share = 1;
    for (int axis = 0; axis < spans.size(); axis++) {
      share *= shape.isKnown(axis) ? (double) span(axis).count() / (double) shape.dim(axis) : 1;
    }
    return share;
  }

  /** Takes {@code part} out of a tensor that holds this box. */
  Expr cut(Expr held, Box part) {
    Expr x = held;
    for (int axis = 0; axis < spans.size(); axis++) {
      if (!span(axis).equals(part.span(axis))) {
        Span places = span(axis).placesOf(part.span(axis));
        x =
            x.apply(
                new Gather(axis, 0),
                x.index(places.first())
                    .apply(Range.RANGE, x.index(places.last() + 1), x.index(places.step())));
      }
    }
    return x;
  }

  /**
   * The same elements of a tensor with these sizes, once it is made a vector. Null if they are not
   * evenly spaced there.
   */
  @Nullable Span flattened(long[] dims) {
    Span flat = Span.whole(1);
    long stride = 1;
    for (int axis = dims.length - 1; axis >= 0; stride *= dims[axis--]) {
      Span outer = span(axis);
      if (outer.count() > 1
          && flat.count() > 1
          && flat.step() * flat.count() != outer.step() * stride) {
        return null;
      }
      flat =
          new Span(
              flat.first() + outer.first() * stride,
              flat.count() > 1 ? flat.step() : outer.step() * stride,
              flat.count() * outer.count());
    }
    return flat;
  }

  /** The inverse of {@link #flattened}; null if the elements form no box. */
  static @Nullable Box unflattened(Span flat, long[] dims) {
    List<Span> spans = new ArrayList<>();
    long stride = 1;
    for (int axis = dims.length - 1; axis >= 0; stride *= dims[axis--]) {
      long first = flat.first() / stride % dims[axis];
      long last = flat.last() / stride % dims[axis];
      long step = Math.max(1, flat.step() / stride % dims[axis]);
      if (last < first) {
        return null;
      }
      spans.add(0, new Span(first, step, (last - first) / step + 1));
    }
    Box box = new Box(spans);
    return flat.equals(box.flattened(dims)) ? box : null;
  }
}
