package dev.pantograph.conformance;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.pantograph.graph.PantographException.Code;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The inputs with which a fuzzer once found a fault, and the seeds from which it starts. */
class FuzzTest {
  private static final Path FOUND = Path.of("src/test/resources/fuzz");
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  @TempDir Path scratch;

  static List<Path> findings() throws IOException {
    try (Stream<Path> files = Files.walk(FOUND)) {
      return files.filter(Files::isRegularFile).sorted().toList();
    }
  }

  /** A finding lies in the folder of its target. */
  @ParameterizedTest
  @MethodSource("findings")
  void aFindingGivesAResultOrARefusal(Path file) throws IOException {
    FuzzTarget target =
        FuzzTarget.valueOf(file.getParent().getFileName().toString().toUpperCase(Locale.ROOT));
    byte[] input = Files.readAllBytes(file);
    assertThatCode(() -> target.accepts(input, scratch, PATIENCE)).doesNotThrowAnyException();
  }

  @ParameterizedTest
  @EnumSource(
      names = {
        "FUNCTION",
        "EDITS",
        "MODEL",
        "NUMPY",
        "EXAMPLE",
        "ONNX",
        "FROZEN",
        "RECORD",
        "DEVICE"
      })
  void seedsGetThroughTheirReader(FuzzTarget target) {
    assertThat(target.seeds().limit(10)).anyMatch(seed -> target.accepts(seed, scratch, PATIENCE));
  }

  @Test
  void aCheckpointWithMendedChecksumsIsReadUpToItsData() {
    byte[] index =
        FuzzTarget.CHECKPOINT
            .seeds()
            .filter(seed -> seed.length % 8 != 0)
            .findFirst()
            .orElseThrow();
    index[new String(index, ISO_8859_1).indexOf("VARIABLE_VALUE")]++;
    Models.assertFails(
        Code.DATA_LOSS, () -> FuzzTarget.CHECKPOINT.read(index, scratch), "c.data", "a tensor");
  }
}
