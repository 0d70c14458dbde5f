package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.M;
import static dev.pantograph.test.Fixtures.assertFails;
import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.inParallel;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.tracing.Ops.check;
import static dev.pantograph.tracing.Ops.cond;
import static dev.pantograph.tracing.Ops.exp;
import static dev.pantograph.tracing.Ops.onDevice;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.stack;
import static dev.pantograph.tracing.Ops.whileLoop;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

/** What it means for one function to run on several devices. */
class PartitionTest extends WithDevices {
  private static Tensor relay(Variable v) {
    Tensor read = onDevice("GPU:1", v::read);
    return onDevice("/job:localhost/device:GPU:0", () -> read.add(read)).to("CPU:0");
  }

  @Test
  void aValuePassesThroughThreeDevices() {
    eagerAndTraced(PartitionTest::relay, variableOn("GPU:1", 2), y -> assertOn("CPU:0", y, 4));
    assertThat(gpu.ran).containsOnly(Binary.ADD);
    assertIdle();
  }

  @Test
  void aFailingPartCancelsTheOthers() {
    Variable v = variableOn("GPU:1", 2);
    JitFunction<Tensor, Tensor> function =
        context.jit(
            x ->
                relay(v)
                    .add(onDevice("GPU:0", () -> exp(x)))
                    .add(onDevice("CPU:1", () -> whileLoop(i -> i.ge(0), i -> i.add(1), x))));
    CompletableFuture<Boolean> gate = gpu.holdUp(Unary.EXP);
    otherGpu.failAt(VariableOp.READ, Code.INTERNAL);
    assertFails(Code.INTERNAL, () -> function.apply(scalar(0)), "injected");
    assertIdle();

    gate.complete(true);
    otherGpu.before = op -> {};
    assertThat(function.apply(scalar(-1)).floatValue())
        .isCloseTo(3 + (float) Math.exp(-1), within(1e-6f));
  }

  /** Each device waits until the other has started, though one needs a value from the other. */
  @Test
  void partsRunAtOnceAndSendValuesAsSoonAsTheyHaveThem() {
    CountDownLatch started = new CountDownLatch(2);
    CompletableFuture<Boolean> both = new CompletableFuture<>();
    Consumer<Op> meet =
        op -> {
          if (op == Unary.EXP) {
            started.countDown();
            if (started.getCount() == 0) {
              both.complete(true);
            }
            Cancellation.current().await(both);
            assertThat(context.cacheStats().activeRendezvous()).isOne();
          }
        };
    gpu.before = meet;
    otherGpu.before = meet;
    assertValues(
        context
            .jit(
                (Tensor x) -> {
                  Tensor shared = onDevice("GPU:0", x::neg);
                  Tensor first = onDevice("GPU:0", () -> exp(shared));
                  return onDevice("GPU:1", () -> exp(shared).add(first));
                })
            .apply(scalar(0)),
        2);
    assertIdle();
  }

  record Collatz(Tensor n, Tensor steps) {}

  @Test
  void branchesAndLoopsSpanDevices() {
    eagerAndTraced(
        start ->
            whileLoop(
                    s -> s.n().ne(1),
                    s ->
                        new Collatz(
                            cond(
                                onDevice("CPU:1", () -> s.n().floorMod(2).eq(0)),
                                () -> onDevice("GPU:0", () -> s.n().floorDiv(2)),
                                () -> onDevice("GPU:1", () -> s.n().mul(3).add(1))),
                            onDevice("CPU:2", () -> s.steps().add(1))),
                    new Collatz(start, scalar(0)))
                .steps(),
        scalar(27),
        steps -> assertValues(steps, 111));
    assertThat(otherGpu.ran).filteredOn(Binary.MUL::equals).hasSize(3 * 41);
    assertIdle();
  }

  @Test
  void aLoopOnOneDeviceRunsThereWhole() {
    Tensor y =
        context
            .jit((Tensor x) -> onDevice("GPU:0", () -> whileLoop(i -> i.lt(50), i -> i.add(1), x)))
            .apply(scalar(0));
    assertThat(gpu.uploads).hasValue(1);
    assertThat(gpu.downloads).hasValue(0);
    assertOn("GPU:0", y, 50);
  }

  @Test
  void aLoopTransfersItsInvariantOnce() {
    Tensor y =
        context
            .jit(
                (Tensor x) ->
                    whileLoop(
                        sum -> sum.lt(100),
                        sum -> onDevice("CPU:0", () -> sum.add(onDevice("GPU:0", () -> x.sum()))),
                        scalar(0)))
            .apply(M);
    assertValues(y, 100);
    assertThat(gpu.uploads).hasValue(1);
  }

  @Test
  void gradientsPassThroughLoopsThatSpanDevices() {
    eagerAndTraced(
        x -> {
          try (GradientTape tape = GradientTape.open()) {
            tape.watch(x);
            return tape.gradient(
                whileLoop(
                    y -> y.lt(20),
                    y -> {
                      Tensor product = onDevice("GPU:0", () -> y.mul(x));
                      return cond(
                          product.gt(10),
                          () -> onDevice("CPU:1", () -> product.add(1)),
                          () -> product);
                    },
                    x),
                x);
          }
        },
        scalar(3),
        gradient -> assertValues(gradient, 27));
  }

  @Test
  void effectsKeepTheirOrderAcrossParts() {
    Variable near = variableOn("CPU:0", 0);
    Variable far = variableOn("GPU:0", 0);
    eagerAndTraced(
        x -> {
          near.assign(x);
          far.assign(near.mul(2));
          Tensor before = near.read();
          whileLoop(
              i -> i.lt(3),
              i -> {
                near.assignAdd(far);
                far.assignAdd(scalar(1));
                return i.add(1);
              },
              scalar(0));
          return stack(before, near, far);
        },
        scalar(1),
        values -> assertValues(values, 1, 10, 5));
  }

  @Test
  void aFailedCheckHoldsBackAWriteOnAnotherDevice() {
    Variable v = variableOn("CPU:1", 1);
    Fn<Tensor, Boolean> guarded =
        context.jit(
            x -> {
              check(onDevice("GPU:0", () -> x.gt(0)), "must be positive");
              v.assign(x);
              return true;
            });
    assertInvalid(() -> guarded.apply(scalar(-5)), "must be positive");
    assertValues(v, 1);
    assertThat(guarded.apply(scalar(5))).isTrue();
    assertValues(v, 5);
  }

  @Test
  void aSizeThatDependsOnDataCrossesDevices() {
    eagerAndTraced(
        n -> {
          Tensor numbers = onDevice("GPU:0", () -> range(n).cast(DType.FLOAT32));
          return onDevice("CPU:1", () -> square(numbers).sum());
        },
        Tensor.scalar(20),
        sum -> assertOn("CPU:1", sum, 2470));
  }

  @Test
  void anInterruptEndsEveryPart() {
    Fn<Tensor, Tensor> endless =
        context.jit(
            x ->
                onDevice("CPU:1", () -> whileLoop(i -> i.ge(0), i -> i.add(1), x))
                    .add(onDevice("CPU:2", () -> whileLoop(i -> i.ge(0), i -> i.mul(1), x))));
    inParallel(
        1,
        thread -> {
          Thread.currentThread().interrupt();
          assertFails(Code.CANCELLED, () -> endless.apply(scalar(0)), "interrupted");
          assertThat(Thread.interrupted()).isTrue();
        });
    assertIdle();
  }

  /** Seeded chains of ops, reads, writes and branches, with each step on a random device. */
  @Test
  void anySplitGivesWhatOneDeviceGives() {
    List<String> devices = List.of("CPU:0", "CPU:1", "CPU:2", "GPU:0", "GPU:1", "");
    for (int seed = 0; seed < 60; seed++) {
      int fixed = seed;
      Variable v = variableOn(devices.get(seed % 5), 1);
      Fn<List<String>, Tensor> program =
          where -> {
            Random random = new Random(fixed);
            v.assign(scalar(1));
            List<Tensor> values = new ArrayList<>(List.of(v.read()));
            for (int step = 0; step < 25; step++) {
              Tensor a = values.get(random.nextInt(values.size()));
              Tensor b = values.get(random.nextInt(values.size()));
              int kind = random.nextInt(5);
              String inner = where.get(random.nextInt(where.size()));
              values.add(
                  onDevice(
                      where.get(random.nextInt(where.size())),
                      () ->
                          switch (kind) {
                            case 0 -> a.add(b).floorMod(97);
                            case 1 -> a.mul(b).floorMod(89);
                            case 2 -> v.add(a);
                            case 3 -> cond(a.gt(b), () -> onDevice(inner, () -> v.sub(b)), () -> b);
                            default -> {
                              v.assign(a.add(3));
                              yield b;
                            }
                          }));
            }
            return stack(values, 0);
          };
      assertValues(
          context.jit(program).apply(devices),
          context.call(() -> program.apply(Collections.nCopies(6, ""))).toFloatArray());
    }
  }
}
