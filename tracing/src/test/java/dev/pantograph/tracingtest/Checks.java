package dev.pantograph.tracingtest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Tensor;
import java.util.List;
import java.util.function.Consumer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Values and assertions that the tests of tracing share. */
final class Checks {
  static final Tensor M = Tensor.of(new float[][] {{1, 2}, {3, 4}});
  static final TensorSpec SCALAR = TensorSpec.of(DType.FLOAT32);

  private Checks() {}

  static Tensor scalar(float value) {
    return Tensor.scalar(value);
  }

  static Tensor vector(float... values) {
    return Tensor.of(values);
  }

  static <A, R> void eagerAndTraced(Fn<A, R> function, A argument, Consumer<R> check) {
    assertThat(List.of(function, Jit.of(function)))
        .allSatisfy(way -> check.accept(way.apply(argument)));
  }

  static void assertValues(Tensor actual, float... expected) {
    assertThat(actual.toFloatArray()).containsExactly(expected);
  }

  static void assertFails(Code code, ThrowingCallable action, String... fragments) {
    PantographException failure = catchThrowableOfType(PantographException.class, action);
    assertThat(failure).hasMessageContainingAll(fragments);
    assertThat(failure.code()).isEqualTo(code);
  }

  static void assertInvalid(ThrowingCallable action, String... fragments) {
    assertFails(Code.INVALID_ARGUMENT, action, fragments);
  }
}
