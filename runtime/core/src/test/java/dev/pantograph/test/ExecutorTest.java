package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.M;
import static dev.pantograph.test.Fixtures.assertFails;
import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertIsMM;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.function;
import static dev.pantograph.test.Fixtures.inParallel;
import static dev.pantograph.test.Fixtures.resultOf;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.test.Fixtures.untilBlocked;
import static dev.pantograph.tracing.Ops.onDevice;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.softmax;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.whileLoop;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.runtime.CancellationManager;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.OpExecutor;
import dev.pantograph.tracing.Adam;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A negation on the fake GPU is an op that a test can hold up. */
class ExecutorTest extends WithDevices {
  private static final Tensor TALL = ones(3, 2);

  private final OpExecutor executor = context.newAsyncExecutor();
  private final CompletableFuture<Boolean> gate = gpu.holdUp(Unary.NEG);

  private static Tensor held() {
    return onDevice("GPU:0", M::neg);
  }

  @AfterEach
  void openGate() {
    gate.complete(true);
  }

  @Test
  void aFunctionRunsUnderEitherKind() {
    context.addFunction(function("identity", TensorSpec.of(DType.INT32), x -> x));
    for (OpExecutor each : List.of(context.syncExecutor(), executor, context.syncExecutor())) {
      assertThat(each.call(() -> context.executor().isAsync())).isEqualTo(each == executor);
      assertThat(each.call(() -> context.execute("identity", Tensor.scalar(42))).get(0).intValue())
          .isEqualTo(42);
    }
  }

  @Test
  void aResultIsNotReadyAndReadingItWaits() {
    Tensor result = executor.call(() -> context.jit((Tensor x) -> x.matmul(x)).apply(held()));
    assertThat(result.isReady()).isFalse();
    assertThat(result.dtype()).isEqualTo(DType.FLOAT32);
    assertThat(result.shape()).isEqualTo(Shape.of(2, 2));
    assertThat(result.device()).isEqualTo(device("GPU:0"));
    CompletableFuture<float[]> read = untilBlocked(result::toFloatArray);
    assertThat(read).isNotDone();
    gate.complete(true);
    assertThat(resultOf(read)).containsExactly(7, 10, 15, 22);
    assertThat(result.isReady()).isTrue();
  }

  @Test
  void aSyncOpWaitsForItsInputs() {
    Tensor input = executor.call(ExecutorTest::held);
    CompletableFuture<Tensor> product = untilBlocked(() -> context.call(() -> input.matmul(input)));
    assertThat(product).isNotDone();
    gate.complete(true);
    assertThat(resultOf(product).isReady()).isTrue();
    assertIsMM(resultOf(product));
  }

  @Test
  void aSyncReadWaitsForQueuedWrites() {
    Variable v = Variable.of(M);
    executor.run(() -> v.assign(held()));
    assertThat(v.isReady()).isFalse();
    CompletableFuture<float[]> read = untilBlocked(v::toFloatArray);
    gate.complete(true);
    assertThat(resultOf(read)).containsExactly(-1, -2, -3, -4);
  }

  @Test
  void oneExecutorKeepsOrderAndAnotherOverlapsIt() {
    Tensor behind =
        executor.call(
            () -> {
              held();
              inParallel(1, thread -> assertThat(context.executor().isAsync()).isFalse());
              return M.matmul(M);
            });
    assertIsMM(context.newAsyncExecutor().call(() -> M.matmul(M)));
    assertThat(behind.isReady()).isFalse();
    gate.complete(true);
    assertIsMM(behind);
  }

  @Test
  void waitingCoversWhatWasDispatchedBefore() {
    List<Tensor> results = executor.call(() -> List.of(held(), M.add(1), held()));
    CompletableFuture<Boolean> ready =
        untilBlocked(
            () -> {
              executor.await();
              return results.stream().allMatch(Tensor::isReady);
            });
    gate.complete(true);
    assertThat(resultOf(ready)).isTrue();
  }

  @Test
  void theInFlightLimitBlocksDispatch() {
    OpExecutor limited = context.newAsyncExecutor(2);
    limited.run(
        () ->
            Stream.generate(ExecutorTest::held)
                .limit(2)
                .forEach(tensor -> assertThat(tensor.isReady()).isFalse()));
    CompletableFuture<Tensor> third = untilBlocked(() -> limited.call(() -> M.matmul(M)));
    executor.run(
        () ->
            Stream.generate(ExecutorTest::held)
                .limit(100)
                .forEach(tensor -> assertThat(tensor.isReady()).isFalse()));
    assertThat(third).isNotDone();
    gate.complete(true);
    assertIsMM(resultOf(third));
  }

  @Test
  void aShapeErrorComesAtTheCallOrAtTheRead() {
    assertInvalid(() -> context.call(() -> M.matmul(TALL)), "[2,2]", "[3,2]");
    Tensor failed = executor.call(() -> M.matmul(TALL));
    assertInvalid(failed::toFloatArray, "[2,2]", "[3,2]", "ExecutorTest.java");
    executor.clearError();
  }

  @Test
  void anErrorDropsTheQueueUntilItIsCleared() {
    Variable v = Variable.of(scalar(1));
    Tensor dropped =
        executor.call(
            () -> {
              held();
              M.matmul(TALL);
              v.assign(scalar(2));
              return M.add(1);
            });
    gate.complete(true);
    assertInvalid(executor::await, "[3,2]");
    assertInvalid(executor::await, "[3,2]");
    assertInvalid(() -> executor.call(() -> M.matmul(M)), "[3,2]");
    executor.clearError();
    assertIsMM(executor.call(() -> M.matmul(M)));
    executor.await();
    assertInvalid(dropped::toFloatArray, "[3,2]");
    assertValues(v, 1);
  }

  @Test
  void aDTypeErrorComesAtTheCallInBothModes() {
    Tensor wide = M.cast(DType.FLOAT64);
    for (OpExecutor each : List.of(context.syncExecutor(), executor)) {
      assertInvalid(() -> each.call(() -> M.matmul(wide)), "float32", "float64");
      assertIsMM(each.call(() -> M.matmul(M)));
    }
  }

  @Test
  void cancellingEndsTheOpsThatAreTiedToIt() {
    CancellationManager manager = new CancellationManager();
    List<Tensor> queued = executor.call(() -> manager.call(() -> List.of(held(), M.add(1))));
    Fn<Tensor, Tensor> endless = context.jit(x -> whileLoop(i -> i.ge(0), i -> i.add(1), x));
    OpExecutor other = context.newAsyncExecutor();
    Tensor looping = other.call(() -> manager.call(() -> endless.apply(scalar(0))));
    assertThat(manager.isCancelled()).isFalse();

    manager.cancel();
    assertThat(manager.isCancelled()).isTrue();
    Stream.concat(queued.stream(), Stream.of(looping))
        .forEach(tensor -> assertFails(Code.CANCELLED, tensor::toFloatArray));
    assertFails(Code.CANCELLED, () -> manager.call(() -> M.add(1)));
    assertFails(Code.CANCELLED, context::await);
    assertIsMM(executor.call(() -> M.matmul(M)));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void contextAndExecutorCloseInEitherOrder(boolean contextFirst) {
    Tensor result = executor.call(() -> held().to("CPU:1").matmul(M).neg().to("CPU:1"));
    CompletableFuture<Boolean> closed =
        untilBlocked(
            () -> {
              (contextFirst
                      ? List.<Runnable>of(context::close, executor::close)
                      : List.<Runnable>of(executor::close, context::close))
                  .forEach(Runnable::run);
              return result.isReady();
            });
    gate.complete(true);
    assertThat(resultOf(closed)).isTrue();
    assertIsMM(result);
    assertFails(Code.FAILED_PRECONDITION, () -> executor.call(M::neg), "closed");
  }

  @Test
  void aContextWaitsForEveryThreadAndClearsTheError() {
    Context async = open(Context.builder().async(true));
    List<Tensor> results = new CopyOnWriteArrayList<>();
    inParallel(3, thread -> async.run(() -> results.add(held().matmul(thread == 1 ? TALL : M))));
    CompletableFuture<Boolean> waited =
        untilBlocked(
            () -> {
              async.await();
              return true;
            });
    gate.complete(true);
    assertInvalid(() -> resultOf(waited), "[3,2]");
    assertThat(results).allMatch(Tensor::isReady);
    async.await();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void eagerOpsCanRunAsFunctions(boolean async) {
    Context compiling = open(Context.builder().opsAsFunctions(true).async(async));
    assertIsMM(compiling.call(() -> M.matmul(M)));
    assertThat(compiling.cacheStats().kernelCacheSize()).isOne();
    compiling.run(
        () -> {
          Variable v = onDevice("GPU:1", () -> Variable.of(M));
          v.assignAdd(M.get("::-1").reshape(4).reshape(2, 2));
          assertOn("GPU:1", v.sum(0), 8, 12);
        });
  }

  @Test
  void aSizeThatOnlyTheValueTellsIsWaitedFor() {
    Tensor numbers = executor.call(() -> range(held().sum().neg().cast(DType.INT32)).mul(2));
    assertThat(numbers.dtype()).isEqualTo(DType.INT32);
    gate.complete(true);
    assertThat(numbers.shape()).isEqualTo(Shape.of(10));
  }

  @Test
  void trainingIsTheSameOnEitherKind() {
    Function<OpExecutor, float[]> train =
        each ->
            each.call(
                () -> {
                  Variable w = Variable.of(M);
                  Adam adam = new Adam(List.of(w), 0.1);
                  for (int step = 0; step < 5; step++) {
                    try (GradientTape tape = GradientTape.open()) {
                      adam.apply(tape.gradients(square(softmax(M.matmul(w))).sum(), w));
                    }
                  }
                  return w.toFloatArray();
                });
    assertThat(train.apply(executor)).containsExactly(train.apply(context.syncExecutor()));
  }
}
