package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.inParallel;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.HostVariable;
import dev.pantograph.graph.internal.value.VariableState;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What is remembered of a variable's value, or done with its old memory, never shows. */
class StoredValuesTest extends WithContext {
  private final Variable weights = Variable.of(Ops.ones(64, 48));
  private final Tensor x = Ops.ones(8, 64);

  private static void assertAll(Tensor tensor, float value) {
    assertThat(tensor.toFloatArray()).isNotEmpty().containsOnly(value);
  }

  private static void thrice(Runnable check) {
    IntStream.range(0, 3).forEach(i -> check.run());
  }

  @Test
  void packedWeightsFollowEveryKindOfWrite() {
    Fn<Tensor, Tensor> layer = context.jit(in -> in.matmul(weights));
    Fn<Tensor, Tensor> raiseRow =
        context.jit(
            row -> {
              weights.assign(Ops.scatterAdd(weights, row, Ops.ones(1, 48)));
              return row;
            });
    thrice(() -> assertAll(layer.apply(x), 64));
    weights.assign(weights.mul(2));
    thrice(() -> assertAll(layer.apply(x), 128));
    context.run(() -> weights.assignAdd(Ops.ones(64, 48)));
    thrice(() -> assertAll(layer.apply(x), 192));
    for (int rows = 1; rows <= 3; rows++) {
      assertThat(raiseRow.apply(Tensor.of(new int[] {rows}))).isNotNull();
      float expected = 192f + rows;
      thrice(() -> assertAll(layer.apply(x), expected));
    }
  }

  /** Small whole numbers add up exactly, in any order. */
  @ParameterizedTest
  @CsvSource({
    "13, 256",
    "13, 512",
    "13, 513",
    "13, 1100",
    "3, 600",
    "70, 40",
    "256, 24",
    "257, 24"
  })
  void weightsOfSeveralBlocksAreRightOnceTheyArePacked(int height, int depth) {
    Tensor in = RandomKey.of(1).integers(8, height, depth).cast(DType.FLOAT32);
    Variable deep = Variable.of(RandomKey.of(2).integers(8, depth, 530).cast(DType.FLOAT32));
    float[] expected = in.expandDims(2).mul(deep).sum(1).toFloatArray();
    JitFunction<Tensor, Tensor> layer = context.jit(rows -> rows.matmul(deep));
    layer.warmUp(in);
    thrice(() -> assertThat(layer.apply(in).toFloatArray()).isEqualTo(expected));
  }

  @Test
  void partsOfOneVariableArePackedApart() {
    weights.assign(Ops.concat(Ops.ones(32, 48), Ops.ones(32, 48).mul(3)));
    Fn<Tensor, Tensor> layers =
        context.jit(
            in ->
                in.get(":, :32")
                    .matmul(weights.get(":32"))
                    .sub(in.get(":, :32").matmul(weights.get("32:"))));
    thrice(() -> assertAll(layers.apply(x), -64));
  }

  @Test
  void whatALoopPacksLastsOnlyWhileItIsTheSame() {
    Fn<List<Tensor>, Tensor> loops =
        context.jit(
            in -> {
              Tensor total = Ops.zeros(8, 48);
              for (int outer = 1; outer <= in.get(1).intValue(); outer++) {
                Tensor scaled = in.get(0).mul(outer);
                for (int inner = 0; inner < in.get(1).intValue(); inner++) {
                  total = total.add(x.mul(total.max().ge(0).cast(DType.FLOAT32)).matmul(scaled));
                }
              }
              return total;
            });
    for (int scale = 1; scale <= 3; scale++) {
      assertAll(
          loops.apply(List.of(Ops.ones(64, 48).mul(scale), Tensor.scalar(3))), 64f * 3 * 6 * scale);
    }
  }

  private Fn<Tensor, Tensor> step(boolean adds) {
    return context.jit(
        change -> {
          if (adds) {
            weights.assignAdd(Ops.ones(64, 48).mul(change));
          } else {
            weights.assign(weights.add(change));
          }
          return change;
        });
  }

  private Object memory() {
    VariableState.Version loan = ((HostVariable) TensorHandle.unread(weights).fetch()).lend();
    loan.endLoan();
    return loan.value().storage();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void stepsTakeTurnsWithTwoArraysAndSpareThoseThatWereRead(boolean adds) {
    Fn<Tensor, Tensor> step = step(adds);
    Set<Object> arrays = new HashSet<>();
    Runnable advance =
        () -> {
          assertAll(step.apply(Tensor.scalar(1f)), 1);
          arrays.add(memory());
        };
    thrice(advance);
    Tensor read = weights.read();
    thrice(advance);
    arrays.clear();
    thrice(() -> thrice(advance));
    assertThat(arrays).hasSize(2);
    assertAll(read, 4);
    assertAll(weights, 16);
  }

  @Test
  void aValueThatALoopAssignsAgainAndAgainStaysWhole() {
    Fn<Tensor, Tensor> assigns =
        context.jit(
            turns -> {
              Tensor sevens = weights.mul(0).add(7);
              for (int turn = 0; turn < turns.intValue(); turn++) {
                weights.assign(weights.mul(5));
                weights.assign(sevens);
              }
              return turns;
            });
    assertThat(assigns.apply(Tensor.scalar(3)).intValue()).isEqualTo(3);
    thrice(() -> assertAll(context.call(() -> Ops.ones(64, 48).neg()), -1));
    assertAll(weights, 7);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCallThatReadsSeesOneVersionWhileAnotherSteps(boolean adds) {
    Fn<Tensor, Tensor> step = step(adds);
    Fn<Tensor, Tensor> spread =
        context.jit(
            in -> {
              Tensor y = in.matmul(weights);
              return y.max().sub(y.min());
            });
    AtomicBoolean done = new AtomicBoolean();
    inParallel(
        3,
        thread -> {
          for (int round = 0; thread == 0 && round < 3000; round++) {
            assertAll(step.apply(Tensor.scalar(1f)), 1);
          }
          done.compareAndSet(false, thread == 0);
          while (!done.get()) {
            assertAll(spread.apply(x), 0);
          }
        });
    assertAll(weights, 3001);
  }
}
