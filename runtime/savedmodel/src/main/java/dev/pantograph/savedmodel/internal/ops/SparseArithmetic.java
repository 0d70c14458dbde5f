package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Selections;
import dev.pantograph.graph.internal.formula.Selections.BadIndices;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.importing.IndexRules;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;
import java.util.function.Function;

/** Arithmetic on sparse tensors, as gathers and scatters, which are compiled and have gradients. */
final class SparseArithmetic {
  private SparseArithmetic() {}

  static void addTo(ImportRules rules) {
    addSegmentRules(rules, "SparseSegmentSum", (sums, counts) -> sums);
    addSegmentRules(rules, "SparseSegmentMean", Expr::div);
    addSegmentRules(
        rules, "SparseSegmentSqrtN", (sums, counts) -> sums.div(counts.apply(Unary.SQRT)));
    rules.single(
        "SparseTensorDenseMatMul",
        4,
        "product",
        node -> {
          int row = node.flag("adjoint_a", false) ? 1 : 0;
          List<Expr> at = Layouts.unstack(node.input(0), 1, 2);
          Expr right =
              node.flag("adjoint_b", false)
                  ? Layouts.transpose(node.input(3), 1, 0)
                  : node.input(3);
          Layouts.check(
              node.sizes(2).entry(1 - row).eq(right.size(0)),
              "the inner sizes of a sparse product differ.");
          return right
              .like(0)
              .broadcastTo(
                  Sizes.vector(node.emitter(), List.of(node.sizes(2).entry(row), right.size(1))))
              .apply(
                  Scatter.SCATTER_ADD,
                  at.get(row),
                  right
                      .apply(new Gather(0, 0), at.get(1 - row))
                      .mul(Layouts.expandDims(node.input(1), 1)));
        });
    rules.single(
        "SparseTensorDenseAdd",
        4,
        "output",
        node ->
            Selections.scatterNd(
                Scatter.SCATTER_ADD,
                node.input(3),
                coordinates(node),
                node.input(1),
                BadIndices.FAIL));
    Map.of("Add", Binary.ADD, "Mul", Binary.MUL, "Div", Binary.DIV)
        .forEach(
            (name, op) ->
                rules.single(
                    "SparseDenseCwise" + name,
                    4,
                    "output",
                    node -> {
                      Expr dense =
                          Layouts.expandDims(
                              node.input(3),
                              ShapeRules.axisRange(
                                  0, Sizes.entries(node.input(2)).size() - node.input(3).rank()));
                      Expr other =
                          Selections.gatherNd(
                              dense,
                              coordinates(node).mul(dense.sizes().gt(1).cast(DType.INT64)),
                              BadIndices.FAIL);
                      return op == Binary.DIV
                          ? Numerics.divide(node.input(1), other)
                          : node.input(1).apply(op, other);
                    }));
    rules.single("SparseReduceSum", 4, "output", node -> reduce(node, Reduction.SUM));
    rules.single("SparseReduceMax", 4, "output", node -> reduce(node, Reduction.MAX));
    rules.single(
        "SparseSoftmax",
        3,
        "output",
        node -> {
          Expr values = node.input(1);
          List<Expr> sizes =
              reduced(node, ShapeRules.axes(new long[] {-1}, Sizes.entries(node.input(2)).size()));
          Expr rows = placesIn(node, sizes);
          BiFunction<Reduction, Expr, Expr> ofRow =
              (kind, x) ->
                  Selections.segments(kind, x, rows, product(sizes)).apply(new Gather(0, 0), rows);
          Expr weights = values.sub(ofRow.apply(Reduction.MAX, values)).apply(Unary.EXP);
          return weights.div(ofRow.apply(Reduction.SUM, weights));
        });
    rules.single(
        "SparseBincount",
        5,
        "output",
        node -> {
          Expr shape = node.sizes(2);
          boolean byRow = shape.shape().dim(0) > 1;
          Expr counts =
              IndexRules.countByRow(
                  node,
                  node.sizes(1),
                  byRow ? node.input(0).apply(new Gather(1, 0), shape.index(0)) : shape.index(0),
                  byRow ? shape.entry(0) : shape.index(1));
          return byRow ? counts : Layouts.squeeze(counts, 0);
        });
    rules.multiple(
        "SparseFillEmptyRowsGrad",
        2,
        "d_values d_default_value",
        node -> {
          Expr upstream = node.input(1);
          Expr own = upstream.apply(new Gather(0, 0), node.input(0));
          return List.of(
              own,
              upstream
                  .apply(Scatter.SCATTER_REPLACE, node.input(0), own.filledWith(0))
                  .reduce(Reduction.SUM, List.of(0), false));
        });
  }

  /** Sums of chosen rows, each scaled by how many it has, and their gradients. */
  private static void addSegmentRules(ImportRules rules, String name, BinaryOperator<Expr> scale) {
    BiFunction<ImportedNode, Expr, Expr> scaled =
        (node, sums) -> {
          Expr counts =
              Selections.segments(
                  Reduction.SUM, node.input(2).filledWith(1), node.input(2), sums.size(0));
          return scale.apply(
              sums, Layouts.along(counts.max(counts.like(1)).cast(sums.dtype()), 0, sums.rank()));
        };
    BiFunction<ImportedNode, Expr, Expr> reduced =
        (node, count) ->
            scaled.apply(
                node,
                Selections.segments(
                    Reduction.SUM,
                    node.input(0).apply(new Gather(0, 0), node.input(1)),
                    node.input(2),
                    count));
    Function<ImportedNode, Expr> gradient =
        node ->
            Selections.segments(
                Reduction.SUM,
                scaled.apply(node, node.input(0)).apply(new Gather(0, 0), node.input(2)),
                node.input(1),
                Sizes.scalar(node.input(3)));
    rules.single(
        name, 3, "output", node -> reduced.apply(node, IndexRules.segmentCount(node.input(2))));
    rules.single(
        name + "WithNumSegments",
        4,
        "output",
        node -> reduced.apply(node, Sizes.scalar(node.input(3))));
    rules.single(name + "Grad", 4, "output", gradient);
    rules.multiple(
        name + "GradV2",
        4,
        "output sorted_unique_indices",
        node -> {
          Expr count = Sizes.scalar(node.input(3));
          Expr used =
              Selections.mask(
                  Layouts.positions(count),
                  Selections.segments(
                          Reduction.SUM, node.input(1).filledWith(1), node.input(1), count)
                      .gt(0));
          return List.of(
              gradient.apply(node).apply(new Gather(0, 0), used), used.cast(node.input(1).dtype()));
        });
  }

  /** The indices, whose width type inference learns from the shape. */
  private static Expr coordinates(ImportedNode node) {
    return Layouts.assuming(node.sizes(0), Shape.of(-1, node.input(2).shape().dim(0)));
  }

  /** The sizes of the sparse tensor, with 1 for these axes. */
  private static List<Expr> reduced(ImportedNode node, List<Integer> axes) {
    List<Expr> sizes = Sizes.entries(node.input(2));
    require(!sizes.isEmpty(), "a sparse tensor needs at least one axis.");
    axes.forEach(axis -> sizes.set(axis, node.input(2).index(1)));
    return sizes;
  }

  private static Expr product(List<Expr> sizes) {
    return sizes.stream().reduce(Expr::mul).orElseThrow();
  }

  /**
   * For each entry, its flat position in a tensor of these sizes, each of which is the sparse
   * tensor's or 1.
   */
  private static Expr placesIn(ImportedNode node, List<Expr> sizes) {
    List<Expr> at = Layouts.unstack(coordinates(node), 1, sizes.size());
    Expr flat = node.input(2).index(0);
    for (int axis = 0; axis < sizes.size(); axis++) {
      flat =
          flat.mul(sizes.get(axis))
              .add(
                  Selections.checked(at.get(axis), node.sizes(2).entry(axis))
                      .min(sizes.get(axis).add(-1)));
    }
    return flat;
  }

  /** Only the entries count, and a place that has none gets 0. */
  private static Expr reduce(ImportedNode node, Reduction kind) {
    List<Integer> axes = ShapeRules.axes(node.constants(3), Sizes.entries(node.input(2)).size());
    List<Expr> sizes = reduced(node, axes);
    Expr places = placesIn(node, sizes);
    Expr all =
        Layouts.reshape(
            Selections.segments(Reduction.SUM, places.filledWith(1), places, product(sizes))
                .gt(0)
                .select(
                    Selections.segments(kind, node.input(1), places, product(sizes)),
                    node.input(1).like(0)),
            sizes);
    return node.flag("keep_dims", false) || axes.isEmpty()
        ? all
        : Layouts.squeeze(all, axes.stream().mapToLong(axis -> axis).toArray());
  }
}
