package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.M;
import static dev.pantograph.test.Fixtures.SCALAR;
import static dev.pantograph.test.Fixtures.assertFails;
import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.function;
import static dev.pantograph.test.Fixtures.register;
import static dev.pantograph.test.Fixtures.resultOf;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.test.Fixtures.untilBlocked;
import static dev.pantograph.test.Fixtures.vector;
import static dev.pantograph.test.Fixtures.waitUntil;
import static dev.pantograph.tracing.Ops.allGather;
import static dev.pantograph.tracing.Ops.allReduce;
import static dev.pantograph.tracing.Ops.broadcastFrom;
import static dev.pantograph.tracing.Ops.cond;
import static dev.pantograph.tracing.Ops.onDevice;
import static dev.pantograph.tracing.Ops.op;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.whileLoop;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.ParallelDevice;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.RawOp;
import dev.pantograph.tracing.Reducer;
import dev.pantograph.tracing.Tensor;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class CollectiveTest extends WithDevices {
  private final ParallelDevice parallel = ParallelDevice.create(context, "CPU:0", "GPU:0");

  private Tensor pair(float a, float b) {
    return parallel.pack(scalar(a), scalar(b));
  }

  private void assertParts(Tensor tensor, float... expected) {
    ParallelDeviceTest.assertParts(parallel, tensor, expected);
  }

  /** TensorFlow's op, with a group and keys that are written out. */
  private static RawOp reduce(Tensor x, int groupSize, String merge) {
    return op("CollectiveReduceV2")
        .input(x, Tensor.scalar(groupSize), Tensor.scalar(1), Tensor.scalar(1))
        .attr("merge_op", merge)
        .attr("final_op", "Id");
  }

  private static Tensor sumAmong(int groupSize, Tensor x) {
    return reduce(x, groupSize, "Add").execute().get(0);
  }

  @Test
  void aSumReachesEveryComponent() {
    eagerAndTraced(Ops::allReduce, pair(1, 2), sum -> assertParts(sum, 3, 3));
    eagerAndTraced(x -> sumAmong(2, x), pair(1, 2), sum -> assertParts(sum, 3, 3));
  }

  @Test
  void anAsyncContextDoesNotDeadlock() {
    Context async = open(Context.builder().async(true));
    ParallelDevice device = ParallelDevice.create(async, "CPU:0", "CPU:1");
    ParallelDeviceTest.assertParts(device, allReduce(device.pack(scalar(1), scalar(2))), 3, 3);
  }

  @Test
  void aFunctionHoldsAReduction() {
    context.addFunction(function("product", SCALAR, x -> allReduce(x, Reducer.PRODUCT)));
    assertParts(context.execute("product", pair(7, 9)).get(0), 63, 63);
  }

  private Supplier<Tensor> guardedSum(boolean first, boolean second) {
    String name =
        register(
            context,
            """
            signature {
              name: 'guarded'
              input_arg { name: 'x' type: DT_FLOAT }
              input_arg { name: 'flag' type: DT_BOOL }
              output_arg { name: 'sum' type: DT_FLOAT }
            }
            node_def { name: 'assert' op: 'Assert' input: 'flag' input: 'x' }
            node_def { name: 'two' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_INT32 int_val: 2 } } } }
            node_def {
              name: 'reduce' op: 'CollectiveReduceV2'
              input: 'x' input: 'two:output:0' input: 'two:output:0' input: 'two:output:0' input: '^assert'
              attr { key: 'merge_op' value { s: 'Add' } }
              attr { key: 'final_op' value { s: 'Id' } }
            }
            ret { key: 'sum' value: 'reduce:data:0' }
            """);
    return () ->
        context
            .execute(name, pair(1, 2), parallel.pack(Tensor.scalar(first), Tensor.scalar(second)))
            .get(0);
  }

  @Test
  void anAssertionGuardsASum() {
    assertParts(guardedSum(true, true).get(), 3, 3);
  }

  @Test
  void aFailedAssertionReleasesTheOtherSideAndTheContextRecovers() {
    for (int round = 0; round < 50; round++) {
      assertInvalid(guardedSum(round % 2 == 0, round % 2 == 1)::get, "assertion failed");
      assertIdle();
      assertParts(guardedSum(true, true).get(), 3, 3);
    }
  }

  @Test
  void anAbortEndsCollectivesUntilItIsReset() {
    Tensor waiting = context.newAsyncExecutor().call(() -> sumAmong(2, scalar(1)));
    waitUntil(() -> context.cacheStats().activeRendezvous() > 0);
    context.abortCollectives(Code.UNAVAILABLE, "peer down");
    assertFails(Code.UNAVAILABLE, waiting::floatValue, "peer down");
    assertFails(Code.UNAVAILABLE, () -> allReduce(pair(1, 2)), "peer down");
    assertFails(Code.UNAVAILABLE, context::await);
    context.resetCollectives();
    assertParts(allReduce(pair(1, 2)), 3, 3);
    assertIdle();
  }

  @Test
  void aMissingMemberTimesOut() {
    assertFails(
        Code.DEADLINE_EXCEEDED,
        () ->
            context.call(
                () -> reduce(scalar(1), 2, "Add").attr("timeout_seconds", 0.02f).execute()),
        "group 1");
    assertFails(
        Code.DEADLINE_EXCEEDED,
        () ->
            open(Context.builder().collectiveTimeout(Duration.ofMillis(20)))
                .call(() -> sumAmong(2, scalar(1))),
        "20 ms");
    assertIdle();
  }

  @Test
  void aComponentThatSkipsACollectiveIsAnErrorAtOnce() {
    assertFails(
        Code.FAILED_PRECONDITION,
        () ->
            context
                .jit((Tensor x) -> cond(x.gt(0), () -> allReduce(x), () -> x))
                .apply(pair(1, -1)),
        "component 1");
    assertIdle();
  }

  @Test
  void misuseIsNamed() {
    assertFails(Code.FAILED_PRECONDITION, () -> allReduce(M), "parallel device");
    assertFails(
        Code.FAILED_PRECONDITION,
        () -> context.jit((Tensor x) -> allReduce(x)).apply(M),
        "parallel device");
    assertInvalid(() -> allReduce(parallel.pack(vector(1), vector(1, 2))), "f32[1]", "f32[2]");
    assertInvalid(() -> broadcastFrom(pair(1, 2), 2), "source");
    assertIdle();
  }

  private static Arguments row(
      String name, Fn<Tensor, Tensor> collective, float[] result, float[] gradient) {
    return Arguments.of(Named.of(name, collective), result, gradient);
  }

  /** On {[1, 0], [3, 4]}; the gradient is that of the results weighted by {1, 10}. */
  static Stream<Arguments> kinds() {
    return Stream.of(
        row("sum", Ops::allReduce, new float[] {4, 4, 4, 4}, new float[] {11, 11, 11, 11}),
        row(
            "mean",
            x -> allReduce(x, Reducer.MEAN),
            new float[] {2, 2, 2, 2},
            new float[] {5.5f, 5.5f, 5.5f, 5.5f}),
        row(
            "product",
            x -> allReduce(x, Reducer.PRODUCT),
            new float[] {3, 0, 3, 0},
            new float[] {33, 44, 11, 0}),
        row(
            "min",
            x -> allReduce(x, Reducer.MIN),
            new float[] {1, 0, 1, 0},
            new float[] {11, 11, 0, 0}),
        row(
            "max",
            x -> allReduce(x, Reducer.MAX),
            new float[] {3, 4, 3, 4},
            new float[] {0, 0, 11, 11}),
        row(
            "gather",
            x -> square(allGather(x)),
            new float[] {1, 0, 9, 16, 1, 0, 9, 16},
            new float[] {22, 0, 66, 88}),
        row(
            "broadcast",
            x -> broadcastFrom(x, 1),
            new float[] {3, 4, 3, 4},
            new float[] {0, 0, 11, 11}),
        row(
            "in a loop",
            x -> whileLoop(y -> y.sum().lt(10), Ops::allReduce, allReduce(x)),
            new float[] {8, 8, 8, 8},
            new float[] {22, 22, 22, 22}));
  }

  @ParameterizedTest
  @MethodSource("kinds")
  void eachKindHasItsResultAndItsGradient(
      Fn<Tensor, Tensor> collective, float[] result, float[] gradient) {
    Tensor input = parallel.pack(vector(1, 0), vector(3, 4));
    Tensor weights = pair(1, 10);
    // A loop's condition has a value on each component, so only a trace can test it.
    Fn<Tensor, Tensor> traced = context.jit(collective);
    Function<Fn<Tensor, Tensor>, Fn<Tensor, Tensor>> differentiated =
        function ->
            x -> {
              try (GradientTape tape = GradientTape.open()) {
                tape.watch(x);
                return tape.gradient(function.apply(x).mul(weights), x);
              }
            };
    assertParts(traced.apply(input), result);
    eagerAndTraced(differentiated.apply(traced), input, actual -> assertParts(actual, gradient));
  }

  @Test
  void gatheringAndBroadcastingWorkEagerly() {
    assertParts(allGather(pair(1, 2)), 1, 2, 1, 2);
    assertParts(broadcastFrom(pair(1, 2), 0), 1, 1);
  }

  /** In float32, (1e8 + 1) - 1e8 is 0, and (1e8 - 1e8) + 1 is 1. */
  @ParameterizedTest
  @CsvSource({"0, 1, 2", "2, 0, 1", "0, 2, 1"})
  void theOrderOfArrivalDoesNotMatter(int first, int second, int third) {
    float[] values = {1e8f, 1, -1e8f};
    List<CompletableFuture<Tensor>> sums =
        IntStream.of(first, second, third)
            .mapToObj(
                id -> untilBlocked(() -> on("CPU:" + id, () -> sumAmong(3, scalar(values[id])))))
            .toList();
    sums.forEach(sum -> assertValues(resultOf(sum), 0));
  }

  @Test
  void oneFunctionMayHoldEveryMember() {
    List<Tensor> sums =
        context
            .jit(
                (Tensor x) ->
                    List.of(
                        onDevice("CPU:1", () -> sumAmong(2, x)),
                        onDevice("GPU:0", () -> sumAmong(2, x.mul(2)))))
            .apply(scalar(1));
    assertOn("CPU:1", sums.get(0), 3);
    assertOn("GPU:0", sums.get(1), 3);
  }

  @Test
  void theyExportAsTensorFlowsOps() {
    GraphFunction graph = function("all", SCALAR, x -> broadcastFrom(allGather(allReduce(x)), 0));
    assertThat(graph.inputs())
        .extracting(TensorSpec::name)
        .containsExactlyInAnyOrder(
            "input_0",
            "collective_group_size",
            "collective_group_key",
            "collective_instance_key",
            "collective_rank");
    assertThat(
            graph.toLibrary().getFunctionList().stream()
                .flatMap(each -> each.getNodeDefList().stream())
                .map(NodeDef::getOp))
        .contains(
            "CollectiveReduceV2",
            "CollectiveGatherV2",
            "CollectiveBcastSendV2",
            "CollectiveBcastRecvV2");
  }
}
