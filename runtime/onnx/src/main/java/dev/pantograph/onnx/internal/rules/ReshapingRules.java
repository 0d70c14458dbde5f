package dev.pantograph.onnx.internal.rules;

import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.formula.Axes;
import dev.pantograph.graph.internal.formula.Indexing;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;

/** Rules for ops that tell, make or change a shape. */
final class ReshapingRules {
  private ReshapingRules() {}

  static void addTo(OnnxRules rules) {
    rules.single(
        "Shape",
        node ->
            Indexing.span(
                node.input(0).sizes(),
                0,
                node.input(0).index(node.integer("start", 0)),
                node.input(0).index(node.integer("end", Limits.MAX_RANK))));
    rules.unary("Size", Sizes::count);
    rules.single(
        "ConstantOfShape",
        node ->
            node.emitter()
                .wrap(node.literal("value").orElse(HostArray.scalar(DType.FLOAT32, 0)))
                .reshape()
                .broadcastTo(node.input(0)));
    rules.single(
        "Range",
        node ->
            Indexing.range(
                node.input(0).reshape(), node.input(1).reshape(), node.input(2).reshape()));
    rules.single(
        "EyeLike",
        node ->
            diagonals(node.input(0))
                .eq(node.input(0).index(node.integer("k", 0)))
                .cast(node.dtype("dtype", node.input(0).dtype())));
    rules.single(
        "Trilu",
        node -> {
          Expr x = node.input(0);
          return diagonals(x)
              .apply(
                  node.flag("upper", true) ? Compare.GE : Compare.LE,
                  node.optional(1).orElse(x.index(0)).reshape())
              .select(x, Numerics.zero(x.emitter(), x.dtype()));
        });
    rules.single("Reshape", ReshapingRules::reshape);
    rules.single(
        "Flatten",
        node ->
            matrix(
                node.input(0),
                node.integer("axis", 1) == node.input(0).rank()
                    ? node.input(0).rank()
                    : node.axis(1)));
    rules.single(
        "Squeeze",
        node -> {
          Expr x = node.input(0);
          return node.operand(1, "axes")
              .map(axes -> Axes.of(axes, x.rank()))
              .filter(axes -> axes.count() > 0)
              .map(axes -> axes.squeeze(x))
              .orElseGet(
                  () -> {
                    if (!x.type().isStatic()) {
                      throw unimplemented(
                          "Squeeze with no axes is supported only for known sizes, not %s.",
                          x.type());
                    }
                    return Layouts.squeeze(x);
                  });
        });
    rules.single(
        "Unsqueeze",
        node -> {
          Expr axes = node.required(1, "axes");
          return Axes.of(
                  axes,
                  node.input(0).rank()
                      + (int) Math.min(axes.shape().elementCount(), Limits.MAX_RANK))
              .expand(node.input(0));
        });
    rules.single(
        "Transpose",
        node -> {
          int rank = node.input(0).rank();
          return Layouts.transpose(
              node.input(0),
              node.integers(
                  "perm", LongStream.rangeClosed(1, rank).map(back -> rank - back).toArray()));
        });
    rules.binary("Expand", ReshapingRules::expand);
    rules.binary("Tile", (x, counts) -> Layouts.tile(x, Sizes.entries(counts)));
    rules.single(
        "DepthToSpace",
        node -> {
          Expr x = node.input(0);
          Expr block = x.index(node.integer("blocksize"));
          Expr depth = x.size(1).apply(Binary.FLOOR_DIV, block.square());
          Expr blocks =
              node.choice("mode", "DCR", "CRD").equals("DCR")
                  ? Layouts.transpose(
                      Layouts.reshape(
                          x, List.of(x.size(0), block, block, depth, x.size(2), x.size(3))),
                      0,
                      3,
                      4,
                      1,
                      5,
                      2)
                  : Layouts.transpose(
                      Layouts.reshape(
                          x, List.of(x.size(0), depth, block, block, x.size(2), x.size(3))),
                      0,
                      1,
                      4,
                      2,
                      5,
                      3);
          return Layouts.merge(Layouts.merge(blocks, 4), 2);
        });
    rules.single(
        "SpaceToDepth",
        node -> {
          Expr x = node.input(0);
          Expr block = x.index(node.integer("blocksize"));
          Expr blocks =
              Layouts.reshape(
                  x,
                  List.of(
                      x.size(0),
                      x.size(1),
                      x.size(2).apply(Binary.FLOOR_DIV, block),
                      block,
                      x.size(3).apply(Binary.FLOOR_DIV, block),
                      block));
          return Layouts.merge(Layouts.merge(Layouts.transpose(blocks, 0, 3, 5, 1, 2, 4), 1), 1);
        });
  }

  /** With the axes before one as rows, and the rest as columns. */
  static Expr matrix(Expr x, int axis) {
    return Layouts.reshape(
        x,
        List.of(
            Sizes.product(x, ShapeRules.axisRange(0, axis)),
            Sizes.product(x, ShapeRules.axisRange(axis, x.rank()))));
  }

  /** For each place of a matrix, how far above the main diagonal it is. */
  static Expr diagonals(Expr x) {
    return Layouts.positions(x.size(-1)).sub(Layouts.expandDims(Layouts.positions(x.size(-2)), 1));
  }

  /** A size of 0 stands for the size that the axis has. */
  private static Expr reshape(OnnxNode node) {
    Expr x = node.input(0);
    List<Expr> sizes = Sizes.entries(node.required(1, "shape"));
    for (int axis = 0;
        axis < Math.min(sizes.size(), x.rank()) && !node.flag("allowzero", false);
        axis++) {
      Expr size = sizes.get(axis);
      Long known = size.known();
      sizes.set(
          axis,
          known == null ? size.eq(0).select(x.size(axis), size) : known == 0 ? x.size(axis) : size);
    }
    return Layouts.reshape(x, sizes);
  }

  /** The tensor and the sizes broadcast against each other. */
  private static Expr expand(Expr x, Expr asked) {
    List<Expr> sizes = Sizes.entries(asked);
    sizes.addAll(0, Collections.nCopies(Math.max(0, x.rank() - sizes.size()), x.index(1)));
    for (int back = 1; back <= x.rank(); back++) {
      Expr own = x.size(-back);
      Expr size = sizes.get(sizes.size() - back);
      boolean decided =
          Objects.equals(own.known(), 1L)
              || (size.known() != null && !Objects.equals(size.known(), 1L));
      sizes.set(
          sizes.size() - back,
          decided
              ? size
              : own.known() != null || size.known() != null ? own : size.eq(1).select(own, size));
    }
    return x.broadcastTo(Sizes.vector(x.emitter(), sizes));
  }
}
