package dev.pantograph.onnx.internal.rules;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.formula.Axes;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Resizing;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.Integers;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Resizes one axis after another, with ONNX Runtime's float32 arithmetic for the positions. */
record ResizingRules(OnnxNode node, String mode, String coordinates) {
  private static final String CROP = "tf_crop_and_resize";

  /**
   * What becomes of one axis.
   *
   * @param size int64
   * @param start where the region to crop begins, as a share of the axis, and {@code end} where it
   *     ends
   */
  private record Goal(int axis, Expr size, Expr scale, Expr start, Expr end) {}

  static void addTo(OnnxRules rules) {
    rules.single(
        "Resize Upsample",
        node ->
            new ResizingRules(
                    node,
                    node.choice("mode", "nearest", "linear", "cubic"),
                    node.opset() < 11
                        ? "asymmetric"
                        : node.choice(
                            "coordinate_transformation_mode",
                            "half_pixel",
                            "half_pixel_symmetric",
                            "pytorch_half_pixel",
                            "tf_half_pixel_for_nn",
                            "align_corners",
                            "asymmetric",
                            CROP))
                .resize());
  }

  private static Expr real(Expr x) {
    return x.cast(DType.FLOAT32);
  }

  private static List<Expr> entries(Expr vector) {
    require(
        vector.shape().dim(0) <= 2 * Limits.MAX_RANK,
        "%s has more entries than a tensor has axes.",
        vector.type());
    return IntStream.range(0, (int) vector.shape().dim(0))
        .mapToObj(i -> real(vector.entry(i)))
        .toList();
  }

  private Expr resize() {
    DType dtype = node.input(0).dtype();
    Expr x = mode.equals("nearest") || dtype == DType.FLOAT64 ? node.input(0) : real(node.input(0));
    for (Goal goal : goals()) {
      x = resize(x, goal);
    }
    if (x.dtype() != dtype && dtype.isInteger()) {
      x =
          Numerics.clip(
              x.apply(Unary.ROUND),
              x.like((double) Integers.least(dtype)),
              real(x.constant(Reduction.MIN.identity(dtype))));
    }
    return x.cast(dtype);
  }

  /** For the axes that may change. */
  private List<Goal> goals() {
    Expr x = node.input(0);
    Expr one = real(x.index(1));
    Axes axes =
        node.literal("axes")
            .map(given -> Axes.of(x.constant(given), x.rank()))
            .orElse(Axes.leading(x, x.rank()));
    List<Expr> sizes =
        node.optional(3)
            .filter(given -> given.shape().dim(0) > 0)
            .map(given -> axes.spread(Sizes.entries(given), x::size))
            .orElse(null);
    List<Expr> scales =
        sizes == null
            ? axes.spread(entries(node.required(node.opset() < 11 ? 1 : 2, "scales")), axis -> one)
            : IntStream.range(0, x.rank())
                .mapToObj(axis -> real(sizes.get(axis)).div(real(x.size(axis))))
                .toList();
    List<Expr> region = coordinates.equals(CROP) ? entries(node.input(1)) : null;
    List<Expr> starts =
        axes.spread(
            region == null
                ? Collections.nCopies(axes.count(), one.like(0))
                : region.subList(0, region.size() / 2),
            axis -> one.like(0));
    List<Expr> ends =
        axes.spread(
            region == null
                ? Collections.nCopies(axes.count(), one)
                : region.subList(region.size() / 2, region.size()),
            axis -> one);
    String policy =
        sizes == null
            ? "stretch"
            : node.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller");
    List<Integer> named = axes.known().orElseThrow();
    List<Goal> goals = new ArrayList<>();
    for (int axis : named) {
      Expr scale =
          policy.equals("stretch")
              ? scales.get(axis)
              : named.stream()
                  .map(scales::get)
                  .reduce(policy.equals("not_larger") ? Expr::min : Expr::max)
                  .orElseThrow();
      double known =
          Optional.ofNullable(scale.operand().constant())
              .map(value -> value.getDouble(0))
              .orElse(Double.NaN);
      Expr size =
          sizes != null && policy.equals("stretch")
              ? sizes.get(axis)
              : known == Math.rint(known)
                  ? x.size(axis).mul(known)
                  : real(x.size(axis)).mul(scale).add(sizes == null ? 0 : 0.5).cast(DType.INT64);
      if (known != 1 || region != null) {
        goals.add(new Goal(axis, size, scale, starts.get(axis), ends.get(axis)));
      }
    }
    return goals;
  }

  /** For each place of the result, its position along the axis of this length. */
  private Expr sources(Goal goal, Expr length) {
    Expr places = real(Layouts.positions(goal.size()));
    Expr count = real(goal.size());
    Expr centres = places.add(0.5).div(goal.scale());
    Expr last = length.add(-1);
    Expr steps = count.add(-1).max(count.like(1));
    return switch (coordinates) {
      case "half_pixel" -> centres.add(-0.5);
      case "half_pixel_symmetric" ->
          centres.add(-0.5).add(length.sub(count.div(goal.scale())).mul(0.5));
      case "pytorch_half_pixel" -> count.gt(1).select(centres.add(-0.5), places);
      case "tf_half_pixel_for_nn" -> centres;
      case "align_corners" -> places.mul(last).div(steps);
      case CROP ->
          count
              .gt(1)
              .select(
                  goal.start()
                      .mul(last)
                      .add(places.mul(goal.end().sub(goal.start())).mul(last).div(steps)),
                  goal.start().add(goal.end()).mul(0.5).mul(last));
      default -> places.div(goal.scale());
    };
  }

  private Expr resize(Expr x, Goal goal) {
    Expr length = real(x.size(goal.axis()));
    Expr at = sources(goal, length);
    Expr resized =
        mode.equals("nearest")
            ? pick(x, goal.axis(), nearest(at, goal.scale()))
            : interpolate(x, goal, at);
    return !coordinates.equals(CROP)
        ? resized
        : Layouts.along(isWithin(at, length), goal.axis(), x.rank())
            .select(resized, x.like(node.real("extrapolation_value", 0)));
  }

  private static Expr isWithin(Expr at, Expr length) {
    return at.ge(0).apply(Binary.AND, at.apply(Compare.LE, length.add(-1)));
  }

  private Expr nearest(Expr at, Expr scale) {
    if (node.opset() < 11) {
      return scale.lt(1).select(at.apply(Unary.CEIL), at.apply(Unary.FLOOR));
    }
    return switch (node.choice(
        "nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")) {
      case "round_prefer_floor" -> at.add(-0.5).apply(Unary.CEIL);
      case "round_prefer_ceil" -> at.add(0.5).apply(Unary.FLOOR);
      case "floor" -> at.apply(Unary.FLOOR);
      default -> at.apply(Unary.CEIL);
    };
  }

  private static Expr pick(Expr x, int axis, Expr positions) {
    return x.apply(
        new Gather(axis, 0),
        Numerics.clip(positions.cast(DType.INT64), x.index(0), x.size(axis).add(-1)));
  }

  /**
   * A weighted sum of the pixels near each position. Against aliasing, the filter widens as much as
   * the axis shrinks.
   */
  private Expr interpolate(Expr x, Goal goal, Expr at) {
    int axis = goal.axis();
    int radius = mode.equals("cubic") ? 2 : 1;
    boolean antialias = node.flag("antialias", false);
    Expr squeeze = antialias ? goal.scale().min(at.like(1)) : at.like(1);
    Expr reach = at.like(radius).div(squeeze).apply(Unary.CEIL);
    Expr cells =
        Layouts.expandDims(at.apply(Unary.FLOOR), 1)
            .add(real(Layouts.positions(reach.mul(2).cast(DType.INT64))).sub(reach).add(1));
    Expr distances = cells.sub(Layouts.expandDims(at, 1)).apply(Unary.ABS).mul(squeeze);
    Expr raw =
        radius == 2
            ? Resizing.cubicWeight(distances, node.real("cubic_coeff_a", -0.75))
            : distances.neg().add(1).max(at.like(0));
    Expr used =
        node.flag("exclude_outside", false)
            ? isWithin(cells, real(x.size(axis))).select(raw, raw.like(0))
            : raw;
    Expr weights = used.div(used.reduceLast(Reduction.SUM)).cast(x.dtype());
    if (antialias) {
      return pick(x, axis, cells)
          .mul(Layouts.expandDims(weights, ShapeRules.axisRange(2, x.rank() + 1 - axis)))
          .reduce(Reduction.SUM, List.of(axis + 1), false);
    }
    List<Expr> columns = Layouts.unstack(cells, 1, 2L * radius);
    List<Expr> shares = Layouts.unstack(weights, 1, 2L * radius);
    return IntStream.range(0, 2 * radius)
        .mapToObj(
            cell ->
                pick(x, axis, columns.get(cell))
                    .mul(Layouts.along(shares.get(cell), axis, x.rank())))
        .reduce(Expr::add)
        .orElseThrow();
  }
}
