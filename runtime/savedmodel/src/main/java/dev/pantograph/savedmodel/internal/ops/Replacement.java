package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.require;

import com.google.protobuf.ByteString;
import com.google.re2j.Matcher;
import com.google.re2j.Pattern;
import com.google.re2j.PatternSyntaxException;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import java.util.ArrayList;
import java.util.List;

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
    try {
      this.pattern = Pattern.compile(pattern);
    } catch (PatternSyntaxException e) {
      throw new PantographException(Code.INVALID_ARGUMENT, e.getMessage() + ".", e);
    }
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

  /** It works on bytes, so what is not UTF-8 stays as it is. */
  ByteString apply(ByteString text) {
    Matcher match = pattern.matcher(text.toByteArray());
    List<ByteString> pieces = new ArrayList<>();
    int copied = 0;
    int lastEnd = -1;
    for (int from = 0; from <= text.size() && (everywhere || lastEnd < 0) && match.find(from); ) {
      if (match.end() == lastEnd) {
        // An empty match right after another does not count.
        from = nextCharacter(text, from);
        continue;
      }
      pieces.add(text.substring(copied, match.start()));
      for (Object part : rewrite) {
        pieces.add(
            part instanceof Integer group
                ? (match.start(group) < 0
                    ? ByteString.EMPTY
                    : text.substring(match.start(group), match.end(group)))
                : (ByteString) part);
      }
      from = copied = lastEnd = match.end();
    }
    pieces.add(text.substring(copied));
    return ByteString.copyFrom(pieces);
  }

  private static int nextCharacter(ByteString text, int position) {
    int next = position + 1;
    while (next < text.size() && (text.byteAt(next) & 0xC0) == 0x80) {
      next++;
    }
    return next;
  }
}
