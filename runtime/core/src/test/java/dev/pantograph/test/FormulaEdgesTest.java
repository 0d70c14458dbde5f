package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.assertFails;
import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.test.Fixtures.vector;
import static dev.pantograph.tracing.Ops.abs;
import static dev.pantograph.tracing.Ops.einsum;
import static dev.pantograph.tracing.Ops.isFinite;
import static dev.pantograph.tracing.Ops.linspace;
import static dev.pantograph.tracing.Ops.log;
import static dev.pantograph.tracing.Ops.logSumExp;
import static dev.pantograph.tracing.Ops.norm;
import static dev.pantograph.tracing.Ops.oneHot;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.op;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.takeAlongAxis;
import static dev.pantograph.tracing.Ops.tril;
import static dev.pantograph.tracing.Ops.zeros;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.tracing.Fft;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Gradients;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Schedule;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Transforms;
import dev.pantograph.tracing.Variable;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** What statistics, updates, sampling and attention do at their edges, and with bad arguments. */
class FormulaEdgesTest extends WithContext {
  private static final float NONE = Float.NEGATIVE_INFINITY;
  private static final String HERE = "FormulaEdgesTest.java:";

  @Test
  void statisticsKeepTheirDigitsAndTheirGradientsFinite() {
    eagerAndTraced(
        (Tensor x) -> x.variance(),
        vector(10_000, 10_001, 10_002, 10_003),
        y -> assertValues(y, 1.25f));
    eagerAndTraced(
        Transforms.grad((Tensor x) -> norm(x).add(x.std())),
        zeros(2),
        y -> assertValues(abs(y), 0, 0));
    eagerAndTraced(
        (Tensor x) -> logSumExp(x, 1),
        Tensor.of(new float[][] {{NONE, NONE}, {1000, NONE}, {-NONE, 0}}),
        y -> assertValues(y, NONE, 1000, -NONE));
    assertThat(norm(ones(DType.FLOAT16, 4).mul(300)).cast(DType.FLOAT32).floatValue())
        .isEqualTo(600);
  }

  @Test
  void anUpdateLeavesItsOperandAndRefusesWhatIsOutOfRange() {
    Variable table = Variable.of(zeros(2, 3));
    assertValues(table.with(":, 1", scalar(5)), 0, 5, 0, 0, 5, 0);
    assertValues(table.with("...", vector(1, 2, 3)), 1, 2, 3, 1, 2, 3);
    assertValues(table.with("5:", scalar(1)), 0, 0, 0, 0, 0, 0);
    assertValues(table, 0, 0, 0, 0, 0, 0);
    List<Fn<Tensor, Tensor>> updates =
        List.of(
            i -> table.with(i, scalar(1)),
            i -> table.withSlice(1, i, ones(2, 2)),
            i -> table.withSlice(0, i, ones(1, 3)));
    for (Fn<Tensor, Tensor> update : updates) {
      for (int index : new int[] {2, -4}) {
        assertInvalid(() -> update.apply(Tensor.scalar(index)), HERE, "out of range");
        assertInvalid(() -> context.jit(update).apply(Tensor.scalar(index)), HERE, "out of range");
      }
    }
  }

  @Test
  void aLoopFillsACacheAlongAnyAxis() {
    eagerAndTraced(
        (Tensor count) -> {
          Tensor cache = zeros(2, 3);
          for (int i = 0; i < count.intValue(); i++) {
            cache = cache.withSlice(1, Tensor.scalar(i), ones(2, 1).mul(i + 1));
          }
          return cache;
        },
        Tensor.scalar(2),
        y -> assertValues(y, 1, 2, 0, 1, 2, 0));
  }

  @Test
  void badArgumentsNameTheLineTheShapesAndTheFix() {
    Tensor x = ones(1, 2, 3, 4);
    assertInvalid(() -> range(3).variance(), HERE, "i32[3]", "Cast");
    assertInvalid(() -> tril(ones(3), 0), HERE, "f32[3]", "two axes");
    assertInvalid(() -> x.with("0, 1", ones(5)), HERE, "[3,4]", "f32[5]");
    assertInvalid(() -> x.with("0", Tensor.scalar(1)), HERE, "Cast");
    assertInvalid(() -> takeAlongAxis(x, range(2), 0), HERE, "i32[2]", "expandDims");
    assertInvalid(() -> Nn.attention(x, ones(1, 2, 3, 5), x), HERE, "[1,2,3,5]", "width");
    assertInvalid(() -> Nn.attention(x, x, x, ones(3, 3)), HERE, "booleans");
    assertInvalid(() -> Nn.attention(x, x, x, ones(DType.BOOL, 4, 3)), HERE, "[1,2,3,3]");
    assertInvalid(() -> Fft.rfft(range(4), 0), HERE, "float32 or float64");
    assertInvalid(() -> Fft.fft(new Fft.Complex(ones(2), ones(3)), 0), HERE, "[2]", "[3]");
    assertInvalid(() -> linspace(0, 1, -1), HERE, "-1");
    assertInvalid(() -> Schedule.warmupCosine(1, 10, 10, 0), HERE, "includes");
    assertInvalid(() -> Gradients.of(List.of(x), List.of(ones(2))), HERE, "[1,2,3,4]", "[2]");
    assertFails(Code.UNIMPLEMENTED, () -> op("Complex").input(x, x).execute(), "Fft");
  }

  @Test
  void aQueryThatSeesNoKeyGivesZeros() {
    Tensor keys = range(2).cast(DType.FLOAT32).add(1).reshape(1, 1, 2, 1);
    eagerAndTraced(
        (Tensor q) -> Nn.causalAttention(q, keys, keys),
        zeros(1, 1, 3, 1),
        y -> assertValues(y, 0, 1, 1.5f));
    assertThat(
            isFinite(Transforms.gradAt(k -> Nn.causalAttention(ones(1, 1, 3, 1), k, k).sum(), keys))
                .all()
                .isTrue())
        .isTrue();
  }

  /** With 40,000 draws, a frequency's standard error is at most 0.0025. */
  @Test
  void categoricalDrawsByTheSoftmaxAndNeverAHiddenClass() {
    Tensor logits = log(vector(0.1f, 0, 0.6f, 0.3f)).add(1000).broadcastTo(40_000, 4);
    eagerAndTraced(
        (RandomKey key) -> oneHot(key.categorical(logits), 4).mean(0),
        RandomKey.of(1),
        shares -> {
          assertThat(shares.toFloatArray())
              .containsExactly(new float[] {0.1f, 0, 0.6f, 0.3f}, within(0.01f));
          assertThat(shares.get(1).floatValue()).isZero();
        });
    assertThat(RandomKey.of(1).categorical(vector(0, -NONE, 5)).intValue()).isOne();
    assertInvalid(() -> RandomKey.of(1).categorical(vector(NONE, NONE)), "no class");
  }

  @Test
  void aPermutationHasEachNumberOnce() {
    int[] order = RandomKey.of(3).permutation(100).toIntArray();
    assertThat(order)
        .containsExactlyInAnyOrder(range(100).toIntArray())
        .isNotEqualTo(range(100).toIntArray());
  }

  @Test
  void foldedKeysDifferFromEachOtherAndFromSplitOnes() {
    List<RandomKey> keys = new ArrayList<>();
    for (RandomKey key : List.of(RandomKey.of(0), RandomKey.of(1))) {
      keys.add(key);
      keys.addAll(key.split(3));
      IntStream.range(-2, 20).forEach(i -> keys.add(key.foldIn(Tensor.scalar(i))));
    }
    assertThat(
            keys.stream()
                .flatMapToLong(key -> LongStream.of(key.bits(DType.INT64, 50).toLongArray()))
                .distinct()
                .count())
        .isEqualTo(50L * keys.size());
  }

  @Test
  void einsumNeverBuildsWhatACheaperOrderAvoids() {
    GraphFunction chain =
        context
            .jit((Tensor x) -> einsum("ij,kj,kl->il", x, x, x))
            .trace(TensorSpec.of(DType.FLOAT32, 1000, 2));
    assertThat(chain.toString()).contains("f32[2,2]").doesNotContain("[1000,1000]");
  }
}
