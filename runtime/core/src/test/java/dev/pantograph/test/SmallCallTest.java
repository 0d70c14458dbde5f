package dev.pantograph.test;

import static dev.pantograph.tracing.Ops.gather;
import static dev.pantograph.tracing.Ops.softmax;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pantograph.graph.PantographException;
import dev.pantograph.runtime.Profile;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TensorScope;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Functions of a few short kernels, which run without a frame. */
class SmallCallTest extends WithContext {
  private static Tensor floats(float... values) {
    return Tensor.of(values);
  }

  @Test
  void aLaterCallLeavesEarlierResultsAsTheyWere() {
    Fn<Tensor, List<Tensor>> function =
        context.jit(x -> List.of(x.mul(floats(1, 10, 100)), x.sum()));
    List<Tensor> first = function.apply(floats(1, 2, 3));
    List<Tensor> second = function.apply(floats(4, 5, 6));

    assertThat(first.get(0).toFloatArray()).containsExactly(1, 20, 300);
    assertThat(first.get(1).floatValue()).isEqualTo(6);
    assertThat(second.get(0).toFloatArray()).containsExactly(4, 50, 600);
    assertThat(second.get(1).floatValue()).isEqualTo(15);
  }

  @Test
  void callersShareNoTemporaries() {
    Fn<Tensor, Tensor> centred = context.jit(x -> x.sub(x.sum().div(4)).mul(x.max()));

    IntStream.range(0, 20_000)
        .parallel()
        .forEach(
            i ->
                assertThat(centred.apply(floats(0, 0, 0, 4 * (i % 500 + 1))).toFloatArray()[0])
                    .isEqualTo(-4f * (i % 500 + 1) * (i % 500 + 1)));
  }

  @Test
  void aFailureNamesItsCauseAndSpoilsNoLaterCall() {
    Fn<Tensor, Tensor> lookUp = context.jit(ids -> gather(floats(5, 6, 7), ids).add(1));

    assertThatThrownBy(() -> lookUp.apply(Tensor.of(new int[] {0, 9})))
        .isInstanceOf(PantographException.class)
        .hasMessageContainingAll("9", "3");
    assertThat(lookUp.apply(Tensor.of(new int[] {2, 0})).toFloatArray()).containsExactly(8, 6);
  }

  @Test
  void resultsMayBeReshapedRepeatedOrArguments() {
    Fn<Tensor, Tensor> reshaped = context.jit(x -> x.add(1).reshape(2, 1));
    Fn<Tensor, List<Tensor>> aliases =
        context.jit(
            x -> {
              Tensor next = x.add(1);
              return List.of(next, next, x);
            });

    assertThat(reshaped.apply(floats(1, 2)).toString())
        .isEqualTo(floats(2, 3).reshape(2, 1).toString());
    assertThat(aliases.apply(floats(1)).stream().map(each -> each.toFloatArray()[0]))
        .containsExactly(2f, 2f, 1f);
  }

  @Test
  void aScopeOwnsTheResult() {
    Fn<Tensor, Tensor> twice = context.jit(x -> x.mul(2));
    Tensor result;
    try (TensorScope unused = TensorScope.open()) {
      result = twice.apply(floats(1, 2));
      assertThat(result.toFloatArray()).containsExactly(2, 4);
    }

    assertThatThrownBy(result::toFloatArray).hasMessageContaining("TensorScope that has closed");
  }

  @Test
  void aProfileShowsItsKernels() {
    Fn<Tensor, Tensor> function = context.jit(x -> softmax(x));
    Profile profile =
        context.profile(
            () -> assertThat(function.apply(floats(3, 3)).toFloatArray()).containsOnly(0.5f));

    assertThat(profile.kernels()).isNotEmpty().allMatch(kernel -> kernel.calls() == 1);
  }
}
