package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.require;

import com.google.common.base.CharMatcher;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.TensorProto;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Ops that decode records: lines of CSV, packed numbers, Base64 and serialized tensors. */
final class Records {
  private Records() {}

  static void addTo(ImportRules rules) {
    rules.multiple(
        "DecodeCSV",
        ImportRule.atLeast(2),
        "output",
        node ->
            HostNode.several(
                node,
                node.inputsFrom(1).stream()
                    .map(fallback -> new TensorType(fallback.dtype(), node.input(0).shape()))
                    .toList(),
                in -> columns(node, in)));
    rules.single(
        "DecodeRaw",
        1,
        "output",
        node ->
            unpack(
                node,
                in -> {
                  List<String> texts = Texts.of(in.get(0));
                  require(
                      texts.stream().map(String::length).distinct().count() <= 1,
                      "DecodeRaw takes strings of one length.");
                  return texts.isEmpty() ? 0 : texts.get(0).length();
                }));
    rules.single(
        "DecodePaddedRaw", 2, "output", node -> unpack(node, in -> HostNode.integer(in.get(1))));
    rules.single(
        "EncodeBase64",
        1,
        "output",
        node -> {
          Base64.Encoder encoder =
              node.flag("pad", false)
                  ? Base64.getUrlEncoder()
                  : Base64.getUrlEncoder().withoutPadding();
          return HostNode.eachText(
              node, DType.STRING, text -> encoder.encodeToString(Texts.bytes(text)));
        });
    rules.single(
        "DecodeBase64",
        1,
        "output",
        node ->
            HostNode.eachText(
                node,
                DType.STRING,
                text -> {
                  try {
                    return Texts.of(Base64.getUrlDecoder().decode(text));
                  } catch (IllegalArgumentException e) {
                    throw new PantographException(
                        Code.INVALID_ARGUMENT,
                        Texts.quoted(text)
                            + " is not Base64 in its form for URLs, which has - and _ in place of +"
                            + " and /.",
                        e);
                  }
                }));
    rules.single(
        "ParseTensor",
        1,
        "output",
        node ->
            HostNode.single(
                node,
                new TensorType(node.dtype("out_type"), Shape.unknown()),
                in -> {
                  try {
                    return Protos.decode(TensorProto.parseFrom(Texts.bytes(Texts.only(in.get(0)))));
                  } catch (InvalidProtocolBufferException e) {
                    throw new PantographException(
                        Code.INVALID_ARGUMENT, "this string is no serialized tensor.", e);
                  }
                }));
  }

  /** Each string is cut, or filled with zeros, to the bytes that {@code length} gives. */
  private static Expr unpack(ImportedNode node, ToLongFunction<List<HostArray>> length) {
    DType dtype = node.dtype("out_type");
    require(dtype != DType.STRING, "%s gives numbers.", node.type());
    int width = ArrayBytes.width(dtype);
    ByteOrder order =
        node.flag("little_endian", true) ? ByteOrder.LITTLE_ENDIAN : ByteOrder.BIG_ENDIAN;
    return HostNode.single(
        node,
        new TensorType(dtype, HostNode.extended(node.input(0).shape(), Shape.UNKNOWN_SIZE)),
        in -> {
          List<String> texts = Texts.of(in.get(0));
          long bytes = length.applyAsLong(in);
          require(
              bytes >= 0 && bytes <= Limits.MAX_LENGTH && bytes % width == 0,
              "%d bytes are not a whole number of %s.",
              bytes,
              dtype);
          int count = (int) (bytes / width);
          HostArray out =
              HostArray.zeros(new TensorType(dtype, HostNode.extended(in.get(0).shape(), count)));
          IntStream.range(0, texts.size())
              .forEach(
                  i ->
                      ArrayBytes.read(
                          ByteBuffer.wrap(Arrays.copyOf(in.get(0).getBytes(i), (int) bytes))
                              .order(order),
                          out,
                          i * count,
                          count));
          return out;
        });
  }

  /**
   * The inputs are the lines, and then for each column its default, which is empty if it has none.
   */
  private static List<HostArray> columns(ImportedNode node, List<HostArray> in) {
    String delimiter = Texts.attribute(node, "field_delim", ",");
    require(delimiter.length() == 1, "the delimiter of DecodeCSV must be one byte.");
    long[] chosen = node.integers("select_cols");
    int count = in.size() - 1;
    List<List<String>> lines = new ArrayList<>();
    for (String line : Texts.of(in.get(0))) {
      List<String> all = fields(line, delimiter.charAt(0), node.flag("use_quote_delim", true));
      List<String> fields =
          chosen.length == 0
              ? all
              : LongStream.of(chosen)
                  .filter(i -> i >= 0 && i < all.size())
                  .mapToObj(i -> all.get((int) i))
                  .toList();
      require(
          fields.size() == count,
          "record %d has %d fields in place of %d: %s.",
          lines.size(),
          fields.size(),
          count,
          Texts.quoted(line));
      lines.add(fields);
    }
    String absent = Texts.attribute(node, "na_value", "");
    return IntStream.range(0, count)
        .mapToObj(
            column -> {
              HostArray fallback = in.get(column + 1);
              return Elements.toArray(
                  in.get(0).type().with(fallback.dtype()),
                  IntStream.range(0, lines.size())
                      .mapToObj(
                          line -> {
                            String field = lines.get(line).get(column);
                            try {
                              if (field.isEmpty() || field.equals(absent)) {
                                require(fallback.size() == 1, "it is missing, and has no default.");
                                return Elements.of(fallback).get(0);
                              }
                              return fallback.dtype() == DType.STRING
                                  ? field
                                  : Numerals.parse(field, fallback.dtype());
                            } catch (PantographException failure) {
                              throw Errors.at("field " + column + " of record " + line, failure);
                            }
                          })
                      .toList());
            })
        .toList();
  }

  /**
   * Splits a line as strictly as TensorFlow does: a quote must open a field, end it, or be doubled
   * within it.
   */
  private static List<String> fields(String line, char delimiter, boolean quotes) {
    List<String> fields = new ArrayList<>();
    for (int at = CharMatcher.noneOf("\r\n").indexIn(line); at >= 0 && at <= line.length(); ) {
      boolean quoted = quotes && line.startsWith("\"", at);
      int end = quoted ? closingQuote(line, at) + 1 : line.indexOf(delimiter, at);
      end = end < 0 ? line.length() : end;
      String field = line.substring(at, end);
      require(
          quoted
              ? end == line.length() || line.charAt(end) == delimiter
              : CharMatcher.anyOf(quotes ? "\"\r\n" : "\r\n").matchesNoneOf(field),
          "the record %s has a stray quote or line break.",
          Texts.quoted(line));
      fields.add(quoted ? field.substring(1, field.length() - 1).replace("\"\"", "\"") : field);
      at = end + 1;
    }
    return fields;
  }

  private static int closingQuote(String line, int opening) {
    int at = line.indexOf('"', opening + 1);
    while (at >= 0 && line.startsWith("\"\"", at)) {
      at = line.indexOf('"', at + 2);
    }
    require(at >= 0, "the record %s has a quote that never ends.", Texts.quoted(line));
    return at;
  }
}
