package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Selections;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.proto.AttrValue;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** The ops with which models prepare text. */
final class Strings {
  private Strings() {}

  static void addTo(ImportRules rules) {
    rules.single(
        "StringLower",
        1,
        "output",
        node ->
            map(
                node,
                DType.STRING,
                text ->
                    ByteString.copyFrom(
                        node.text("encoding", "").isEmpty()
                            ? Ascii.toLowerCase(text.toString(ISO_8859_1)).getBytes(ISO_8859_1)
                            : text.toStringUtf8().toLowerCase(Locale.ROOT).getBytes(UTF_8))));
    rules.single(
        "StringStrip",
        1,
        "output",
        node ->
            map(
                node,
                DType.STRING,
                text ->
                    ByteString.copyFrom(
                        text.toString(ISO_8859_1).replaceAll("^\\s++|(?<!\\s)\\s++$", ""),
                        ISO_8859_1)));
    rules.single(
        "StringToHashBucketFast",
        1,
        "output",
        node -> {
          long buckets = node.integer("num_buckets");
          require(buckets > 0, "there must be at least one bucket.");
          return map(
              node,
              DType.INT64,
              text ->
                  Long.remainderUnsigned(
                      Hashing.farmHashFingerprint64().hashBytes(text.toByteArray()).asLong(),
                      buckets));
        });
    rules.single(
        "StaticRegexReplace",
        1,
        "output",
        node ->
            map(
                node,
                DType.STRING,
                new Replacement(
                        node.text("pattern", ""),
                        node.text("rewrite", ""),
                        node.flag("replace_global", true))
                    ::apply));
    rules.single(
        "AsString",
        1,
        "output",
        node -> {
          if (!node.input(0).dtype().isInteger()
              || node.integer("width", -1) >= 0
              || node.text("fill", "").matches("[+ ]")) {
            throw unimplemented(
                "AsString is supported only for integers, with no width and no sign.");
          }
          return node.onHost(
                  List.of(new TensorType(DType.STRING, node.input(0).shape())),
                  false,
                  in ->
                      List.of(
                          each(
                              in.get(0),
                              DType.STRING,
                              number ->
                                  ByteString.copyFromUtf8(
                                      node.input(0).dtype() == DType.UINT64
                                          ? Long.toUnsignedString((Long) number)
                                          : number.toString()))))
              .get(0);
        });
    rules.multiple(
        "StringSplitV2",
        2,
        "indices values shape",
        node -> {
          require(
              node.inputs().stream().allMatch(input -> input.dtype() == DType.STRING)
                  && node.input(1).rank() == 0,
              "StringSplitV2 takes strings and one separator.");
          return node.onHost(
              Elements.sparseTypes(DType.STRING, 2),
              false,
              in ->
                  List.copyOf(
                      Elements.sparse(
                          DType.STRING,
                          Elements.of(in.get(0)).stream()
                              .map(
                                  text ->
                                      split(
                                          (ByteString) text,
                                          (ByteString) Elements.of(in.get(1)).get(0),
                                          node.integer("maxsplit", -1)))
                              .toList(),
                          true)));
        });
    rules.single("RaggedTensorToTensor", ImportRule.atLeast(4), "result", Strings::padRows);
  }

  private static HostArray each(Datum x, DType result, UnaryOperator<Object> change) {
    return Elements.toArray(
        x.tensorType().with(result), Elements.of(x).stream().map(change).toList());
  }

  private static Expr map(ImportedNode node, DType result, Function<ByteString, Object> change) {
    require(
        node.input(0).dtype() == DType.STRING,
        "%s takes strings, not %s.",
        node.type(),
        node.input(0).type());
    return node.onHost(
            List.of(new TensorType(result, node.input(0).shape())),
            false,
            in -> List.of(each(in.get(0), result, text -> change.apply((ByteString) text))))
        .get(0);
  }

  /** An empty separator stands for runs of white space. */
  private static List<ByteString> split(ByteString text, ByteString separator, long most) {
    if (most == 0) {
      return List.of(text);
    }
    Splitter splitter =
        separator.isEmpty()
            ? Splitter.on(CharMatcher.anyOf(" \t\n\013\f\r")).omitEmptyStrings()
            : Splitter.on(separator.toString(ISO_8859_1));
    List<String> parts =
        new ArrayList<>(
            (most > 0 ? splitter.limit((int) Math.min(most + 1, Integer.MAX_VALUE)) : splitter)
                .splitToList(text.toString(ISO_8859_1)));
    // After its last split at white space, TensorFlow keeps what is left even if that is nothing.
    if (separator.isEmpty() && parts.size() == most) {
      parts.add("");
    }
    return parts.stream().map(part -> ByteString.copyFrom(part, ISO_8859_1)).toList();
  }

  /** Rows of any lengths, padded or cut to a shape in which -1 stands for the longest. */
  private static Expr padRows(ImportedNode node) {
    String partition =
        node
            .attribute("row_partition_types", AttrValue.ValueCase.LIST)
            .getList()
            .getSList()
            .stream()
            .map(ByteString::toStringUtf8)
            .collect(joining(" "));
    if (!partition.matches("ROW_SPLITS|FIRST_DIM_SIZE VALUE_ROWIDS")) {
      throw unimplemented("RaggedTensorToTensor is supported only with one ragged axis.");
    }
    Expr values = node.input(1);
    Expr zero = values.index(0);
    Expr one = values.index(1);
    Expr lengths =
        partition.equals("ROW_SPLITS")
            ? Layouts.pad(node.sizes(3), 0, one.neg(), zero, zero)
                .sub(Layouts.pad(node.sizes(3), 0, zero, one.neg(), zero))
            : Selections.segments(
                Reduction.SUM,
                node.sizes(4).filledWith(1),
                node.input(4),
                Sizes.scalar(node.input(3)));
    List<Expr> asked =
        node.input(0).rank() == 0 ? List.of(one.neg(), one.neg()) : Sizes.entries(node.input(0));
    require(asked.size() >= 2, "RaggedTensorToTensor needs a size for each axis.");
    lengths =
        Layouts.pad(
            lengths,
            0,
            zero,
            asked.get(0).lt(0).select(zero, asked.get(0).sub(lengths.size(0))),
            zero);
    Expr columns =
        Layouts.positions(
            asked
                .get(1)
                .lt(0)
                .select(lengths.reduce(Reduction.MAX, List.of(0), false).max(zero), asked.get(1)));
    Expr sources =
        columns
            .apply(Compare.LT, Layouts.expandDims(lengths, 1))
            .select(
                Layouts.expandDims(lengths.apply(new Cumulative(false, 0, true, false)), 1)
                    .add(columns),
                values.size(0));
    List<Expr> row = Sizes.of(values);
    row.set(0, one);
    return Layouts.concat(
            List.of(values, node.input(2).broadcastTo(Sizes.vector(node.emitter(), row))), 0)
        .apply(new Gather(0, 0), sources);
  }
}
