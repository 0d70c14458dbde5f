package dev.pantograph.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.runtime.Context;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A moment of what {@code conformance/stress soak} runs: too short for anything to level off. */
class SoakTest {
  @Test
  void everyThreadGetsTheRightResults(@TempDir Path folder) throws Exception {
    try (Context context = Context.builder().cpuDevices(2).build()) {
      Soak soak = new Soak(context, folder);
      soak.run(Duration.ofSeconds(1), 1);
      assertThat(soak.kindsDone()).hasSize(Soak.KINDS);
    }
  }
}
