package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import com.google.re2j.Pattern;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Transpose;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Ops that change, measure, cut, join and match strings. */
final class Strings {
  private Strings() {}

  static void addTo(ImportRules rules) {
    rules.single(
        "StringLower",
        1,
        "output",
        node -> changeCase(node, Ascii::toLowerCase, text -> text.toLowerCase(Locale.ROOT)));
    rules.single(
        "StringUpper",
        1,
        "output",
        node -> changeCase(node, Ascii::toUpperCase, text -> text.toUpperCase(Locale.ROOT)));
    rules.single(
        "StringStrip",
        1,
        "output",
        node -> HostNode.eachText(node, DType.STRING, Tokens.SPACE::trimFrom));
    rules.single(
        "StringLength",
        1,
        "output",
        node -> HostNode.eachText(node, DType.INT32, text -> starts(node, text).length - 1));
    rules.single("Substr", 3, "output", Strings::substrings);
    rules.single("StringJoin", ImportRule.atLeast(1), "output", Strings::join);
    rules.single("ReduceJoin", 2, "output", Strings::joinAlong);
    rules.single("UnsortedSegmentJoin", 3, "output", Strings::joinSegments);
    rules.single(
        "StaticRegexFullMatch",
        1,
        "output",
        node -> HostNode.eachText(node, DType.BOOL, matcher(node.text("pattern", ""))));
    rules.single(
        "RegexFullMatch",
        2,
        "output",
        node -> givenLater(node, DType.BOOL, in -> matcher(Texts.decoded(Texts.only(in.get(1))))));
    rules.single(
        "StaticRegexReplace",
        1,
        "output",
        node ->
            HostNode.eachText(
                node,
                DType.STRING,
                replacer(node, node.text("pattern", ""), node.text("rewrite", ""))));
    rules.single(
        "RegexReplace",
        3,
        "output",
        node ->
            givenLater(
                node,
                DType.STRING,
                in ->
                    replacer(
                        node,
                        Texts.decoded(Texts.only(in.get(1))),
                        Texts.decoded(Texts.only(in.get(2))))));
  }

  private static Expr changeCase(
      ImportedNode node, UnaryOperator<String> ascii, UnaryOperator<String> unicode) {
    boolean bytewise = node.text("encoding", "").isEmpty();
    return HostNode.eachText(
        node,
        DType.STRING,
        text -> bytewise ? ascii.apply(text) : Texts.encoded(unicode.apply(Texts.decoded(text))));
  }

  private static boolean countsBytes(ImportedNode node) {
    return node.text("unit", "BYTE").equals("BYTE");
  }

  /**
   * Where each byte or UTF-8 character begins, whichever the node counts, and where the last ends.
   */
  private static int[] starts(ImportedNode node, String text) {
    boolean bytewise = countsBytes(node);
    return IntStream.rangeClosed(0, text.length())
        .filter(i -> bytewise || i == text.length() || (text.charAt(i) & 0xC0) != 0x80)
        .toArray();
  }

  private static Expr substrings(ImportedNode node) {
    return HostNode.single(
        node,
        new TensorType(DType.STRING, commonShape(Expr.operands(node.inputs()))),
        in -> {
          Shape shape = commonShape(in);
          List<String> texts = Texts.of(HostNode.broadcast(in.get(0), shape));
          long[] positions = HostNode.broadcast(in.get(1), shape).toLongs();
          long[] lengths = HostNode.broadcast(in.get(2), shape).toLongs();
          return Texts.array(
              shape,
              IntStream.range(0, texts.size())
                  .mapToObj(
                      i -> {
                        int[] starts = starts(node, texts.get(i));
                        int count = starts.length - 1;
                        long from = positions[i] < 0 ? positions[i] + count : positions[i];
                        require(
                            from >= 0 && from <= count,
                            "position %d is out of range for %s.",
                            positions[i],
                            Texts.quoted(texts.get(i)));
                        // A negative length takes all the bytes that are left, but no characters.
                        long to =
                            lengths[i] >= 0
                                ? from + Math.min(lengths[i], count - from)
                                : countsBytes(node) ? count : from;
                        return texts.get(i).substring(starts[(int) from], starts[(int) to]);
                      })
                  .toList());
        });
  }

  private static Shape commonShape(List<? extends Operand> operands) {
    Shape all = Shape.of();
    for (Operand operand : operands) {
      all = ShapeRules.broadcast(all, operand.tensorType().shape());
      if (all == null) {
        throw invalidArgument("%s do not broadcast.", Operand.typesOf(operands));
      }
    }
    return all;
  }

  private static Expr join(ImportedNode node) {
    String separator = Texts.attribute(node, "separator", "");
    return HostNode.single(
        node,
        new TensorType(DType.STRING, commonShape(Expr.operands(node.inputs()))),
        in -> {
          Shape shape = commonShape(in);
          List<List<String>> parts =
              in.stream().map(part -> Texts.of(HostNode.broadcast(part, shape))).toList();
          return Texts.array(
              shape,
              IntStream.range(0, parts.get(0).size())
                  .mapToObj(
                      i -> parts.stream().map(part -> part.get(i)).collect(joining(separator)))
                  .toList());
        });
  }

  /** The axes are joined one after another, in the order given. */
  private static Expr joinAlong(ImportedNode node) {
    int rank = node.input(0).rank();
    List<Integer> axes =
        LongStream.of(node.constants(1)).mapToObj(axis -> ShapeRules.axis(axis, rank)).toList();
    List<Integer> order =
        Stream.concat(
                IntStream.range(0, rank).boxed().filter(axis -> !axes.contains(axis)),
                Lists.reverse(axes).stream())
            .toList();
    boolean keepDims = node.flag("keep_dims", false);
    UnaryOperator<Shape> reduced =
        shape ->
            Shape.of(
                IntStream.range(0, rank)
                    .filter(axis -> keepDims || !axes.contains(axis))
                    .mapToLong(axis -> axes.contains(axis) ? 1 : shape.toArray()[axis])
                    .toArray());
    String separator = Texts.attribute(node, "separator", "");
    return HostNode.single(
        node,
        new TensorType(DType.STRING, reduced.apply(node.input(0).shape())),
        in -> {
          List<String> texts =
              Texts.of(HostNode.compute(in.get(0), x -> x.apply(new Transpose(order))));
          Shape shape = reduced.apply(in.get(0).shape());
          int count = HostArray.sizeOf(in.get(0).type().with(shape));
          int each = texts.size() / Math.max(count, 1);
          return Texts.array(
              shape,
              IntStream.range(0, count)
                  .mapToObj(i -> String.join(separator, texts.subList(i * each, (i + 1) * each)))
                  .toList());
        });
  }

  private static Expr joinSegments(ImportedNode node) {
    int indexed = node.input(1).rank();
    String separator = Texts.attribute(node, "separator", "");
    require(indexed <= node.input(0).rank(), "the segments must match the leading axes.");
    BiFunction<Shape, Long, Shape> reduced =
        (shape, count) -> Shape.of(ShapeRules.splice(shape.toArray(), 0, indexed, count));
    return HostNode.single(
        node,
        new TensorType(
            DType.STRING,
            reduced.apply(
                node.input(0).shape(), Objects.requireNonNullElse(node.input(2).known(), -1L))),
        in -> {
          long count = HostNode.integer(in.get(2));
          HostArray out =
              HostArray.zeros(
                  new TensorType(DType.STRING, reduced.apply(in.get(0).shape(), count)));
          List<String> texts = Texts.of(in.get(0));
          int width = (int) (out.size() / Math.max(count, 1));
          long[] ids = in.get(1).toLongs();
          require(
              (long) ids.length * width == texts.size()
                  && LongStream.of(ids).allMatch(id -> id >= 0 && id < count),
              "there must be a segment below %d for each row.",
              count);
          Map<Integer, StringJoiner> joined = new HashMap<>();
          IntStream.range(0, texts.size())
              .forEach(
                  i ->
                      joined
                          .computeIfAbsent(
                              (int) ids[i / width] * width + i % width,
                              key -> new StringJoiner(separator))
                          .add(texts.get(i)));
          joined.forEach((i, text) -> ((byte[][]) out.storage())[i] = Texts.bytes(text.toString()));
          return out;
        });
  }

  /** For a pattern that is an input. */
  private static Expr givenLater(
      ImportedNode node, DType dtype, Function<List<HostArray>, Function<String, Object>> change) {
    return HostNode.single(
        node,
        new TensorType(dtype, node.input(0).shape()),
        in ->
            Elements.toArray(
                in.get(0).type().with(dtype),
                Texts.of(in.get(0)).stream().map(change.apply(in)).toList()));
  }

  private static Function<String, Object> matcher(String source) {
    Pattern pattern = Replacement.compile(source);
    return text -> pattern.matches(Texts.decoded(text)) ? 1 : 0;
  }

  private static Function<String, Object> replacer(
      ImportedNode node, String pattern, String rewrite) {
    Replacement replacement = new Replacement(pattern, rewrite, node.flag("replace_global", true));
    return text -> replacement.apply(ByteString.copyFrom(text, ISO_8859_1));
  }
}
