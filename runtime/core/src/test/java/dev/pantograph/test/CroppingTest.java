package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.function;
import static dev.pantograph.test.Fixtures.graphOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.TracedFunction;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Padding;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Spec;
import dev.pantograph.tracing.Step;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Transforms;
import java.util.List;
import java.util.Random;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A product computes only the part of its result that is read. */
class CroppingTest extends WithContext {
  private static Tensor digits(Random random, long... sizes) {
    return RandomKey.of(random.nextInt()).integers(5, sizes).sub(2).cast(DType.FLOAT32);
  }

  private static Tensor weights(long... sizes) {
    return digits(new Random(0), sizes);
  }

  /** The shapes of the products that are left. */
  private static List<String> products(UnaryOperator<Tensor> body, long... sizes) {
    return Fixtures.nodesOf(Fixtures.prepared(graphOf(body, sizes)))
        .filter(node -> node.op() instanceof MatMul || node.op() instanceof Convolution)
        .map(node -> node.result().tensorType().shape().toString())
        .toList();
  }

  private static Tensor lastToken(Tensor x) {
    Tensor keys = x.matmul(weights(16, 16));
    Tensor mixed = Ops.softmax(x.matmul(keys.transpose(0, 2, 1))).matmul(x);
    return Ops.tanh(mixed.add(x)).matmul(weights(16, 50)).get(":, -1");
  }

  @Test
  void attentionThatIsReadAtOneTokenNeedsAllKeysButOneQuery() {
    assertThat(products(CroppingTest::lastToken, 3, 20, 16))
        .containsExactly("[3,20,16]", "[3,1,20]", "[3,1,16]", "[3,1,50]");
  }

  @Test
  void theBatchMayBeUnknown() {
    assertThat(products(x -> x.matmul(weights(16, 50)).get(":, 7"), -1, 20, 16))
        .containsExactly("[?,1,50]");
  }

  @Test
  void aStrideMovesToTheConvolutionBefore() {
    assertThat(
            products(
                x ->
                    Nn.conv2d(
                        Ops.relu(Nn.conv2d(x, weights(3, 3, 4, 8), 1, Padding.SAME)),
                        weights(1, 1, 8, 5),
                        2,
                        Padding.VALID),
                1,
                12,
                12,
                4))
        .containsExactly("[1,6,6,8]", "[36,5]");
  }

  @Test
  void rowsThatWereMergedAreCroppedToo() {
    assertThat(
            products(
                x -> x.reshape(60, 16).matmul(weights(16, 50)).reshape(3, 20, 50).get(":, 0"),
                3,
                20,
                16))
        .containsExactly("[3,50]");
  }

  @Test
  void aProductThatIsAlsoReadWholeIsComputedOnce() {
    UnaryOperator<Tensor> body =
        x -> {
          Tensor y = x.matmul(weights(16, 50));
          return y.sub(y.get(0));
        };
    assertThat(products(body, 20, 16)).containsExactly("[20,50]");
  }

  /** A recurrent layer that joins its state to its input, and its gradient by the weights. */
  private static Tensor recurrentGradient(Tensor weights) {
    Tensor rows = weights(6, 3, 12);
    Fn<Tensor, Tensor> loss =
        w ->
            Ops.<Tensor, Tensor, Tensor>scan(
                    step -> {
                      Tensor next = Ops.tanh(Ops.concat(1, step.value(), step.carry()).matmul(w));
                      return new Step<>(next, next);
                    },
                    Ops.ones(3, 8),
                    rows)
                .carry()
                .sum();
    return Transforms.grad(loss).apply(weights);
  }

  @Test
  void aRecurrentLayerGoesBackThroughItsStateAlone() {
    assertThat(products(CroppingTest::recurrentGradient, 20, 8))
        .containsExactlyInAnyOrder("[3,8]", "[3,8]", "[20,8]");
    Tensor weights = weights(20, 8).div(8);
    assertThat(context.jit(CroppingTest::recurrentGradient).apply(weights).toFloatArray())
        .containsExactly(recurrentGradient(weights).toFloatArray(), within(1e-4f));
  }

  @Test
  void aBranchIsCroppedWithin() {
    UnaryOperator<Tensor> body =
        x -> Ops.cond(x.sum().gt(0), () -> x.matmul(weights(16, 16)).get(3), () -> x.get(0));
    assertThat(products(body, 20, 16)).containsExactly("[1,16]");
    Tensor x = Ops.abs(weights(20, 16));
    assertThat(context.jit(body::apply).apply(x).toFloatArray())
        .containsExactly(body.apply(x).toFloatArray());
  }

  @Test
  void aDivisionByZeroFailsThoughNothingReadsIt() {
    Fn<Tensor, Tensor> first = context.jit((Tensor x) -> x.floorDiv(x.matmul(x)).get(0));
    assertInvalid(() -> first.apply(Tensor.of(new int[][] {{1, 1}, {0, 0}})), "zero");
  }

  /**
   * Layers on images, drawn from a seed. All of their numbers are small and whole, so every order
   * of a sum is exact.
   */
  record Layers(long seed) {
    Tensor open(@Spec(shape = {-1, 13, 12, 4}) Tensor x) {
      return exact(x);
    }

    Tensor exact(Tensor x) {
      Random random = new Random(seed);
      Tensor y = x;
      for (int depth = 2 + random.nextInt(4); depth > 0; depth--) {
        y = Ops.clip(layer(y, random), -40, 40);
      }
      Tensor part = part(y, random);
      return random.nextBoolean() ? part : part.add(part(y, random).sum());
    }

    private static Tensor layer(Tensor x, Random random) {
      long rows = x.shape().dim(1);
      long columns = x.shape().dim(2);
      long channels = x.shape().dim(3);
      int taps = 1 + random.nextInt(3);
      Padding padding =
          Math.min(rows, columns) > 4 && random.nextBoolean() ? Padding.VALID : Padding.SAME;
      int[] steps = {1 + random.nextInt(3), 1 + random.nextInt(2)};
      int[] ones = {1, 1};
      return switch (random.nextInt(11)) {
        case 0, 1 ->
            Nn.conv2d(
                x, digits(random, taps, 1 + random.nextInt(3), channels, 6), steps, padding, ones);
        case 2 ->
            Nn.conv2d(
                x,
                digits(random, 2, taps, channels, 4),
                ones,
                padding,
                new int[] {steps[0], steps[1]});
        case 3 -> Nn.depthwiseConv2d(x, digits(random, taps, taps, channels, 1), steps[1], padding);
        case 4 -> x.add(x.matmul(digits(random, channels, channels)));
        case 5 -> digits(random, 7, columns).matmul(x);
        case 6 ->
            x.reshape(-1, rows * columns, channels)
                .matmul(digits(random, channels, 6))
                .reshape(-1, rows, columns, 6);
        case 7 -> x.matmul(x.transpose(0, 1, 3, 2)).transpose(0, 3, 1, 2);
        case 8 -> x.sub(x.sum(taps, true)).mul(digits(random, columns, 1));
        case 9 -> x.reshape(-1, columns, channels, rows);
        default -> part(x, random);
      };
    }

    private static Tensor part(Tensor x, Random random) {
      StringBuilder subscript = new StringBuilder(":");
      for (int axis = 1; axis < x.shape().rank(); axis++) {
        long size = x.shape().dim(axis);
        long first = random.nextLong(size);
        subscript.append(
            switch (random.nextInt(4)) {
              case 0 -> ", %d:%d".formatted(first, first + 1);
              case 1 ->
                  ", %d:%d:%d"
                      .formatted(first, first + 1 + random.nextLong(size), 1 + random.nextInt(3));
              default -> ", :";
            });
      }
      return x.get(subscript.toString());
    }
  }

  static LongStream seeds() {
    return LongStream.range(0, Long.getLong("layers", 150))
        .map(seed -> new Random(seed).nextLong());
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void randomLayersGiveWhatTheInterpreterGives(long seed) {
    Layers layers = new Layers(seed);
    boolean open = seed % 2 == 0;
    TracedFunction function = context.function(layers, open ? "open" : "exact");
    try (Context plain = Context.builder().interpreted(true).build()) {
      for (int batch : open ? new int[] {2, 3} : new int[] {1}) {
        Tensor x = weights(batch, 13, 12, 4);
        Tensor got = function.call(x);
        Tensor want = plain.call(() -> layers.exact(x));
        assertThat(got.shape()).isEqualTo(want.shape());
        assertThat(got.toFloatArray()).containsExactly(want.toFloatArray(), within(0f));
      }
    }
    assertThat(function.compileCount()).isOne();
  }
}
