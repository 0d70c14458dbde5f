package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.require;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Ascii;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.proto.AttrValue;
import java.util.List;
import java.util.stream.Stream;

/**
 * A tensor's strings as Java's, with one character for each byte. Bytes that are no text thus come
 * through whole.
 */
final class Texts {
  private Texts() {}

  static List<String> of(HostArray x) {
    require(x.dtype() == DType.STRING, "expected strings, but got %s.", x.type());
    return Stream.of((byte[][]) x.storage()).map(Texts::of).toList();
  }

  static String of(byte[] bytes) {
    return new String(bytes, ISO_8859_1);
  }

  static String only(HostArray x) {
    require(x.size() == 1, "expected one string, but got %s.", x.type());
    return of(x).get(0);
  }

  static String attribute(ImportedNode node, String name, String otherwise) {
    return node.has(name)
        ? node.attribute(name, AttrValue.ValueCase.S).getS().toString(ISO_8859_1)
        : otherwise;
  }

  static byte[] bytes(String text) {
    return text.getBytes(ISO_8859_1);
  }

  /** The characters that the bytes stand for in UTF-8. */
  static String decoded(String text) {
    return new String(bytes(text), UTF_8);
  }

  static String encoded(String characters) {
    return of(characters.getBytes(UTF_8));
  }

  static HostArray array(Shape shape, List<String> texts) {
    return Elements.toArray(new TensorType(DType.STRING, shape), texts);
  }

  /** For a message, which a long string should not flood. */
  static String quoted(String text) {
    return "'" + decoded(Ascii.truncate(text, 60, "...")) + "'";
  }
}
