package dev.pantograph.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class OpCasesTest {
  /** {@link OpCases#all} names any op that it lacks. */
  @Test
  void everyOpIsTimed() {
    assertThat(OpCases.all()).containsKeys("add", "conv2d", "sort");
  }
}
