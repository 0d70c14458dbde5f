package dev.pantograph.onnx.internal.rules;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.formula.Taps;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;

/** Rules for pooling, one axis at a time from the last. */
final class PoolingRules {
  private PoolingRules() {}

  static void addTo(OnnxRules rules) {
    rules.multiple("MaxPool", PoolingRules::largest);
    rules.singleWide(
        "AveragePool",
        node ->
            pooled(
                node,
                node.input(0),
                (sliding, taps, x) -> {
                  boolean padded = node.flag("count_include_pad", false);
                  Expr size = taps.size().add(padded ? sliding.low() + sliding.high() : 0);
                  Convolution.Window window =
                      padded
                          ? new Convolution.Window(
                              sliding.stride(),
                              sliding.dilation(),
                              false,
                              0,
                              taps.window().high() - sliding.high())
                          : taps.window();
                  return sum(taps, x)
                      .div(
                          Layouts.along(
                              sum(
                                  new Taps(0, taps.width(), window, size),
                                  x.like(1).broadcastTo(size.reshape(1))),
                              taps.axis(),
                              x.rank()));
                }));
    rules.singleWide(
        "LpPool",
        node -> norm(node, powers -> pooled(node, powers, (sliding, taps, x) -> sum(taps, x))));
    rules.unary("GlobalAveragePool", x -> Numerics.mean(x, spatial(x), true));
    rules.unary("GlobalMaxPool", x -> x.reduce(Reduction.MAX, spatial(x), true));
    rules.singleWide(
        "GlobalLpPool", node -> norm(node, powers -> ReducingRules.sum(powers, spatial(powers))));
  }

  private interface AlongAxis {
    Expr pool(Sliding sliding, Taps taps, Expr x);
  }

  static List<Integer> spatial(Expr x) {
    require(x.rank() >= 2, "%s has no axes for a batch and channels.", x.type());
    return ShapeRules.axisRange(2, x.rank());
  }

  static Expr sum(Taps taps, Expr x) {
    return taps.read(x, x.like(0)).stream().reduce(Expr::add).orElseThrow();
  }

  private static Expr norm(OnnxNode node, UnaryOperator<Expr> sum) {
    Expr x = node.input(0);
    double p = (double) node.integer("p", 2);
    return sum.apply(x.apply(Unary.ABS).apply(Binary.POW, x.like(p)))
        .apply(Binary.POW, x.like(1 / p));
  }

  private static Expr pooled(OnnxNode node, Expr image, AlongAxis step) {
    List<Sliding> slidings = Sliding.of(node, node.integers("kernel_shape"));
    Expr x = ChannelsLast.toLast(image);
    for (int axis = slidings.size() - 1; axis >= 0; axis--) {
      Sliding sliding = slidings.get(axis).padded(node, axis);
      int more =
          node.flag("ceil_mode", false) && sliding.stride() > 1
              ? overhang(sliding, x.shape().dim(axis + 1))
              : 0;
      x =
          step.pool(
              sliding,
              new Taps(
                  axis + 1,
                  sliding.width(),
                  new Convolution.Window(
                      sliding.stride(),
                      sliding.dilation(),
                      false,
                      sliding.low(),
                      sliding.high() + more),
                  x.size(axis + 1)),
              x);
    }
    return ChannelsLast.toFirst(x);
  }

  /** The further padding that lets one more window in, unless that would start after the image. */
  private static int overhang(Sliding sliding, long size) {
    long room = size + sliding.low() + sliding.high() - sliding.span();
    int more = Math.floorMod(-room, sliding.stride());
    return room + more < size + sliding.low() ? more : 0;
  }

  /** The largest elements, and if they are wanted, their flat positions. */
  private static List<Expr> largest(OnnxNode node) {
    Expr image = node.input(0);
    Expr least = image.constant(Reduction.MAX.identity(image.dtype()));
    List<Expr> stages = new ArrayList<>();
    Expr values =
        pooled(
            node,
            image,
            (sliding, taps, x) -> {
              stages.add(x);
              return taps.read(x, least).stream().reduce(Expr::max).orElseThrow();
            });
    if (!node.wants(1)) {
      return List.of(values);
    }
    long[] order =
        LongStream.range(0, image.rank())
            .map(
                axis ->
                    axis < 2 || !node.flag("storage_order", false) ? axis : image.rank() + 1 - axis)
            .toArray();
    Expr positions =
        Layouts.transpose(
            Layouts.positions(Sizes.count(image)).reshape(Layouts.transpose(image, order).sizes()),
            order);
    Iterator<Expr> stage = stages.iterator();
    return List.of(
        values,
        pooled(
            node,
            positions,
            (sliding, taps, places) -> {
              List<Expr> candidates = taps.read(stage.next(), least);
              List<Expr> at = taps.read(places, places.like(-1));
              Expr best = candidates.get(0);
              Expr chosen = at.get(0);
              for (int cell = 1; cell < at.size(); cell++) {
                chosen =
                    candidates
                        .get(cell)
                        .apply(Compare.GT, best)
                        .apply(Binary.OR, chosen.lt(0))
                        .select(at.get(cell), chosen);
                best = best.max(candidates.get(cell));
              }
              return chosen;
            }));
  }
}
