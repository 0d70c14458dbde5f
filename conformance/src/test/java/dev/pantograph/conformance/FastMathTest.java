package dev.pantograph.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.internal.codegen.Hardware;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Padding;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Tensor;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Fast math changes rounding, and only for a context that asks for it. */
class FastMathTest {
  private final Context fast = Context.builder().fastMath(true).build();
  private final Context exact = Context.create();

  @AfterEach
  void close() {
    fast.close();
    exact.close();
  }

  @Test
  void aProductAndASumAreRoundedOnce() {
    assumeTrue(Hardware.hasFma(), "this processor has no fused multiply-add");
    float number = 1 + 0x1p-12f;
    Tensor x = Ops.ones(1000).mul(number);
    Fn<Tensor, Tensor> excess = y -> y.mul(y).add(-(1 + 0x1p-11));
    assertThat(fast.jit(excess).apply(x).toFloatArray()).containsOnly(0x1p-24f);
    assertThat(exact.jit(excess).apply(x).toFloatArray()).containsOnly(0);
    assertThat(fast.jit(excess).traceFor(x).toFunctionDef())
        .isEqualTo(exact.jit(excess).traceFor(x).toFunctionDef());
  }

  @ParameterizedTest
  @CsvSource({"1, 16, 16, SAME", "2, 13, 10, SAME", "3, 11, 15, VALID", "60, 3, 4, VALID"})
  void convolutionsDifferOnlyInRounding(int batch, int rows, int columns, Padding padding) {
    Tensor image = RandomKey.of(1).normal(batch, rows, columns, 48);
    Tensor filter = RandomKey.of(2).normal(3, 3, 48, 50).mul(0.05);
    Fn<Tensor, Tensor> convolve = x -> Nn.conv2d(x, filter, 1, padding);
    float[] expected = exact.jit(convolve).apply(image).toFloatArray();
    assertThat(fast.jit(convolve).apply(image).toFloatArray())
        .containsExactly(expected, within(1e-5f))
        .isNotEqualTo(expected);
  }
}
