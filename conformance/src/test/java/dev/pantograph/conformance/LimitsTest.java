package dev.pantograph.conformance;

import static dev.pantograph.conformance.Models.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.runtime.CancellationManager;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TensorList;
import dev.pantograph.tracing.TracingContext;
import dev.pantograph.tracing.Transforms;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What is too large, too deep or endless is refused or stopped, and says why. */
class LimitsTest {
  private static final Duration SHORT = Duration.ofMillis(200);

  @Test
  void hostileInputIsRefusedInASmallHeap(@TempDir Path folder) throws Exception {
    String report = new Child().option("-Xmx256m").run(Hostile.class, folder.toString());

    assertThat(report.lines().filter(line -> line.startsWith("> ")))
        .zipSatisfy(
            List.of(
                "a huge constant: RESOURCE_EXHAUSTED .*no room for 2000000000 elements.*",
                "a constant past any array: RESOURCE_EXHAUSTED .*that a tensor can hold.*",
                "a huge result: RESOURCE_EXHAUSTED .*no room for 1000000000 elements.*",
                "too many axes: INVALID_ARGUMENT .*at most 64 axes.*",
                "countless results: INVALID_ARGUMENT .*cannot make 1073741824 parts.*",
                "recursion: UNIMPLEMENTED .*Recursion is not supported.*",
                "deep calls: RESOURCE_EXHAUSTED .*more than 100 deep.*",
                "calls that double: RESOURCE_EXHAUSTED .*1000000 nodes.*",
                "deep text: INVALID_ARGUMENT .*nested too deep.*",
                "recursion in Java: RESOURCE_EXHAUSTED .*Hostile.java.*recursion.*",
                "a huge header: DATA_LOSS .*huge.npy.*shorter than its header.*",
                "objects: INVALID_ARGUMENT .*Python objects.*",
                "an archive that expands: RESOURCE_EXHAUSTED .*bomb.npz.*expands.*",
                "an archive that hides its size: DATA_LOSS .*bomb.npz.*longer than its header.*",
                "a huge graph: RESOURCE_EXHAUSTED .*saved_model.pb.*2 GiB.*",
                "a huge index: RESOURCE_EXHAUSTED .*huge.index.*no room.*",
                "huge weights: DATA_LOSS .*8 bytes are not the contents.*",
                "ONNX functions that double: RESOURCE_EXHAUSTED .*1000000 nodes.*",
                "deep ONNX functions: RESOURCE_EXHAUSTED .*more than 100 deep.*",
                "a billion pixels: RESOURCE_EXHAUSTED .*claims 1024000000 pixels.*",
                "pixels past the heap: RESOURCE_EXHAUSTED .*no room for an image.*",
                "afterwards: 4.0"),
            (line, pattern) -> assertThat(line).matches("> " + pattern));
  }

  @Test
  @Lengthy
  void aChainOf100000NodesOverflowsNoStack() {
    TracingContext trace = TracingContext.create("chain");
    Tensor x = trace.addParameter(TensorSpec.of(DType.FLOAT64, 3));
    GraphFunction chain =
        trace.finish(
            trace.call(
                () -> {
                  Tensor y = x;
                  for (int i = 0; i < 50_000; i++) {
                    y = y.add(x).neg();
                  }
                  return y;
                }));
    assertThat(chain.toFunctionDef().getNodeDefCount()).isGreaterThanOrEqualTo(100_000);
    Tensor input = Tensor.of(new double[] {1, 2, 3});

    try (Context context = Context.create();
        GradientTape tape = GradientTape.open()) {
      context.addFunction(chain.toFunctionDef().toByteArray());
      assertThat(context.execute("chain", input).get(0).toDoubleArray()).containsExactly(1, 2, 3);
      tape.watch(input);
      Tensor total = context.execute("chain", input).get(0).sum();
      assertThat(tape.gradients(total, List.of(input)).find(input).orElseThrow().toDoubleArray())
          .containsExactly(1, 1, 1);
    }
  }

  private static Tensor endless(Tensor x, String device) {
    return Ops.whileLoop(y -> y.ge(0), y -> Ops.onDevice(device, () -> Ops.abs(y.neg())), x);
  }

  static Stream<Named<Consumer<Context>>> endlessLoops() {
    Tensor one = Tensor.scalar(1f);
    BiConsumer<Context, String> call =
        (context, device) -> context.jit((Tensor x) -> endless(x, device)).apply(one).floatValue();
    return Stream.of(
        Named.of("compiled", context -> call.accept(context, "")),
        Named.of("over two devices", context -> call.accept(context, "CPU:1")),
        Named.of("eager", context -> context.run(() -> endless(one, ""))),
        Named.of(
            "interpreted",
            unused -> {
              try (Context context = Context.builder().interpreted(true).build()) {
                call.accept(context, "");
              }
            }));
  }

  @ParameterizedTest
  @MethodSource("endlessLoops")
  void anEndlessLoopStops(Consumer<Context> loop) {
    try (Context context = Context.builder().cpuDevices(2).build()) {
      assertStops(() -> loop.accept(context));
    }
  }

  @Test
  void anEndlessLoopOnTheGpuStops() {
    try (Context context = Gpu.options().build()) {
      Fn<Tensor, Tensor> loop = context.jit(x -> endless(x, ""));
      assertStops(() -> Gpu.on(context, () -> loop.apply(Tensor.scalar(1f))));
    }
  }

  @Test
  void aDeadlineEndsAQueuedLoopAndTheWaitForIt() {
    try (Context context = Context.builder().async(true).build()) {
      Fn<Tensor, Tensor> loop = context.jit(x -> endless(x, ""));
      Models.assertFails(
          Code.DEADLINE_EXCEEDED,
          () ->
              CancellationManager.withTimeout(SHORT)
                  .run(() -> loop.apply(Tensor.scalar(1f)).floatValue()),
          "200 ms");
      Models.assertFails(Code.DEADLINE_EXCEEDED, context::await, "200 ms");
    }
  }

  private static void assertStops(Runnable loop) {
    Executor soon = CompletableFuture.delayedExecutor(SHORT.toMillis(), TimeUnit.MILLISECONDS);
    Models.assertFails(
        Code.DEADLINE_EXCEEDED, () -> CancellationManager.withTimeout(SHORT).run(loop), "200 ms");

    CancellationManager manager = new CancellationManager();
    soon.execute(manager::cancel);
    Models.assertFails(Code.CANCELLED, () -> manager.run(loop), "cancelled");

    soon.execute(Thread.currentThread()::interrupt);
    Models.assertFails(Code.CANCELLED, loop::run, "interrupted");
    assertThat(Thread.interrupted()).isTrue();
  }

  /** Kernels are made of templates and numbers, so a name has no way into one. */
  @ParameterizedTest
  @ValueSource(strings = {"CPU:0", "GPU:0"})
  void namesFromAFileStayOutOfGeneratedCode(String device) {
    String name = "*/\"};#error;[L<init>.\\%s${x}\u00e9";
    FunctionDef function =
        Hostile.function(name, NodeDef.newBuilder().setName(name).setOp("Cosh").addInput("x"));
    try (Context context = (device.startsWith("GPU") ? Gpu.options() : Context.builder()).build()) {
      context.addFunction(function);
      Tensor result =
          context.call(
              () -> Ops.onDevice(device, () -> context.execute(name, Ops.zeros(70)).get(0)));
      assertThat(result.toFloatArray()).containsOnly(1f);
    }
  }

  /** Fills its heap in each way that a loop can, and then goes on working. */
  static final class Glutton {
    public static void main(String[] arguments) {
      try (Context context = Context.builder().cpuDevices(2).build()) {
        Fn<Tensor, Tensor> collecting =
            x -> {
              TensorList all = TensorList.empty();
              while (x.max().ge(0).isTrue()) {
                x = x.add(1);
                all = all.append(x);
              }
              return all.stack();
            };
        Fn<Tensor, Tensor> endless =
            x -> Ops.whileLoop(y -> y.max().ge(0), y -> Ops.exp(y.neg()), x).sum();
        for (Fn<Tensor, Tensor> function : List.of(collecting, Transforms.grad(endless))) {
          for (Tensor x : List.of(Ops.zeros(20_000), Ops.zeros(40))) {
            assertFails(Code.RESOURCE_EXHAUSTED, () -> context.jit(function).apply(x), "-Xmx");
          }
        }
        JitFunction<Tensor, Tensor> next = context.jit(x -> Ops.tanh(x).sum());
        next.warmUp(Ops.zeros(1000));
        System.out.println("then " + next.apply(Ops.zeros(1000)));
      }
    }

    private Glutton() {}
  }

  @Test
  @Lengthy
  void aLoopThatFillsTheHeapIsAnOrdinaryError() throws Exception {
    assertThat(
            new Child()
                .option("-Xmx48m")
                .option("-XX:+UseSerialGC")
                .option("--add-modules=jdk.incubator.vector")
                .run(Glutton.class))
        .contains("then 0.0")
        .doesNotContain("OutOfMemoryError");
  }
}
