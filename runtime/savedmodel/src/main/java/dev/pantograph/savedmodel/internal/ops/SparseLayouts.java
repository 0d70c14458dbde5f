package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.require;

import com.google.common.collect.Lists;
import com.google.common.math.LongMath;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Reshape;
import dev.pantograph.graph.internal.op.Segment;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Ops that rearrange the entries of sparse tensors. They run on the host. */
final class SparseLayouts {
  private static final String PARTS = "output_indices output_values output_shape";

  private SparseLayouts() {}

  static void addTo(ImportRules rules) {
    rules.multiple(
        "SparseReorder",
        3,
        "output_indices output_values",
        node ->
            HostNode.several(
                node,
                List.of(node.input(0).operand().tensorType(), node.input(1).operand().tensorType()),
                in -> SparseArray.at(in, 0).ordered().parts().subList(0, 2)));
    rules.multiple(
        "SparseReshape",
        3,
        "output_indices output_shape",
        node -> {
          long rank = node.input(2).shape().toArray()[ShapeRules.axis(0, node.input(2).rank())];
          return HostNode.several(
              node,
              List.of(TensorType.of(DType.INT64, -1, rank), TensorType.of(DType.INT64, rank)),
              SparseLayouts::reshape);
        });
    rules.multiple(
        "SparseFillEmptyRows",
        4,
        "output_indices output_values empty_row_indicator reverse_index_map",
        node ->
            HostNode.several(
                node,
                List.of(
                    HostNode.rowsOf(node.input(0)),
                    HostNode.rowsOf(node.input(1)),
                    HostNode.vector(DType.BOOL),
                    HostNode.vector(DType.INT64)),
                in -> fillEmptyRows(SparseArray.at(in, 0), in.get(3))));
    rules.multiple(
        "SparseSlice",
        5,
        PARTS,
        node ->
            HostNode.several(
                node,
                typesLike(node, 1),
                in ->
                    slice(SparseArray.at(in, 0), in.get(3).toLongs(), in.get(4).toLongs())
                        .parts()));
    rules.multiple(
        "SparseConcat",
        ImportRule.atLeast(3),
        PARTS,
        node -> {
          int count = node.inputs().size() / 3;
          return HostNode.several(
              node,
              typesLike(node, count),
              in ->
                  concat(
                          IntStream.range(0, count)
                              .mapToObj(
                                  i ->
                                      new SparseArray(
                                          in.get(i), in.get(count + i), in.get(2 * count + i)))
                              .toList(),
                          node.integer("concat_dim"))
                      .parts());
        });
    rules.add(
        "SparseSplit",
        new ImportRule(4, List.of(PARTS.split(" ", -1)), false, SparseLayouts::split));
    rules.multiple(
        "SparseAdd",
        7,
        "sum_indices sum_values sum_shape",
        node ->
            HostNode.several(
                node,
                typesLike(node, 1),
                in -> add(SparseArray.at(in, 0), SparseArray.at(in, 3), in.get(6)).parts()));
  }

  /** Those of the first sparse input, whose three parts are {@code step} apart. */
  private static List<TensorType> typesLike(ImportedNode node, int step) {
    return List.of(
        HostNode.rowsOf(node.input(0)),
        HostNode.rowsOf(node.input(step)),
        node.input(2 * step).operand().tensorType());
  }

  private static List<HostArray> reshape(List<HostArray> in) {
    HostArray blanks = HostArray.zeros(TensorType.of(DType.BOOL, in.get(0).shape().dim(0)));
    SparseArray x = new SparseArray(in.get(0), blanks, in.get(1));
    long[] before = x.shape().toLongs();
    long[] after =
        ((TensorType)
                Reshape.RESHAPE
                    .infer(List.of(Value.parameter(TensorType.of(DType.BOOL, before)), in.get(2)))
                    .get(0))
            .shape()
            .toArray();
    SparseArray result =
        SparseArray.of(
            x.coordinates().stream()
                .map(
                    at -> {
                      long flat = 0;
                      for (int axis = 0; axis < before.length; axis++) {
                        flat = flat * before[axis] + at[axis];
                      }
                      long[] moved = new long[after.length];
                      for (int axis = after.length - 1; axis >= 0; axis--) {
                        moved[axis] = flat % after[axis];
                        flat /= after[axis];
                      }
                      return moved;
                    })
                .toList(),
            blanks,
            after);
    return List.of(result.indices(), result.shape());
  }

  private static List<HostArray> fillEmptyRows(SparseArray x, HostArray fill) {
    List<List<Integer>> rows = x.entriesByRow();
    List<long[]> given = x.coordinates();
    List<long[]> coordinates = new ArrayList<>();
    LongStream.Builder sources = LongStream.builder();
    long[] places = new long[given.size()];
    for (int row = 0; row < rows.size(); row++) {
      if (rows.get(row).isEmpty()) {
        coordinates.add(Arrays.copyOf(new long[] {row}, x.shape().size()));
        sources.add(given.size());
      }
      for (int entry : rows.get(row)) {
        places[entry] = coordinates.size();
        coordinates.add(given.get(entry));
        sources.add(entry);
      }
    }
    HostArray all =
        HostNode.compute(
            x.values(),
            values -> Layouts.concat(List.of(values, values.constant(fill).reshape(1)), 0));
    SparseArray filled =
        SparseArray.of(coordinates, HostNode.take(all, 0, sources.build()), x.shape().toLongs());
    return List.of(
        filled.indices(),
        filled.values(),
        HostNode.integers(DType.BOOL, rows.stream().mapToLong(row -> row.isEmpty() ? 1 : 0)),
        HostArray.sizes(places));
  }

  private static SparseArray slice(SparseArray x, long[] starts, long[] asked) {
    int rank = x.shape().size();
    require(
        starts.length == rank && asked.length == rank,
        "a slice of a sparse tensor needs %d starts and sizes.",
        rank);
    long[] sizes =
        IntStream.range(0, rank)
            .mapToLong(
                axis -> Math.max(0, Math.min(asked[axis], x.shape().getLong(axis) - starts[axis])))
            .toArray();
    List<long[]> moved = x.coordinates();
    moved.forEach(at -> Arrays.setAll(at, axis -> at[axis] - starts[axis]));
    int[] kept =
        IntStream.range(0, moved.size())
            .filter(
                entry ->
                    IntStream.range(0, rank)
                        .allMatch(
                            axis ->
                                moved.get(entry)[axis] >= 0
                                    && moved.get(entry)[axis] < sizes[axis]))
            .toArray();
    return SparseArray.of(
        IntStream.of(kept).mapToObj(moved::get).toList(),
        HostNode.take(x.values(), 0, IntStream.of(kept).asLongStream()),
        sizes);
  }

  /**
   * The inputs are the axis, and then the sparse tensor. The first parts are larger by one if that
   * does not divide evenly.
   */
  private static List<List<Expr>> split(ImportedNode node) {
    require(
        node.integer("num_split") > 0 && node.integer("num_split") <= Partitions.MAX_PARTS,
        "SparseSplit makes from 1 to %d parts.",
        Partitions.MAX_PARTS);
    int count = (int) node.integer("num_split");
    List<TensorType> types =
        Stream.of(
                HostNode.rowsOf(node.input(1)),
                HostNode.rowsOf(node.input(2)),
                node.input(3).operand().tensorType())
            .flatMap(type -> Collections.nCopies(count, type).stream())
            .toList();
    return Lists.partition(
        HostNode.several(
            node,
            types,
            in -> {
              SparseArray x = SparseArray.at(in, 1);
              int axis = ShapeRules.axis(HostNode.integer(in.get(0)), x.shape().size());
              long length = x.shape().getLong(axis);
              List<SparseArray> parts =
                  IntStream.range(0, count)
                      .mapToObj(
                          part -> {
                            long[] starts = new long[x.shape().size()];
                            long[] sizes = x.shape().toLongs();
                            starts[axis] = length / count * part + Math.min(part, length % count);
                            sizes[axis] = length / count + (part < length % count ? 1 : 0);
                            return slice(x, starts, sizes);
                          })
                      .toList();
              return IntStream.range(0, 3)
                  .boxed()
                  .flatMap(i -> parts.stream().map(part -> part.parts().get(i)))
                  .toList();
            }),
        count);
  }

  private static SparseArray concat(List<SparseArray> parts, long along) {
    long[] sizes = parts.get(0).shape().toLongs();
    int axis = ShapeRules.axis(along, sizes.length);
    sizes[axis] = 0;
    List<long[]> coordinates = new ArrayList<>();
    for (SparseArray part : parts) {
      require(
          part.shape().size() == sizes.length
              && IntStream.range(0, sizes.length)
                  .allMatch(each -> each == axis || part.shape().getLong(each) == sizes[each]),
          "sparse tensors that are joined may differ only along axis %d.",
          axis);
      for (long[] at : part.coordinates()) {
        at[axis] += sizes[axis];
        coordinates.add(at);
      }
      sizes[axis] = LongMath.saturatedAdd(sizes[axis], part.shape().getLong(axis));
    }
    return SparseArray.of(coordinates, valuesOf(parts), sizes).ordered();
  }

  private static HostArray valuesOf(List<SparseArray> parts) {
    return (HostArray)
        Layouts.concat(
                Interpreter.EMITTER.wrap(parts.stream().map(SparseArray::values).toList()), 0)
            .operand();
  }

  /** A sum of two entries is dropped if it is smaller than the threshold. */
  private static SparseArray add(SparseArray a, SparseArray b, HostArray threshold) {
    require(
        a.shape().contentEquals(b.shape()) && threshold.size() == 1,
        "sparse tensors that are added must have one shape, and one threshold.");
    SparseArray all =
        SparseArray.of(
                Stream.concat(a.coordinates().stream(), b.coordinates().stream()).toList(),
                valuesOf(List.of(a, b)),
                a.shape().toLongs())
            .ordered();
    List<long[]> at = all.coordinates();
    IntPredicate repeats =
        entry -> entry > 0 && entry < at.size() && Arrays.equals(at.get(entry - 1), at.get(entry));
    long[] firsts =
        IntStream.range(0, at.size())
            .mapToLong(entry -> repeats.test(entry) ? entry - 1 : entry)
            .toArray();
    HostArray sums =
        HostNode.compute(
            all.values(),
            values -> values.apply(Segment.SEGMENT_SUM, values.indices(firsts), values.sizes()));
    return new SparseArray(all.indices(), sums, all.shape())
        .select(
            IntStream.range(0, at.size())
                .filter(
                    entry ->
                        !repeats.test(entry)
                            && !(repeats.test(entry + 1)
                                && Math.abs(sums.getDouble(entry)) < threshold.getDouble(0)))
                .asLongStream()
                .toArray());
  }
}
