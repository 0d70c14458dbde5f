package dev.pantograph.conformance;

import static dev.pantograph.tracing.Ops.allReduce;
import static dev.pantograph.tracing.Ops.onDevice;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.op;
import static dev.pantograph.tracing.Ops.square;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pantograph.examples.Digits;
import dev.pantograph.gpu.internal.driver.Accelerator;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.OpExecutor;
import dev.pantograph.runtime.ParallelDevice;
import dev.pantograph.runtime.PlacementPolicy;
import dev.pantograph.runtime.TracedFunction;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.dispatch.Readers;
import java.util.EnumSet;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The GPU as one of a context's devices. */
class GpuDeviceTest {
  private static final DeviceName GPU =
      DeviceName.parse("/job:localhost/replica:0/task:0/device:GPU:0");
  private static final Tensor M = Tensor.of(new float[][] {{1, 2}, {3, 4}});

  private final Context context = Gpu.options().build();

  @AfterEach
  void close() {
    context.close();
  }

  @Test
  void policiesGovernACpuInput() {
    Function<Tensor, Supplier<Tensor>> negate = x -> () -> onDevice("GPU:0", x::neg);
    Tensor floats = M.add(0);
    Tensor integers = M.cast(DType.INT32);
    assertThatThrownBy(() -> context.callWith(PlacementPolicy.EXPLICIT, negate.apply(floats)))
        .hasMessageContaining("EXPLICIT");
    assertThatThrownBy(
            () -> context.callWith(PlacementPolicy.SILENT_FOR_INT32, negate.apply(floats)))
        .hasMessageContaining("SILENT_FOR_INT32");
    assertThat(
            context.callWith(PlacementPolicy.SILENT_FOR_INT32, negate.apply(integers)).toIntArray())
        .containsExactly(-1, -2, -3, -4);
    for (PlacementPolicy copying : List.of(PlacementPolicy.WARN, PlacementPolicy.SILENT)) {
      assertThat(context.callWith(copying, negate.apply(floats)).toFloatArray())
          .containsExactly(-1, -2, -3, -4);
    }
    assertThat(context.callWith(PlacementPolicy.EXPLICIT, () -> floats.to("GPU:0")).backingDevice())
        .isEqualTo(GPU);
  }

  @Test
  void copiesKeepTheirBytes() {
    try (OpExecutor async = context.newAsyncExecutor()) {
      for (OpExecutor executor : List.of(context.syncExecutor(), async)) {
        for (DType dtype : EnumSet.complementOf(EnumSet.of(DType.STRING))) {
          Tensor x = M.cast(dtype);
          assertThat(Readers.host(executor.call(() -> x.to("GPU:0").to("GPU:0").to("CPU:0"))))
              .matches(Readers.host(x)::contentEquals);
        }
      }
    }
  }

  @Test
  void aShapeIsBackedByTheHost() {
    Tensor shape = Gpu.on(context, () -> op("Shape").input(M.to("GPU:0")).execute().get(0));
    assertThat(shape.device()).isEqualTo(GPU);
    assertThat(shape.backingDevice()).isEqualTo(context.devices().get(0));
    assertThat(shape.toIntArray()).containsExactly(2, 2);
  }

  @Test
  void aPackSpansCpuAndGpu() {
    Variable packed =
        context.pack(
            Variable.of(Tensor.scalar(1f)), Gpu.on(context, () -> Variable.of(Tensor.scalar(2f))));
    Fn<Variable, Tensor> total =
        context.jit(each -> onDevice("CPU:0", each::read).add(onDevice("GPU:0", each::read)));
    assertThat(total.apply(packed).floatValue()).isEqualTo(3);
  }

  @Test
  void allReduceJoinsCpuAndGpu() {
    ParallelDevice parallel = ParallelDevice.create(context, "CPU:0", "GPU:0");
    Fn<Tensor, Tensor> function = context.jit(x -> allReduce(square(x)));
    List<Tensor> sums = parallel.unpack(function.apply(parallel.shard(M)));
    assertThat(sums).allSatisfy(sum -> assertThat(sum.toFloatArray()).containsExactly(10, 20));
    assertThat(sums.get(1).backingDevice()).isEqualTo(GPU);
  }

  @Test
  @Lengthy
  void aTrainingStepTransfersOnlyWhatTheCallerReads() {
    TracedFunction step =
        Gpu.on(context, () -> context.function(context.instantiate(Digits.class), "trainStep"));
    List<Tensor> data =
        Gpu.on(
            context,
            () -> List.of(RandomKey.of(1).uniform(200, 64), RandomKey.of(2).integers(10, 200)));
    step.callFlat(data);
    Accelerator.Activity activity =
        Gpu.during(() -> assertThat(step.callFlat(data).get(0).floatValue()).isPositive());
    assertThat(activity.launches()).isPositive();
    assertThat(activity.bytesUploaded()).isZero();
    assertThat(activity.bytesDownloaded()).isEqualTo(Float.BYTES);
  }

  @Test
  void droppedModelsGiveTheirMemoryBack() {
    long start = bytesAfterCollecting();
    for (int round = 0; round < 10; round++) {
      Variable weights = Gpu.on(context, () -> Variable.of(ones(2_500_000)));
      assertThat(context.liveBytes()).isGreaterThanOrEqualTo(10_000_000L);
      assertThat(weights.get(7).floatValue()).isEqualTo(1);
    }
    Waiting.until("the memory is released", () -> bytesAfterCollecting() <= start);
  }

  private long bytesAfterCollecting() {
    context.clearCaches();
    System.gc();
    return context.liveBytes();
  }

  @Test
  void manyThreadsShareTheQueue() {
    Fn<Tensor, Tensor> function =
        context.jit(x -> onDevice("GPU:0", () -> x.broadcastTo(300).mul(2).add(1).max()));
    assertThat(
            IntStream.range(0, 2000)
                .parallel()
                .filter(t -> function.apply(Tensor.scalar((float) t)).floatValue() != 2 * t + 1))
        .isEmpty();
  }
}
