package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.tracing.Ops.concat;
import static dev.pantograph.tracing.Ops.cumsum;
import static dev.pantograph.tracing.Ops.flip;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.pad;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.scatterAdd;
import static dev.pantograph.tracing.Ops.softmax;
import static dev.pantograph.tracing.Ops.tanh;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.TracedFunction;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Spec;
import dev.pantograph.tracing.Step;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Transforms;
import dev.pantograph.tracing.Variable;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** One plan serves all sizes that a function declares unknown. */
class UnknownSizeTest extends WithContext {
  private static final Tensor WEIGHTS = RandomKey.of(2).normal(24, 24);

  static Stream<Named<Fn<Tensor, Tensor>>> bodies() {
    return Stream.of(
        Named.of("attention", x -> softmax(x.matmul(WEIGHTS).matmul(x.transpose())).matmul(x)),
        Named.of("heads", x -> softmax(x.reshape(-1, 3, 8).transpose(1, 0, 2), 1).reshape(3, -1)),
        Named.of("a mean of columns", x -> x.sub(x.mean(0))),
        Named.of(
            "a causal mask",
            x -> {
              Tensor positions = range(x.size(0));
              return Ops.where(positions.expandDims(1).ge(positions), x.matmul(x.transpose()), 0);
            }),
        Named.of(
            "views",
            x -> concat(pad(x.get("::2"), new int[][] {{1, 2}, {0, 0}}), flip(x, 0), x.get("1:"))),
        Named.of("a scan and a sort", x -> Ops.sort(cumsum(x, 0), 0)),
        Named.of("a scatter", x -> scatterAdd(WEIGHTS, x.argmax(1), x)),
        Named.of("a gradient", x -> Transforms.gradAt(w -> tanh(x.matmul(w)).mean(), WEIGHTS)),
        Named.of("a branch", x -> x.sum().floatValue() > 0 ? tanh(x) : x.matmul(WEIGHTS)),
        Named.of(
            "a loop",
            x -> {
              Tensor y = x;
              for (int i = 0; i < x.size(0).intValue() % 5; i++) {
                y = tanh(y.matmul(WEIGHTS).mul(0.1).add(x.mean(0)));
              }
              return y;
            }),
        Named.of("a loop over rows", x -> recurrence(x)),
        Named.of("the gradient of that", x -> Transforms.gradAt(y -> recurrence(y).sum(), x)),
        Named.of(
            "a scan of rows",
            x ->
                Ops.<Tensor, Tensor, Tensor>scan(
                        step ->
                            new Step<>(
                                tanh(step.carry().add(step.value())), step.carry().mul(x).sum(1)),
                        Ops.zeros(24),
                        x)
                    .value()),
        Named.of(
            "a loop whose state grows",
            x -> {
              Tensor y = x;
              for (int i = 0; i < x.size(0).intValue() % 4; i++) {
                y = concat(y, tanh(y.get("1::2")));
              }
              return y;
            }),
        Named.of(
            "rows that a mask picks",
            x -> tanh(Ops.mask(x, x.sum(1).gt(0))).sum(0).mul(x).reshape(x.size(0), 4, 6)),
        Named.of("a draw", x -> x.add(RandomKey.of(3).uniform(DType.FLOAT32, x.size(0), 24))));
  }

  private static Tensor recurrence(Tensor x) {
    Tensor state = Ops.zeros(24);
    for (int i = 0; i < x.size(0).intValue(); i++) {
      state = tanh(state.mul(0.5).add(x.get(i)));
    }
    return state;
  }

  record Model(Fn<Tensor, Tensor> body) {
    Tensor apply(@Spec(shape = {-1, 24}) Tensor x) {
      return body.apply(x);
    }
  }

  @ParameterizedTest
  @MethodSource("bodies")
  void aNewSizeCompilesNothing(Fn<Tensor, Tensor> body) {
    TracedFunction function = context.function(new Model(body), "apply");
    try (Context plain = Context.builder().interpreted(true).build()) {
      IntConsumer check =
          rows -> {
            Tensor x = RandomKey.of(rows).normal(rows, 24).mul(0.2);
            Tensor got = function.call(x);
            Tensor want = plain.call(() -> body.apply(x));
            assertThat(got.shape()).isEqualTo(want.shape());
            assertThat(got.toFloatArray())
                .as("%d rows", rows)
                .containsExactly(want.toFloatArray(), within(1e-4f));
          };
      IntStream.of(1, 2, 3, 40, 41, 70, 290).forEach(check);
      int compiled = function.compileCount();
      IntStream.of(7, 16, 33, 300, 64, 5).forEach(check);
      assertThat(function.compileCount()).isEqualTo(compiled);
    }
  }

  @Test
  void theBitsDoNotDependOnWhichSizeCameFirst() {
    Model model = new Model(x -> softmax(x.matmul(WEIGHTS), 0).sum(0).add(x.sum()));
    Tensor x = RandomKey.of(1).normal(5000, 24);
    try (Context other = Context.builder().threadsPerDevice(3).build()) {
      TracedFunction late = other.function(model, "apply");
      assertThat(late.<Tensor>call(x.get(":3")).shape()).isEqualTo(Shape.of(24));
      assertValues(late.call(x), context.function(model, "apply").<Tensor>call(x).toFloatArray());
    }
  }

  @Test
  void aSizeThatDoesNotFitIsAnErrorAfterOnesThatDo() {
    TracedFunction function =
        context.function(new Model(x -> x.reshape(-1, 48).get(2).sum()), "apply");
    assertValues(function.call(ones(8, 24)), 48);
    assertInvalid(() -> function.call(ones(7, 24)), "UnknownSizeTest.java:", "48");
    assertInvalid(() -> function.call(ones(4, 24)), "UnknownSizeTest.java:", "out of range");
    assertValues(function.call(ones(6, 24)), 48);
  }

  /** A step that scatters and assigns: to all of a small table, and to some rows of a large one. */
  @ParameterizedTest
  @ValueSource(ints = {50, 20000})
  void aStepOnAnEmbedding(int rows) {
    Variable table = Variable.of(Ops.zeros(rows, 24));
    TracedFunction step =
        context.function(
            new Model(
                x -> {
                  Tensor ids = x.get(":, 0").cast(DType.INT32);
                  table.assignSub(
                      Transforms.gradAt(t -> Ops.gather(t, ids).sum(), table.read()).mul(0.5));
                  return x;
                }),
            "apply");
    List<Tensor> batches = List.of(Ops.ones(4, 24), Ops.ones(6, 24), Ops.ones(10, 24));
    batches.forEach(step::call);
    assertThat(step.compileCount()).isEqualTo(1);
    assertThat(table.get(1).toFloatArray()).containsOnly(-10);
    assertThat(table.sum().floatValue()).isEqualTo(-240);
  }
}
