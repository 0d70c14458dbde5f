package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.assertFails;
import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.op;
import static dev.pantograph.tracing.Ops.scatter;
import static dev.pantograph.tracing.Ops.scatterAdd;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.stack;
import static dev.pantograph.tracing.Ops.zeros;
import static dev.pantograph.tracing.Transforms.customGradient;
import static dev.pantograph.tracing.Transforms.grad;
import static dev.pantograph.tracing.Transforms.gradAt;
import static dev.pantograph.tracing.Transforms.jacobian;
import static dev.pantograph.tracing.Transforms.jvp;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.Pullback;
import dev.pantograph.tracing.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/** What cannot be done right is refused, with its cause and the user's line. */
class MisuseTest extends WithContext {
  static final class Weights {
    Tensor w = scalar(3);
  }

  record Mixed(Tensor bias, Weights weights) {}

  record Layer(Tensor w, int width, double rate, String name, UnaryOperator<Tensor> activation) {}

  private Tensor scratch;
  private Weights cache;
  private final List<Tensor> history = new ArrayList<>();
  private final Tensor[] slots = new Tensor[1];

  @Test
  void onlyTensorsHaveDerivatives() {
    assertInvalid(
        () -> gradAt((Weights p) -> square(p.w), new Weights()),
        "MisuseTest.java:",
        "Weights, which is no record");
    assertInvalid(
        () -> gradAt((Mixed p) -> p.bias().mul(p.weights().w), new Mixed(scalar(1), new Weights())),
        "Weights");
    assertInvalid(
        () -> gradAt((Double x) -> Tensor.scalar(x), Double.valueOf(3)), "only the Double 3.0");
    assertInvalid(() -> jacobian((float[] x) -> Tensor.of(x)).apply(new float[] {1}), "float[]");
    assertInvalid(
        () -> jvp((Tensor x) -> new Weights(), scalar(1), scalar(1)), "the result has a Weights");
    assertInvalid(
        () -> customGradient((Weights p) -> p.w, Pullback::input).apply(new Weights()), "Weights");
  }

  @Test
  void settingsMayStandBesideTensors() {
    Tensor captured = scalar(2);
    Layer layer = new Layer(scalar(3), 4, 0.5, "first", x -> x.mul(captured));
    eagerAndTraced(
        grad((Layer p) -> p.activation().apply(p.w()).mul(p.rate())).andThen(Layer::w)::apply,
        layer,
        gradient -> assertValues(gradient, 1));
  }

  @Test
  void aLossPairsEachLogitWithOneLabel() {
    assertInvalid(
        () -> Nn.binaryCrossEntropy(zeros(3, 1), zeros(3)),
        "MisuseTest.java:",
        "f32[3,1]",
        "f32[3]");
    assertInvalid(
        () -> Nn.crossEntropy(zeros(3, 4), zeros(3, 1)), "Give class numbers as integers");
    assertInvalid(() -> Nn.crossEntropy(zeros(3, 1, 4), zeros(3, 4)), "several labels");
    assertThat(Nn.binaryCrossEntropy(zeros(3, 1), scalar(1)).shape()).isEqualTo(Shape.of(3, 1));
    String unknownSizes =
        context.addFunction(
            context
                .jit((List<Tensor> in) -> Nn.binaryCrossEntropy(in.get(0), in.get(1)))
                .trace(TensorSpec.of(DType.FLOAT32, -1, 1), TensorSpec.of(DType.FLOAT32, -1))
                .toLibrary()
                .toByteArray());
    assertInvalid(() -> context.execute(unknownSizes, zeros(3, 1), zeros(3)), "several labels");
  }

  @Test
  void aScatterNamesTheIndexThatItWasGiven() {
    assertInvalid(() -> scatter(zeros(4), Tensor.of(new int[] {7}), ones(1)), "index 7 ");
    assertInvalid(() -> scatterAdd(zeros(4), Tensor.of(new int[] {-2}), ones(1)), "index -2 ");
    assertInvalid(
        () -> op("GatherNd").input(zeros(4, 3), Tensor.of(new int[][] {{0, 5}})).execute(),
        "index 5 ");
    assertInvalid(
        () -> scatterAdd(zeros(4, 2, 3), Tensor.of(new int[] {0}), ones(1, 3, 2)),
        "a row of shape [2,3]");
    assertInvalid(
        () -> scatter(zeros(4), Tensor.of(new int[] {0}), ones(2)),
        "for each of the indices, which have shape [1]");
  }

  @Test
  void aTensorThatIsLeftBehindNamesItsPlace() {
    Fn<Tensor, Tensor> function =
        context.jit(
            x -> {
              scratch = x.mul(2);
              Weights made = new Weights();
              made.w = x.mul(3);
              cache = made;
              history.add(x.mul(4));
              slots[0] = x.mul(5);
              return scratch.add(cache.w);
            });
    assertValues(stack(function.apply(scalar(1)), function.apply(scalar(2))), 5, 10);
    Map.of(
            scratch,
            "assigned to field MisuseTest.scratch",
            cache.w,
            "assigned to field MisuseTest.cache",
            history.get(0),
            "stored in the ArrayList in field MisuseTest.history",
            slots[0],
            "stored in the Tensor[] in field MisuseTest.slots")
        .forEach(
            (tensor, place) -> {
              String where = place + " at MisuseTest.java:";
              assertFails(Code.FAILED_PRECONDITION, tensor::floatValue, where);
              assertFails(Code.FAILED_PRECONDITION, () -> tensor.add(1), where);
              assertInvalid(() -> context.jit((Tensor x) -> x.add(tensor)).apply(scalar(1)), where);
            });
  }

  @Test
  void aStaticMethodsEffectDoesNotLeaveItsBranch() {
    assertFails(
        Code.UNIMPLEMENTED,
        () ->
            context
                .jit(
                    (Tensor x) -> {
                      if (x.gt(5).isTrue()) {
                        System.setProperty("dev.pantograph.test.taken", "yes");
                      }
                      return x;
                    })
                .apply(scalar(1)),
        "System.setProperty() is a Java side effect");
    assertThat(System.getProperty("dev.pantograph.test.taken")).isNull();
  }
}
