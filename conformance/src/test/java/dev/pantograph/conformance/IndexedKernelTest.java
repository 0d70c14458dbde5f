package dev.pantograph.conformance;

import static dev.pantograph.tracing.Ops.concat;
import static dev.pantograph.tracing.Ops.flip;
import static dev.pantograph.tracing.Ops.gather;
import static dev.pantograph.tracing.Ops.scatter;
import static dev.pantograph.tracing.Ops.scatterAdd;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.Readers;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Views, gathers, scatters, scans, sorts and draws give the interpreter's results in every numeric
 * dtype.
 */
class IndexedKernelTest {
  private static final int ROWS = 37;
  private static final int COLUMNS = 83;

  /** The elements are small whole numbers, which every dtype holds exactly. */
  private static List<Tensor> arguments(DType dtype) {
    return List.of(
        RandomKey.of(1).integers(3, ROWS, COLUMNS).cast(dtype),
        RandomKey.of(2).integers(ROWS, ROWS));
  }

  private static List<Tensor> all(List<Tensor> in) {
    Tensor x = in.get(0);
    Tensor rows = in.get(1);
    return List.of(
        x.get("::-3, 1::2").add(1),
        flip(x, 1).transpose().sum(1),
        Ops.pad(x.add(1), new int[][] {{1, 2}, {3, 3}}),
        concat(1, x.mul(2), flip(x, 0)),
        x.get(rows.get(0)).mul(x),
        gather(x, rows).max(0),
        gather(gather(x, rows, 1), rows).add(x.get(":, :" + ROWS)),
        scatter(x, rows, flip(x, 0)),
        scatterAdd(x, rows, x),
        scatterAdd(x, rows.get(":1"), x.get("-1:")),
        Ops.segmentSum(x, rows.sub(1), ROWS),
        Ops.segmentMax(x, rows, ROWS),
        Ops.segmentMin(x.get(":, 0"), rows, ROWS),
        Ops.cumsum(x, 0, true, true),
        Ops.cumsum(x, 1),
        x.argmax(1),
        x.argmin(0),
        Ops.argsort(x, 1),
        Ops.topK(x.reshape(-1), 5).indices());
  }

  @ParameterizedTest
  @EnumSource(
      mode = EnumSource.Mode.EXCLUDE,
      names = {"BOOL", "STRING"})
  @Lengthy
  void onTheCpu(DType dtype) {
    BackEndTest.compare(IndexedKernelTest::all, List.of(arguments(dtype)));
  }

  @ParameterizedTest
  @EnumSource(names = {"UINT8", "INT64", "BFLOAT16", "FLOAT32"})
  @Lengthy
  void onTheGpu(DType dtype) {
    List<Tensor> arguments = arguments(dtype);
    try (Context gpu = Gpu.options().build();
        Context plain = Context.builder().interpreted(true).build()) {
      Agreement.assertAgree(
          Gpu.on(gpu, () -> gpu.jit(IndexedKernelTest::all).apply(arguments)),
          plain.call(() -> all(arguments)));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3, 64, 1001, 70_001})
  void uniformDrawsAndBitsAreTheInterpreters(int count) {
    Fn<RandomKey, List<Tensor>> draws =
        key ->
            List.of(
                key.uniform(count),
                key.uniform(DType.FLOAT64, count),
                key.bits(DType.INT32, count),
                key.bits(DType.INT64, count),
                key.integers(1000, count));
    try (Context compiled = Context.create();
        Context plain = Context.builder().interpreted(true).build()) {
      JitFunction<RandomKey, List<Tensor>> function = compiled.jit(draws);
      function.warmUp(RandomKey.of(9));
      assertThat(function.apply(RandomKey.of(9)))
          .zipSatisfy(
              plain.call(() -> draws.apply(RandomKey.of(9))),
              (got, want) ->
                  assertThat(Readers.host(got)).matches(Readers.host(want)::contentEquals));
    }
  }

  /** The block's number carries through each word of the 128-bit counter. */
  @ParameterizedTest
  @CsvSource({"4294967290, 0", "-5, 0", "-5, 4294967295", "-5, -1"})
  void aCounterCarries(long low, long high) {
    BackEndTest.compare(
        in ->
            Ops.op("StatelessRandomUniformV2")
                .input(Tensor.of(new int[] {300}), in.get(0), in.get(1), Tensor.scalar(1))
                .execute(),
        List.of(
            List.of(
                Tensor.of(new long[] {-77}).cast(DType.UINT64),
                Tensor.of(new long[] {low, high}).cast(DType.UINT64))));
  }
}
