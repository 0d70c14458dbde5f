package dev.pantograph.onnx.internal.rules;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Selections;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.List;

/** Rules for gathers and scatters. A negative index counts from the end. */
final class PickingRules {
  private PickingRules() {}

  static void addTo(OnnxRules rules) {
    rules.single(
        "Gather",
        node ->
            node.input(0)
                .apply(
                    new Gather(node.axis(0), 0),
                    Selections.fromFront(node.input(1), node.input(0).size(node.axis(0)))));
    rules.single(
        "GatherElements",
        node -> node.input(0).reshape(-1).apply(new Gather(0, 0), elements(node)));
    rules.single(
        "GatherND",
        node -> {
          int batch = (int) node.integer("batch_dims", 0);
          return Selections.flattened(node.input(0), batch + depth(node))
              .apply(new Gather(0, 0), rows(node, batch));
        });
    rules.single(
        "Scatter ScatterElements", node -> scatter(node, node.input(0).rank(), elements(node)));
    rules.single("ScatterND", node -> scatter(node, depth(node), rows(node, 0)));
    rules.single(
        "OneHot",
        node -> {
          Expr depth = node.count(1);
          return Layouts.oneHot(
              Selections.fromFront(node.input(0).cast(DType.INT64), depth),
              depth,
              node.integer("axis", -1),
              node.input(2).entry(1),
              node.input(2).entry(0));
        });
    rules.unary(
        "NonZero",
        x -> Layouts.transpose(Selections.nonzero(x.rank() == 0 ? x.reshape(1) : x), 1, 0));
    rules.single(
        "Compress",
        node -> {
          boolean flat = node.literal("axis").isEmpty();
          return (flat ? node.input(0).reshape(-1) : node.input(0))
              .apply(
                  new Gather(flat ? 0 : node.axis(0), 0),
                  Layouts.squeeze(Selections.nonzero(node.input(1)), 1));
        });
  }

  /** For each index along the node's axis, the flat position of its element. */
  private static Expr elements(OnnxNode node) {
    Expr x = node.input(0);
    Expr indices = node.input(1);
    require(
        indices.rank() == x.rank(),
        "%s needs indices with %d axes, not %s.",
        x.type(),
        x.rank(),
        indices.type());
    Expr flat = x.index(0);
    for (int axis = 0; axis < x.rank(); axis++) {
      flat =
          flat.mul(x.size(axis))
              .add(
                  Selections.checked(
                      axis == node.axis(0)
                          ? indices
                          : Layouts.along(Layouts.positions(indices.size(axis)), axis, x.rank()),
                      x.size(axis)));
    }
    return flat;
  }

  /** How many coordinates each index has. */
  private static int depth(OnnxNode node) {
    long depth = node.input(1).shape().dim(-1);
    long batch = node.integer("batch_dims", 0);
    require(
        batch >= 0
            && batch < node.input(1).rank()
            && depth > 0
            && depth <= node.input(0).rank() - batch,
        "%s are no coordinates for %s.",
        node.input(1).type(),
        node.input(0).type());
    return (int) depth;
  }

  /** For each vector of coordinates, the flat position of its row. */
  private static Expr rows(OnnxNode node, int batch) {
    Expr x = node.input(0);
    List<Expr> coordinates = Layouts.unstack(node.input(1), -1, depth(node));
    Expr flat = x.index(0);
    for (int axis = 0; axis < batch + coordinates.size(); axis++) {
      flat =
          flat.mul(x.size(axis))
              .add(
                  axis < batch
                      ? Layouts.along(
                          Layouts.positions(x.size(axis)), axis, node.input(1).rank() - 1)
                      : Selections.checked(coordinates.get(axis - batch), x.size(axis)));
    }
    return flat;
  }

  private static Expr scatter(OnnxNode node, int axes, Expr rows) {
    Expr x = node.input(0);
    String how = node.choice("reduction", "none", "add", "mul", "max", "min");
    if (how.equals("none") || how.equals("add")) {
      return Selections.scatterRows(
          how.equals("add") ? Scatter.SCATTER_ADD : Scatter.SCATTER_REPLACE,
          x,
          axes,
          rows,
          node.input(2));
    }
    Reduction kind =
        how.equals("mul") ? Reduction.PROD : how.equals("max") ? Reduction.MAX : Reduction.MIN;
    return x.apply(
        kind.combiner(),
        Selections.segments(
                kind, node.input(2), rows, Sizes.product(x, ShapeRules.axisRange(0, axes)))
            .reshape(x.sizes()));
  }
}
