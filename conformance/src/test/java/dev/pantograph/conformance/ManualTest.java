package dev.pantograph.conformance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.onnx.internal.rules.OnnxRules;
import dev.pantograph.runtime.Context;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The manual's code runs, its links lead somewhere, and its list of ops is the code's. */
class ManualTest {
  /**
   * A block that follows {@code <!-- from PATH -->} is a part of that file, which the build runs.
   */
  private static final Pattern SNIPPET =
      Pattern.compile("(?:<!-- from (\\S+) -->\\s*)?```java\\n(.*?)```", Pattern.DOTALL);

  private static final Pattern DECLARATION =
      Pattern.compile("(?ms)^(?:record [^\\n]*\\{}$|(?:public )?class .*?^}$)");
  private static final Pattern LINK = Pattern.compile("]\\(([^)#]+)[^)]*\\)");

  /** A page's other blocks follow one another in one method. */
  private static final String PAGE =
      """
      import static dev.pantograph.tracing.Ops.*;
      import static dev.pantograph.tracing.Transforms.*;
      import dev.pantograph.draw.*;
      import dev.pantograph.graph.*;
      import dev.pantograph.nd4j.*;
      import dev.pantograph.onnx.*;
      import dev.pantograph.runtime.*;
      import dev.pantograph.savedmodel.*;
      import dev.pantograph.tracing.*;
      import java.nio.ByteBuffer;
      import java.nio.file.*;
      import java.time.*;
      import java.util.*;
      import org.nd4j.linalg.api.ndarray.INDArray;
      import org.nd4j.linalg.factory.Nd4j;
      %s
      public class Page {
        public static void run(Context context, Path folder, java.util.function.Consumer<Object> out)
            throws Exception {
          %s
        }
      }
      """;

  static List<Path> pages() throws IOException {
    return Manual.pages();
  }

  @Test
  void listsExactlyTheSupportedOps() throws IOException {
    Manual.assertGenerated("ops.md", Manual.wrap(ImportRules.supportedTypes().stream(), ""));
  }

  @Test
  void listsExactlyTheSupportedOnnxOps() throws IOException {
    Manual.assertGenerated("onnx.md", Manual.wrap(OnnxRules.supportedTypes().stream(), ""));
  }

  @Test
  void listsTheJavaOpsByTopic() throws IOException {
    Manual.assertGenerated("java-ops.md", JavaOps.list());
  }

  @ParameterizedTest
  @MethodSource("pages")
  void linksLeadToFiles(Path page) throws IOException {
    assertThat(
            LINK.matcher(Files.readString(page))
                .results()
                .map(link -> page.resolveSibling(link.group(1))))
        .allMatch(Files::exists);
  }

  /** What a page prints is what its {@code // prints} comments say. */
  @ParameterizedTest
  @MethodSource("pages")
  void snippetsCompileAndRun(Path page, @TempDir Path folder) throws Exception {
    StringBuilder code = new StringBuilder();
    for (MatchResult snippet :
        SNIPPET.matcher(Files.readString(page).replace("\r\n", "\n")).results().toList()) {
      if (snippet.group(1) == null) {
        code.append(snippet.group(2));
      } else {
        assertThat(squeezed(Files.readString(Manual.ROOT.resolve(snippet.group(1)))))
            .contains(squeezed(snippet.group(2)));
      }
    }
    if (!code.isEmpty()) {
      assertThat(
              run(
                  code.toString(),
                  page.endsWith("gpu.md") ? Gpu.options() : Context.builder(),
                  folder))
          .isEqualTo(
              Pattern.compile("// prints (.*)")
                  .matcher(code)
                  .results()
                  .map(line -> line.group(1))
                  .toList());
    }
  }

  private static String squeezed(String code) {
    return code.replaceAll("\\s+", "");
  }

  /** Gives the lines that the code prints. */
  private static List<String> run(String code, Context.Builder options, Path folder)
      throws Exception {
    String types =
        DECLARATION
            .matcher(code)
            .results()
            .map(MatchResult::group)
            .collect(Collectors.joining("\n"));
    String statements =
        DECLARATION.matcher(code).replaceAll("").replace("System.out.println", "out.accept");
    Path source = Files.writeString(folder.resolve("Page.java"), PAGE.formatted(types, statements));
    ByteArrayOutputStream errors = new ByteArrayOutputStream();
    assertThat(
            ToolProvider.getSystemJavaCompiler()
                .run(
                    null,
                    errors,
                    errors,
                    "-proc:none",
                    "-g",
                    "-cp",
                    System.getProperty("java.class.path"),
                    source.toString()))
        .as(() -> errors.toString(UTF_8))
        .isZero();
    List<String> printed = new ArrayList<>();
    Consumer<Object> out = value -> printed.add(String.valueOf(value));
    try (URLClassLoader loader =
            new URLClassLoader(
                new URL[] {folder.toUri().toURL()}, ManualTest.class.getClassLoader());
        Context context = options.cpuDevices(2).build()) {
      loader
          .loadClass("Page")
          .getMethod("run", Context.class, Path.class, Consumer.class)
          .invoke(null, context, folder, out);
    }
    return printed;
  }
}
