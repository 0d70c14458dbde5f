package dev.pantograph.conformance;

import static dev.pantograph.tracing.Ops.allReduce;
import static dev.pantograph.tracing.Ops.concat;
import static dev.pantograph.tracing.Ops.gather;
import static dev.pantograph.tracing.Ops.mask;
import static dev.pantograph.tracing.Ops.onDevice;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.relu;
import static dev.pantograph.tracing.Ops.softmax;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.whileLoop;
import static dev.pantograph.tracing.Ops.zeros;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.pantograph.gpu.internal.driver.Accelerator;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.runtime.CancellationManager;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.ParallelDevice;
import dev.pantograph.tracing.Adam;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TensorList;
import dev.pantograph.tracing.TensorScope;
import dev.pantograph.tracing.Variable;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.DoubleSupplier;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a warm call asks of a GPU. These counts decide its speed on any of them. */
class GpuCostsTest {
  private final Context context = Gpu.options().build();

  @AfterEach
  void close() {
    context.close();
  }

  private Tensor numbers(long... sizes) {
    return Gpu.on(
        context, () -> RandomKey.of(sizes[0]).uniform(sizes).sub(0.5).mul(0.2).to("GPU:0"));
  }

  private Accelerator.Activity warm(Fn<Tensor, Tensor> function, Tensor x) {
    Fn<Tensor, Tensor> compiled = context.jit(function);
    Gpu.on(context, () -> compiled.apply(x));
    return Gpu.during(() -> Gpu.on(context, () -> compiled.apply(x)));
  }

  @Test
  void aDenseLayerOnOneRowIsOneLaunch() {
    Tensor weights = numbers(784, 256);
    Tensor bias = numbers(256);
    assertThat(warm(x -> relu(x.matmul(weights).add(bias)), numbers(1, 784)).launches())
        .isEqualTo(1);
  }

  @ParameterizedTest
  @ValueSource(ints = {12_289, 16_384})
  void aRowThatFitsTheRegistersIsOneLaunch(int length) {
    Tensor x = numbers(3, length);
    assertThat(warm(y -> softmax(y), x).launches()).isEqualTo(1);
    Agreement.assertAgree(
        "softmax",
        context.jit((Tensor y) -> softmax(y).mul(length)).apply(x),
        context.call(() -> onDevice("CPU:0", () -> softmax(x).mul(length))));
  }

  @Test
  void anAttentionIsFiveLaunches() {
    List<Tensor> weights = Stream.generate(() -> numbers(32, 32)).limit(4).toList();
    BiFunction<Tensor, Integer, Tensor> heads =
        (x, i) -> x.matmul(weights.get(i)).reshape(2, 16, 2, 16).transpose(0, 2, 1, 3);
    Fn<Tensor, Tensor> attend =
        x ->
            softmax(heads.apply(x, 0).matmul(heads.apply(x, 1).transpose(0, 1, 3, 2)).mul(0.25))
                .matmul(heads.apply(x, 2))
                .transpose(0, 2, 1, 3)
                .reshape(x.shape())
                .matmul(weights.get(3))
                .add(x);
    Tensor x = numbers(2, 16, 32);
    assertThat(warm(attend, x).launches()).isEqualTo(5);
    Agreement.assertAgree(
        "attention",
        context.jit(attend).apply(x),
        context.call(() -> onDevice("CPU:0", () -> attend.apply(x))));
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 64})
  void aThousandTurnsTakeAFewLaunchesAndReads(int size) {
    Accelerator.Activity activity =
        warm(x -> GpuKernels.repeat(1000, y -> y.mul(0.9).add(1), x), numbers(size));
    assertThat(activity.launches()).isBetween(1L, 4L);
    assertThat(activity.reads()).isBetween(1L, 2L);
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 64})
  void aLoopGoesOnOverSeveralLaunches(int size) {
    Fn<Tensor, Tensor> count = context.jit(x -> GpuKernels.repeat(40_000, y -> y.add(1), x));
    assertThat(Gpu.on(context, () -> count.apply(zeros(size))).toFloatArray()).containsOnly(40_000);
  }

  @Test
  void anEndlessLoopCanBeCancelled() {
    Fn<Tensor, Tensor> endless =
        context.jit(x -> whileLoop((Tensor y) -> y.sum().ge(0), y -> y.add(1), x));
    Gpu.on(context, () -> endless.apply(ones(2).neg()));
    CancellationManager manager = new CancellationManager();
    long before = Gpu.accelerator().activity().launches();
    CompletableFuture<Void> cancelling =
        CompletableFuture.runAsync(
            () -> {
              Waiting.until(
                  "it is running", () -> Gpu.accelerator().activity().launches() > before + 5);
              manager.cancel();
            });
    assertThatThrownBy(() -> manager.call(() -> Gpu.on(context, () -> endless.apply(ones(2)))))
        .isInstanceOfSatisfying(
            PantographException.class,
            failure -> assertThat(failure.code()).isEqualTo(PantographException.Code.CANCELLED));
    cancelling.join();
  }

  @Test
  void aTrainingStepInAScopeMovesOnlyItsBatchAndLeavesNoGarbage() {
    Variable table = Gpu.on(context, () -> Variable.of(numbers(50, 16)));
    Variable weights = Gpu.on(context, () -> Variable.of(numbers(16, 8)));
    Adam adam = Gpu.on(context, () -> new Adam(List.of(table, weights)));
    Fn<Tensor, Tensor> step =
        context.jit(
            ids -> {
              try (GradientTape tape = GradientTape.open()) {
                Tensor loss =
                    square(
                            gather(table, ids)
                                .matmul(weights)
                                .sub(gather(weights, ids.floorDiv(4)))
                                .sub(1))
                        .mean();
                adam.apply(tape.gradients(loss, table, weights));
                return loss;
              }
            });
    Tensor ids = RandomKey.of(1).integers(50, 200);
    DoubleSupplier loss =
        () -> {
          try (TensorScope unused = TensorScope.open()) {
            return Gpu.on(context, () -> step.apply(ids)).floatValue();
          }
        };
    double first = DoubleStream.generate(loss).limit(2).max().orElseThrow();
    long live = context.liveBytes();
    Accelerator.Activity activity =
        Gpu.during(
            () ->
                assertThat(DoubleStream.generate(loss).limit(10).min().orElseThrow())
                    .isLessThan(first));
    assertThat(activity.bytesUploaded()).isEqualTo(10 * 200 * Integer.BYTES);
    assertThat(activity.bytesDownloaded()).isEqualTo(10 * (Float.BYTES + 16));
    assertThat(activity.collections()).isZero();
    assertThat(context.liveBytes()).isLessThanOrEqualTo(live);
  }

  @Test
  void aScopeEndsItsResultsAndSparesWhatOthersHold() {
    Fn<Tensor, Tensor> twice = context.jit(x -> x.mul(2));
    Fn<Tensor, Tensor> flat = context.jit(x -> x.reshape(-1));
    Variable variable = Gpu.on(context, () -> Variable.of(zeros(20, 20)));
    Tensor ended;
    List<Tensor> held;
    try (TensorScope scope = TensorScope.open()) {
      Supplier<Tensor> twos = () -> Gpu.on(context, () -> twice.apply(ones(20, 20)));
      ended = twos.get();
      context.run(() -> variable.assign(twos.get()));
      held =
          scope.keep(
              List.of(
                  twos.get(),
                  flat.apply(twos.get()),
                  context.call(() -> twos.get().reshape(-1)),
                  variable.read()));
    }
    Tensor sevens = Gpu.on(context, () -> ones(20, 20).mul(7));
    List<Tensor> later = Stream.generate(() -> twice.apply(sevens)).limit(16).toList();
    assertThat(later.get(15).toFloatArray()).containsOnly(14);
    assertThat(held).allSatisfy(tensor -> assertThat(tensor.toFloatArray()).containsOnly(2));
    assertThatThrownBy(ended::toFloatArray).hasMessageContaining("TensorScope");
    assertThatThrownBy(() -> twice.apply(ended)).hasMessageContaining("TensorScope");
  }

  private static Tensor viaTheCpu(Tensor x) {
    Tensor doubled = onDevice("GPU:0", () -> x.mul(2));
    Tensor next = onDevice("CPU:0", () -> doubled.add(1));
    return onDevice("GPU:0", () -> next.mul(doubled));
  }

  @Test
  void aFunctionOnSeveralDevicesLeavesNoGarbageInAScope() {
    Fn<Tensor, Tensor> function = context.jit(GpuCostsTest::viaTheCpu);
    Runnable twice =
        () -> {
          try (TensorScope unused = TensorScope.open()) {
            assertThat(function.apply(function.apply(ones(20, 20))).toFloatArray())
                .containsOnly(156);
          }
        };
    assertNoLeak(i -> twice.run());
  }

  @Test
  void aFunctionOnSeveralDevicesFreesNothingThatOutlivesIt() {
    Variable variable = Gpu.on(context, () -> Variable.of(zeros(20, 20)));
    Fn<Tensor, Tensor> sixes = context.jit(GpuCostsTest::viaTheCpu);
    Fn<Tensor, List<Tensor>> aliases =
        context.jit(
            x -> {
              Tensor y = viaTheCpu(onDevice("CPU:0", () -> x.div(6)));
              return List.of(y, y, onDevice("GPU:0", () -> y.reshape(-1)), x);
            });
    Fn<Tensor, Tensor> stores =
        context.jit(
            x -> {
              variable.assign(onDevice("CPU:0", () -> viaTheCpu(x).mul(1)));
              return x;
            });
    List<Tensor> held = new ArrayList<>();
    for (int i = 0; i < 4; i++) {
      try (TensorScope scope = TensorScope.open()) {
        held.add(scope.keep(aliases.apply(sixes.apply(ones(20, 20))).get(i)));
        assertThat(stores.apply(ones(20, 20)).shape()).isEqualTo(variable.shape());
      }
    }
    held.add(variable);
    List<Tensor> later = Stream.generate(() -> sixes.apply(zeros(20, 20))).limit(32).toList();
    assertThat(later.get(31).toFloatArray()).containsOnly(0);
    assertThat(held).allSatisfy(tensor -> assertThat(tensor.toFloatArray()).containsOnly(6));
  }

  @ParameterizedTest
  @ValueSource(strings = {"GPU:0", "CPU:0"})
  void aScopeSparesTheParallelTensorsThatOthersHold(String second) {
    ParallelDevice parallel = ParallelDevice.create(context, "GPU:0", second);
    Variable variable = parallel.run(() -> Variable.of(zeros(20, 20)));
    Supplier<Tensor> ones = () -> parallel.shard(ones(40, 20));
    List<Tensor> held;
    Tensor unpacked;
    try (TensorScope scope = TensorScope.open()) {
      Tensor twos = context.call(() -> ones.get().mul(2));
      Tensor assigned = context.call(() -> ones.get().mul(2));
      context.run(() -> variable.assign(assigned));
      unpacked = scope.keep(parallel.unpack(context.call(() -> ones.get().add(1))).get(1));
      held =
          scope.keep(
              List.of(
                  twos,
                  parallel.shard(ones(40, 20).mul(2)),
                  context.call(() -> allReduce(ones.get())),
                  context.call(variable::read)));
    }
    List<Tensor> later =
        Stream.generate(() -> context.call(() -> ones.get().mul(7))).limit(16).toList();
    assertThat(parallel.unpack(later.get(15)).get(0).toFloatArray()).containsOnly(7);
    assertThat(unpacked.toFloatArray()).containsOnly(2);
    assertThat(held.stream().flatMap(tensor -> parallel.unpack(tensor).stream()))
        .hasSize(8)
        .allSatisfy(part -> assertThat(part.toFloatArray()).containsOnly(2));
  }

  @Test
  void aTensorOnParallelGpusEndsWithItsScope() {
    ParallelDevice parallel = ParallelDevice.create(context, "GPU:0", "GPU:0");
    Tensor ended;
    try (TensorScope unused = TensorScope.open()) {
      ended = context.call(() -> parallel.shard(ones(40, 20)).mul(2));
    }
    assertThatThrownBy(() -> context.call(() -> ended.add(1))).hasMessageContaining("TensorScope");
    assertThatThrownBy(() -> parallel.unpack(ended)).hasMessageContaining("TensorScope");
  }

  /** So few integers stay on the host, and are copied for each call that has a kernel read them. */
  @Test
  void aFewIndicesLeaveNoGarbageInAScope() {
    Tensor table = Gpu.on(context, () -> range(50).cast(DType.FLOAT32));
    Fn<Tensor, Tensor> lookUp = context.jit(ids -> gather(table, ids));
    IntConsumer call =
        i -> {
          try (TensorScope unused = TensorScope.open()) {
            assertThat(
                    Gpu.on(context, () -> lookUp.apply(Tensor.of(new int[] {i, 7}))).toFloatArray())
                .containsExactly(i, 7);
          }
        };
    assertNoLeak(call);
  }

  @ParameterizedTest
  @ValueSource(strings = {"GPU:0", "CPU:0"})
  void aVariableKeepsAnArgumentThatArithmeticLeavesAsItIs(String device) {
    Tensor ones = context.call(() -> onDevice(device, () -> ones(400, 400).cast(DType.INT32)));
    Variable variable = context.call(() -> onDevice(device, () -> Variable.of(ones)));
    Fn<Tensor, Tensor> twice = context.jit(x -> x.mul(2));
    Fn<Tensor, Tensor> stores =
        context.jit(
            x -> {
              variable.assign(x.mul(1).add(0));
              return x.sum();
            });
    try (TensorScope unused = TensorScope.open()) {
      assertThat(stores.apply(twice.apply(ones)).intValue()).isEqualTo(320_000);
    }
    Tensor sevens = context.call(() -> ones.mul(7));
    List<Tensor> later = Stream.generate(() -> twice.apply(sevens)).limit(16).toList();
    assertThat(later.get(15).toIntArray()).containsOnly(14);
    assertThat(variable.toIntArray()).containsOnly(2);
  }

  private static Tensor positives(Tensor x) {
    return mask(x.sub(1), x.gt(1));
  }

  private static Tensor doubledUntilLong(Tensor x) {
    return whileLoop(y -> y.sum().lt(300), y -> concat(y, y), x);
  }

  static Stream<Arguments> sizesThatDependOnData() {
    return Stream.of(
        arguments((UnaryOperator<Tensor>) GpuCostsTest::positives, 2f),
        arguments((UnaryOperator<Tensor>) x -> positives(x).mul(2).add(1), 5f),
        arguments((UnaryOperator<Tensor>) x -> positives(x).max().add(x), 5f),
        arguments((UnaryOperator<Tensor>) x -> positives(positives(x)), 1f),
        arguments((UnaryOperator<Tensor>) GpuCostsTest::doubledUntilLong, 3f));
  }

  @ParameterizedTest
  @MethodSource
  void sizesThatDependOnData(UnaryOperator<Tensor> body, float expected) {
    Fn<Tensor, Tensor> function = context.jit(body::apply);
    Tensor threes = Gpu.on(context, () -> ones(40).mul(3));
    Runnable call =
        () -> {
          try (TensorScope unused = TensorScope.open()) {
            assertThat(function.apply(threes).toFloatArray()).containsOnly(expected);
          }
        };
    assertNoLeak(i -> call.run());
  }

  @Test
  void whatFollowsASizeThatDependsOnDataIsNotFreedWhileOthersHoldIt() {
    Variable variable = Gpu.on(context, () -> Variable.of(zeros(400)));
    Fn<Tensor, List<Tensor>> aliases =
        context.jit(
            x -> {
              Tensor twos = x.sub(1);
              Tensor y = positives(x);
              Tensor stored = positives(x.add(1)).sub(1);
              variable.assign(stored.reshape(400));
              return List.of(y, y, y.reshape(20, -1), stored, doubledUntilLong(twos), twos);
            });
    List<Tensor> held = new ArrayList<>();
    for (int i = 0; i < 6; i++) {
      try (TensorScope scope = TensorScope.open()) {
        held.add(scope.keep(Gpu.on(context, () -> aliases.apply(ones(400).mul(3))).get(i)));
      }
    }
    held.add(variable);
    Tensor sevens = Gpu.on(context, () -> ones(400).mul(7));
    List<Tensor> later =
        Stream.generate(() -> context.call(() -> sevens.mul(2))).limit(64).toList();
    assertThat(later.get(63).toFloatArray()).containsOnly(14);
    assertThat(held).allSatisfy(tensor -> assertThat(tensor.toFloatArray()).containsOnly(2));
  }

  @Test
  void aGrowingLoopFreesTheStatesThatNoVariableHas() {
    Variable largest = Gpu.on(context, () -> Variable.of(zeros(1)));
    Fn<Tensor, Tensor> function =
        context.jit(
            x ->
                whileLoop(
                    (Tensor y) -> y.sum().lt(10_000),
                    y -> {
                      largest.assign(y.max().reshape(1));
                      return concat(y, y);
                    },
                    x));
    Runnable call =
        () -> {
          try (TensorScope unused = TensorScope.open()) {
            assertThat(Gpu.on(context, () -> function.apply(ones(400).mul(3))).toFloatArray())
                .containsOnly(3);
          }
        };
    assertNoLeak(i -> call.run());
    assertThat(largest.toFloatArray()).containsExactly(3);
  }

  @Test
  void aGrowingLoopSparesWhatAListOrAVariableHas() {
    Variable variable = Gpu.on(context, () -> Variable.of(zeros(400)));
    record Turn(Tensor growing, Tensor listed, Tensor assigned, TensorList seen) {}
    Fn<Tensor, List<Tensor>> function =
        context.jit(
            x -> {
              Turn last =
                  whileLoop(
                      (Turn turn) -> turn.growing().sum().lt(10_000),
                      turn -> {
                        variable.assign(turn.assigned());
                        return new Turn(
                            concat(turn.growing(), turn.growing()),
                            turn.listed().add(1),
                            turn.assigned(),
                            turn.seen().append(turn.listed()));
                      },
                      new Turn(x, x.add(1), x.add(2), TensorList.empty(DType.FLOAT32)));
              Tensor written = last.assigned().with("0", Tensor.scalar(0f));
              return List.of(last.seen().stack(), written);
            });
    Tensor stacked;
    try (TensorScope scope = TensorScope.open()) {
      stacked = scope.keep(Gpu.on(context, () -> function.apply(ones(400).mul(3))).get(0));
    }
    Tensor sevens = Gpu.on(context, () -> ones(400).mul(7));
    List<Tensor> later =
        Stream.generate(() -> context.call(() -> sevens.mul(2))).limit(64).toList();
    assertThat(later.get(63).toFloatArray()).containsOnly(14);
    assertThat(variable.toFloatArray()).containsOnly(5);
    assertThat(context.call(() -> stacked.min(1)).toFloatArray()).containsExactly(4, 5, 6, 7);
  }

  @Test
  void aValueThatWasReadSurvivesLaterWrites() {
    Variable variable = Gpu.on(context, () -> Variable.of(zeros(20, 20)));
    Fn<Tensor, Tensor> step =
        context.jit(
            x -> {
              Tensor old = variable.read();
              variable.assign(old.add(x));
              variable.assignAdd(x);
              return old;
            });
    Tensor one = Gpu.on(context, () -> ones(20, 20));
    List<Tensor> seen = Stream.generate(() -> step.apply(one)).limit(5).toList();
    IntStream.range(0, 5).forEach(i -> assertThat(seen.get(i).toFloatArray()).containsOnly(2 * i));
  }

  @Test
  void eachFailureOfAPlanIsToldApart() {
    Tensor table = numbers(9, 40);
    Fn<Tensor, Tensor> function =
        context.jit(ids -> gather(table, ids).sum(1).sum().cast(DType.INT32).floorDiv(ids.sum()));
    assertThatThrownBy(() -> Gpu.on(context, () -> function.apply(Tensor.of(new int[] {1, 77}))))
        .hasMessageContaining("index 77");
    assertThatThrownBy(() -> Gpu.on(context, () -> function.apply(Tensor.of(new int[] {0, 0}))))
        .hasMessageContaining("division by zero");
    assertThat(Gpu.on(context, () -> function.apply(Tensor.of(new int[] {8, 8}))).intValue())
        .isZero();
  }

  /** After its first call, ten more take no more of the GPU's memory. */
  private void assertNoLeak(IntConsumer call) {
    call.accept(0);
    long live = context.liveBytes();
    IntStream.range(0, 10).forEach(call);
    assertThat(context.liveBytes()).isLessThanOrEqualTo(live);
  }
}
