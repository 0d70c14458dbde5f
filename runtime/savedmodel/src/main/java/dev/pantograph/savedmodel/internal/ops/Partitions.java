package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Selections;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.importing.IndexRules;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Ops that find distinct values, search, and deal rows out to parts and back. */
final class Partitions {
  static final int MAX_PARTS = 1 << 12;

  private Partitions() {}

  static void addTo(ImportRules rules) {
    rules.multiple("Unique", 1, "y idx", node -> unique(node, 0, 2));
    rules.multiple("UniqueWithCounts", 1, "y idx count", node -> unique(node, 0, 3));
    rules.multiple("UniqueV2", 2, "y idx", node -> unique(node, axisOf(node), 2));
    rules.multiple("UniqueWithCountsV2", 2, "y idx count", node -> unique(node, axisOf(node), 3));
    rules.multiple(
        "ListDiff",
        2,
        "out idx",
        node -> {
          DType index = node.dtype("out_idx", DType.INT32);
          return HostNode.several(
              node,
              List.of(HostNode.vector(node.input(0).dtype()), HostNode.vector(index)),
              in -> {
                List<Object> all = keys(in.get(0));
                Set<Object> removed = Set.copyOf(keys(in.get(1)));
                long[] kept =
                    LongStream.range(0, all.size())
                        .filter(i -> !removed.contains(all.get((int) i)))
                        .toArray();
                return List.of(
                    HostNode.take(in.get(0), 0, LongStream.of(kept)),
                    HostNode.integers(index, LongStream.of(kept)));
              });
        });
    rules.multiple(
        "DynamicPartition",
        2,
        "outputs",
        node -> {
          long count = node.integer("num_partitions");
          Expr parts = node.sizes(1);
          require(
              count > 0 && count <= MAX_PARTS,
              "DynamicPartition makes from 1 to %d parts, not %d.",
              MAX_PARTS,
              count);
          Layouts.check(
              parts
                  .ge(0)
                  .apply(Binary.AND, parts.lt((double) count))
                  .reshape(-1)
                  .reduce(Reduction.ALL, List.of(0), false),
              "a partition is out of range for " + count + " parts.");
          return LongStream.range(0, count)
              .mapToObj(part -> Selections.mask(node.input(0), parts.eq(parts.index(part))))
              .toList();
        });
    rules.single(
        "DynamicStitch ParallelDynamicStitch", ImportRule.atLeast(2), "merged", Partitions::stitch);
    rules.single("LowerBound UpperBound", 2, "output", Partitions::search);
    rules.single(
        "InTopKV2",
        3,
        "precision",
        node -> {
          Expr scores = node.input(0);
          Expr targets = node.sizes(1);
          Expr within = Numerics.clip(targets, targets.like(0), scores.size(1).add(-1));
          Expr better =
              scores
                  .apply(Compare.GT, Layouts.expandDims(Selections.takeAlong(scores, within), 1))
                  .cast(DType.INT64)
                  .reduce(Reduction.SUM, List.of(1), false);
          return better
              .apply(Compare.LT, node.sizes(2))
              .apply(Binary.AND, targets.eq(within))
              .apply(
                  Binary.AND, Numerics.isFinite(scores).reduce(Reduction.ALL, List.of(1), false));
        });
  }

  private static int axisOf(ImportedNode node) {
    return ShapeRules.axis(
        LongStream.of(node.constants(1)).findFirst().orElse(0), node.input(0).rank());
  }

  /** Elements that are equal as numbers are: both zeros, but no two NaNs. */
  private static List<Object> keys(HostArray x) {
    return Elements.of(x).stream()
        .map(
            value ->
                value instanceof Double number
                    ? (number.isNaN() ? new Object() : (Object) (number + 0.0))
                    : value)
        .toList();
  }

  /**
   * The distinct slices as they first appear, which of those each slice is, and how often each
   * appears.
   */
  private static List<Expr> unique(ImportedNode node, int axis, int results) {
    DType index = node.dtype("out_idx", DType.INT32);
    long[] sizes = node.input(0).shape().toArray();
    require(axis < sizes.length, "%s takes at least a vector.", node.type());
    List<TensorType> types =
        List.of(
            TensorType.of(node.input(0).dtype(), ShapeRules.splice(sizes, axis, axis + 1, -1)),
            TensorType.of(index, sizes[axis]),
            HostNode.vector(index));
    return HostNode.several(
        node,
        types.subList(0, results),
        in -> {
          List<Object> keys = keys(HostNode.compute(in.get(0), x -> Layouts.moveAxis(x, axis, 0)));
          long[] which = new long[(int) in.get(0).shape().dim(axis)];
          long[] counts = new long[which.length];
          Map<List<Object>, Integer> seen = new HashMap<>();
          LongStream.Builder firsts = LongStream.builder();
          for (int i = 0; i < which.length; i++) {
            int width = keys.size() / which.length;
            int number =
                seen.computeIfAbsent(
                    keys.subList(i * width, (i + 1) * width), slice -> seen.size());
            which[i] = number;
            if (counts[number]++ == 0) {
              firsts.add(i);
            }
          }
          return List.of(
                  HostNode.take(in.get(0), axis, firsts.build()),
                  HostNode.integers(index, LongStream.of(which)),
                  HostNode.integers(index, LongStream.of(counts).limit(seen.size())))
              .subList(0, results);
        });
  }

  /** The inputs are all the indices, and then all the rows. */
  private static Expr stitch(ImportedNode node) {
    int count = node.inputs().size() / 2;
    Expr indices =
        Layouts.concat(
            node.inputs().stream().limit(count).map(part -> part.reshape(-1)).toList(), 0);
    Expr rows =
        Layouts.concat(
            IntStream.range(0, count)
                .mapToObj(i -> Selections.flattened(node.input(count + i), node.input(i).rank()))
                .toList(),
            0);
    List<Expr> sizes = Sizes.of(rows);
    sizes.set(0, IndexRules.segmentCount(indices));
    return Numerics.zero(node.emitter(), rows.dtype())
        .broadcastTo(Sizes.vector(node.emitter(), sizes))
        .apply(Scatter.SCATTER_REPLACE, indices, rows);
  }

  /** A binary search of each sorted row, with one step for each bit of its length. */
  private static Expr search(ImportedNode node) {
    Expr length = node.input(0).size(1);
    Expr sorted =
        Layouts.pad(node.input(0), 1, length.index(1), length.index(0), node.input(0).like(0));
    Compare precedes = node.type().equals("LowerBound") ? Compare.LT : Compare.LE;
    Expr found = length.index(0).broadcastTo(node.input(1).sizes());
    for (long step =
            Long.highestOneBit(
                Objects.requireNonNullElse(length.known(), (long) Integer.MAX_VALUE));
        step > 0;
        step /= 2) {
      Expr further = found.add(length.index(step)).min(length);
      found =
          Selections.takeAlong(sorted, further)
              .apply(precedes, node.input(1))
              .select(further, found);
    }
    return found.cast(node.dtype("out_type", DType.INT32));
  }
}
