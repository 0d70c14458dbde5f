package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Selections;
import dev.pantograph.graph.internal.formula.Selections.BadIndices;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.wire.OpTypes;
import dev.pantograph.proto.AttrValue;
import java.util.List;
import java.util.Objects;

/** Import rules for ops that sort, count, pick by coordinates, or scatter. */
public final class IndexRules {
  private IndexRules() {}

  static void addTo(ImportRules rules) {
    rules.multiple(
        "TopKV2",
        2,
        "values indices",
        node -> {
          List<Expr> top = Selections.topK(node.input(0), Sizes.scalar(node.input(1)));
          return List.of(top.get(0), top.get(1).cast(node.dtype("index_type", DType.INT32)));
        });
    rules.unary("Where", "index", Selections::nonzero);
    rules.single(
        "GatherNd",
        2,
        "output",
        node -> Selections.gatherNd(node.input(0), node.input(1), badIndices(node)));
    rules.single(
        "ScatterNd",
        3,
        "output",
        node ->
            Selections.scatterNd(
                node.input(0), node.input(1), Sizes.entries(node.input(2)), badIndices(node)));
    rules.single(
        "TensorScatterAdd", 3, "output", node -> scatter(node, Scatter.SCATTER_ADD, node.input(2)));
    rules.single(
        "TensorScatterSub",
        3,
        "output",
        node -> scatter(node, Scatter.SCATTER_ADD, negated(node.input(2))));
    rules.single(
        "TensorScatterUpdate",
        3,
        "output",
        node -> scatter(node, Scatter.SCATTER_REPLACE, node.input(2)));
    rules.unary("InvertPermutation", "y", IndexRules::invertPermutation);
    rules.single(
        "SparseToDense",
        4,
        "dense",
        node -> {
          Expr coordinates =
              node.input(0).rank() == 2 ? node.input(0) : node.input(0).reshape(-1, 1);
          return Selections.scatterNd(
              Scatter.SCATTER_REPLACE,
              node.input(3).broadcastTo(node.sizes(1)),
              coordinates,
              node.input(2).broadcastTo(coordinates.size(0).reshape(1)),
              BadIndices.FAIL);
        });
    for (Reduction kind : List.of(Reduction.PROD, Reduction.MAX, Reduction.MIN)) {
      // TensorFlow gives an empty segment the lowest or highest finite number.
      rules.single(
          "UnsortedSegment" + OpTypes.of(kind), 3, "output", node -> finiteWhereEmpty(node, kind));
    }
    rules.binary(
        "SegmentSum",
        "output",
        (rows, ids) -> Selections.segments(Reduction.SUM, rows, ids, segmentCount(ids)));
    rules.binary(
        "SegmentMean",
        "output",
        (rows, ids) -> Selections.segmentMean(rows, ids, segmentCount(ids)));
    for (Reduction kind : List.of(Reduction.PROD, Reduction.MAX, Reduction.MIN)) {
      // These give an empty segment 1 or 0.
      rules.binary(
          "Segment" + OpTypes.of(kind),
          "output",
          (rows, ids) -> {
            Expr filled =
                Selections.segments(Reduction.SUM, ids.filledWith(1), ids, segmentCount(ids)).gt(0);
            return Layouts.along(filled, 0, rows.rank())
                .select(
                    Selections.segments(kind, rows, ids, segmentCount(ids)),
                    rows.like(kind == Reduction.PROD ? 1 : 0));
          });
    }
    rules.single("Bincount", 3, "bins", IndexRules::bincount);
    rules.single("DenseBincount", 3, "output", IndexRules::bincount);
    rules.single(
        "Bucketize",
        1,
        "output",
        node -> {
          Expr x =
              node.input(0).dtype() == DType.FLOAT64
                  ? node.input(0)
                  : node.input(0).cast(DType.FLOAT32);
          List<Float> given =
              node.attribute("boundaries", AttrValue.ValueCase.LIST).getList().getFList();
          Expr boundaries =
              x.constant(
                      HostArray.wrap(
                          TensorType.of(DType.FLOAT64, given.size()),
                          given.stream().mapToDouble(Float::doubleValue).toArray()))
                  .cast(x.dtype());
          return Layouts.expandDims(x, -1)
              .apply(Compare.LT, boundaries)
              .apply(Unary.NOT)
              .cast(DType.INT32)
              .reduce(Reduction.SUM, List.of(x.rank()), false);
        });
    rules.single(
        "MatrixBandPart",
        3,
        "band",
        node -> Selections.band(node.input(0), node.sizes(1), node.sizes(2)));
    rules.single("MirrorPad", 2, "output", node -> mirrorPad(node, false));
    rules.single("MirrorPadGrad", 2, "output", node -> mirrorPad(node, true));
    rules.multiple(
        "ConcatOffset",
        ImportRule.atLeast(2),
        "offset",
        node -> {
          Expr shapes = Layouts.stack(node.inputsFrom(1), 0);
          Expr onAxis =
              Layouts.positions(shapes.size(1))
                  .eq(node.sizes(0).apply(Binary.FLOOR_MOD, shapes.size(1)));
          return Layouts.unstack(
              onAxis.select(shapes.apply(new Cumulative(false, 0, true, false)), shapes.like(0)),
              0,
              node.inputs().size() - 1);
        });
  }

  private static Expr scatter(ImportedNode node, Scatter op, Expr updates) {
    return Selections.scatterNd(op, node.input(0), node.input(1), updates, badIndices(node));
  }

  /** An unsigned integer has no negation of its own, but wraps. */
  private static Expr negated(Expr x) {
    return x.dtype().isFloating() ? x.neg() : x.like(0).sub(x);
  }

  private static Expr invertPermutation(Expr x) {
    Expr positions = Layouts.positions(x.size(0)).cast(x.dtype());
    Expr inverse = x.filledWith(-1).apply(Scatter.SCATTER_REPLACE, x, positions);
    Layouts.check(
        inverse.ge(0).reduce(Reduction.ALL, List.of(0), false),
        "InvertPermutation takes each position once, but one is repeated.");
    return inverse;
  }

  private static BadIndices badIndices(ImportedNode node) {
    String policy = node.text("bad_indices_policy", "");
    require(
        policy.matches("|DEFAULT|ERROR|IGNORE"),
        "the bad_indices_policy of %s must be DEFAULT, ERROR or IGNORE.",
        node.type());
    return policy.equals("IGNORE") ? BadIndices.IGNORE : BadIndices.FAIL;
  }

  /** One more than the largest id. */
  public static Expr segmentCount(Expr ids) {
    return ids.cast(DType.INT64).reduce(Reduction.MAX, List.of(0), false).max(ids.index(-1)).add(1);
  }

  private static Expr finiteWhereEmpty(ImportedNode node, Reduction kind) {
    Expr result =
        Selections.segments(kind, node.input(0), node.input(1), Sizes.scalar(node.input(2)));
    double largest =
        switch (result.dtype()) {
          case FLOAT16 -> 65504;
          case BFLOAT16 -> 0x1.fep127;
          case FLOAT32 -> Float.MAX_VALUE;
          default -> Double.MAX_VALUE;
        };
    return kind == Reduction.PROD || !result.dtype().isFloating()
        ? result
        : kind == Reduction.MAX
            ? result.max(result.like(-largest))
            : result.min(result.like(largest));
  }

  /** A matrix is counted row by row. */
  private static Expr bincount(ImportedNode node) {
    boolean byRow = node.type().startsWith("Dense") && node.input(0).rank() == 2;
    Expr values = byRow ? node.sizes(0) : node.sizes(0).reshape(1, -1);
    Expr counts =
        countByRow(
            node, values, Layouts.expandDims(Layouts.positions(values.size(0)), 1), values.size(0));
    return byRow ? counts : Layouts.squeeze(counts, 0);
  }

  /**
   * Counts values, each in the row that {@code rows} gives, for a node whose last inputs are the
   * number of bins and the weights. Values past the last bin are dropped.
   */
  public static Expr countByRow(ImportedNode node, Expr values, Expr rows, Expr rowCount) {
    Expr size = Sizes.scalar(node.input(node.inputs().size() - 2));
    Expr given = node.input(node.inputs().size() - 1);
    boolean binary = node.flag("binary_output", false);
    Layouts.check(
        values.ge(0).reshape(-1).reduce(Reduction.ALL, List.of(0), false),
        node.type() + " takes no negative values.");
    Expr weights =
        Objects.equals(Sizes.count(given).known(), 0L) || binary
            ? given.like(1).broadcastTo(values.sizes())
            : given.reshape(values.sizes());
    Expr bins = values.apply(Compare.LT, size).select(values.add(rows.mul(size)), values.index(-1));
    Expr counts = Selections.segments(Reduction.SUM, weights, bins, rowCount.mul(size));
    return Layouts.unmerge(binary ? counts.gt(0).cast(counts.dtype()) : counts, 0, rowCount, size);
  }

  private static Expr mirrorPad(ImportedNode node, boolean transposed) {
    Expr x = node.input(0);
    List<Expr> widths = Sizes.entries(node.input(1).reshape(-1));
    require(
        widths.size() == 2 * x.rank(), "MirrorPad of %s needs two widths for each axis.", x.type());
    // A symmetric border repeats the edge, and a reflected one does not.
    int repeats = node.text("mode", "").equals("SYMMETRIC") ? 1 : 0;
    for (int axis = 0; axis < x.rank(); axis++) {
      Expr added = widths.get(2 * axis).add(widths.get(2 * axis + 1));
      if (!Objects.equals(added.known(), 0L)) {
        Expr size = transposed ? x.size(axis).sub(added) : x.size(axis);
        Expr at = Layouts.positions(size.add(added)).sub(widths.get(2 * axis));
        Expr sources =
            at.lt(0)
                .select(
                    at.neg().add(-repeats),
                    at.apply(Compare.LT, size).select(at, size.mul(2).add(repeats - 2).sub(at)));
        x =
            transposed
                ? Selections.spread(x, axis, sources, size)
                : x.apply(new Gather(axis, 0), sources);
      }
    }
    return x;
  }
}
