package dev.pantograph.conformance;

import static dev.pantograph.conformance.Agreement.doubles;
import static dev.pantograph.tracing.Ops.acos;
import static dev.pantograph.tracing.Ops.atan2;
import static dev.pantograph.tracing.Ops.clip;
import static dev.pantograph.tracing.Ops.cumprod;
import static dev.pantograph.tracing.Ops.divNoNan;
import static dev.pantograph.tracing.Ops.leakyRelu;
import static dev.pantograph.tracing.Ops.logSoftmax;
import static dev.pantograph.tracing.Ops.maximum;
import static dev.pantograph.tracing.Ops.minimum;
import static dev.pantograph.tracing.Ops.onesLike;
import static dev.pantograph.tracing.Ops.op;
import static dev.pantograph.tracing.Ops.rsqrt;
import static dev.pantograph.tracing.Ops.softmax;
import static dev.pantograph.tracing.Ops.sqrt;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.squaredDifference;
import static dev.pantograph.tracing.Ops.stack;
import static dev.pantograph.tracing.Ops.truncateDiv;
import static dev.pantograph.tracing.Ops.truncateMod;
import static dev.pantograph.tracing.Ops.where;
import static dev.pantograph.tracing.Transforms.grad;
import static dev.pantograph.tracing.Transforms.gradAt;
import static java.lang.Double.NEGATIVE_INFINITY;
import static java.lang.Double.NaN;
import static java.lang.Double.POSITIVE_INFINITY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertAll;

import dev.pantograph.graph.DType;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Transforms;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * First and second derivatives at 0, at ±1 and at the ends of each domain, and small results far
 * out in the tails.
 */
class SpecialPointsTest {
  private static final double LN2 = Math.log(2);
  private static final double ERF_SLOPE = 2 / Math.sqrt(Math.PI);
  private static final double SELU_SCALE = 1.0507009873554805;
  private static final double SELU_ALPHA = 1.6732632423543772;

  /**
   * The derivatives are from mathematics. At a kink they are the documented side's; NaN marks one
   * that does not exist, and is not checked.
   */
  record Row(
      String name,
      Fn<Tensor, Tensor> function,
      DoubleUnaryOperator first,
      DoubleUnaryOperator second,
      List<Double> points) {
    @Override
    public String toString() {
      return name;
    }
  }

  private final Context context = Context.create();

  @AfterEach
  void close() {
    context.close();
  }

  private static Row row(
      String name,
      Fn<Tensor, Tensor> function,
      DoubleUnaryOperator first,
      DoubleUnaryOperator second,
      Double... points) {
    return new Row(
        name,
        function,
        first,
        second,
        points.length > 0 ? List.of(points) : List.of(-1.0, 0.0, 1.0));
  }

  /** For a function that levels off, and so has derivatives at the infinities. */
  private static Row level(
      String name,
      Fn<Tensor, Tensor> function,
      DoubleUnaryOperator first,
      DoubleUnaryOperator second) {
    return row(
        name,
        function,
        first,
        second,
        NEGATIVE_INFINITY,
        -1e30,
        -1.0,
        0.0,
        1.0,
        1e30,
        POSITIVE_INFINITY);
  }

  private static Tensor like(Tensor x, double value) {
    return Tensor.scalar(value).cast(x.dtype());
  }

  private static Tensor raw(String type, Tensor... inputs) {
    return op(type).input(inputs).execute().get(0);
  }

  private static double logistic(double x) {
    return 1 / (1 + Math.exp(-x));
  }

  private static double bell(double x) {
    return logistic(x) * logistic(-x);
  }

  private static double density(double x) {
    return Math.exp(-x * x / 2) / Math.sqrt(2 * Math.PI);
  }

  static List<Row> rows() {
    DoubleUnaryOperator zero = x -> 0;
    return List.of(
        level("neg", Tensor::neg, x -> -1, zero),
        level("abs", Ops::abs, Math::signum, zero),
        level("sign", Ops::sign, zero, zero),
        level("floor", Ops::floor, zero, zero),
        level("ceil", Ops::ceil, zero, zero),
        level("round", Ops::round, zero, zero),
        row("square", Ops::square, x -> 2 * x, x -> 2),
        row(
            "reciprocal",
            Ops::reciprocal,
            x -> -1 / (x * x),
            x -> x == 0 ? NaN : 2 / (x * x * x),
            NEGATIVE_INFINITY,
            -1.0,
            0.0,
            1.0,
            POSITIVE_INFINITY),
        row(
            "sqrt",
            Ops::sqrt,
            x -> 0.5 / Math.sqrt(x),
            x -> -0.25 * Math.pow(x, -1.5),
            0.0,
            1.0,
            POSITIVE_INFINITY),
        row(
            "rsqrt",
            Ops::rsqrt,
            x -> -0.5 * Math.pow(x, -1.5),
            x -> 0.75 * Math.pow(x, -2.5),
            0.0,
            1.0,
            POSITIVE_INFINITY),
        row(
            "exp",
            Ops::exp,
            Math::exp,
            Math::exp,
            NEGATIVE_INFINITY,
            -50.0,
            -1.0,
            0.0,
            1.0,
            POSITIVE_INFINITY),
        row("expm1", Ops::expm1, Math::exp, Math::exp, NEGATIVE_INFINITY, -50.0, -1.0, 0.0, 1.0),
        row("log", Ops::log, x -> 1 / x, x -> -1 / (x * x), 0.0, 1.0, POSITIVE_INFINITY),
        row(
            "log1p",
            Ops::log1p,
            x -> 1 / (1 + x),
            x -> -1 / ((1 + x) * (1 + x)),
            -1.0,
            0.0,
            1.0,
            POSITIVE_INFINITY),
        row("sin", Ops::sin, Math::cos, x -> -Math.sin(x)),
        row("cos", Ops::cos, x -> -Math.sin(x), x -> -Math.cos(x)),
        row(
            "tan",
            Ops::tan,
            x -> Math.pow(Math.cos(x), -2),
            x -> 2 * Math.tan(x) * Math.pow(Math.cos(x), -2)),
        row(
            "asin",
            Ops::asin,
            x -> 1 / Math.sqrt(1 - x * x),
            x -> x * Math.pow(1 - x * x, -1.5),
            -1.0,
            0.0,
            1 - 0x1p-20,
            1.0),
        row(
            "acos",
            Ops::acos,
            x -> -1 / Math.sqrt(1 - x * x),
            x -> -x * Math.pow(1 - x * x, -1.5),
            -1.0,
            0.0,
            1 - 0x1p-20,
            1.0),
        level("atan", Ops::atan, x -> 1 / (1 + x * x), x -> -2 * x / Math.pow(1 + x * x, 2)),
        row("sinh", Ops::sinh, Math::cosh, Math::sinh),
        row("cosh", Ops::cosh, Math::sinh, Math::cosh),
        level("tanh", Ops::tanh, x -> 4 * bell(2 * x), x -> -8 * Math.tanh(x) * bell(2 * x)),
        level(
            "erf",
            Ops::erf,
            x -> ERF_SLOPE * Math.exp(-x * x),
            x -> -2 * x * ERF_SLOPE * Math.exp(-x * x)),
        level(
            "Erfc",
            x -> raw("Erfc", x),
            x -> -ERF_SLOPE * Math.exp(-x * x),
            x -> 2 * x * ERF_SLOPE * Math.exp(-x * x)),
        row(
            "Atanh",
            x -> raw("Atanh", x),
            x -> 1 / (1 - x * x),
            x -> 2 * x / Math.pow(1 - x * x, 2)),
        level("sigmoid", Ops::sigmoid, SpecialPointsTest::bell, x -> -bell(x) * Math.tanh(x / 2)),
        row(
            "sigmoid in its tails",
            Ops::sigmoid,
            SpecialPointsTest::bell,
            x -> -bell(x) * Math.tanh(x / 2),
            -40.0,
            -15.0,
            15.0,
            40.0),
        row(
            "tanh in its tails",
            Ops::tanh,
            x -> 4 * bell(2 * x),
            x -> -8 * Math.tanh(x) * bell(2 * x),
            -20.0,
            -7.0,
            7.0,
            20.0),
        level("softplus", Ops::softplus, SpecialPointsTest::logistic, SpecialPointsTest::bell),
        row(
            "softsign",
            Ops::softsign,
            x -> Math.pow(1 + Math.abs(x), -2),
            x -> -2 * Math.signum(x) * Math.pow(1 + Math.abs(x), -3),
            -1e6,
            -1.0,
            0.0,
            1.0,
            1e6),
        level("relu", Ops::relu, x -> x > 0 ? 1 : 0, zero),
        row(
            "relu6",
            Ops::relu6,
            x -> x > 0 && x < 6 ? 1 : 0,
            zero,
            -1.0,
            0.0,
            1.0,
            6.0,
            POSITIVE_INFINITY),
        level("leakyRelu", x -> leakyRelu(x, 0.25), x -> x > 0 ? 1 : 0.25, zero),
        level("elu", Ops::elu, x -> x < 0 ? Math.exp(x) : 1, x -> x < 0 ? Math.exp(x) : 0),
        level(
            "selu",
            Ops::selu,
            x -> SELU_SCALE * (x < 0 ? SELU_ALPHA * Math.exp(x) : 1),
            x -> x < 0 ? SELU_SCALE * SELU_ALPHA * Math.exp(x) : 0),
        row(
            "gelu",
            Nn::gelu,
            x ->
                (x == 0
                        ? 0.5
                        : x == -6
                            ? 9.865876450376946e-10
                            : x > 0 ? 0.8413447460685429 : 0.15865525393145705)
                    + x * density(x),
            x -> (2 - x * x) * density(x),
            -6.0,
            -1.0,
            0.0,
            1.0),
        level("clip", x -> clip(x, -1, 1), x -> Math.abs(x) <= 1 ? 1 : 0, zero),
        level("maximum", x -> maximum(x, 0), x -> x >= 0 ? 1 : 0, zero),
        level("minimum", x -> minimum(x, 0), x -> x <= 0 ? 1 : 0, zero),
        row("pow 0", x -> x.pow(0), zero, zero),
        row("pow 1", x -> x.pow(1), x -> 1, zero),
        row("pow 2", x -> x.pow(2), x -> 2 * x, x -> 2),
        row("pow 3", x -> x.pow(3), x -> 3 * x * x, x -> 6 * x),
        row(
            "pow 0.5",
            x -> x.pow(0.5),
            x -> 0.5 / Math.sqrt(x),
            x -> -0.25 * Math.pow(x, -1.5),
            0.0,
            1.0),
        row(
            "pow of 2",
            y -> like(y, 2).pow(y),
            y -> LN2 * Math.pow(2, y),
            y -> LN2 * LN2 * Math.pow(2, y)),
        row("pow of 0", y -> like(y, 0).pow(y), zero, zero, 1.0, 2.0),
        row(
            "pow, mixed",
            y -> gradAt((Tensor x) -> x.pow(y), like(y, 2)),
            y -> Math.pow(2, y - 1) * (1 + y * LN2),
            y -> Math.pow(2, y - 1) * LN2 * (2 + y * LN2)),
        row(
            "atan2 of y",
            y -> atan2(y, like(y, -2)),
            y -> -2 / (4 + y * y),
            y -> 4 * y / Math.pow(4 + y * y, 2)),
        row(
            "atan2 of x",
            x -> atan2(like(x, 2), x),
            x -> -2 / (4 + x * x),
            x -> 4 * x / Math.pow(4 + x * x, 2)),
        row(
            "atan2 near the origin",
            y -> atan2(y, like(y, 0x1p-80)),
            y -> 0x1p-80 / (0x1p-160 + y * y),
            y -> NaN,
            0.0,
            0x1p-80),
        row("add", x -> x.add(x), x -> 2, zero),
        row("sub", x -> x.rsub(3).sub(x), x -> -2, zero),
        row("mul", x -> x.mul(x).mul(x), x -> 3 * x * x, x -> 6 * x),
        row("div", x -> x.div(x.add(2)), x -> 2 / Math.pow(x + 2, 2), x -> -4 / Math.pow(x + 2, 3)),
        row("floorDiv", x -> x.floorDiv(2), zero, zero),
        row("truncateDiv", x -> truncateDiv(x, like(x, 2)), zero, zero),
        row("floorMod", x -> x.floorMod(2), x -> 1, zero),
        row("truncateMod", x -> truncateMod(x, like(x, 2)), x -> 1, zero),
        row(
            "divNoNan",
            x -> divNoNan(x, x.add(1)),
            x -> x == -1 ? 0 : Math.pow(x + 1, -2),
            x -> x == -1 ? 0 : -2 * Math.pow(x + 1, -3)),
        row("squaredDifference", x -> squaredDifference(x, like(x, 1)), x -> 2 * (x - 1), x -> 2),
        row("where", x -> where(x.gt(0), square(x), x), x -> x > 0 ? 2 * x : 1, x -> x > 0 ? 2 : 0),
        row(
            "Xlogy",
            x -> raw("Xlogy", x, x.add(2)),
            x -> Math.log(x + 2) + x / (x + 2),
            x -> (x + 4) / Math.pow(x + 2, 2)),
        row("Xlogy of y, at x = 0", y -> raw("Xlogy", like(y, 0), y), zero, zero),
        row(
            "Xdivy",
            x -> raw("Xdivy", x, x.add(2)),
            x -> 2 / Math.pow(x + 2, 2),
            x -> -4 / Math.pow(x + 2, 3)),
        row("Xdivy of y, at x = 0", y -> raw("Xdivy", like(y, 0), y), zero, zero),
        row("MulNoNan", y -> raw("MulNoNan", y.add(3), y), y -> 2 * y + 3, y -> 2),
        row("SqrtGrad", g -> raw("SqrtGrad", like(g, 2), g), g -> 0.25, zero),
        row("RsqrtGrad", g -> raw("RsqrtGrad", like(g, 2), g), g -> -4, zero),
        row(
            "binaryCrossEntropy",
            x -> Nn.binaryCrossEntropy(x, like(x, 1)),
            x -> -logistic(-x),
            SpecialPointsTest::bell,
            -30.0,
            -1.0,
            0.0,
            1.0,
            30.0),
        row(
            "softmax",
            x -> softmax(stack(x, like(x, 0))).get(0),
            SpecialPointsTest::bell,
            x -> -bell(x) * Math.tanh(x / 2),
            -30.0,
            -1.0,
            0.0,
            1.0),
        row(
            "logSoftmax",
            x -> logSoftmax(stack(x, like(x, 0))).get(0),
            x -> logistic(-x),
            x -> -bell(x),
            -1.0,
            0.0,
            1.0),
        row("prod", x -> stack(x, x, x.add(1)).prod(), x -> 3 * x * x + 2 * x, x -> 6 * x + 2),
        row(
            "cumprod",
            x -> cumprod(stack(x, x, x.add(1)), 0).sum(),
            x -> 1 + 4 * x + 3 * x * x,
            x -> 6 * x + 4),
        row("max", x -> stack(x, x, like(x, -2)).max(), x -> 1, zero),
        // An infinite slope does no harm where nothing depends on it.
        row("sqrt below a floor", x -> maximum(sqrt(square(x)), 0.5), x -> x, zero),
        row("rsqrt above a ceiling", x -> minimum(rsqrt(square(x)), 2), x -> -x, x -> 2 * x * x),
        row("a root below a floor", x -> maximum(square(x).pow(0.5), 0.5), x -> x, zero),
        row("acos below a floor", x -> maximum(acos(x), 1), x -> x == 1 ? 0 : -1, zero, 0.0, 1.0));
  }

  @Test
  void everyElementwiseOpOfFloatsHasARow() {
    Set<String> covered =
        rows().stream().map(row -> row.name().split("[ ,]", -1)[0]).collect(Collectors.toSet());
    assertThat(
            OpSamples.ELEMENTWISE.stream()
                .filter(
                    row ->
                        row.function().apply(row.arguments(DType.FLOAT32)).get(0).dtype()
                            == DType.FLOAT32)
                .map(row -> row.name().split(" ", -1)[0].replaceFirst("^r(sub|div)", "$1")))
        .isSubsetOf(covered);
  }

  @ParameterizedTest
  @MethodSource("rows")
  void derivativesAreThoseOfMathematics(Row row) {
    Fn<Tensor, Tensor> first = grad(row.function());
    Fn<Tensor, Tensor> all =
        x ->
            stack(
                first.apply(x),
                Transforms.jvp(row.function(), x, onesLike(x)).tangent(),
                grad(first).apply(x));
    Fn<Tensor, Tensor> traced = context.jit(all);
    List<Executable> checks = new ArrayList<>();
    for (DType dtype : List.of(DType.FLOAT32, DType.FLOAT64)) {
      for (double point : row.points()) {
        double[] exact = {
          row.first().applyAsDouble(point),
          row.first().applyAsDouble(point),
          row.second().applyAsDouble(point)
        };
        Tensor x = Tensor.scalar(point).cast(dtype);
        checks.add(() -> assertNear("eager at " + point, all.apply(x), exact));
        checks.add(() -> assertNear("traced at " + point, traced.apply(x), exact));
      }
    }
    assertAll(checks);
  }

  /** The tolerance is relative, so that a small result must keep its digits. */
  private static void assertNear(String name, Tensor got, double... exact) {
    double[] actual = doubles(got);
    double[] rounded = doubles(Tensor.of(exact).cast(got.dtype()));
    double tolerance = got.dtype() == DType.FLOAT32 ? 2e-5 : 1e-9;
    for (int i = 0; i < exact.length; i++) {
      if (!Double.isNaN(exact[i]) && actual[i] != rounded[i]) {
        assertThat(Math.abs(actual[i] / exact[i] - 1))
            .withFailMessage(
                "%s, %s, element %d: %s, expected %s", name, got.dtype(), i, actual[i], exact[i])
            .isLessThan(tolerance);
      }
    }
  }

  static Stream<Arguments> tails() {
    return Stream.of(
        tail("erfc", x -> raw("Erfc", x), 6, 2.1519736712498913e-17),
        tail("erfc", x -> raw("Erfc", x), 1, 0.15729920705028513),
        tail("erfc", x -> raw("Erfc", x), 9, 4.137031746513811e-37),
        tail("erfc", x -> raw("Erfc", x), -2, 1.9953222650189528),
        tail("gelu", Nn::gelu, -6, -5.919525870226168e-9),
        tail("gelu", Nn::gelu, 3e38, 3e38),
        tail("softplus", Ops::softplus, -40, Math.exp(-40)),
        tail("sigmoid", Ops::sigmoid, -80, Math.exp(-80)),
        tail("elu", Ops::elu, -1e-20, -1e-20),
        tail("binaryCrossEntropy", x -> Nn.binaryCrossEntropy(x, like(x, 1)), 40, Math.exp(-40)),
        tail("binaryCrossEntropy", x -> Nn.binaryCrossEntropy(x, like(x, 0)), -40, Math.exp(-40)),
        tail(
            "binaryCrossEntropy", x -> Nn.binaryCrossEntropy(x, like(x, 1)), POSITIVE_INFINITY, 0));
  }

  private static Arguments tail(String name, Fn<Tensor, Tensor> function, double x, double exact) {
    return Arguments.of(Named.of(name, function), x, exact);
  }

  @ParameterizedTest
  @MethodSource("tails")
  void aSmallResultKeepsItsDigits(Fn<Tensor, Tensor> function, double point, double exact) {
    for (DType dtype : List.of(DType.FLOAT32, DType.FLOAT64)) {
      Tensor x = Tensor.scalar(point).cast(dtype);
      assertNear("eager", function.apply(x), exact);
      assertNear("traced", context.jit(function).apply(x), exact);
    }
  }
}
