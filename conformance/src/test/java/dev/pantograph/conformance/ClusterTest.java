package dev.pantograph.conformance;

import static dev.pantograph.conformance.Servers.assertFails;
import static dev.pantograph.tracing.Ops.allReduce;
import static dev.pantograph.tracing.Ops.check;
import static dev.pantograph.tracing.Ops.mask;
import static dev.pantograph.tracing.Ops.onDevice;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.runOnDevice;
import static dev.pantograph.tracing.Ops.tanh;
import static dev.pantograph.tracing.Ops.whileLoop;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.cluster.Cluster;
import dev.pantograph.cluster.ClusterSpec;
import dev.pantograph.cluster.Coordinator;
import dev.pantograph.cluster.Worker;
import dev.pantograph.cluster.internal.RemoteDevice;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.proto.ClusterDef;
import dev.pantograph.proto.JobDef;
import dev.pantograph.proto.ServerDef;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.runtime.ParallelDevice;
import dev.pantograph.runtime.PlacementPolicy;
import dev.pantograph.runtime.internal.execution.Futures;
import dev.pantograph.runtime.internal.routing.Binding;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The client as task 0 of the job localhost, and two servers as tasks 1 and 2. */
@Timeout(60)
class ClusterTest {
  private static final String T0 = "/job:localhost/replica:0/task:0/device:CPU:0";
  private static final String T1 = "/job:localhost/replica:0/task:1/device:CPU:0";
  private static final String T2 = "/job:localhost/replica:0/task:2/device:CPU:0";
  private static final Tensor M = Tensor.of(new float[][] {{1, 2}, {3, 4}});

  private static List<Worker> workers;
  private Context context;
  private Cluster cluster;

  @BeforeAll
  static void startWorkers() {
    workers = Servers.start("localhost", 1, 2);
  }

  @AfterAll
  static void stopWorkers() {
    workers.forEach(Worker::close);
  }

  private static ServerDef serverDef() {
    return ServerDef.newBuilder()
        .setJobName("localhost")
        .setTaskIndex(0)
        .setProtocol("grpc")
        .setCluster(
            ClusterDef.newBuilder()
                .addJob(
                    JobDef.newBuilder()
                        .setName("localhost")
                        .putTasks(0, "127.0.0.1:1")
                        .putTasks(1, workers.get(0).address())
                        .putTasks(2, workers.get(1).address())))
        .build();
  }

  private void connect(Context.Builder options) {
    Stream.ofNullable(context).forEach(Context::close);
    context = options.build();
    cluster = Cluster.connect(context, ClusterSpec.parse(serverDef().toByteArray()));
  }

  @BeforeEach
  void connectByDefault() {
    connect(Context.builder());
  }

  @AfterEach
  void close() {
    context.close();
  }

  private <R> R on(String device, Supplier<R> body) {
    return context.call(() -> onDevice(device, body));
  }

  private Tensor copy(Tensor tensor, String device) {
    return context.call(() -> tensor.to(device));
  }

  private Variable variable(String device, float value) {
    return on(device, () -> Variable.of(Tensor.scalar(value)));
  }

  private static void assertIsMM(Tensor tensor, String device) {
    assertThat(tensor.device()).hasToString(device);
    assertThat(tensor.toFloatArray()).containsExactly(7, 10, 15, 22);
  }

  @Test
  void aServerDoesNotRegroupArithmetic() {
    Fn<Tensor, Tensor> absorbed = context.jit(x -> onDevice(T1, () -> x.add(1e30).sub(1e30)));
    assertThat(absorbed.apply(M).toFloatArray()).containsOnly(0);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void multipliesOnAServerEvenUnderExplicit(boolean async) {
    connect(Context.builder().async(async).placementPolicy(PlacementPolicy.EXPLICIT));
    assertIsMM(on(T1, () -> M.to(T1).matmul(M.to(T1))), T1);
  }

  @Test
  void copiesInputsFromOtherTasks() {
    Tensor far = copy(M, T2);
    assertIsMM(on(T1, () -> M.matmul(far)), T1);
    assertIsMM(
        on(
            T1,
            () ->
                context
                    .jit((List<Tensor> in) -> in.get(0).matmul(in.get(1)))
                    .apply(List.of(M, far))),
        T1);
  }

  @Test
  void waitsForAnInputBehindOtherCopies() {
    connect(Context.builder().async(true));
    List<Tensor> copies = IntStream.range(0, 51).mapToObj(i -> copy(M, T2)).toList();
    Tensor packed = context.pack(copy(M, T1), copies.get(50));
    assertIsMM(on(T1, () -> context.jit((Tensor x) -> x.matmul(x)).apply(copies.get(50))), T1);
    assertIsMM(context.jit((Tensor x) -> onDevice(T2, () -> x.matmul(x))).apply(packed), T2);
  }

  @Test
  void leavesAPinnedResultThere() {
    Tensor result = context.jit((Tensor x) -> onDevice(T2, () -> x.matmul(x))).apply(M);
    assertThat(result.backingDevice()).hasToString(T2);
    assertIsMM(copy(result, "CPU:0"), T0);
  }

  @Test
  void anUnchangedUpdateKeepsEverything() {
    Tensor before = copy(M, T1);
    Tensor large = on(T1, () -> ones(300, 300).mul(2));
    assertThat(copy(large, T2).sum().floatValue()).isEqualTo(180_000);
    cluster.update(ClusterSpec.of(serverDef()));
    assertIsMM(before.matmul(before), T1);
    assertThat(copy(large, T2).sum().floatValue()).isEqualTo(180_000);
  }

  @Test
  void anUpdateWithAnUnreachableTaskChangesNothing() throws IOException {
    Tensor before = copy(M, T1);
    ClusterSpec broken =
        ClusterSpec.of(serverDef())
            .withTask("localhost", 3, "127.0.0.1:" + Servers.freePort())
            .withTimeout(Duration.ofSeconds(2), 0);
    assertFails(Code.UNAVAILABLE, () -> cluster.update(broken), "task:3");
    cluster.update(ClusterSpec.of(serverDef()));
    assertIsMM(before.matmul(before), T1);
  }

  @Test
  void closesWithWorkInFlight() {
    connect(Context.builder().async(true));
    Tensor last =
        on(
            T1,
            () ->
                Stream.iterate(ones(200, 200), x -> tanh(x.matmul(x)))
                    .skip(20)
                    .findFirst()
                    .orElseThrow());
    context.close();
    assertThat(last.isReady()).isTrue();
    assertFails(Code.FAILED_PRECONDITION, last::toFloatArray, "task:1", "closed");
  }

  private static final String ADD_VARIABLES =
      """
      signature { name: "AddVariablesFunction" input_arg { name: "var" type: DT_RESOURCE } output_arg { name: "sum" type: DT_FLOAT } }
      node_def { name: "read0" op: "ReadVariableOp" input: "var" device: "%s" attr { key: "dtype" value { type: DT_FLOAT } } }
      node_def { name: "read1" op: "ReadVariableOp" input: "var" device: "%s" attr { key: "dtype" value { type: DT_FLOAT } } }
      node_def { name: "read2" op: "ReadVariableOp" input: "var" device: "%s" attr { key: "dtype" value { type: DT_FLOAT } } }
      node_def { name: "add1" op: "Add" input: "read0:value:0" input: "read1:value:0" attr { key: "T" value { type: DT_FLOAT } } }
      node_def { name: "add2" op: "Add" input: "add1:z:0" input: "read2:value:0" attr { key: "T" value { type: DT_FLOAT } } }
      ret { key: "sum" value: "add2:z:0" }
      """
          .formatted(T0, T1, T2);

  @Test
  void packedInputs() {
    connect(Context.builder().async(true));
    Variable packed = context.pack(variable(T1, 1), variable(T2, 2), variable(T0, 3));
    String composite = "/job:localhost/replica:0/task:0/device:COMPOSITE:0";
    assertThat(List.of(packed.device(), packed.backingDevice()))
        .as("D1")
        .containsOnly(DeviceName.parse(composite));

    String name = context.addFunction(ADD_VARIABLES.getBytes(UTF_8));
    assertThat(context.execute(name, packed).get(0).floatValue()).as("D2").isEqualTo(6);
    assertThat(on(T1, () -> context.execute(name, packed)).get(0).floatValue())
        .as("D3")
        .isEqualTo(6);

    JitFunction<Tensor, List<Tensor>> reads =
        context.jit(
            unused ->
                List.of(
                    onDevice(T0, packed::read),
                    onDevice(T1, packed::read),
                    onDevice(T2, packed::read)));
    assertThat(reads.apply(M)).as("D4").map(Tensor::floatValue).containsExactly(3f, 1f, 2f);
    assertThat(
            reads
                .traceFor(M)
                .toFunctionDef()
                .getArgAttrOrThrow(1)
                .getAttrOrThrow("_composite_device")
                .getS()
                .toStringUtf8())
        .as("D5")
        .isEqualTo(composite);

    context.run(() -> runOnDevice(composite, () -> packed.assignAdd(Tensor.scalar(10f))));
    assertThat(reads.apply(M)).as("D6").map(Tensor::floatValue).containsExactly(13f, 11f, 12f);

    Variable partial = context.pack(variable(T1, 1), variable(T2, 2));
    assertThat(partial.device().toString()).as("D6").endsWith("COMPOSITE:1");
    assertFails(Code.INVALID_ARGUMENT, () -> context.execute(name, partial), "no component");
  }

  @Test
  void aFunctionOverThreeTasks() {
    Variable two = variable(T2, 2);
    Fn<Tensor, Tensor> function =
        context.jit(
            flag -> {
              runOnDevice(T2, () -> check(flag, "the part on task 2 fails"));
              Tensor value = onDevice(T2, two::read);
              return onDevice("/job:localhost/task:1/device:CPU:0", () -> value.add(value)).to(T0);
            });
    assertThat(function.apply(Tensor.scalar(true)).floatValue()).isEqualTo(4);
    assertFails(
        Code.INVALID_ARGUMENT,
        () -> function.apply(Tensor.scalar(false)).floatValue(),
        "task:2",
        "the part on task 2 fails");
    assertThat(context.cacheStats().activeRendezvous()).isZero();
  }

  @Test
  void aParallelDeviceOverTasks() {
    ParallelDevice parallel = ParallelDevice.create(context, T1, T2);
    Tensor x = parallel.pack(Tensor.scalar(3f), Tensor.scalar(-2f));
    Variable variable = parallel.run(() -> Variable.of(Tensor.scalar(20f)));
    variable.assignAdd(x);
    assertThat(parallel.unpack(variable.read())).map(Tensor::floatValue).containsExactly(23f, 18f);
    for (int i = 0; i < 100; i++) {
      assertThat(parallel.unpack(x.mul(x))).map(Tensor::floatValue).containsExactly(9f, 4f);
    }
    List<Tensor> sums =
        parallel.unpack(context.jit((Tensor each) -> allReduce(each.mul(2)).add(1)).apply(x));
    assertThat(sums).map(Tensor::floatValue).containsExactly(3f, 3f);
    assertThat(sums).map(sum -> sum.device().toString()).containsExactly(T1, T2);
  }

  @Test
  void loopsRunOnAServerOrAcrossIt() {
    Fn<Tensor, Tensor> collatz =
        x -> {
          Tensor steps = Tensor.scalar(0);
          for (Tensor n = x; n.gt(1).isTrue(); steps = steps.add(1)) {
            n = n.floorMod(2).eq(0).isTrue() ? n.floorDiv(2) : n.mul(3).add(1);
          }
          return steps;
        };
    assertThat(on(T1, () -> context.jit(collatz).apply(Tensor.scalar(27))).intValue())
        .isEqualTo(111);
    assertThat(
            context
                .jit(
                    (Tensor x) ->
                        whileLoop(y -> y.lt(100), y -> onDevice(T2, () -> y.mul(3)).to(T0), x))
                .apply(Tensor.scalar(2f))
                .floatValue())
        .isEqualTo(162);
  }

  @Test
  void aLargeTensorGoesOutAcrossAndBack() {
    Tensor large = RandomKey.of(1).normal(3 << 20);
    Tensor there = copy(large, T1);
    for (int i = 0; i < 2; i++) {
      assertThat(Arrays.equals(copy(there, T2).toFloatArray(), large.toFloatArray())).isTrue();
    }
    assertThat(Arrays.equals(there.toFloatArray(), large.toFloatArray())).isTrue();
  }

  @Test
  void stringsAndDataDependentShapesTravel() {
    assertThat(copy(Tensor.of(new String[] {"a", "bc"}), T1).toByteStrings())
        .isDeepEqualTo(new byte[][] {{'a'}, {'b', 'c'}});
    assertThat(on(T1, () -> mask(M.reshape(-1), M.reshape(-1).gt(1))).shape())
        .isEqualTo(Shape.of(3));
  }

  @Test
  void pastTheProtocolsLimitTheErrorSaysSo() {
    Variable huge = on(T1, () -> Variable.uninitialized(TensorSpec.of(DType.FLOAT32, 1 << 29)));
    assertFails(Code.RESOURCE_EXHAUSTED, huge::toString, "task:1", "2 GiB");
  }

  @Test
  void anIdleContextIsKeptAlive() {
    cluster =
        Cluster.connect(context, ClusterSpec.of(serverDef()).withKeepAlive(Duration.ofSeconds(2)));
    Variable kept = variable(T1, 5);
    // There are four in each period.
    awaitRenewals(9);
    assertThat(kept.floatValue()).isEqualTo(5);
  }

  @Test
  void whatIsCollectedHereIsDeletedThere() {
    GraphFunction function =
        context.jit((Tensor x) -> x.mul(x).sub(77)).trace(TensorSpec.of(DType.FLOAT32, 2, 2));
    context.addFunction(function);
    assertThat(on(T1, () -> context.execute(function.name(), M)).get(0).toFloatArray())
        .containsExactly(-76, -73, -68, -61);
    context.removeFunction(function.name());
    context.clearCaches();
    Waiting.until(
        "the tensors are collected",
        () -> {
          System.gc();
          return context.liveBytes() == 0;
        });
    awaitRenewals(2);
    // A server refuses to free a tensor twice, or to run a function that it has removed.
    context.addFunction(function);
    assertThat(on(T1, () -> context.execute(function.name(), M)).get(0).toFloatArray())
        .containsExactly(-76, -73, -68, -61);
  }

  @Test
  void tfConfigNamesTheServersAndTheClient() {
    cluster =
        Cluster.connect(
            context,
            ClusterSpec.fromTfConfig(
                """
                {"cluster": {"chief": ["127.0.0.1:1"], "localhost": {"2": "%s"}}, "task": {"type": "chief", "index": 0}}\
                """
                    .formatted(workers.get(1).address())));
    assertThat(cluster.tasks()).containsExactly("/job:localhost/replica:0/task:2");
    assertIsMM(on(T2, () -> M.matmul(M)), T2);
    assertFails(Code.INVALID_ARGUMENT, () -> copy(M, T1), "no device matches");
  }

  @Test
  void badDescriptionsAreRefused() {
    assertFails(
        Code.INVALID_ARGUMENT, () -> ClusterSpec.parse(new byte[] {-1, -1}), "not a ServerDef");
    assertFails(Code.INVALID_ARGUMENT, () -> ClusterSpec.fromTfConfig("[1"), "TF_CONFIG");
    assertFails(Code.INVALID_ARGUMENT, () -> ClusterSpec.fromTfConfig("{}"), "cluster");
    assertFails(
        Code.INVALID_ARGUMENT, () -> ClusterSpec.of("worker", List.of("no port")), "host:port");
    assertFails(
        Code.INVALID_ARGUMENT,
        () -> Cluster.connect(context, ClusterSpec.of("worker", List.of(workers.get(0).address()))),
        "another task");
    assertFails(
        Code.UNAVAILABLE,
        () -> Worker.startOnTrustedNetwork("worker", 0, workers.get(0).port()),
        "not free");
  }

  @Test
  void coordinationIsOffByDefault() {
    assertFails(Code.FAILED_PRECONDITION, cluster::coordinator, "coordination is off");
  }

  @Test
  void clientsCoordinate() {
    try (Worker leader = Servers.start("worker", 0);
        Worker follower = Servers.start("worker", 1);
        Context other = Context.create()) {
      ClusterSpec spec = ClusterSpec.of("worker", List.of(leader.address(), follower.address()));
      Coordinator first =
          Cluster.connect(context, spec.withCoordination("client", 0, 2)).coordinator();
      Coordinator second =
          Cluster.connect(other, spec.withCoordination("client", 1, 2)).coordinator();

      CompletableFuture<String> waiting =
          CompletableFuture.supplyAsync(() -> second.get("key", Duration.ZERO));
      first.put("key", "value");
      assertThat(waiting.join()).as("H12").isEqualTo("value");
      assertFails(Code.ALREADY_EXISTS, () -> second.put("key", "again"));
      second.delete("key");
      assertFails(Code.DEADLINE_EXCEEDED, () -> first.get("key", Duration.ofMillis(200)), "'key'");

      CompletableFuture<Void> arrived =
          CompletableFuture.runAsync(() -> second.barrier("both", Duration.ofSeconds(20)));
      first.barrier("both", Duration.ofSeconds(20));
      arrived.join();
      assertFails(Code.DEADLINE_EXCEEDED, () -> first.barrier("alone", Duration.ofMillis(200)));

      assertThat(first.states("client", 0, 1))
          .allMatch(state -> state.connected() && state.error().isEmpty());
      second.reportError(Code.INTERNAL, "out of coffee");
      List<Coordinator.TaskState> states = first.states("client", 1, 0);
      assertFails(
          Code.INTERNAL,
          () -> {
            throw states.get(0).error().orElseThrow();
          },
          "out of coffee");
      assertThat(states.get(1).error()).as("H11").isEmpty();
      assertFails(Code.INVALID_ARGUMENT, () -> first.states("client", 2));

      CompletableFuture<String> forever =
          CompletableFuture.supplyAsync(() -> first.get("never", Duration.ZERO));
      leader.close();
      assertFails(Code.UNAVAILABLE, () -> Futures.join(forever));
    }
  }

  private void awaitRenewals(int count) {
    RemoteDevice device =
        (RemoteDevice)
            context.call(
                () -> Binding.current().router().devices().matching(DeviceName.parse(T1)).get(0));
    long target = device.renewals() + count;
    Waiting.until("the server has answered", () -> device.renewals() >= target);
  }
}
