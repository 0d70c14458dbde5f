package dev.pantograph.compiler.internal.size;

import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;
import org.junit.jupiter.api.Test;

class SizeTest {
  private static final Size M = Size.symbol(0, 0);
  private static final Size N = Size.symbol(0, 1);

  private static List<ValueType> call(long m, long n) {
    return List.of(TensorType.of(DType.FLOAT32, m, n));
  }

  @Test
  void equalPolynomialsAreEqualSizes() {
    assertThat(M.plus(N).times(M.minus(N))).isEqualTo(M.times(M).minus(N.times(N)));
    assertThat(M.plus(3).minus(M).is(3)).isTrue();
    assertThat(M.times(N).times(6).over(N.times(2))).isEqualTo(M.times(3));
  }

  @Test
  void aQuotientIsExactOnlyIfItIsSoInEveryCall() {
    assertThat(M.times(4).plus(2).dividedExactly(Size.of(4))).isNull();
    assertThat(M.dividedExactly(N)).isNull();
    assertThat(M.over(2).times(2)).isNotEqualTo(M);
  }

  @Test
  void sizesEvaluateAsTheirArithmeticDoes() {
    Size size =
        M.times(N).plus(5).partsOf(N.plus(1)).min(M.max(Size.of(4))).minus(N.minus(M).over(3));
    for (long m = 0; m < 12; m++) {
      for (long n = 0; n < 12; n++) {
        assertThat(new Conditions(call(m, n)).sample(size))
            .isEqualTo(
                Math.min((m * n + 5 + n) / (n + 1), Math.max(m, 4)) - Math.floorDiv(n - m, 3));
      }
    }
  }

  @Test
  void eachAnswerBecomesACondition() {
    Conditions conditions = new Conditions(call(8, 8));
    assertThat(conditions.holdFor(call(1, 2))).isTrue();
    assertThat(conditions.areEqual(M, N)).isTrue();
    assertThat(conditions.isAtMost(M, Size.ONE)).isFalse();
    assertThat(conditions.holdFor(call(300, 300))).isTrue();
    assertThat(conditions.holdFor(call(300, 301))).isFalse();
    assertThat(conditions.holdFor(call(1, 1))).isFalse();
  }
}
