package dev.pantograph.conformance;

import static dev.pantograph.tracing.Ops.norm;
import static dev.pantograph.tracing.Ops.sin;
import static dev.pantograph.tracing.Ops.tanh;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Transforms;
import java.io.IOException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * What is computed again for a gradient is not kept. Each program would need several times its heap
 * otherwise.
 */
class RecomputationMemoryTest {

  /** Takes the program's name. */
  public static void main(String[] arguments) {
    boolean attends = arguments[0].equals("attention");
    Tensor x = attends ? RandomKey.of(1).normal(1, 8, 4096, 64) : RandomKey.of(1).normal(1024, 8);
    Tensor wide = RandomKey.of(2).normal(8, 1024).mul(0.05);
    Fn<Tensor, Tensor> layer =
        Transforms.remat(h -> h.add(tanh(h.matmul(wide)).matmul(wide.transpose())));
    Fn<Tensor, Tensor> gradient =
        Transforms.grad(
            (Tensor at) -> {
              Tensor h = attends ? Nn.causalAttention(at, at, at) : at;
              for (int i = 0; i < (attends ? 0 : 100); i++) {
                h = layer.apply(h);
              }
              return sin(h).mean();
            });
    Tensor eager = gradient.apply(x);
    System.out.println(
        norm(Context.getDefault().jit(gradient).apply(x).sub(eager))
                .lt(norm(eager).mul(1e-3))
                .isTrue()
            ? "they agree"
            : "they differ");
  }

  @ParameterizedTest
  @CsvSource({"attention, 512m", "layers, 192m"})
  @Lengthy
  void aGradientFitsASmallHeap(String program, String heap)
      throws IOException, InterruptedException {
    assertThat(
            new Child()
                .option("-Xmx" + heap)
                .option("--add-modules=jdk.incubator.vector")
                .run(RecomputationMemoryTest.class, program))
        .contains("they agree");
  }
}
