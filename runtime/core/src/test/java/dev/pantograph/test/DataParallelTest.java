package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.assertFails;
import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.inParallel;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.test.Fixtures.vector;
import static dev.pantograph.tracing.Ops.allGather;
import static dev.pantograph.tracing.Ops.allReduce;
import static dev.pantograph.tracing.Ops.broadcastFrom;
import static dev.pantograph.tracing.Ops.componentIndex;
import static dev.pantograph.tracing.Ops.concat;
import static dev.pantograph.tracing.Ops.gather;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.stack;
import static dev.pantograph.tracing.Ops.whileLoop;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.runtime.ParallelDevice;
import dev.pantograph.tracing.Adam;
import dev.pantograph.tracing.AdamW;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Gradients;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.Optimizer;
import dev.pantograph.tracing.Rng;
import dev.pantograph.tracing.Schedule;
import dev.pantograph.tracing.Sgd;
import dev.pantograph.tracing.Spec;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Transforms;
import dev.pantograph.tracing.Variable;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * A parallel device inside a traced method, and optimizers of variables that are on several
 * devices.
 */
class DataParallelTest extends WithDevices {
  private final ParallelDevice parallel = ParallelDevice.create(context, "CPU:2", "CPU:1");

  private Tensor joined(Tensor x) {
    return concat(parallel.unpack(x).stream().map(part -> part.reshape(-1)).toList(), 0);
  }

  @Test
  void opsFollowTheirInputsAndCollectivesGoByTheComponentsOrder() {
    eagerAndTraced(
        (Tensor x) -> {
          Tensor shards = parallel.shard(x).mul(2);
          return concat(
              joined(shards),
              joined(allReduce(shards.sum())),
              joined(allGather(shards.max())),
              joined(broadcastFrom(shards.min(), 1)),
              joined(parallel.run(() -> componentIndex().cast(DType.FLOAT32))));
        },
        vector(1, 2, 3),
        y -> assertValues(y, 2, 4, 6, 12, 12, 4, 6, 4, 6, 6, 6, 0, 1));
    assertIdle();
  }

  @Test
  void componentsMayBeOfDifferentKinds() {
    ParallelDevice mixed = ParallelDevice.create(context, "GPU:1", "CPU:1", "GPU:0");
    eagerAndTraced(
        (Tensor x) -> stack(mixed.unpack(allReduce(allReduce(mixed.shard(x).sum()))), 0),
        vector(1, 2, 4),
        y -> assertValues(y, 21, 21, 21));
  }

  @Test
  void parallelTensorsEnterAndLeave() {
    Fn<Tensor, Tensor> swap =
        x -> parallel.pack(parallel.unpack(x).get(1), parallel.unpack(x).get(0)).add(1);
    eagerAndTraced(
        swap,
        parallel.pack(vector(1, 2), vector(3)),
        y -> {
          assertThat(y.device()).isEqualTo(parallel.name());
          assertOn("CPU:2", parallel.unpack(y).get(0), 4);
          assertOn("CPU:1", parallel.unpack(y).get(1), 2, 3);
        });
    JitFunction<Tensor, Tensor> either = context.jit(x -> parallel.run(() -> x.add(1)));
    assertValues(joined(either.apply(parallel.shard(vector(1, 2)))), 2, 3);
    assertValues(joined(either.apply(vector(5))), 6, 6);
  }

  private record Batch(@Spec(shape = {-1}) Tensor x) {}

  @Test
  void anUnknownSizeIsShardedWhenItIsKnown() {
    JitFunction<Batch, Tensor> sums = context.jit(batch -> joined(parallel.shard(batch.x()).sum()));
    assertValues(sums.apply(new Batch(vector(1, 2, 4))), 3, 4);
    assertValues(sums.apply(new Batch(vector(1, 2, 4, 8))), 3, 12);
    assertValues(sums.apply(new Batch(vector(1))), 1, 0);
    assertThat(sums.traceCount()).isOne();
  }

  @Test
  void gradientsPassThroughEveryMove() {
    Fn<Tensor, Tensor> loss =
        x -> {
          Tensor y = parallel.shard(x).mul(parallel.replicate(x.sum()));
          return parallel.unpack(allReduce(square(y).sum())).get(1).add(x.get(0));
        };
    eagerAndTraced(Transforms.grad(loss), vector(1, 2), y -> assertValues(y, 49, 66));
    assertValues(Transforms.gradAt(context.jit(loss), vector(1, 2)), 49, 66);
  }

  @Test
  void branchesAndLoopsMayBeOnEachComponentOrAroundThem() {
    eagerAndTraced(
        (Tensor x) -> {
          Tensor state = parallel.shard(x);
          for (int i = 0; i < x.sum().cast(DType.INT32).intValue(); i++) {
            Tensor before = state;
            state =
                parallel.unpack(state).get(0).sum().gt(2).isTrue()
                    ? state.add(1)
                    : parallel.run(() -> allReduce(before).add(before));
          }
          return joined(state);
        },
        vector(1, 2),
        y -> assertValues(y, 6, 7));
    Fn<Tensor, Tensor> apart =
        x ->
            joined(
                parallel.run(
                    () -> whileLoop(y -> y.sum().lt(10), y -> y.mul(2), parallel.shard(x))));
    assertValues(context.jit(apart).apply(vector(1, 5)), 16, 10);
  }

  @Test
  void aStepIsOneFunctionWithPackedInputs() {
    Variable w = parallel.run(() -> Variable.of(scalar(1)));
    JitFunction<Tensor, Tensor> step =
        context.jit(
            x -> {
              parallel.execute(() -> w.assignAdd(allReduce(parallel.shard(x).sum())));
              ((Variable) parallel.unpack(w).get(1)).assignAdd(scalar(100));
              return joined(w.read());
            });
    assertValues(step.apply(vector(1, 2)), 4, 104);
    TensorSpec spec = TensorSpec.of(DType.FLOAT32, 2);
    GraphFunction function = step.trace(spec);
    assertThat(function.toFunctionDef().getArgAttrOrThrow(1).getAttrMap())
        .containsKey("_composite_device");
    assertThat(function.toFunctionDef().getNodeDefList())
        .noneMatch(node -> node.getDevice().contains("CUSTOM"));
    assertValues(
        context
            .execute(
                context.addFunction(function.toLibrary().toByteArray()),
                vector(1, 2),
                step.captures(spec).get(0))
            .get(0),
        7,
        207);
  }

  @Test
  void callsThatOverlapNeverMixTheirCollectives() {
    Fn<Tensor, Tensor> total = context.jit(x -> joined(allReduce(parallel.shard(x).sum())));
    inParallel(
        4,
        thread ->
            IntStream.range(0, 50)
                .forEach(
                    i ->
                        assertValues(
                            total.apply(vector(thread, 10 * i)),
                            thread + 10 * i,
                            thread + 10 * i)));
  }

  @Test
  void aFailureOnOneComponentEndsTheCallAndWritesNothing() {
    Variable w = parallel.run(() -> Variable.of(scalar(0)));
    Fn<Tensor, Tensor> step =
        context.jit(
            picks -> {
              parallel.execute(
                  () -> w.assignAdd(allReduce(gather(ones(3), parallel.shard(picks)).sum())));
              return joined(w.read());
            });
    assertInvalid(() -> step.apply(Tensor.of(new int[] {0, 7})), "index 7");
    assertValues(step.apply(Tensor.of(new int[] {0, 1})), 2, 2);
  }

  @Test
  void whatEagerCodeRefusesIsRefused() {
    Variable plain = Variable.of(scalar(1));
    assertInvalid(
        () -> context.jit((Tensor x) -> parallel.shard(x).mul(plain)).apply(vector(1, 2)),
        "DataParallelTest.java:",
        "replicate");
    assertInvalid(
        () -> context.jit((Tensor x) -> parallel.unpack(x.mul(plain))).apply(vector(1, 2)),
        "DataParallelTest.java:",
        "cannot unpack");
    ParallelDevice twice = ParallelDevice.create(context, "CPU:0", "CPU:0");
    assertFails(
        Code.UNIMPLEMENTED,
        () -> context.jit((Tensor x) -> twice.shard(x)).apply(vector(1, 2)),
        "different real devices");
  }

  @Test
  void eachComponentDrawsAMaskOfItsOwn() {
    Rng rng = parallel.run(() -> new Rng(1));
    Fn<Tensor, Tensor> drop = x -> Nn.dropout(x, 0.5, rng.nextKey().foldIn(componentIndex()));
    Tensor x = parallel.replicate(ones(64));
    for (Tensor masks :
        List.of(
            context.jit(drop).apply(x),
            context.jit((Tensor y) -> parallel.run(() -> drop.apply(y))).apply(x),
            parallel.run(() -> drop.apply(x)))) {
      assertThat(parallel.unpack(masks).get(0).toFloatArray())
          .isNotEqualTo(parallel.unpack(masks).get(1).toFloatArray());
    }
  }

  static Stream<Function<List<Variable>, Optimizer>> optimizers() {
    return Stream.of(
        w -> new Sgd(w, 0.1, 0.9),
        w -> new Adam(w, 0.1),
        w -> new AdamW(w, Schedule.linear(0.1, 0.2, 2), 0.5));
  }

  private static void descend(Optimizer optimizer, Variable w, Tensor gradient) {
    optimizer.apply(Gradients.of(List.of(w), List.of(gradient)).clipByGlobalNorm(2));
  }

  /** The steps take turns between eager and traced code. */
  @ParameterizedTest
  @MethodSource("optimizers")
  void everyOptimizerUpdatesAllComponentsWhereverItIsMade(
      Function<List<Variable>, Optimizer> maker) {
    Variable alone = Variable.of(scalar(1));
    Optimizer reference = maker.apply(List.of(alone));
    IntStream.rangeClosed(1, 3).forEach(i -> descend(reference, alone, scalar(i)));
    List<Function<Supplier<Optimizer>, Optimizer>> places =
        List.of(Supplier::get, parallel::run, make -> on("CPU:1", make));
    for (Function<Supplier<Optimizer>, Optimizer> place : places) {
      Variable spread = parallel.run(() -> Variable.of(scalar(1)));
      Optimizer first = place.apply(() -> maker.apply(List.of(spread)));
      descend(first, spread, parallel.replicate(scalar(1)));
      traced(context, g -> descend(first, spread, g), parallel.replicate(scalar(2)));
      traced(context, g -> descend(first, spread, parallel.replicate(g)), scalar(3));

      List<Variable> parts = List.of(variableOn("CPU:1", 1), variableOn("CPU:2", 1));
      Variable packed = context.pack(parts.get(0), parts.get(1));
      Optimizer second = place.apply(() -> maker.apply(List.of(packed)));
      descend(second, packed, scalar(1));
      traced(context, g -> descend(second, packed, g), scalar(2));
      descend(second, packed, scalar(3));
      assertThat(Stream.concat(parallel.unpack(spread).stream(), parts.stream()))
          .allSatisfy(
              part -> assertThat(part.floatValue()).isCloseTo(alone.floatValue(), within(1e-6f)));
    }
  }

  private static void traced(Context context, Consumer<Tensor> step, Tensor gradient) {
    Tensor same =
        context
            .jit(
                (Tensor g) -> {
                  step.accept(g);
                  return g;
                })
            .apply(gradient);
    assertThat(same.shape()).isEqualTo(gradient.shape());
  }
}
