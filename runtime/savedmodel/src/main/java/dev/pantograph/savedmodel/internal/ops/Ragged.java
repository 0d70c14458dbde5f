package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;

import com.google.protobuf.ByteString;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Indexing;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Selections;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.importing.IndexRules;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.proto.AttrValue;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Ops on ragged tensors, whose rows have any lengths. For each ragged axis, <em>splits</em> tell
 * where each row begins among the values.
 */
final class Ragged {
  private Ragged() {}

  static void addTo(ImportRules rules) {
    rules.single("RaggedTensorToTensor", ImportRule.atLeast(4), "result", Ragged::toDense);
    rules.multiple(
        "RaggedRange",
        3,
        "rt_nested_splits rt_dense_values",
        node -> {
          DType splits = node.dtype("Tsplits", DType.INT64);
          return HostNode.several(
              node,
              List.of(HostNode.vector(splits), HostNode.vector(node.input(0).dtype())),
              in -> ranges(in, splits));
        });
    rules.single(
        "RaggedBincount",
        4,
        "output",
        node ->
            IndexRules.countByRow(
                node,
                node.sizes(1),
                rowOfEach(node.sizes(0), node.input(1).size(0)),
                node.input(0).size(0).add(-1)));
    rules.add(
        "RaggedGather",
        new ImportRule(
            ImportRule.atLeast(3),
            List.of("output_nested_splits", "output_dense_values"),
            false,
            Ragged::gather));
    rules.multiple(
        "RaggedTensorToSparse",
        ImportRule.atLeast(2),
        "sparse_indices sparse_values sparse_dense_shape",
        Ragged::toSparse);
  }

  private static Expr lengths(Expr splits) {
    Expr zero = splits.index(0);
    return Layouts.pad(splits, 0, splits.index(-1), zero, zero)
        .sub(Layouts.pad(splits, 0, zero, splits.index(-1), zero));
  }

  private static Expr longest(Expr lengths) {
    return lengths.reduce(Reduction.MAX, List.of(0), false).max(lengths.index(0));
  }

  private static Expr starts(Expr lengths) {
    return lengths.apply(new Cumulative(false, 0, true, false));
  }

  /** For each of so many values, its row. */
  private static Expr rowOfEach(Expr splits, Expr count) {
    Expr begun =
        Selections.segments(Reduction.SUM, splits.filledWith(1), splits, count.add(1))
            .apply(new Cumulative(false, 0, false, false));
    return Layouts.slice(begun, 0, count.index(0), count).add(-1);
  }

  private static Expr at(Expr x, Expr positions) {
    return x.apply(new Gather(0, 0), positions);
  }

  /** Pads or cuts each axis to the size asked for, where -1 stands for the longest row. */
  private static Expr toDense(ImportedNode node) {
    List<String> kinds =
        node
            .attribute("row_partition_types", AttrValue.ValueCase.LIST)
            .getList()
            .getSList()
            .stream()
            .map(ByteString::toStringUtf8)
            .toList();
    if (!String.join(" ", kinds)
            .matches("(ROW_SPLITS|FIRST_DIM_SIZE VALUE_ROWIDS)( ROW_SPLITS| VALUE_ROWIDS)*+")
        || kinds.size() != node.inputs().size() - 3) {
      throw invalidArgument("RaggedTensorToTensor cannot divide its rows by %s.", kinds);
    }
    List<Expr> levels = new ArrayList<>();
    Expr count = node.sizes(3);
    for (int i = 0; i < kinds.size(); i++) {
      Expr partition = node.sizes(3 + i);
      if (!kinds.get(i).equals("FIRST_DIM_SIZE")) {
        levels.add(
            kinds.get(i).equals("ROW_SPLITS")
                ? lengths(partition)
                : Selections.segments(
                    Reduction.SUM, partition.filledWith(1), partition, Sizes.scalar(count)));
        count = levels.get(levels.size() - 1).reduce(Reduction.SUM, List.of(0), false);
      }
    }
    List<Expr> asked =
        node.input(0).rank() == 0
            ? Collections.nCopies(levels.size() + 1, count.index(-1))
            : Sizes.entries(node.input(0));
    require(asked.size() > levels.size(), "RaggedTensorToTensor needs a size for each axis.");
    Expr zero = count.index(0);
    levels.set(
        0,
        Layouts.pad(
            levels.get(0),
            0,
            zero,
            asked.get(0).lt(0).select(zero, asked.get(0).sub(levels.get(0).size(0))),
            zero));
    Expr dense = node.input(1);
    for (int level = levels.size() - 1; level >= 0; level--) {
      Expr width = asked.get(level + 1);
      dense =
          padRows(
              dense,
              levels.get(level),
              width.lt(0).select(longest(levels.get(level)), width),
              node.input(2));
    }
    return dense;
  }

  private static Expr padRows(Expr values, Expr lengths, Expr width, Expr fill) {
    Expr columns = Layouts.positions(width);
    Expr sources =
        columns
            .apply(Compare.LT, Layouts.expandDims(lengths, 1))
            .select(Layouts.expandDims(starts(lengths), 1).add(columns), values.size(0));
    List<Expr> row = Sizes.of(values);
    row.set(0, values.index(1));
    return at(
        Layouts.concat(List.of(values, fill.broadcastTo(Sizes.vector(values.emitter(), row))), 0),
        sources);
  }

  /**
   * The inputs are the starts, limits and steps. Each is a scalar, or has an entry for each row.
   */
  private static List<HostArray> ranges(List<HostArray> in, DType splits) {
    Shape shape =
        in.stream()
            .map(HostArray::shape)
            .filter(each -> each.rank() > 0)
            .findFirst()
            .orElse(Shape.of(1));
    List<Expr> bounds =
        Interpreter.EMITTER.wrap(in.stream().map(each -> HostNode.broadcast(each, shape)).toList());
    List<List<Object>> rows =
        IntStream.range(0, (int) shape.dim(0))
            .mapToObj(
                row ->
                    Elements.of(
                        (HostArray)
                            Indexing.range(
                                    bounds.get(0).entry(row),
                                    bounds.get(1).entry(row),
                                    bounds.get(2).entry(row))
                                .operand()))
            .toList();
    return List.of(Elements.splitsOf(splits, rows), Elements.joined(in.get(0).dtype(), rows));
  }

  /** The inputs are the splits of each ragged axis, the values, and the rows to take. */
  private static List<List<Expr>> gather(ImportedNode node) {
    int levels = node.inputs().size() - 2;
    Expr indices = node.sizes(levels + 1);
    List<Expr> results = new ArrayList<>();
    for (int axis = 1; axis < indices.rank(); axis++) {
      results.add(
          Layouts.positions(Sizes.product(indices, ShapeRules.axisRange(0, axis)).add(1))
              .mul(indices.size(axis)));
    }
    Expr taken = indices.reshape(-1);
    for (int level = 0; level < levels; level++) {
      Expr lengths = at(lengths(node.sizes(level)), taken);
      Expr splits = starts(Layouts.pad(lengths, 0, taken.index(0), taken.index(1), taken.index(0)));
      Expr count = lengths.reduce(Reduction.SUM, List.of(0), false);
      Expr rows = rowOfEach(splits, count);
      taken =
          Layouts.positions(count)
              .sub(at(splits, rows))
              .add(at(node.sizes(level), at(taken, rows)));
      results.add(splits);
    }
    return List.of(
        results.stream().map(splits -> splits.cast(node.input(0).dtype())).toList(),
        List.of(at(node.input(levels), taken)));
  }

  private static List<Expr> toSparse(ImportedNode node) {
    int levels = node.inputs().size() - 1;
    Expr values = node.input(levels);
    List<Expr> columns = new ArrayList<>();
    List<Expr> sizes = new ArrayList<>();
    Expr places = Layouts.positions(Sizes.count(values));
    for (int axis = values.rank() - 1; axis > 0; axis--) {
      columns.add(0, places.apply(Binary.FLOOR_MOD, values.size(axis)));
      sizes.add(0, values.size(axis));
      places = places.apply(Binary.FLOOR_DIV, values.size(axis));
    }
    Expr count = values.size(0);
    for (int level = levels - 1; level >= 0; level--) {
      Expr splits = node.sizes(level);
      Expr rows = at(rowOfEach(splits, count), places);
      columns.add(0, places.sub(at(splits, rows)));
      sizes.add(0, longest(lengths(splits)));
      places = rows;
      count = splits.size(0).add(-1);
    }
    columns.add(0, places);
    sizes.add(0, count);
    return List.of(
        Layouts.stack(columns, 1), values.reshape(-1), Sizes.vector(node.emitter(), sizes));
  }
}
