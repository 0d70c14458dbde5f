package dev.pantograph.conformance;

import static dev.pantograph.conformance.Agreement.doubles;
import static dev.pantograph.tracing.Ops.concat;
import static dev.pantograph.tracing.Ops.exp;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.pantograph.graph.DType;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.BinaryOperator;
import java.util.function.DoubleBinaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Compiled functions stay within the errors that the manual states, in units in the last place. */
class AccuracyTest {
  private static final Context PLAIN = Context.builder().interpreted(true).build();

  static Stream<Arguments> transcendentals() {
    return Stream.of(
        Arguments.of("exp", 2, 2),
        Arguments.of("expm1", 3, 3),
        Arguments.of("log", 2, 2),
        Arguments.of("log1p", 3, 3),
        Arguments.of("tanh", 6, 4),
        Arguments.of("erf", 7, 6),
        Arguments.of("tan", 4, 4),
        Arguments.of("asin", 3, 3),
        Arguments.of("acos", 3, 3),
        Arguments.of("atan", 2, 2),
        Arguments.of("sinh", 4, 4),
        Arguments.of("cosh", 4, 4),
        Arguments.of("sin", 2, 2),
        Arguments.of("cos", 2, 2),
        Arguments.of("sigmoid", 4, 4));
  }

  /**
   * The bounds are those that the manual states. The inputs are every 4,099th float32, or with
   * {@code -Dsweep=N} every Nth, and random small numbers.
   */
  @ParameterizedTest
  @MethodSource("transcendentals")
  @Lengthy
  void polynomialsStayWithinTheirUlps(String name, int single, int wide) {
    UnaryOperator<List<Tensor>> function =
        OpSamples.ELEMENTWISE.stream()
            .filter(row -> row.name().equals(name))
            .findAny()
            .orElseThrow()
            .function();
    Random random = new Random(5);
    Tensor inputs =
        Tensor.of(
            DoubleStream.concat(
                    LongStream.iterate(
                            0, bits -> bits < 1L << 32, bits -> bits + Long.getLong("sweep", 4099))
                        .mapToDouble(bits -> Float.intBitsToFloat((int) bits)),
                    random.doubles(100_000, -10, 10))
                .filter(x -> !name.equals("sigmoid") || x > -80)
                .toArray());
    for (DType dtype : List.of(DType.FLOAT32, DType.FLOAT64)) {
      Tensor x = inputs.cast(dtype);
      double[] got =
          doubles(
              Context.getDefault()
                  .<List<Tensor>, List<Tensor>>jit(function::apply)
                  .apply(List.of(x))
                  .get(0));
      double[] want =
          doubles(
              PLAIN.call(() -> function.apply(List.of(x.cast(DType.FLOAT64))).get(0).cast(dtype)));
      double worst =
          IntStream.range(0, want.length)
              .filter(i -> Double.compare(got[i], want[i]) != 0)
              .mapToDouble(
                  i ->
                      Math.abs(got[i] - want[i])
                          / (dtype == DType.FLOAT32
                              ? Math.ulp((float) want[i])
                              : Math.ulp(want[i])))
              .max()
              .orElse(0);
      assertThat(worst).as("%s", dtype).isLessThanOrEqualTo(dtype == DType.FLOAT32 ? single : wide);
    }
  }

  /** The JDK has no erf, so the reference is the series, summed to 80 digits. */
  @ParameterizedTest
  @CsvSource({
    "9.313225746154785e-10, 1.050884991041862e-09",
    "0.125, 0.1403162048013338",
    "0.5, 0.5204998778130465",
    "0.84375, 0.7672256612323416",
    "1.0, 0.8427007929497149",
    "1.25, 0.9229001282564583",
    "1.5, 0.9661051464753108",
    "2.0, 0.9953222650189527",
    "2.875, 0.9999521451602562",
    "3.5, 0.9999992569016276",
    "4.0, 0.9999999845827421",
    "5.0, 0.9999999999984626",
    "5.75, 0.9999999999999996"
  })
  void float64Erf(double x, double expected) {
    for (Context context : List.of(PLAIN, Context.getDefault())) {
      double[] both = context.jit(Ops::erf).apply(Tensor.of(new double[] {x, -x})).toDoubleArray();
      assertThat(both)
          .containsExactly(new double[] {expected, -expected}, within(4 * Math.ulp(expected)));
    }
  }

  @Test
  void float32Powers() {
    float[] special = {
      0f,
      -0f,
      1,
      -1,
      2,
      -2,
      3,
      -3,
      0.5f,
      -0.5f,
      127,
      -149,
      1e-40f,
      3e38f,
      1 << 24,
      (1 << 24) - 1,
      Float.POSITIVE_INFINITY,
      Float.NEGATIVE_INFINITY,
      Float.NaN
    };
    Tensor bases =
        concat(
            Tensor.of(special),
            exp(RandomKey.of(1).normal(300).mul(5)),
            RandomKey.of(2).normal(100).mul(1e-3).add(1));
    Tensor exponents =
        concat(
            Tensor.of(special),
            RandomKey.of(3).normal(300).mul(10),
            RandomKey.of(4).normal(100).mul(1e4));
    Fn<Tensor, Tensor> table = x -> x.expandDims(1).pow(exponents);
    float[] got = Context.getDefault().jit(table).apply(bases).toFloatArray();
    float[] want = PLAIN.call(() -> table.apply(bases)).toFloatArray();
    assertThat(
            IntStream.range(0, want.length)
                .filter(
                    i ->
                        Float.compare(got[i], want[i]) != 0
                            && !(got[i] != want[i]
                                && Math.abs(got[i] - want[i]) <= Math.ulp(want[i]))))
        .isEmpty();
  }

  /** The error is absolute, since a sine near a multiple of π has few correct digits. */
  @Test
  void normalDraws() {
    Fn<RandomKey, Tensor> draw = key -> key.normal(1 << 18);
    Tensor got = Context.getDefault().jit(draw).apply(RandomKey.of(7));
    assertThat(PLAIN.call(() -> Ops.abs(got.sub(draw.apply(RandomKey.of(7)))).max()).floatValue())
        .isLessThanOrEqualTo(2e-6f);
  }

  /** A GELU far below zero is as accurate as the tail of its erfc. */
  @Test
  void float64ErfcKeepsItsTail() {
    Tensor x = Tensor.of(new Random(3).doubles(20_000, -37, 8).toArray());
    double[] got = Context.getDefault().jit(Nn::gelu).apply(x).toDoubleArray();
    double[] want = PLAIN.call(() -> Nn.gelu(x)).toDoubleArray();
    assertThat(
            IntStream.range(0, want.length)
                .mapToDouble(i -> Math.abs(got[i] / want[i] - 1))
                .max()
                .orElseThrow())
        .isLessThan(3e-15);
  }

  /** Special values, and numbers of all sizes. */
  private static double[] operands(DType dtype) {
    Random random = new Random(9);
    double most = dtype == DType.FLOAT32 ? Float.MAX_VALUE : Double.MAX_VALUE;
    double least = dtype == DType.FLOAT32 ? Float.MIN_VALUE : Double.MIN_VALUE;
    return doubles(
        Tensor.of(
                DoubleStream.concat(
                        DoubleStream.of(
                            0,
                            0.1,
                            0.3,
                            1,
                            Math.nextDown(1.0),
                            3,
                            most,
                            most / 3,
                            least,
                            7 * least,
                            Double.POSITIVE_INFINITY,
                            Double.NaN),
                        random.doubles(200, -12, 12).map(Math::exp))
                    .flatMap(x -> DoubleStream.of(x, -x))
                    .toArray())
            .cast(dtype));
  }

  private static void assertTableOf(
      BinaryOperator<Tensor> op, DoubleBinaryOperator reference, DType dtype, int ulps) {
    double[] all = operands(dtype);
    double[] got =
        doubles(
            Context.getDefault()
                .jit((Tensor x) -> op.apply(x.expandDims(1), x))
                .apply(Tensor.of(all).cast(dtype)));
    for (int i = 0; i < got.length; i++) {
      double exact = reference.applyAsDouble(all[i / all.length], all[i % all.length]);
      double want = dtype == DType.FLOAT32 ? (float) exact : exact;
      if (Double.compare(got[i], want) != 0) {
        String pair = all[i / all.length] + " and " + all[i % all.length];
        assertThat(Math.copySign(1, got[i])).as(pair).isEqualTo(Math.copySign(1, want));
        assertThat(got[i])
            .as(pair)
            .isCloseTo(
                want,
                within(ulps * (dtype == DType.FLOAT32 ? Math.ulp((float) want) : Math.ulp(want))));
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"FLOAT32", "FLOAT64"})
  void anglesInEveryQuadrant(DType dtype) {
    assertTableOf(Ops::atan2, Math::atan2, dtype, 3);
  }

  @ParameterizedTest
  @EnumSource(names = {"FLOAT32", "FLOAT64"})
  void remaindersAreExact(DType dtype) {
    assertTableOf(Ops::truncateMod, (x, y) -> x % y, dtype, 0);
  }

  /** Just beside a tie, rounding to float32 first would go the wrong way. */
  @ParameterizedTest
  @EnumSource(names = {"FLOAT16", "BFLOAT16"})
  void doublesAreRoundedTo16BitsOnce(DType dtype) {
    Tensor x =
        Tensor.of(
            DoubleStream.concat(
                    DoubleStream.of(operands(DType.FLOAT64)),
                    IntStream.range(-4096, 4096)
                        .mapToDouble(n -> n)
                        .flatMap(n -> DoubleStream.of(n, n * 0x1p-26, n * 0x1p-135, n * 32))
                        .flatMap(n -> DoubleStream.of(Math.nextDown(n), n, Math.nextUp(n))))
                .toArray());
    assertThat(
            Arrays.mismatch(
                doubles(Context.getDefault().jit((Tensor wide) -> wide.cast(dtype)).apply(x)),
                doubles(PLAIN.call(() -> x.cast(dtype)))))
        .isEqualTo(-1);
  }
}
