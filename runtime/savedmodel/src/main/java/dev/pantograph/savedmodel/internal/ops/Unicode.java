package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.ir.Expr;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Converts between strings and Unicode's code points, as one node asks. */
record Unicode(ImportedNode node) {
  private static final int LAST_CONTROL = 0x1F;

  /** A code point, and where its bytes begin. */
  private record Letter(int code, int offset) {}

  static void addTo(ImportRules rules) {
    rules.multiple(
        "UnicodeDecode", 1, "row_splits char_values", node -> new Unicode(node).decode(2));
    rules.multiple(
        "UnicodeDecodeWithOffsets",
        1,
        "row_splits char_values char_to_byte_starts",
        node -> new Unicode(node).decode(3));
    rules.single("UnicodeEncode", 2, "output", node -> new Unicode(node).encode());
    rules.single("UnicodeTranscode", 1, "output", node -> new Unicode(node).transcode());
  }

  private Charset charset(String attribute) {
    String name = node.text(attribute, "");
    try {
      return Charset.forName(name.replaceFirst("(?i)-([BL]E)$", "$1"));
    } catch (IllegalArgumentException e) {
      throw new PantographException(
          Code.INVALID_ARGUMENT, "there is no encoding called '" + name + "'.", e);
    }
  }

  private List<Expr> decode(int results) {
    Charset charset = charset("input_encoding");
    DType splits = node.dtype("Tsplits", DType.INT64);
    return HostNode.several(
        node,
        Stream.of(splits, DType.INT32, DType.INT64).limit(results).map(HostNode::vector).toList(),
        in -> {
          List<List<Letter>> rows =
              Texts.of(in.get(0)).stream().map(text -> letters(text, charset)).toList();
          return List.of(
                  Elements.splitsOf(splits, rows),
                  HostNode.integers(
                      DType.INT32, rows.stream().flatMap(List::stream).mapToLong(Letter::code)),
                  HostNode.integers(
                      DType.INT64, rows.stream().flatMap(List::stream).mapToLong(Letter::offset)))
              .subList(0, results);
        });
  }

  private Expr encode() {
    Charset charset = charset("output_encoding");
    return HostNode.single(
        node,
        HostNode.vector(DType.STRING),
        in ->
            Elements.toVector(
                DType.STRING,
                Elements.rows(LongStream.of(in.get(0).toLongs()).boxed().toList(), in.get(1))
                    .stream()
                    .map(
                        row ->
                            text(
                                row.stream()
                                    .flatMapToInt(
                                        code ->
                                            isCharacter(code)
                                                ? IntStream.of(code.intValue())
                                                : forError()),
                                charset))
                    .toList()));
  }

  private Expr transcode() {
    Charset from = charset("input_encoding");
    Charset to = charset("output_encoding");
    return HostNode.eachText(
        node, DType.STRING, text -> text(letters(text, from).stream().mapToInt(Letter::code), to));
  }

  private static boolean isCharacter(long code) {
    return code >= 0
        && code <= Character.MAX_CODE_POINT
        && (code < Character.MIN_SURROGATE || code > Character.MAX_SURROGATE);
  }

  private static String text(IntStream codes, Charset charset) {
    int[] all = codes.toArray();
    return Texts.of(new String(all, 0, all.length).getBytes(charset));
  }

  /** What stands in for something that is no character. */
  private IntStream forError() {
    String policy = node.text("errors", "replace");
    long replacement = node.integer("replacement_char", 0xFFFD);
    require(
        !policy.equals("strict"),
        "%s met something that is no character of its encoding.",
        node.type());
    require(isCharacter(replacement), "the replacement %d is no character.", replacement);
    return policy.equals("ignore") ? IntStream.empty() : IntStream.of((int) replacement);
  }

  private List<Letter> letters(String text, Charset charset) {
    boolean replacesControls = node.flag("replace_control_characters", false);
    CharsetDecoder decoder = charset.newDecoder();
    ByteBuffer bytes = ByteBuffer.wrap(Texts.bytes(text));
    CharBuffer letter = CharBuffer.allocate(2);
    List<Letter> letters = new ArrayList<>();
    while (bytes.hasRemaining()) {
      int offset = bytes.position();
      CoderResult result = decoder.decode(bytes, letter.clear().limit(1), true);
      if (letter.position() == 0 && result.isOverflow()) {
        result = decoder.decode(bytes, letter.limit(2), true);
      }
      int code = letter.position() == 0 ? -1 : Character.codePointAt(letter.flip(), 0);
      if (code < 0 && !result.isError()) {
        break;
      }
      bytes.position(bytes.position() + (code < 0 ? result.length() : 0));
      (code < 0 || (replacesControls && code <= LAST_CONTROL) ? forError() : IntStream.of(code))
          .forEach(each -> letters.add(new Letter(each, offset)));
    }
    return letters;
  }
}
