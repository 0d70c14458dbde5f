package dev.pantograph.conformance;

import static dev.pantograph.conformance.Servers.assertFails;
import static dev.pantograph.tracing.Ops.onDevice;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.whileLoop;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.cluster.Cluster;
import dev.pantograph.cluster.ClusterSpec;
import dev.pantograph.cluster.Worker;
import dev.pantograph.examples.ClusterDigits;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Servers that come late, freeze, die and are replaced. */
@Timeout(120)
class ClusterFaultTest {
  private static final String FIRST = "/job:worker/task:0";
  private static final String SECOND = "/job:worker/task:1";

  private final Context context = Context.create();
  private final List<Worker> workers = new CopyOnWriteArrayList<>();

  @AfterEach
  void close() {
    context.close();
    workers.forEach(Worker::close);
  }

  private Variable variable(String task, float value) {
    return context.call(() -> onDevice(task, () -> Variable.of(Tensor.scalar(value))));
  }

  @Test
  void aServerThatIsLateAndThenFrozenOrSlow() throws Exception {
    int port = Servers.freePort();
    CompletableFuture<Boolean> late =
        CompletableFuture.supplyAsync(
            () -> workers.add(Worker.startOnTrustedNetwork("worker", 0, port)));
    ClusterSpec spec =
        ClusterSpec.of("worker", List.of("127.0.0.1:" + port))
            .withTimeout(Duration.ofSeconds(30), 2);
    Cluster cluster = Cluster.connect(context, spec);
    late.join();
    Variable counter = variable(FIRST, 0);
    counter.assignAdd(Tensor.scalar(1f));
    cluster.checkHealth(FIRST, Duration.ofSeconds(30));
    counter.assignAdd(Tensor.scalar(1f));
    cluster.update(spec.withDeadline(Duration.ofMillis(500)));

    Servers.freeze(workers.get(0));
    assertFails(
        Code.DEADLINE_EXCEEDED,
        () -> cluster.checkHealth(FIRST, Duration.ofMillis(200)),
        "task:0",
        "200 ms");
    assertFails(
        Code.DEADLINE_EXCEEDED, () -> counter.assignAdd(Tensor.scalar(1f)), "task:0", "500 ms");
    Servers.thaw(workers.get(0));
    cluster.update(spec);
    assertThat(counter.floatValue()).as("the write ran at most once").isIn(2f, 3f);

    cluster.update(spec.withDeadline(Duration.ofMillis(500)));
    Fn<Tensor, Tensor> endless = context.jit(x -> whileLoop(y -> y.gt(0), y -> y.mul(1), x));
    assertFails(
        Code.DEADLINE_EXCEEDED,
        () -> context.call(() -> onDevice(FIRST, () -> endless.apply(Tensor.scalar(1f)))),
        "task:0");
  }

  @Test
  @Lengthy
  void aServerThatIsKilledAndReplaced() {
    workers.addAll(Servers.start("worker", 0, 1));
    ClusterSpec spec = ClusterSpec.of("worker", workers.stream().map(Worker::address).toList());
    Cluster cluster = Cluster.connect(context, spec);
    Variable first = variable(FIRST, 1);
    Variable second = variable(SECOND, 2);
    Fn<Tensor, Tensor> sum = context.jit(x -> onDevice(SECOND, () -> x.sum()));
    Tensor large = context.call(() -> onDevice(FIRST, () -> ones(1 << 17).add(1)));
    assertThat(sum.apply(large).floatValue()).isEqualTo(1 << 18);

    workers.get(1).close();
    assertFails(Code.UNAVAILABLE, second::floatValue, "task:1");
    assertFails(
        Code.UNAVAILABLE, () -> cluster.checkHealth(SECOND, Duration.ofSeconds(5)), "task:1");

    workers.add(Worker.startOnTrustedNetwork("worker", 1, workers.get(1).port()));
    assertFails(Code.UNAVAILABLE, second::floatValue, "task:1");
    cluster.update(spec);
    assertThat(first.floatValue()).isEqualTo(1);
    assertFails(Code.UNAVAILABLE, () -> second.assign(Tensor.scalar(0f)), "task:1", "replaced");
    Tensor total = sum.apply(large);
    assertThat(total.floatValue())
        .as("a function reaches a server that joins later")
        .isEqualTo(1 << 18);
    assertThat(
            context.call(() -> onDevice(SECOND, () -> large.add(1)).to(FIRST)).sum().floatValue())
        .isEqualTo(3 << 17);

    Cluster.connect(context, ClusterSpec.of("worker", List.of(workers.get(0).address())));
    assertFails(Code.INVALID_ARGUMENT, () -> variable(SECOND, 1), "no device matches");
    assertFails(Code.FAILED_PRECONDITION, () -> total.add(1), "task:1");
    assertThat(variable(FIRST, 7).floatValue()).isEqualTo(7);
  }

  @Test
  @Lengthy
  void theExampleSurvivesAKillAndLearnsWhatOneDeviceDoes() throws Exception {
    assertThat(new Child().run(ClusterDigits.class, "--trusted-network"))
        .contains("lost a worker: ", "task:1", "resuming from step 40")
        .containsPattern("(0\\.9\\d\\d) on the cluster, \\1 on one device");
  }
}
