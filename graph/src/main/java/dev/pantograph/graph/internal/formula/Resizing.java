package dev.pantograph.graph.internal.formula;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Unary;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Resizes the two axes after the first, with TensorFlow's float32 arithmetic for the positions.
 *
 * @param alignCorners whether the centres of the corner pixels stay in place
 * @param halfPixel whether a pixel's position is its centre
 */
public record Resizing(boolean alignCorners, boolean halfPixel) {
  /** TensorFlow rounds a cubic's offset to this many steps. */
  private static final int CUBIC_STEPS = 1024;

  private interface AlongAxis {
    Expr resize(Expr x, int axis, Expr size);
  }

  private static Expr both(Expr x, List<Expr> sizes, AlongAxis step) {
    require(
        x.rank() == 4 && sizes.size() == 2,
        "resize takes images of [batch, height, width, channels] and two sizes, not %s.",
        x.type());
    return step.resize(step.resize(x, 2, sizes.get(1)), 1, sizes.get(0));
  }

  private Expr sources(Expr original, Expr size, double shift) {
    Expr from = original.cast(DType.FLOAT32);
    Expr to = size.cast(DType.FLOAT32);
    Expr scale =
        alignCorners ? to.gt(1).select(from.add(-1).div(to.add(-1)), from.div(to)) : from.div(to);
    Expr positions = Layouts.positions(size).cast(DType.FLOAT32);
    return halfPixel ? positions.add(0.5).mul(scale).add(shift) : positions.mul(scale);
  }

  private Expr nearestSources(Expr original, Expr size) {
    return sources(original, size, 0).add(alignCorners ? 0.5 : 0).apply(Unary.FLOOR);
  }

  private static Expr inside(Expr positions, Expr size) {
    return Numerics.clip(positions.cast(DType.INT64), size.index(0), size.add(-1));
  }

  private static Expr pick(Expr x, int axis, Expr positions) {
    return x.apply(new Gather(axis, 0), inside(positions, x.size(axis)));
  }

  private static Expr putBack(Expr x, int axis, Expr positions, Expr size) {
    return Selections.spread(x, axis, inside(positions, size), size);
  }

  private static Expr weigh(Expr x, int axis, Expr weights) {
    return x.mul(Layouts.along(weights.cast(x.dtype()), axis, x.rank()));
  }

  public Expr nearest(Expr images, List<Expr> sizes) {
    return both(
        images, sizes, (x, axis, size) -> pick(x, axis, nearestSources(x.size(axis), size)));
  }

  public Expr linear(Expr images, List<Expr> sizes) {
    return both(
        images,
        sizes,
        (x, axis, size) -> {
          Expr at = sources(x.size(axis), size, -0.5);
          Expr low = pick(x, axis, at.apply(Unary.FLOOR));
          return low.add(
              weigh(
                  pick(x, axis, at.apply(Unary.CEIL)).sub(low),
                  axis,
                  at.sub(at.apply(Unary.FLOOR))));
        });
  }

  /** The transpose of {@link #nearest}, which is its gradient. The sizes are the original ones. */
  public Expr nearestTransposed(Expr resized, List<Expr> sizes) {
    return both(
        resized,
        sizes,
        (x, axis, size) -> putBack(x, axis, nearestSources(size, x.size(axis)), size));
  }

  /** The same for {@link #linear}. */
  public Expr linearTransposed(Expr resized, List<Expr> sizes) {
    return both(
        resized,
        sizes,
        (x, axis, size) -> {
          Expr at = sources(size, x.size(axis), -0.5);
          Expr high = weigh(x, axis, at.sub(at.apply(Unary.FLOOR)));
          return putBack(x.sub(high), axis, at.apply(Unary.FLOOR), size)
              .add(putBack(high, axis, at.apply(Unary.CEIL), size));
        });
  }

  /** Keys's cubic. With half-pixel centres, what lies past the edge has no weight. */
  public Expr cubic(Expr images, List<Expr> sizes) {
    double a = halfPixel ? -0.5 : -0.75;
    return both(
        images,
        sizes,
        (x, axis, size) -> {
          Expr at = sources(x.size(axis), size, -0.5);
          Expr base = at.apply(Unary.FLOOR);
          Expr offset = at.sub(base).mul(CUBIC_STEPS).apply(Unary.ROUND).mul(1.0 / CUBIC_STEPS);
          List<Expr> weights =
              IntStream.rangeClosed(-1, 2)
                  .mapToObj(
                      cell -> {
                        Expr t = offset.add(-cell).apply(Unary.ABS);
                        Expr weight = cubicWeight(t, a);
                        Expr inside =
                            base.add(cell)
                                .ge(0)
                                .apply(
                                    Binary.AND,
                                    base.add(cell)
                                        .apply(Compare.LT, x.size(axis).cast(DType.FLOAT32)));
                        return halfPixel ? inside.select(weight, t.like(0)) : weight;
                      })
                  .toList();
          Expr total = weights.stream().reduce(Expr::add).orElseThrow();
          return IntStream.range(0, 4)
              .mapToObj(i -> weigh(pick(x, axis, base.add(i - 1)), axis, weights.get(i).div(total)))
              .reduce(Expr::add)
              .orElseThrow();
        });
  }

  /**
   * The weight of a pixel at a distance that is not negative, in Keys's cubic with the coefficient
   * a.
   */
  public static Expr cubicWeight(Expr t, double a) {
    return t.le(1)
        .select(
            t.mul(a + 2).add(-a - 3).mul(t).mul(t).add(1),
            t.lt(2).select(t.mul(a).add(-5 * a).mul(t).add(8 * a).mul(t).add(-4 * a), t.like(0)));
  }
}
