package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.require;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import com.google.re2j.Matcher;
import com.google.re2j.Pattern;
import com.google.re2j.PatternSyntaxException;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * Replaces the matches of a pattern as RE2 does, which has TensorFlow's syntax and takes linear
 * time whatever the pattern.
 */
final class Replacement {
  private final Pattern pattern;
  private final boolean everywhere;

  /** Bytes to copy, and the numbers of groups. */
  private final List<Object> rewrite = new ArrayList<>();

  /** In the rewrite, a backslash stands before a group's digit or another backslash. */
  Replacement(String pattern, String rewrite, boolean everywhere) {
    this.pattern = compile(pattern);
    this.everywhere = everywhere;
    for (Matcher part = Pattern.compile("[^\\\\]+|\\\\(?s:.?)").matcher(rewrite); part.find(); ) {
      String text = part.group();
      if (text.matches("\\\\\\d")) {
        require(
            text.charAt(1) - '0' <= this.pattern.groupCount(),
            "the rewrite names a group that the pattern lacks.");
        this.rewrite.add(text.charAt(1) - '0');
      } else {
        require(
            !text.startsWith("\\") || text.equals("\\\\"),
            "a backslash in the rewrite must stand before a digit or a backslash.");
        this.rewrite.add(ByteString.copyFromUtf8(text.startsWith("\\") ? "\\" : text));
      }
    }
  }

  static Pattern compile(String pattern) {
    try {
      return Pattern.compile(pattern);
    } catch (PatternSyntaxException e) {
      throw new PantographException(Code.INVALID_ARGUMENT, e.getMessage() + ".", e);
    }
  }

  /** Text that is not UTF-8 is read byte by byte, so that it comes through whole. */
  ByteString apply(ByteString bytes) {
    Charset charset = bytes.isValidUtf8() ? UTF_8 : ISO_8859_1;
    String text = bytes.toString(charset);
    Matcher match = pattern.matcher(text);
    List<ByteString> pieces = new ArrayList<>();
    int lastEnd = -1;
    for (int from = 0; (everywhere || lastEnd < 0) && match.find(from); ) {
      if (match.end() != lastEnd) {
        pieces.add(
            ByteString.copyFrom(text.substring(Math.max(lastEnd, 0), match.start()), charset));
        for (Object part : rewrite) {
          pieces.add(
              part instanceof Integer group
                  ? ByteString.copyFrom(Objects.requireNonNullElse(match.group(group), ""), charset)
                  : (ByteString) part);
        }
        lastEnd = match.end();
        from = lastEnd;
      } else if (from < text.length()) {
        // An empty match right after another does not count.
        from = text.offsetByCodePoints(from, 1);
      } else {
        break;
      }
    }
    pieces.add(ByteString.copyFrom(text.substring(Math.max(lastEnd, 0)), charset));
    return ByteString.copyFrom(pieces);
  }
}
