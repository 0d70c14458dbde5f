package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.test.Fixtures.vector;
import static dev.pantograph.tracing.Ops.abs;
import static dev.pantograph.tracing.Ops.exp;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.stack;
import static dev.pantograph.tracing.Ops.truncateDiv;
import static dev.pantograph.tracing.Ops.truncateMod;
import static dev.pantograph.tracing.Ops.zeros;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Arithmetic at the edges, where a compiler is tempted. */
class NumericsTest extends WithContext {
  @Test
  void floorAndTruncatingDivisionStayApart() {
    eagerAndTraced(
        in -> {
          Tensor x = in.get(0);
          Tensor y = in.get(1);
          return stack(x.floorDiv(y), x.floorMod(y), truncateDiv(x, y), truncateMod(x, y));
        },
        List.of(Tensor.of(new int[] {-7, Integer.MIN_VALUE}), Tensor.of(new int[] {2, -1})),
        all ->
            assertThat(all.toIntArray())
                .containsExactly(-4, Integer.MIN_VALUE, 1, 0, -3, Integer.MIN_VALUE, -1, 0));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 100_000})
  void aZeroDivisorThrows(int size) {
    Fn<Tensor, Tensor> divide = x -> x.add(1).floorDiv(x);
    assertInvalid(() -> divide.apply(range(size)), "division by zero");
    Fn<Tensor, Tensor> traced = context.jit(divide);
    assertInvalid(() -> traced.apply(range(size)), "NumericsTest.java:", "division by zero");
    assertThat(traced.apply(range(size).add(1)).get(0).intValue()).isEqualTo(2);
  }

  @Test
  void noShortcutChangesNanInfinityOrTheSignOfZero() {
    float nan = Float.NaN;
    float infinity = Float.POSITIVE_INFINITY;
    eagerAndTraced(
        x -> List.of(x.mul(0), x.add(0), x.sub(x), x.div(x), x.rsub(0)),
        vector(1, infinity, nan, -0f),
        all ->
            assertThat(all)
                .extracting(each -> Arrays.toString(each.toFloatArray()))
                .containsExactly(
                    "[0.0, NaN, NaN, -0.0]",
                    "[1.0, Infinity, NaN, 0.0]",
                    "[0.0, NaN, NaN, 0.0]",
                    "[1.0, NaN, NaN, NaN]",
                    "[-1.0, -Infinity, NaN, 0.0]"));
  }

  @Test
  void aResultIsNotOverwrittenByTheNextCall() {
    Fn<Tensor, Tensor> function = context.jit(x -> exp(x.transpose()).matmul(x).reshape(-1));
    Tensor first = function.apply(zeros(300, 300));
    IntStream.range(0, 4)
        .forEach(i -> assertThat(function.apply(ones(300, 300)).min().floatValue()).isPositive());
    assertValues(abs(first).max(), 0);
  }

  @Test
  void oneVariablePassedTwiceIsStillOne() {
    Variable v = Variable.of(scalar(1));
    Fn<List<Variable>, Tensor> function =
        context.jit(
            both -> {
              both.get(0).assignAdd(scalar(1));
              return both.get(1).read();
            });
    assertValues(function.apply(List.of(v, Variable.of(scalar(7)))), 7);
    assertValues(function.apply(List.of(v, v)), 3);
  }
}
