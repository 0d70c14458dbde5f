package dev.pantograph.conformance;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The ops by topic, each with the first sentence of its Javadoc. A topic is a class, or a line
 * comment between its methods.
 */
final class JavaOps {
  private static final Path SOURCES =
      Manual.ROOT.resolve("tracing/src/main/java/dev/pantograph/tracing");
  private static final Pattern ENTRY =
      Pattern.compile(
          "(?ms)^  // (?<topic>[^\\n"
              + "]*)$|^  /\\*\\*(?<doc>.*?)\\*/[^(;]*?(?<result>\\S+) (?<name>\\w+)\\(");
  private static final Pattern INLINE_TAG = Pattern.compile("\\{@\\w+ #?([^}]*)}");

  private JavaOps() {}

  static String list() throws IOException {
    List<String> lines = new ArrayList<>();
    for (String type : List.of("Tensor", "Ops", "Nn")) {
      Set<String> listed = new HashSet<>();
      String heading = type;
      for (Matcher entry =
              ENTRY.matcher(
                  Files.readString(SOURCES.resolve(type + ".java")).replace("\r\n", "\n"));
          entry.find(); ) {
        if (entry.group("topic") != null) {
          heading = type + ": " + entry.group("topic");
        } else if ((!type.equals("Tensor") || entry.group("result").equals("Tensor"))
            && listed.add(entry.group("name"))) {
          lines.addAll(heading.isEmpty() ? List.of() : List.of("", heading));
          heading = "";
          lines.add("  %-18s %s".formatted(entry.group("name"), firstSentence(entry.group("doc"))));
        }
      }
    }
    return String.join("\n", lines).strip();
  }

  private static String firstSentence(String javadoc) {
    return INLINE_TAG
        .matcher(javadoc.replaceAll("\\n\\s*\\*", " ").replaceAll("\\s+", " ").strip())
        .replaceAll("$1")
        .replaceFirst("(?<=[^.]\\.) .*", "");
  }
}
