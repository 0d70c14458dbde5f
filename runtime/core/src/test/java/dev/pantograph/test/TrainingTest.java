package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.M;
import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.inParallel;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.tracing.Ops.square;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.pantograph.tracing.Adam;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Gradients;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Rng;
import dev.pantograph.tracing.Sgd;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Optimizers and random numbers. */
class TrainingTest extends WithContext {
  private final Variable w = Variable.of(scalar(1));

  private Gradients gradientsOf(UnaryOperator<Tensor> loss) {
    try (GradientTape tape = GradientTape.open()) {
      return tape.gradients(loss.apply(w), w);
    }
  }

  private Consumer<Tensor> step(boolean traced, Consumer<Gradients> optimizer) {
    Fn<Tensor, Tensor> step =
        slope -> {
          optimizer.accept(gradientsOf(slope::mul));
          return slope;
        };
    Fn<Tensor, Tensor> chosen = traced ? context.jit(step) : step;
    return slope -> assertThat(chosen.apply(slope)).isNotNull();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void sgdKeepsItsMomentum(boolean traced) {
    Consumer<Tensor> step = step(traced, new Sgd(List.of(w), 0.1, 0.9)::apply);
    step.accept(scalar(1));
    step.accept(scalar(1));
    assertThat(w.floatValue()).isCloseTo(0.71f, within(1e-6f));
  }

  /**
   * By hand: the corrected moments after slopes 1 and 3 are 0.39 / 0.19 and 0.009999 / 0.001999.
   */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void adamCorrectsItsMomentsAndReadsItsRate(boolean traced) {
    Variable rate = Variable.of(scalar(0.1f));
    Consumer<Tensor> step = step(traced, new Adam(List.of(w), rate)::apply);
    step.accept(scalar(1));
    assertThat(w.floatValue()).isCloseTo(0.9f, within(1e-6f));
    rate.assign(scalar(0.5f));
    step.accept(scalar(3));
    assertThat((double) w.floatValue())
        .isCloseTo(0.9 - 0.5 * (0.39 / 0.19) / Math.sqrt(0.009999 / 0.001999), within(1e-6));
  }

  @Test
  void anOptimizerRefusesToTrainNothing() {
    assertInvalid(
        () -> new Sgd(List.of(w), 0.1).apply(gradientsOf(unused -> scalar(1))),
        "none of the optimizer's variables");
    assertInvalid(() -> new Adam(List.of(w, w)), "twice");
  }

  @Test
  void aTracedGeneratorMovesOnAndCanBeReseeded() {
    Rng rng = new Rng(42);
    Fn<Tensor, Tensor> draw = context.jit(x -> rng.normal(4).add(x));
    float[] a = draw.apply(scalar(0)).toFloatArray();
    float[] b = draw.apply(scalar(0)).toFloatArray();
    assertThat(a).isNotEqualTo(b);
    rng.reset(42);
    assertValues(draw.apply(scalar(0)), a);
    assertValues(rng.normal(4), b);
  }

  @Test
  void theJdksRandomnessIsRefused() {
    Random outside = new Random(1);
    assertInvalid(
        () -> context.jit((Tensor x) -> x.add(Math.random())).apply(M),
        "TrainingTest.java:",
        "Math.random()");
    assertInvalid(
        () -> context.jit((Tensor x) -> x.add(outside.nextFloat())).apply(M), "Random.nextFloat()");
  }

  @Test
  void aKeyRepeatsAndItsSplitsDiffer() {
    RandomKey key = RandomKey.of(7);
    assertValues(key.uniform(3), key.uniform(3).toFloatArray());
    assertThat(
            Stream.concat(Stream.of(key), key.split(3).stream())
                .map(each -> each.uniform().floatValue()))
        .doesNotHaveDuplicates();
  }

  /** The bounds are five standard errors. */
  @Test
  void drawsHaveTheirMoments() {
    Tensor normal = RandomKey.of(1).normal(250_000);
    assertThat(normal.mean().floatValue()).isCloseTo(0, within(0.01f));
    assertThat(square(normal).mean().floatValue()).isCloseTo(1, within(0.015f));
    assertThat(RandomKey.of(1).uniform(250_000).mean().floatValue())
        .isCloseTo(0.5f, within(0.003f));
  }

  @Test
  void eachWriteIsAtomic() {
    Variable count = Variable.of(Tensor.scalar(0));
    inParallel(
        8, thread -> IntStream.range(0, 1000).forEach(i -> count.assignAdd(Tensor.scalar(1))));
    assertThat(count.intValue()).isEqualTo(8000);
  }
}
