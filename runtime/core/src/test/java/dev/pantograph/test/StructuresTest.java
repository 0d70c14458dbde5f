package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.test.Fixtures.vector;
import static dev.pantograph.tracing.Ops.concat;
import static dev.pantograph.tracing.Ops.cond;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.round;
import static dev.pantograph.tracing.Ops.sin;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.stack;
import static dev.pantograph.tracing.Ops.tanh;
import static dev.pantograph.tracing.Ops.zeros;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.pantograph.runtime.JitFunction;
import dev.pantograph.tracing.AdamW;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Gradients;
import dev.pantograph.tracing.Rng;
import dev.pantograph.tracing.Structures;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Transforms;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.WithAux;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Functions on structures, and the transforms that pass them on or compute them again. */
class StructuresTest extends WithContext {
  private record Layer(Tensor weight, String name, Map<String, Tensor> extras) {}

  private static final Layer LAYER =
      new Layer(scalar(1), "first", Map.of("z", scalar(3), "a", scalar(2)));

  static class Model {
    List<Layer> layers =
        List.of(new Layer(Variable.of(scalar(1)), "", Map.of("bias", Variable.of(scalar(2)))));
  }

  @Test
  void mapAndZipKeepWhatIsNoTensor() {
    eagerAndTraced(
        (Layer layer) -> Structures.zip(Tensor::add, layer, Structures.map(x -> x.mul(10), layer)),
        LAYER,
        sum -> {
          assertThat(sum.name()).isEqualTo("first");
          assertValues(stack(Structures.leaves(sum), 0), 11, 22, 33);
        });
    assertInvalid(
        () -> Structures.zip(Tensor::add, List.of(scalar(1)), List.of()),
        "StructuresTest.java:",
        "List[tensor]");
  }

  @Test
  void aTraceFollowsTheVariablesThatItFound() {
    Model model = new Model();
    assertThat(Structures.variables(model))
        .containsOnlyKeys("layers/0/weight", "layers/0/extras/bias");
    JitFunction<Tensor, Tensor> total =
        context.jit(x -> stack(List.copyOf(Structures.variables(model).values()), 0).sum().add(x));
    assertValues(total.apply(scalar(0)), 3);
    assertValues(total.apply(scalar(1)), 4);
    model.layers = List.of(new Layer(Variable.of(scalar(7)), "", Map.of()));
    assertValues(total.apply(scalar(0)), 7);
    assertThat(total.traceCount()).isEqualTo(2);
  }

  @Test
  void whatComesWithAValueIsNotDifferentiated() {
    eagerAndTraced(
        Transforms.valueAndGradWithAux(
            (Tensor x) -> new WithAux<>(square(x), Map.of("next", x.add(1)))),
        scalar(3),
        both ->
            assertValues(
                stack(both.value().value(), both.value().grad(), both.aux().get("next")), 9, 6, 4));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void rematDrawsAndWritesOnceAndKeepsTheGradientsOfVariables(boolean traced) {
    List<Tensor> outcomes = new ArrayList<>();
    for (boolean again : List.of(false, true)) {
      Variable w = Variable.of(vector(1, 2, 3));
      Variable total = Variable.of(scalar(0));
      Rng rng = new Rng(4);
      Fn<Tensor, Tensor> layer =
          x -> {
            Tensor h = tanh(x.mul(w)).mul(rng.normal(3));
            total.assignAdd(h.sum());
            w.assignAdd(ones(3));
            return cond(h.sum().gt(0), () -> h.mul(w), () -> sin(h).mul(w));
          };
      Fn<Tensor, Tensor> used = again ? Transforms.remat(layer) : layer;
      Fn<Tensor, Tensor> step =
          x -> {
            try (GradientTape tape = GradientTape.open()) {
              tape.watch(x);
              Gradients gradients = tape.gradients(used.apply(used.apply(x)), x, w);
              return concat(gradients.get(x), gradients.get(w), total.reshape(1), w);
            }
          };
      outcomes.add((traced ? context.jit(step) : step).apply(vector(0.1f, 0.2f, -0.3f)));
    }
    assertThat(outcomes.get(1).toFloatArray())
        .containsExactly(outcomes.get(0).toFloatArray(), within(1e-5f));
  }

  @Test
  void aUsersScheduleIsTracedLikeTheRestOfTheirCode() {
    Variable w = Variable.of(scalar(0));
    double[] later = {10};
    AdamW optimizer =
        new AdamW(List.of(w), step -> scalar(step.longValue() < 1 ? 1 : (float) later[0]), 0);
    Fn<Tensor, Tensor> step =
        context.jit(
            gradient -> {
              optimizer.apply(Gradients.of(List.of(w), List.of(gradient)));
              return round(w);
            });
    assertValues(step.apply(scalar(-1)), 1);
    assertValues(step.apply(scalar(-1)), 11);
    later[0] = 100;
    assertValues(step.apply(scalar(-1)), 111);
  }

  @Test
  void clippingLeavesZerosAndSmallGradients() {
    Tensor source = zeros(2);
    Fn<Tensor, Tensor> clipped =
        gradient ->
            Gradients.of(List.of(source), List.of(gradient)).clipByGlobalNorm(10).get(source);
    eagerAndTraced(clipped, zeros(2), y -> assertValues(y, 0, 0));
    eagerAndTraced(clipped, vector(3, 4), y -> assertValues(y, 3, 4));
    eagerAndTraced(clipped, vector(12, 16), y -> assertValues(y, 6, 8));
  }
}
