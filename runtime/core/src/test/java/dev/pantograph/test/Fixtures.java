package dev.pantograph.test;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.rewrite.Preparation;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.internal.execution.Futures;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TracingContext;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Values and assertions that many tests share. */
final class Fixtures {
  static final Tensor M = Tensor.of(new float[][] {{1, 2}, {3, 4}});

  static final TensorSpec SCALAR = TensorSpec.of(DType.FLOAT32);

  private Fixtures() {}

  static Tensor vector(float... values) {
    return Tensor.of(values);
  }

  static Tensor scalar(float value) {
    return Tensor.scalar(value);
  }

  static void assertValues(Tensor actual, float... expected) {
    assertThat(actual.toFloatArray()).containsExactly(expected);
  }

  /** That a tensor is the product of {@link #M} with itself. */
  static void assertIsMM(Tensor actual) {
    assertThat(actual.shape()).isEqualTo(Shape.of(2, 2));
    assertValues(actual, 7, 10, 15, 22);
  }

  static void assertFails(Code code, ThrowingCallable action, String... fragments) {
    assertThatThrownBy(action)
        .isInstanceOfSatisfying(
            PantographException.class,
            failure -> {
              assertThat(failure.code()).as(failure.getMessage()).isEqualTo(code);
              Stream.of(fragments).forEach(assertThat(failure.getMessage())::contains);
            });
  }

  static void assertInvalid(ThrowingCallable action, String... fragments) {
    assertFails(Code.INVALID_ARGUMENT, action, fragments);
  }

  /** A function of one tensor, under a given name. */
  static GraphFunction function(String name, TensorSpec input, UnaryOperator<Tensor> body) {
    TracingContext trace = TracingContext.create(name);
    Tensor x = trace.addParameter(input);
    return trace.finish(trace.call(() -> body.apply(x)));
  }

  /** The graph of a function of one float32 tensor. */
  static Graph graphOf(UnaryOperator<Tensor> body, long... sizes) {
    return ((ExportedFunction) function("f", TensorSpec.of(DType.FLOAT32, sizes), body)).graph();
  }

  /** A graph as the compiler lowers it, for the types of its parameters and one thread. */
  static Graph prepared(Graph graph) {
    return Preparation.prepare(
        graph, Operand.typesOf(graph.parameters()), Target.ofThreads(1, () -> true));
  }

  /** With those in its regions. */
  static Stream<Node> nodesOf(Graph graph) {
    return graph.nodes().stream()
        .flatMap(
            node ->
                Stream.concat(
                    Stream.of(node), node.op().regions().stream().flatMap(Fixtures::nodesOf)));
  }

  /** Registers a function in text form, and gives its name. */
  static String register(Context context, String text) {
    return context.addFunction(text.getBytes(UTF_8));
  }

  /** The messages that Pantograph logs while an action runs. */
  static List<String> logged(Runnable action) {
    List<String> messages = new CopyOnWriteArrayList<>();
    Logger logger = Logger.getLogger("dev.pantograph");
    logger.setFilter(entry -> !messages.add(entry.getMessage()));
    try {
      action.run();
    } finally {
      logger.setFilter(null);
    }
    return messages;
  }

  /** Runs {@code body} on so many threads, which start together, and fails if any of them does. */
  static void inParallel(int threads, IntConsumer body) {
    CyclicBarrier start = new CyclicBarrier(threads);
    ExecutorService pool = Executors.newFixedThreadPool(threads);
    try {
      List<Future<Boolean>> results =
          IntStream.range(0, threads)
              .mapToObj(
                  thread ->
                      pool.submit(
                          () -> {
                            start.await();
                            body.accept(thread);
                            return true;
                          }))
              .toList();
      for (Future<Boolean> result : results) {
        result.get(2, TimeUnit.MINUTES);
      }
    } catch (ExecutionException | InterruptedException | TimeoutException e) {
      throw new AssertionError(e.getCause() == null ? e : e.getCause());
    } finally {
      pool.shutdownNow();
    }
  }

  /** Collects garbage until a condition holds, or long after it should have. */
  static boolean collectUntil(BooleanSupplier condition) {
    for (int round = 0; round < 100 && !condition.getAsBoolean(); round++) {
      System.gc();
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(10));
    }
    return condition.getAsBoolean();
  }

  /** Waits for something that another thread is about to do. */
  static void waitUntil(BooleanSupplier condition) {
    for (long start = System.nanoTime(); !condition.getAsBoolean(); ) {
      assertThat(System.nanoTime() - start)
          .as("time waited")
          .isLessThan(TimeUnit.SECONDS.toNanos(30));
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
    }
  }

  /** Starts {@code body} on a thread of its own, and returns once that has blocked or ended. */
  static <R> CompletableFuture<R> untilBlocked(Supplier<R> body) {
    AtomicReference<Thread> thread = new AtomicReference<>();
    CompletableFuture<R> result =
        CompletableFuture.supplyAsync(body, task -> thread.set(new Thread(task)));
    thread.get().start();
    waitUntil(
        () ->
            result.isDone()
                || Set.of(Thread.State.WAITING, Thread.State.TIMED_WAITING)
                    .contains(thread.get().getState()));
    return result;
  }

  /** The result of a future, or whatever failed it. */
  static <R> R resultOf(CompletableFuture<R> future) {
    return Futures.join(future);
  }
}
