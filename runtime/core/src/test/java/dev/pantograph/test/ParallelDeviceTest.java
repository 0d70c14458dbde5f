package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.M;
import static dev.pantograph.test.Fixtures.SCALAR;
import static dev.pantograph.test.Fixtures.assertFails;
import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.inParallel;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.test.Fixtures.vector;
import static dev.pantograph.tracing.Ops.allReduce;
import static dev.pantograph.tracing.Ops.broadcastFrom;
import static dev.pantograph.tracing.Ops.concat;
import static dev.pantograph.tracing.Ops.oneHot;
import static dev.pantograph.tracing.Ops.op;
import static dev.pantograph.tracing.Ops.square;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.runtime.ParallelDevice;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TracingContext;
import dev.pantograph.tracing.Variable;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The fake GPUs stand for remote tasks. */
class ParallelDeviceTest extends WithDevices {
  private final ParallelDevice parallel = ParallelDevice.create(context, "CPU:0", "CPU:1");

  private Tensor pair(float a, float b) {
    return parallel.pack(scalar(a), scalar(b));
  }

  static void assertParts(ParallelDevice device, Tensor tensor, float... expected) {
    assertThat(tensor.device()).isEqualTo(device.name());
    List<Tensor> parts = device.unpack(tensor);
    assertThat(parts).extracting(Tensor::device).isEqualTo(device.components());
    assertValues(
        concat(parts.stream().map(part -> vector(part.toFloatArray())).toList(), 0), expected);
  }

  @Test
  void unpackingUndoesPacking() {
    List<Tensor> parts = parallel.unpack(pair(1, 2));
    assertOn("CPU:0", parts.get(0), 1);
    assertOn("CPU:1", parts.get(1), 2);
    assertThat(pair(1, 2)).hasToString("{1.0, 2.0}");
  }

  @Test
  void badPackingIsRefused() {
    assertInvalid(() -> parallel.pack(scalar(1)), "2 components");
    assertInvalid(
        () -> parallel.unpack(ParallelDevice.create(context, "CPU:0").pack(scalar(1))),
        "cannot unpack");
    assertInvalid(() -> parallel.pack(pair(1, 2), pair(1, 2)), "already");
    assertInvalid(() -> parallel.unpack(scalar(1)), "CPU:0");
    assertInvalid(() -> parallel.pack(scalar(1), Tensor.scalar(2)), "one dtype");
  }

  @Test
  void plainCopiesAreRefused() {
    assertFails(
        Code.UNIMPLEMENTED,
        () -> context.call(() -> M.to(parallel.name().toString())),
        "replicate");
    assertFails(Code.UNIMPLEMENTED, () -> pair(1, 2).to("CPU:0"), "unpack");
    assertFails(Code.UNIMPLEMENTED, () -> pair(1, 2).floatValue(), "unpack");
    assertOn("CPU:0", ParallelDevice.create(context, "CPU:1").pack(scalar(3)).to("CPU:0"), 3);
  }

  @Test
  void onlyConstantsAreBroadcast() {
    assertParts(parallel, parallel.run(() -> scalar(3)), 3, 3);
    assertParts(parallel, pair(1, 2).mul(3).add(scalar(1)), 4, 7);
    assertParts(parallel, oneHot(pair(0, 1).cast(DType.INT32), 2), 1, 0, 0, 1);
    Tensor computed = scalar(1).add(2);
    assertInvalid(() -> pair(1, 2).mul(computed), "replicate");
    assertInvalid(() -> parallel.run(computed::neg), "replicate");
    assertInvalid(() -> pair(1, 2).mul(Variable.of(computed)), "inside run");
  }

  @ParameterizedTest
  @CsvSource({"CPU:0, CPU:1", "CPU:0, CPU:0", "GPU:0, GPU:1"})
  void aVariableHasAValueOnEachComponent(String first, String second) {
    ParallelDevice device = ParallelDevice.create(context, first, second);
    Variable v = device.run(() -> Variable.of(scalar(0)));
    v.assign(scalar(20));
    v.assignAdd(device.pack(scalar(3), scalar(-2)));
    assertParts(device, v.read(), 23, 18);
    assertParts(device, v, 23, 18);
  }

  @Test
  void variablesCanBePackedAndAreShared() {
    Variable a = variableOn("CPU:0", 1);
    Variable b = variableOn("CPU:1", 2);
    parallel.pack(a, b).assignAdd(pair(10, 20));
    assertValues(b, 22);
    assertInvalid(() -> parallel.pack(b, a), "cannot be moved");
  }

  @Test
  void shapesMayDiffer() {
    Tensor ragged = parallel.pack(vector(3, 4), vector(5, 6, 7));
    assertThat(ragged.shape()).isEqualTo(Shape.of(-1));
    eagerAndTraced(
        x -> x.sub(x.mean()),
        ragged,
        centred -> assertParts(parallel, centred, -0.5f, 0.5f, -1, 0, 1));
    assertParts(parallel, Variable.of(ragged).add(1), 4, 5, 6, 7, 8);
    Tensor mixed = parallel.pack(scalar(2), vector(3, 4));
    assertThat(mixed.shape().hasRank()).isFalse();
    assertParts(parallel, op("Size").input(mixed).execute().get(0).cast(DType.FLOAT32), 1, 2);
  }

  @Test
  void devicesNest() {
    ParallelDevice outer = ParallelDevice.create(context, parallel.name().toString(), "CPU:2");
    eagerAndTraced(
        x -> x.get(0).mul(x.get(1)),
        List.of(outer.pack(pair(1, 2), scalar(3)), outer.replicate(scalar(3))),
        product -> {
          List<Tensor> parts = outer.unpack(product);
          assertParts(parallel, parts.get(0), 3, 6);
          assertOn("CPU:2", parts.get(1), 9);
        });
    assertParts(parallel, outer.unpack(outer.shard(vector(1, 2, 3, 4))).get(0), 1, 2);
    assertFails(Code.UNIMPLEMENTED, () -> allReduce(outer.replicate(scalar(1))), "nested");
  }

  @Test
  void anUninitializedVariableFailsAndTheDeviceGoesOn() {
    Variable v = parallel.run(() -> Variable.uninitialized(SCALAR));
    assertFails(Code.FAILED_PRECONDITION, v::read, "no value yet");
    v.assign(pair(1, 2));
    assertParts(parallel, v.mul(2), 2, 4);
  }

  @Test
  void componentsWithMemoryOfTheirOwn() {
    ParallelDevice device =
        ParallelDevice.create(
            context, "/job:localhost/replica:0/task:0/device:CUSTOM:7", List.of("GPU:0", "GPU:1"));
    Tensor x = device.pack(scalar(3), scalar(-2));
    gpu.uploads.set(0);
    for (int i = 0; i < 100; i++) {
      assertParts(device, x.mul(x), 9, 4);
    }
    assertThat(gpu.uploads).hasValue(0);
  }

  @Test
  void threadsNeitherDeadlockNorMix() {
    Fn<Tensor, Tensor> traced = context.jit(x -> allReduce(allReduce(x).add(x)));
    inParallel(
        4,
        thread -> {
          for (int i = 0; i < 200; i++) {
            Tensor x = pair(thread, i);
            assertParts(parallel, allReduce(x), thread + i, thread + i);
            assertParts(parallel, traced.apply(x), 3 * (thread + i), 3 * (thread + i));
          }
        });
  }

  @Test
  void resultsAreNotReadyUnderAnAsyncExecutorAndCallersOverlap() {
    ParallelDevice device = ParallelDevice.create(context, "CPU:0", "GPU:0");
    Tensor x = device.pack(scalar(1), scalar(2));
    CompletableFuture<Boolean> gate = gpu.holdUp(Unary.NEG);
    Tensor pending = context.newAsyncExecutor().call(() -> allReduce(x.neg()));
    assertThat(pending.isReady()).isFalse();
    assertThat(pending.device()).isEqualTo(device.name());
    assertParts(device, allReduce(x), 3, 3);
    gate.complete(true);
    assertParts(device, pending, -3, -3);
  }

  @Test
  void shardingSpreadsTheRestOverTheFirstComponents() {
    Tensor rows = vector(1, 2, 3, 4, 5);
    Tensor shards = parallel.run(() -> parallel.shard(rows));
    assertParts(parallel, shards.sum(), 6, 9);
    assertParts(parallel, parallel.shard(M, 1), 1, 3, 2, 4);
  }

  @Test
  void theGradientOfABroadcastIsTheSumOfItsParts() {
    Tensor x = scalar(4);
    Tensor factors = pair(2, 3);
    Fn<Tensor, Tensor> traced = context.jit(y -> y.mul(factors));
    for (Supplier<Tensor> product :
        List.<Supplier<Tensor>>of(
            () -> parallel.replicate(x).mul(factors),
            () -> x.mul(factors),
            () -> traced.apply(parallel.replicate(x)))) {
      try (GradientTape tape = GradientTape.open()) {
        tape.watch(x);
        assertOn("CPU:0", tape.gradient(product.get(), x), 5);
      }
    }
  }

  @Test
  void insideATraceTheSumGoesToTheSource() {
    Tensor factors = pair(2, 3);
    eagerAndTraced(
        x -> {
          try (GradientTape tape = GradientTape.open()) {
            tape.watch(x);
            return tape.gradient(broadcastFrom(x, 0).mul(factors), x);
          }
        },
        pair(4, 0),
        gradient -> assertParts(parallel, gradient, 5, 0));
    assertFails(
        Code.UNIMPLEMENTED,
        () -> TracingContext.create("byHand").call(() -> parallel.replicate(scalar(1))),
        "traced method");
  }

  @Test
  void gradientsFlowThroughShardingAndUnpacking() {
    Tensor x = vector(1, 2, 3);
    try (GradientTape tape = GradientTape.open()) {
      tape.watch(x);
      Tensor sums = square(parallel.shard(x)).sum();
      Tensor loss = parallel.unpack(sums).get(0).add(parallel.unpack(sums).get(1).mul(10));
      assertOn("CPU:0", tape.gradient(loss, x), 2, 4, 60);
    }
  }
}
