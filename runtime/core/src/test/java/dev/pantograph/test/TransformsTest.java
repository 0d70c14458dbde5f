package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.M;
import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.test.Fixtures.vector;
import static dev.pantograph.tracing.Ops.concat;
import static dev.pantograph.tracing.Ops.cumsum;
import static dev.pantograph.tracing.Ops.exp;
import static dev.pantograph.tracing.Ops.log;
import static dev.pantograph.tracing.Ops.round;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.stack;
import static dev.pantograph.tracing.Ops.where;
import static dev.pantograph.tracing.Ops.zeros;
import static dev.pantograph.tracing.Transforms.customGradient;
import static dev.pantograph.tracing.Transforms.grad;
import static dev.pantograph.tracing.Transforms.gradAt;
import static dev.pantograph.tracing.Transforms.jacobian;
import static dev.pantograph.tracing.Transforms.jvp;
import static dev.pantograph.tracing.Transforms.valueAndGrad;
import static dev.pantograph.tracing.Transforms.vmap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Rng;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import org.junit.jupiter.api.Test;

/** Transforms compose, eagerly and traced. */
class TransformsTest extends WithContext {
  record Line(Tensor slope, Tensor offset) {}

  private <A> void check(Fn<A, Tensor> function, A argument, float... expected) {
    eagerAndTraced(
        function,
        argument,
        result -> assertThat(result.toFloatArray()).containsExactly(expected, within(1e-4f)));
  }

  /** x^2, x^4 or x^8: whichever first reaches 10. */
  private static Tensor power(Tensor x) {
    do {
      x = x.mul(x);
    } while (x.lt(10).isTrue());
    return x;
  }

  @Test
  void gradientsOfRecordsAndVariables() {
    Line line = new Line(scalar(2), scalar(1));
    check(
        at -> {
          Line g = gradAt(p -> square(p.slope().mul(3).add(p.offset())), at);
          return stack(g.slope(), g.offset());
        },
        line,
        42,
        14);
    Variable w = Variable.of(scalar(3));
    check(x -> gradAt(v -> v.mul(v).mul(x), w), scalar(2), 12);
    check(x -> valueAndGrad((Tensor y) -> y.mul(x)).apply(x).grad(), scalar(5), 5);
    assertInvalid(() -> gradAt(x -> x, M), "TransformsTest.java:", "one floating-point number");
  }

  @Test
  void anyOrderAndDepthThroughALoopWhoseLengthDependsOnData() {
    Fn<Tensor, Tensor> f = TransformsTest::power;
    check(grad(f), scalar(2), 32);
    check(grad(grad(f)), scalar(2), 48);
    check(grad(grad(grad(f))), scalar(2), 48);
    check(vmap(f), vector(2, 4, 1.5f), 16, 16, 25.628906f);
    check(vmap(grad(f)), vector(2, 4), 32, 8);
    check(grad(x -> vmap(f).apply(x).sum()), vector(2, 4), 32, 8);
    check(vmap(vmap(f)), M.add(1), 16, 81, 16, 25);
    check(x -> jvp(f, x, scalar(0.5f)).tangent(), scalar(2), 16);
    check(x -> jvp(grad(f), x, scalar(1)).tangent(), scalar(2), 48);
    check(jacobian(vmap(f)), vector(2, 4), 32, 0, 0, 8);
    check(grad(context.jit(f)), scalar(2), 32);
  }

  @Test
  void aHessian() {
    check(jacobian(grad(x -> x.get(0).mul(square(x.get(1))))), vector(3, 5), 0, 10, 10, 6);
  }

  @Test
  void theSideNotTakenPoisonsNothing() {
    Fn<Tensor, Tensor> f = x -> x.gt(0).isTrue() ? scalar(0) : exp(x);
    check(grad(f), scalar(1e10f), 0);
    check(vmap(grad(f)), vector(1e10f, 0), 0, 1);
    check(grad(x -> vmap(f).apply(x).sum()), vector(1e10f, 0), 0, 1);
    check(
        vmap(i -> i.lt(2).isTrue() ? M.get(i).sum() : scalar(-1)),
        Tensor.of(new int[] {1, 7, 0}),
        7,
        -1,
        3);
  }

  @Test
  void rowsThatDisagreeAreStillBatched() {
    assertThat(
            context
                .jit(vmap(TransformsTest::power))
                .trace(TensorSpec.of(DType.FLOAT32, 8))
                .toLibrary()
                .toString())
        .contains("StatelessWhile")
        .doesNotContain("TensorList");
  }

  @Test
  void vmapTakesAxesAndEffects() {
    check(vmap((Tensor column) -> cumsum(column, 0), 1, 1), M, 1, 2, 4, 6);
    check(vmap((Tensor x) -> x.add(1)), zeros(0));
    Rng rng = new Rng(1);
    float[] inTurn = {
      rng.uniform().floatValue(), rng.uniform().floatValue(), rng.uniform().floatValue()
    };
    check(
        x -> {
          rng.reset(1);
          return concat(vmap((Tensor y) -> y.add(rng.uniform())).apply(x), rng.uniform(1));
        },
        zeros(2),
        inTurn);
    Variable total = Variable.of(scalar(0));
    check(
        x -> {
          total.assign(scalar(0));
          return vmap((Tensor y) -> {
                total.assignAdd(y);
                return total.read();
              })
              .apply(x);
        },
        vector(1, 2, 3),
        1,
        3,
        6);
    assertInvalid(
        () -> vmap((Line line) -> line.slope()).apply(new Line(zeros(2), zeros(3))),
        "same number of rows");
  }

  @Test
  void aCustomGradientSurvivesEveryTransformAndAnExport() {
    Variable w = Variable.of(scalar(3));
    Fn<Tensor, Tensor> f =
        customGradient(x -> round(x).mul(w), back -> back.upstream().mul(square(back.input())));
    check(grad(f), scalar(2.2f), 4.84f);
    check(grad(grad(f)), scalar(2), 4);
    check(grad(x -> vmap(f).apply(x).sum()), vector(1, 2), 1, 4);
    check(vmap(grad(f)), vector(1, 2), 1, 4);
    check(x -> jvp(f, x, scalar(2)).tangent(), scalar(3), 18);
    check(grad(x -> x.gt(0).isTrue() ? f.apply(x) : x), scalar(3), 9);
    check(grad(context.jit(f)), scalar(3), 9);
    check(
        x -> {
          try (GradientTape tape = GradientTape.open()) {
            return tape.gradient(f.apply(x), w);
          }
        },
        scalar(2.2f),
        2);
  }

  @Test
  void theFirstNanIsNamedWithItsLine() {
    try (Context checking = Context.builder().checkNans(true).build()) {
      Fn<Tensor, Tensor> f = x -> x.sum().lt(0).isTrue() ? exp(log(x)) : x;
      assertInvalid(
          () -> checking.call(() -> f.apply(vector(-1))),
          "TransformsTest.java:",
          "log of f32[1] made a NaN");
      assertInvalid(
          () -> checking.jit(f).apply(vector(-1)),
          "TransformsTest.java:",
          "log of f32[1] made a NaN");
      assertInvalid(
          () -> checking.jit(grad((Tensor x) -> where(x.gt(0), 0, exp(x)))).apply(scalar(1e10f)),
          "mul of",
          "made a NaN");
      assertThat(checking.jit(f).apply(vector(Float.NaN)).floatValue()).isNaN();
    }
  }

  @Test
  void anEagerTapeSeesThroughACompiledCall() {
    Variable w = Variable.of(scalar(3));
    Fn<Tensor, Tensor> scaled = context.jit(x -> x.mul(w).mul(w));
    try (GradientTape tape = GradientTape.open()) {
      assertValues(tape.gradient(scaled.apply(scalar(2)), w), 12);
    }
  }
}
