package dev.pantograph.conformance;

import static dev.pantograph.conformance.Agreement.doubles;
import static dev.pantograph.tracing.Ops.cumsum;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.onesLike;
import static dev.pantograph.tracing.Ops.segmentSum;
import static dev.pantograph.tracing.Ops.stack;
import static dev.pantograph.tracing.Ops.tile;
import static dev.pantograph.tracing.Ops.zeros;
import static dev.pantograph.tracing.Transforms.gradAt;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.pantograph.graph.DType;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.Padding;
import dev.pantograph.tracing.Tensor;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * The error of a float32 sum does not grow in step with its length. Adding 0.1 four million times
 * in a row would be off by 4%. No kernel adds more than a few thousand terms in a row, which leaves
 * 1e-4.
 */
class LongSumsTest {
  private static final int LENGTH = 1 << 22;

  /** Each gives the sum of its vector in every element of the result. */
  static Stream<Named<Fn<Tensor, Tensor>>> sums() {
    Fn<Tensor, Tensor> twice = x -> stack(x, x);
    Fn<Tensor, Tensor> firsts = x -> zeros(DType.INT32, x.size());
    return Stream.of(
        Named.of("sum", Tensor::sum),
        Named.of("sum of rows", x -> twice.apply(x).sum(1)),
        Named.of("sum of columns", x -> stack(List.of(x, x, x), 1).sum(0)),
        Named.of(
            "sum around an axis",
            x -> stack(List.of(x.reshape(-1, 4), x.reshape(-1, 4)), 1).sum(0, 2)),
        Named.of("cumsum", x -> cumsum(x, 0).get(-1)),
        Named.of("dot product", x -> x.matmul(onesLike(x))),
        Named.of("vector by matrix", x -> x.matmul(ones(x.size(), 3))),
        Named.of("matmul", x -> twice.apply(x).matmul(ones(x.size(), 2))),
        Named.of("segmentSum", x -> segmentSum(x, firsts.apply(x), 1)),
        Named.of(
            "gradient of an embedding",
            x ->
                gradAt(
                    (Tensor table) -> Nn.embedding(table, firsts.apply(x)).mul(x).sum(), ones(1))),
        Named.of(
            "gradient of a filter",
            x ->
                gradAt(
                    (Tensor filter) ->
                        Nn.conv2d(x.reshape(-1, 64, 64, 1), filter, 1, Padding.SAME).sum(),
                    ones(1, 1, 1, 2))),
        Named.of(
            "gradient of a depthwise filter",
            x ->
                gradAt(
                    (Tensor filter) ->
                        Nn.depthwiseConv2d(
                                tile(x.reshape(-1, 64, 64, 1), 1, 1, 1, 2), filter, 1, Padding.SAME)
                            .sum(),
                    ones(1, 1, 2, 1))));
  }

  private static void assertIsTheSum(Tensor got) {
    assertThat(DoubleStream.of(doubles(got)).boxed())
        .isNotEmpty()
        .allSatisfy(
            sum -> assertThat(sum).isCloseTo(LENGTH * (double) 0.1f, withinPercentage(1e-2)));
  }

  @ParameterizedTest
  @MethodSource("sums")
  void onTheCpu(Fn<Tensor, Tensor> sum) {
    Tensor x = ones(LENGTH).mul(0.1);
    assertIsTheSum(sum.apply(x));
    assertIsTheSum(Context.getDefault().jit(sum).apply(x));
  }

  @ParameterizedTest
  @MethodSource("sums")
  @Lengthy
  void onTheGpu(Fn<Tensor, Tensor> sum) {
    try (Context context = Gpu.options().build()) {
      assertIsTheSum(Gpu.on(context, () -> sum.apply(ones(LENGTH).mul(0.1))));
      assertIsTheSum(Gpu.on(context, () -> context.jit(sum).apply(ones(LENGTH).mul(0.1))));
    }
  }
}
