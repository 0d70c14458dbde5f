package dev.pantograph.tracingtest;

import static dev.pantograph.tracing.Ops.concat;
import static dev.pantograph.tracing.Ops.cond;
import static dev.pantograph.tracing.Ops.exp;
import static dev.pantograph.tracing.Ops.floor;
import static dev.pantograph.tracing.Ops.op;
import static dev.pantograph.tracing.Ops.split;
import static dev.pantograph.tracing.Ops.stack;
import static dev.pantograph.tracingtest.Checks.M;
import static dev.pantograph.tracingtest.Checks.assertFails;
import static dev.pantograph.tracingtest.Checks.assertInvalid;
import static dev.pantograph.tracingtest.Checks.assertValues;
import static dev.pantograph.tracingtest.Checks.eagerAndTraced;
import static dev.pantograph.tracingtest.Checks.scalar;
import static dev.pantograph.tracingtest.Checks.vector;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Gradients;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import java.util.List;
import java.util.function.BinaryOperator;
import org.junit.jupiter.api.Test;

/** Tapes, eagerly and inside a trace. */
class GradientTapeTest {
  private static final List<Tensor> X_AND_Y = List.of(scalar(2), scalar(3));

  private static List<Tensor> gradients(List<Tensor> sources, BinaryOperator<Tensor> function) {
    try (GradientTape tape = GradientTape.open()) {
      sources.forEach(tape::watch);
      Gradients all = tape.gradients(function.apply(sources.get(0), sources.get(1)), sources);
      return sources.stream().flatMap(source -> all.find(source).stream()).toList();
    }
  }

  private void assertGradients(
      List<Tensor> sources, BinaryOperator<Tensor> function, float[]... expected) {
    eagerAndTraced(
        in -> gradients(in, function),
        sources,
        actual -> assertThat(actual).extracting(Tensor::toFloatArray).containsExactly(expected));
  }

  private static float[] of(float... values) {
    return values;
  }

  @Test
  void sumsAndProducts() {
    assertGradients(X_AND_Y, Tensor::add, of(1), of(1));
    assertGradients(X_AND_Y, Tensor::mul, of(3), of(2));
    assertGradients(X_AND_Y, (x, y) -> x.mul(x).add(x), of(5));
  }

  @Test
  void theSeedScalesTheGradients() {
    eagerAndTraced(
        in -> {
          try (GradientTape tape = GradientTape.open()) {
            in.forEach(tape::watch);
            Gradients all = tape.gradients(in.get(0).mul(in.get(1)), in, scalar(10));
            return stack(all.get(in.get(0)), all.get(in.get(1)));
          }
        },
        X_AND_Y,
        both -> assertValues(both, 30, 20));
  }

  @Test
  void matmul() {
    assertGradients(
        List.of(M, Tensor.of(new float[][] {{0.5f, -1}, {1, 1}})),
        Tensor::matmul,
        of(-0.5f, 2, -0.5f, 2),
        of(4, 4, 6, 6));
  }

  @Test
  void onlyWatchedFloatsHaveGradients() {
    eagerAndTraced(
        in -> {
          try (GradientTape tape = GradientTape.open()) {
            tape.watch(in.get(0), in.get(2), in.get(3));
            Gradients all =
                tape.gradients(in.get(0).mul(in.get(1)).mul(in.get(2).cast(DType.FLOAT32)), in);
            return in.stream().map(source -> all.find(source).isPresent()).toList();
          }
        },
        List.of(scalar(2), scalar(3), Tensor.scalar(4), scalar(5)),
        found -> assertThat(found).containsExactly(true, false, false, false));
  }

  private static Tensor askTwice(GradientTape tape, Tensor x) {
    try (tape) {
      tape.watch(x);
      Tensor y = x.mul(x);
      return tape.gradient(y, x).add(tape.gradient(y, x));
    }
  }

  @Test
  void onlyAPersistentTapeAnswersTwice() {
    eagerAndTraced(
        x -> askTwice(GradientTape.openPersistent(), x), scalar(3), sum -> assertValues(sum, 12));
    Fn<Tensor, Tensor> once = x -> askTwice(GradientTape.open(), x);
    assertFails(Code.FAILED_PRECONDITION, () -> once.apply(scalar(3)), "openPersistent");
    assertFails(Code.FAILED_PRECONDITION, () -> Jit.of(once).apply(scalar(3)), "openPersistent");
  }

  /** A negation that no pass can see into. */
  private record OpaqueNeg(boolean isDifferentiable) implements Opaque.Kernel {
    @Override
    public List<ValueType> infer(List<? extends Operand> inputs) {
      return Unary.NEG.infer(inputs);
    }

    @Override
    public List<Datum> run(List<Datum> inputs) {
      return Interpreter.run(Unary.NEG, inputs, Site.NONE);
    }
  }

  @Test
  void aMissingGradientIsAnErrorAndADeclaredLackIsNot() {
    Fn<List<Tensor>, List<Tensor>> missing =
        in -> gradients(in, (x, y) -> Dispatch.apply(x, new Opaque("Neg", new OpaqueNeg(true))));
    assertInvalid(() -> missing.apply(X_AND_Y), "Neg has no gradient");
    assertInvalid(() -> Jit.of(missing).apply(X_AND_Y), "Neg has no gradient");
    assertThat(
            gradients(
                X_AND_Y, (x, y) -> Dispatch.apply(x, new Opaque("Neg", new OpaqueNeg(false)))))
        .isEmpty();
    assertGradients(X_AND_Y, (x, y) -> floor(x).add(y), of(1));
  }

  /**
   * Exp's rule uses its output, Mul's its inputs and LeakyRelu's its attribute; the split's first
   * part gets nothing.
   */
  @Test
  void aRuleSeesTheForwardOpAndAcceptsMissingGradients() {
    assertGradients(
        List.of(vector(5, 0), scalar(-3)),
        (x, y) ->
            op("LeakyRelu")
                .input(exp(split(x, 2, 0).get(1)).mul(y))
                .attr("alpha", 0.5)
                .execute()
                .get(0),
        of(0, -1.5f),
        of(0.5f));
  }

  @Test
  void tapesNest() {
    eagerAndTraced(
        x -> {
          try (GradientTape outer = GradientTape.open();
              GradientTape inner = GradientTape.open()) {
            outer.watch(x);
            inner.watch(x);
            return outer.gradient(inner.gradient(x.mul(x).mul(x), x), x);
          }
        },
        scalar(2),
        second -> assertValues(second, 12));
  }

  @Test
  void theBranchNotTakenCannotPoisonTheGradient() {
    assertGradients(
        List.of(scalar(1e10f), scalar(0)),
        (x, y) -> cond(x.gt(0), () -> x.mul(0), () -> exp(x)),
        of(0));
  }

  @Test
  void concatHasAGradient() {
    assertGradients(
        List.of(vector(7, 8), vector(9)),
        (a, b) -> concat(a, b).mul(vector(1, 2, 3)).sum(),
        of(1, 2),
        of(3));
  }

  @Test
  void aBroadcastIsSummedBackEvenAtRunTime() {
    List<Tensor> sources =
        List.of(
            Tensor.of(new float[][] {{1, 2, 3}, {4, 5, 6}}), Tensor.of(new float[][] {{10}, {20}}));
    assertGradients(sources, (a, b) -> a.mul(b).sum(), of(10, 10, 10, 20, 20, 20), of(6, 15));
    TensorSpec anyMatrix = TensorSpec.of(DType.FLOAT32, -1, -1);
    GraphFunction graph =
        Jit.of((List<Tensor> in) -> gradients(in, (a, b) -> a.mul(b).sum()))
            .trace(anyMatrix, anyMatrix);
    Tensor db = Jit.run(graph, sources).get(1);
    assertThat(db.shape()).isEqualTo(Shape.of(2, 1));
    assertValues(db, 6, 15);
  }
}
