package dev.pantograph.test;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.io.TempDir;

/** The language and the library of JDK 25, which the tests themselves are not compiled for. */
class NewerJavaTest {
  @Test
  @EnabledForJreRange(minVersion = 25, disabledReason = "it needs JDK 25")
  void runsAsItDoesEagerly(@TempDir Path folder) throws Exception {
    Path source = folder.resolve("NewerJava.java");
    try (InputStream in = getClass().getResourceAsStream("/NewerJava.java.txt")) {
      Files.copy(in, source);
    }
    assertThat(ChildJvm.run(folder, "java", source.toString()).lines())
        .containsSubsequence(
            "a scoped tensor: 1",
            "a scoped number: 3",
            "a rebinding: 4",
            "guards: 1",
            "guards in a loop: 1",
            "record patterns: 1",
            "instanceof: 1",
            "a boxed number: 1",
            "constants: 1",
            "math: 1",
            "sequenced collections: 1",
            "println: UNIMPLEMENTED",
            "cancelled")
        .doesNotContain("too large");
  }
}
