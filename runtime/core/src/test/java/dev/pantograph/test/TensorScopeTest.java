package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.assertFails;
import static dev.pantograph.test.Fixtures.inParallel;
import static dev.pantograph.test.Fixtures.resultOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.runtime.OpExecutor;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Spec;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TensorList;
import dev.pantograph.tracing.TensorScope;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.dispatch.ScopedHandle;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A scope reuses the memory of results, and yet no tensor ever shows another's numbers. */
class TensorScopeTest extends WithContext {
  private static final int SIZE = 1 << 15;

  private final Tensor ones = Ops.ones(SIZE);
  private final Fn<Tensor, Tensor> twice = context.jit(x -> x.mul(2));
  private final Fn<Tensor, Tensor> negate = context.jit(x -> x.neg());

  record Pair(Tensor first, List<Tensor> rest) {}

  record Store(Variable variable) {
    Tensor scaled(@Spec(shape = -1) Tensor x) {
      variable.assign(x.mul(x.size().cast(DType.FLOAT32).div(SIZE)));
      return x.max();
    }
  }

  private <R> R scoped(Function<TensorScope, R> body) {
    try (TensorScope scope = TensorScope.open()) {
      return context.call(() -> body.apply(scope));
    }
  }

  /** Writes into whatever memory has been given back. */
  private void overwrite() {
    List<Tensor> results =
        scoped(scope -> IntStream.range(0, 8).mapToObj(i -> negate.apply(ones)).toList());
    assertThat(results).hasSize(8);
  }

  private static void assertAll(Tensor tensor, float value) {
    assertThat(tensor.toFloatArray()).isNotEmpty().containsOnly(value);
  }

  private static void assertEnded(ThrowingCallable use) {
    assertFails(Code.FAILED_PRECONDITION, use, "TensorScope", "keep");
  }

  private static Object memoryOf(Tensor result) {
    return ((ScopedHandle) result).scoped().read(Datum::storage);
  }

  @Test
  void theNextResultTakesTheMemoryOfOneThatWasReadAndUsed() {
    Object first =
        scoped(
            scope -> {
              Tensor y = twice.apply(ones);
              assertAll(y, 2);
              assertThat(y.sum().floatValue()).isEqualTo(2 * SIZE);
              return memoryOf(y);
            });
    assertThat(this.<Object>scoped(scope -> memoryOf(ones.add(1)))).isSameAs(first);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 300, SIZE})
  void everyUseAfterTheScopeIsAnError(int size) {
    Tensor x = Ops.ones(size);
    for (Tensor y : scoped(scope -> List.of(twice.apply(x), x.add(1)))) {
      assertThat(y.shape()).isEqualTo(x.shape());
      assertThat(y.toString()).contains("closed TensorScope");
      assertFails(Code.FAILED_PRECONDITION, () -> assertAll(y, 2), "TensorScopeTest.java:");
      assertEnded(() -> y.add(1).toFloatArray());
      assertEnded(() -> twice.apply(y));
      assertEnded(() -> Variable.of(y));
      assertEnded(() -> context.jit((Tensor z) -> z.add(y)).apply(x));
      assertEnded(() -> scoped(scope -> scope.keep(y)));
      assertEnded(() -> resultOf(CompletableFuture.supplyAsync(y::toFloatArray)));
    }
  }

  @Test
  void keepMovesAStructureOutByOneScope() {
    Pair pair =
        scoped(
            outer -> {
              Pair inner =
                  scoped(scope -> scope.keep(new Pair(twice.apply(ones), List.of(ones.add(2)))));
              overwrite();
              assertAll(inner.first(), 2);
              assertAll(outer.keep(inner.rest().get(0)), 3);
              return inner;
            });
    overwrite();
    assertEnded(pair.first()::toFloatArray);
    assertAll(pair.rest().get(0), 3);
  }

  /** Each takes a result, and gives a way to get its elements later. */
  static Stream<Named<BiFunction<Context, Tensor, Supplier<Tensor>>>> holders() {
    return Stream.of(
        Named.of("a view", (context, y) -> constantly(y.reshape(-1, 2))),
        Named.of(
            "a function that returns its argument",
            (context, y) -> constantly(context.jit((Tensor x) -> x.reshape(2, -1)).apply(y))),
        Named.of("a variable", (context, y) -> Variable.of(y)::read),
        Named.of(
            "a traced assignment",
            (context, y) -> {
              Variable variable = Variable.of(Ops.zerosLike(y));
              assertAll(
                  context
                      .jit(
                          (Tensor x) -> {
                            variable.assign(x);
                            return x.max();
                          })
                      .apply(y),
                  2);
              return variable::read;
            }),
        Named.of(
            "an assignment of arithmetic that known sizes do away with",
            (context, y) -> {
              Variable variable = Variable.of(Ops.zerosLike(y));
              assertAll(context.function(new Store(variable), "scaled").call(y), 2);
              return variable::read;
            }),
        Named.of("a list", (context, y) -> TensorList.empty(DType.FLOAT32).append(y)::stack),
        Named.of(
            "a trace",
            (context, y) -> {
              Fn<Tensor, Tensor> times = context.jit(x -> x.mul(y));
              assertAll(times.apply(Tensor.scalar(1f)), 2);
              return () -> times.apply(Tensor.scalar(1f));
            }),
        Named.of(
            "a tape",
            (context, y) -> {
              Variable ones = Variable.of(Ops.onesLike(y));
              GradientTape tape = GradientTape.open();
              Tensor loss = ones.mul(y).sum();
              return () -> {
                try (tape) {
                  return tape.gradients(loss, ones).get(ones);
                }
              };
            }),
        Named.of(
            "a queued op",
            (context, y) -> {
              try (OpExecutor executor = context.newAsyncExecutor()) {
                return constantly(executor.call(() -> y.reshape(-1, 4)));
              }
            }));
  }

  private static Supplier<Tensor> constantly(Tensor tensor) {
    return () -> tensor;
  }

  @ParameterizedTest
  @MethodSource("holders")
  void whatHoldsAResultKeepsItsElements(BiFunction<Context, Tensor, Supplier<Tensor>> holder) {
    Supplier<Tensor> later = scoped(scope -> holder.apply(context, twice.apply(ones)));
    resultOf(CompletableFuture.runAsync(this::overwrite));
    assertAll(later.get(), 2);
  }

  @Test
  void aTapeOutlivesAScopeWithinIt() {
    Variable weights = Variable.of(ones);
    try (GradientTape tape = GradientTape.open()) {
      Tensor loss = scoped(scope -> scope.keep(Ops.square(weights.mul(3)).sum()));
      overwrite();
      assertAll(tape.gradients(loss, weights).get(weights), 18);
    }
  }

  @Test
  void whatWasNotComputedInTheScopeIsNotItsOwn() {
    Variable variable = Variable.of(ones);
    List<Tensor> results =
        scoped(
            scope ->
                List.of(
                    context.jit((Tensor x) -> x).apply(ones),
                    ones.reshape(2, -1),
                    variable.read(),
                    Tensor.scalar(1f)));
    overwrite();
    results.forEach(result -> assertAll(result, 1));
  }

  @Test
  void aResultThatIsReturnedTwiceIsNotReused() {
    Fn<Tensor, List<Tensor>> both =
        context.jit(
            x -> {
              Tensor y = x.mul(2);
              return List.of(y, y.reshape(2, -1));
            });
    Tensor second = scoped(scope -> scope.keep(both.apply(ones).get(1)));
    overwrite();
    assertAll(second, 2);
  }

  @Test
  void anotherThreadGetsTheRightNumbersOrTheError() {
    AtomicReference<Map.Entry<Integer, Tensor>> latest = new AtomicReference<>(Map.entry(1, ones));
    AtomicBoolean done = new AtomicBoolean();
    inParallel(
        3,
        thread -> {
          for (int round = 0; thread == 0 && round < 2000; round++) {
            try (TensorScope unused = TensorScope.open()) {
              int value = round;
              latest.set(Map.entry(value, context.call(() -> ones.mul(value))));
            }
          }
          done.compareAndSet(false, thread == 0);
          while (!done.get()) {
            Map.Entry<Integer, Tensor> seen = latest.get();
            try {
              assertAll(
                  thread == 1 ? seen.getValue() : negate.apply(negate.apply(seen.getValue())),
                  seen.getKey());
            } catch (PantographException failure) {
              assertThat(failure.code()).isEqualTo(Code.FAILED_PRECONDITION);
            }
          }
        });
  }

  @Test
  void aScopeBelongsToItsThreadAndClosesThoseWithinIt() {
    TensorScope outer = TensorScope.open();
    TensorScope inner = TensorScope.open();
    Tensor y = twice.apply(ones);
    assertFails(
        Code.FAILED_PRECONDITION,
        () -> resultOf(CompletableFuture.runAsync(outer::close)),
        "thread");
    outer.close();
    inner.close();
    assertEnded(y::toFloatArray);
    assertFails(Code.FAILED_PRECONDITION, () -> inner.keep(ones), "closed");
    assertAll(twice.apply(ones), 2);
  }

  @Test
  void inATracedMethodItChangesNothing() {
    JitFunction<Tensor, Tensor> traced =
        context.jit(
            x -> {
              try (TensorScope scope = TensorScope.open()) {
                return scope.keep(x.add(x).add(1));
              }
            });
    assertAll(traced.apply(ones), 3);
    assertAll(traced.apply(ones), 3);
    assertThat(traced.traceCount()).isOne();
  }
}
