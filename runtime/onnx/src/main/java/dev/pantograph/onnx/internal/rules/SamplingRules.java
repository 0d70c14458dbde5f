package dev.pantograph.onnx.internal.rules;

import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Resizing;
import dev.pantograph.graph.internal.formula.Sampler;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** Rules for reading images at the positions of a grid, which run from -1 to 1. */
final class SamplingRules {
  private SamplingRules() {}

  static void addTo(OnnxRules rules) {
    rules.singleWide("GridSample", SamplingRules::sample);
    rules.singleWide(
        "AffineGrid",
        node -> {
          Expr theta = node.input(0);
          List<Expr> sizes = Sizes.entries(node.input(1));
          int count = sizes.size() - 2;
          List<Expr> columns =
              Layouts.unstack(theta, 2, count + 1).stream()
                  .map(column -> Layouts.expandDims(column, ShapeRules.axisRange(1, count + 1)))
                  .toList();
          Expr grid = columns.get(count);
          for (int axis = 0; axis < count; axis++) {
            Expr length = sizes.get(axis + 2).cast(theta.dtype());
            Expr places = Layouts.positions(sizes.get(axis + 2)).cast(theta.dtype()).mul(2);
            Expr line =
                node.flag("align_corners", false)
                    ? places.div(length.add(-1).max(length.like(1)))
                    : places.add(1).div(length);
            grid =
                grid.add(
                    columns
                        .get(count - 1 - axis)
                        .mul(Layouts.along(line.add(-1), axis + 1, count + 2)));
          }
          return grid;
        });
  }

  private static Expr sample(OnnxNode node) {
    if (node.input(0).rank() != 4) {
      throw unimplemented("GridSample is supported only for images of two axes.");
    }
    Expr grid = node.input(1);
    Expr images = ChannelsLast.toLast(node.input(0)).cast(grid.dtype());
    Sampler sampler = new Sampler(images, Layouts.along(Layouts.positions(images.size(0)), 0, 3));
    List<Expr> given = Layouts.unstack(grid, 3, 2);
    String padding = node.choice("padding_mode", "zeros", "border", "reflection");
    double margin = node.flag("align_corners", false) ? 0 : 0.5;
    IntFunction<Expr> extent = axis -> images.size(axis).cast(grid.dtype()).add(2 * margin - 1);
    IntFunction<Expr> position =
        axis -> given.get(2 - axis).add(1).mul(0.5).mul(extent.apply(axis)).add(-margin);
    BiFunction<Expr, Integer, Expr> reflected =
        (at, axis) -> {
          Expr span = extent.apply(axis);
          return !padding.equals("reflection")
              ? at
              : span.sub(
                      at.add(margin)
                          .apply(Binary.FLOOR_MOD, span.mul(2))
                          .sub(span)
                          .apply(Unary.ABS))
                  .add(-margin);
        };
    BinaryOperator<Expr> read =
        (row, column) ->
            padding.equals("zeros")
                ? sampler.filled(row, column, images.like(0))
                : sampler.clamped(reflected.apply(row, 1), reflected.apply(column, 2));
    Expr rows = position.apply(1);
    Expr columns = position.apply(2);
    Expr sampled =
        switch (node.choice("mode", "linear", "bilinear", "nearest", "cubic", "bicubic")) {
          case "nearest" ->
              read.apply(
                  reflected.apply(rows, 1).apply(Unary.ROUND),
                  reflected.apply(columns, 2).apply(Unary.ROUND));
          case "cubic", "bicubic" -> cubic(rows, y -> cubic(columns, x -> read.apply(y, x)));
          default -> Sampler.bilinear(rows, columns, read);
        };
    return ChannelsLast.toFirst(sampled).cast(node.input(0).dtype());
  }

  private static Expr cubic(Expr position, UnaryOperator<Expr> read) {
    return IntStream.rangeClosed(-1, 2)
        .mapToObj(cell -> position.apply(Unary.FLOOR).add(cell))
        .map(
            at ->
                read.apply(at)
                    .mul(
                        Layouts.expandDims(
                            Resizing.cubicWeight(at.sub(position).apply(Unary.ABS), -0.75), -1)))
        .reduce(Expr::add)
        .orElseThrow();
  }
}
