package dev.pantograph.conformance;

import static dev.pantograph.tracing.Ops.gather;
import static dev.pantograph.tracing.Ops.maximum;
import static dev.pantograph.tracing.Ops.minimum;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.round;
import static dev.pantograph.tracing.Ops.sign;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.tanh;
import static dev.pantograph.tracing.Ops.zeros;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pantograph.gpu.internal.source.KernelCode;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.opencl.internal.driver.Inventory;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The GPU's kernels agree with the interpreter where they are likeliest not to. */
class GpuKernelTest {
  static List<Sample> families() {
    return GpuKernels.FAMILIES;
  }

  @ParameterizedTest
  @MethodSource("families")
  @Lengthy
  void inFloat32(Sample family) {
    GpuKernels.check(family, DType.FLOAT32);
  }

  @ParameterizedTest
  @MethodSource("families")
  @Lengthy
  void inFloat64(Sample family) {
    Gpu.options();
    Gpu.need(Inventory.get().devices().get(0).hasDoubles(), "the device has no float64");
    GpuKernels.check(family, DType.FLOAT64);
  }

  /** PoCL runs a work-group's items in turn, and so forgives a missing barrier. */
  @Test
  @Lengthy
  void noFamilyHasADataRace() throws IOException, InterruptedException {
    assertThat(
            underOclgrind("--data-races", "--uniform-writes", "--check-api")
                .run(GpuKernels.class)
                .lines()
                .filter(
                    line -> !line.contains("jdk.incubator.vector") && !line.contains("Hardware")))
        .containsExactly(families().size() + " families ran on Oclgrind Simulator");
  }

  static final class RowKernels {
    public static void main(String[] arguments) {
      try (Context context = Gpu.options().build()) {
        Tensor rows = RandomKey.of(1).uniform(3, 320);
        Fn<Tensor, Tensor> normalized = y -> y.sub(y.mean(1, true)).div(square(y).sum(1, true));
        for (Fn<Tensor, Tensor> function :
            List.<Fn<Tensor, Tensor>>of(y -> tanh(y).mul(y).add(0.5), Ops::softmax, normalized)) {
          Gpu.on(context, () -> context.jit(function).apply(rows)).toFloatArray();
        }
      }
    }

    private RowKernels() {}
  }

  /**
   * The 960 floats are 3,840 bytes. Oclgrind takes vector stores apart and repeats them, so it
   * cannot count those.
   */
  @Test
  @Lengthy
  void elementwiseAndRowKernelsReadEachElementOnce() throws IOException, InterruptedException {
    assertThat(
            underOclgrind("--inst-counts")
                .run(RowKernels.class)
                .replace(",", "")
                .lines()
                .map(String::strip)
                .filter(line -> line.contains("load global")))
        .hasSize(3)
        .allMatch(line -> line.endsWith(" (3840 bytes)"));
  }

  private static Child underOclgrind(String... options) {
    Gpu.need(
        Stream.of(System.getenv("PATH").split(File.pathSeparator))
            .anyMatch(folder -> Files.isExecutable(Path.of(folder, "oclgrind"))),
        "Oclgrind is not installed");
    return new Child().under("oclgrind").under(options);
  }

  /** Small whole numbers are exact in every dtype. */
  @ParameterizedTest
  @EnumSource(names = {"UINT8", "INT32", "INT64", "UINT64", "FLOAT16", "BFLOAT16"})
  @Lengthy
  void otherDTypes(DType dtype) {
    GpuKernels.check(
        new Sample(
            "dtypes",
            List.of((floating, random) -> RandomKey.of(1).integers(3, 9, 13).cast(dtype)),
            in -> {
              Tensor x = in.get(0);
              return List.of(
                  x.matmul(x.transpose()).add(1),
                  x.sum(0),
                  x.floorMod(2).max(1),
                  x.cast(DType.FLOAT32));
            }),
        DType.FLOAT32);
  }

  @Test
  void edgeValuesKeepTheirMeaning() {
    float[] edges = {
      Float.NaN, Float.POSITIVE_INFINITY, Float.NEGATIVE_INFINITY, 0f, -0f, 1, -1, 3e9f, -3e9f, 2.5f
    };
    GpuKernels.check(
        new Sample(
            "edges",
            List.of((floating, random) -> Tensor.of(edges)),
            in -> {
              Tensor x = in.get(0);
              Tensor y = x.expandDims(1);
              return List.of(
                  x.mul(0),
                  maximum(x, y).rdiv(1),
                  minimum(x, y).rdiv(1),
                  x.pow(y),
                  x.cast(DType.INT32),
                  sign(x),
                  round(x),
                  x.argmax(0),
                  x.max());
            }),
        DType.FLOAT32);
  }

  @Test
  void aBadDivisorOrIndexIsAnErrorAndWritesNothing() {
    try (Context context = Gpu.options().build()) {
      Variable total = Gpu.on(context, () -> Variable.of(zeros(DType.INT32, 2, 2)));
      Fn<Tensor, Tensor> divide =
          context.jit(
              y -> {
                total.assignAdd(Tensor.scalar(Integer.MIN_VALUE).floorDiv(y));
                return total.read();
              });
      assertThatThrownBy(
              () -> Gpu.on(context, () -> divide.apply(Tensor.of(new int[][] {{1, 2}, {0, 3}}))))
          .hasMessageContaining("division by zero");
      assertThat(
              Gpu.on(context, () -> divide.apply(Tensor.of(new int[][] {{-1, -1}, {1, 1}})))
                  .toIntArray())
          .containsOnly(Integer.MIN_VALUE);
      assertThatThrownBy(
              () -> Gpu.on(context, () -> gather(ones(3, 2), Tensor.of(new int[][] {{0, 7}}))))
          .hasMessageContaining("index 7 is out of range");
    }
  }

  @Test
  void aKernelThatDoesNotBuildGivesItsLog() {
    Gpu.options();
    assertThatThrownBy(
            () ->
                Gpu.accelerator()
                    .prepare(
                        new KernelCode(
                            "broken",
                            "kernel void broken() { no_such_name = 1; }",
                            List.of(),
                            1,
                            1)))
        .isInstanceOf(PantographException.class)
        .hasMessageFindingMatch("(?s)Its log:.*no_such_name.*The kernel:");
  }
}
