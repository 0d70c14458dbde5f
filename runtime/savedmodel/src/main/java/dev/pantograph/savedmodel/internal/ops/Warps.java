package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.invalidArgument;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Sampler;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.IntFunction;

/** Ops that crop, distort and adjust images of {@code [batch, height, width, channels]}. */
final class Warps {
  private Warps() {}

  static void addTo(ImportRules rules) {
    rules.single("CropAndResize", 4, "crops", Warps::crop);
    rules.single(
        "ImageProjectiveTransformV2 ImageProjectiveTransformV3",
        ImportRule.atLeast(3),
        "transformed_images",
        Warps::project);
    rules.single(
        "AdjustContrastv2",
        2,
        "output",
        node ->
            Precision.roundedOnce(
                node.input(0),
                x -> {
                  Expr mean =
                      Numerics.mean(x, ShapeRules.axes(new long[] {-3, -2}, x.rank()), true);
                  return x.sub(mean).mul(node.input(1)).add(mean);
                }));
  }

  /** 0, 1, ... along one of three axes. */
  private static Expr places(Expr count, int axis) {
    return Layouts.along(Layouts.positions(count), axis, 3);
  }

  /** A half goes away from zero. */
  private static Expr rounded(Expr x) {
    return x.apply(Unary.ABS).add(0.5).apply(Unary.FLOOR).mul(x.apply(Unary.SIGN));
  }

  private static Expr crop(ImportedNode node) {
    Expr images = node.input(0).cast(DType.FLOAT32);
    List<Expr> box =
        Layouts.unstack(node.input(1), 1, 4).stream()
            .map(side -> Layouts.along(side, 0, 3))
            .toList();
    IntFunction<Expr> sources =
        axis -> {
          Expr count = node.sizes(3).entry(axis);
          Expr last = images.size(axis + 1).add(-1).cast(DType.FLOAT32);
          Expr step =
              box.get(axis + 2)
                  .sub(box.get(axis))
                  .mul(last)
                  .div(count.add(-1).max(count.like(1)).cast(DType.FLOAT32));
          return count
              .gt(1)
              .select(
                  box.get(axis)
                      .mul(last)
                      .add(places(count, axis + 1).cast(DType.FLOAT32).mul(step)),
                  box.get(axis).add(box.get(axis + 2)).mul(0.5).mul(last));
        };
    Expr rows = sources.apply(0);
    Expr columns = sources.apply(1);
    Sampler sampler = new Sampler(images, Layouts.along(node.sizes(2), 0, 3));
    return sampler
        .covers(rows, columns)
        .select(
            node.text("method", "bilinear").equals("nearest")
                ? sampler.clamped(rounded(rows), rounded(columns))
                : Sampler.bilinear(rows, columns, sampler::clamped),
            images.like(node.real("extrapolation_value", 0)));
  }

  /**
   * Each transform is the first eight entries of a matrix that takes a place in the result to one
   * in the image.
   */
  private static Expr project(ImportedNode node) {
    DType dtype = node.input(0).dtype();
    Expr images = node.input(0).cast(DType.FLOAT32);
    List<Expr> entries =
        Layouts.unstack(node.input(1), 1, 8).stream()
            .map(entry -> Layouts.along(entry, 0, 3))
            .toList();
    Expr y = places(node.sizes(2).entry(0), 1).cast(DType.FLOAT32);
    Expr x = places(node.sizes(2).entry(1), 2).cast(DType.FLOAT32);
    IntFunction<Expr> product =
        first -> entries.get(first).mul(x).add(entries.get(first + 1).mul(y));
    Expr depth = product.apply(6).add(1);
    String mode = node.text("fill_mode", "CONSTANT");
    Expr rows = folded(product.apply(3).add(entries.get(5)).div(depth), images.size(1), mode);
    Expr columns = folded(product.apply(0).add(entries.get(2)).div(depth), images.size(2), mode);
    Sampler sampler = new Sampler(images, places(images.size(0), 0));
    Expr fill =
        node.inputs().size() > 3 ? node.input(3).cast(dtype).cast(DType.FLOAT32) : images.like(0);
    BinaryOperator<Expr> read = (row, column) -> sampler.filled(row, column, fill);
    return Layouts.expandDims(depth.eq(0), -1)
        .select(
            fill,
            node.text("interpolation", "").equals("NEAREST")
                ? read.apply(rounded(rows), rounded(columns))
                : Sampler.bilinear(rows, columns, read))
        .cast(dtype);
  }

  /**
   * Brings a position back into the image, with TensorFlow's own steps, which decide what happens
   * within a pixel of the edge.
   */
  private static Expr folded(Expr at, Expr size, String mode) {
    Expr length = size.cast(DType.FLOAT32);
    Expr last = length.add(-1);
    BinaryOperator<Expr> whole = (distance, period) -> distance.div(period).apply(Unary.FLOOR);
    Expr moved =
        switch (mode) {
          case "CONSTANT", "NEAREST" -> at;
          case "REFLECT" -> {
            Expr period = length.mul(2);
            Expr before = at.add(period.mul(whole.apply(at.neg(), period)));
            Expr after = at.sub(period.mul(whole.apply(at, period)));
            yield at.lt(0)
                .select(
                    before
                        .apply(Compare.LT, length.neg())
                        .select(before.add(period), before.neg().add(-1)),
                    after.apply(Compare.GE, length).select(period.sub(after).add(-1), after));
          }
          case "WRAP" ->
              at.lt(0)
                  .select(
                      at.add(length.mul(whole.apply(at.neg(), last).add(1))),
                      at.apply(Compare.GT, last)
                          .select(at.sub(length.mul(whole.apply(at, last))), at));
          default -> throw invalidArgument("there is no fill mode called '%s'.", mode);
        };
    return mode.equals("CONSTANT")
        ? at
        : last.gt(0).select(Numerics.clip(moved, at.like(0), last), at.like(0));
  }
}
