package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.M;
import static dev.pantograph.test.Fixtures.SCALAR;
import static dev.pantograph.test.Fixtures.assertFails;
import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertIsMM;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.function;
import static dev.pantograph.test.Fixtures.inParallel;
import static dev.pantograph.test.Fixtures.logged;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.tracing.Ops.cond;
import static dev.pantograph.tracing.Ops.exp;
import static dev.pantograph.tracing.Ops.onDevice;
import static dev.pantograph.tracing.Ops.op;
import static dev.pantograph.tracing.Ops.runOnDevice;
import static dev.pantograph.tracing.Ops.sin;
import static dev.pantograph.tracing.Ops.sinh;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.zerosLike;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.runtime.PlacementPolicy;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.RawOp;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where ops run, and what they may copy. */
class PlacementTest extends WithDevices {
  private static final Tensor WORDS = Tensor.of(new String[] {"a", "b"});

  private static Tensor squareOnGpu(Tensor x) {
    return onDevice("GPU:0", () -> x.matmul(x));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void eachPolicyDoesWhatItSays(boolean traced) {
    Fn<Tensor, Tensor> eager = PlacementTest::squareOnGpu;
    Fn<Tensor, Tensor> square = traced ? context.jit(eager) : eager;
    assertInvalid(
        () -> context.callWith(PlacementPolicy.EXPLICIT, () -> square.apply(M)),
        "GPU:0",
        "CPU:0",
        "EXPLICIT");
    assertThat(
            logged(() -> assertIsMM(context.callWith(PlacementPolicy.WARN, () -> square.apply(M)))))
        .isNotEmpty()
        .allMatch(message -> message.contains("is copied"));
    assertThat(
            logged(
                () -> assertIsMM(context.callWith(PlacementPolicy.SILENT, () -> square.apply(M)))))
        .isEmpty();
    context.runWith(
        PlacementPolicy.SILENT_FOR_INT32,
        () -> {
          assertThat(square.apply(M.cast(DType.INT32)).toIntArray()).containsExactly(7, 10, 15, 22);
          assertInvalid(() -> square.apply(M), "SILENT_FOR_INT32");
        });
  }

  @Test
  void identitiesAndConstantsCopyUnderAnyPolicy() {
    context.runWith(
        PlacementPolicy.EXPLICIT,
        () -> {
          assertIsMM(squareOnGpu(M.to("GPU:0")));
          assertOn("GPU:0", op("Identity").device("GPU:0").input(M).execute().get(0), 1, 2, 3, 4);
          assertOn(
              "GPU:0", op("IdentityN").device("GPU:0").input(M, scalar(5)).execute().get(1), 5);
          assertOn("GPU:0", onDevice("GPU:0", () -> scalar(2).add(1)), 3);
        });
  }

  @Test
  void aThreadsPolicyIsItsOwn() {
    Context strict = open(Context.builder().placementPolicy(PlacementPolicy.EXPLICIT));
    strict.runWith(
        PlacementPolicy.SILENT,
        () -> {
          assertIsMM(strict.call(() -> squareOnGpu(M)));
          inParallel(
              1,
              thread -> {
                assertThat(strict.placementPolicy()).isEqualTo(PlacementPolicy.EXPLICIT);
                assertInvalid(() -> strict.call(() -> squareOnGpu(M)));
              });
        });
    assertThat(strict.placementPolicy()).isEqualTo(PlacementPolicy.EXPLICIT);
  }

  @Test
  void softPlacementMovesAnOpAndSaysSo() {
    Fn<Tensor, Tensor> missing = x -> onDevice("GPU:7", () -> x.matmul(x));
    Fn<Tensor, Tensor> noKernel = x -> onDevice("GPU:0", () -> x.eq(x));
    assertInvalid(() -> context.call(() -> missing.apply(M)), "GPU:7", "CPU:0");
    assertInvalid(() -> context.jit(missing).apply(M), "GPU:7", "PlacementTest.java");
    assertFails(
        Code.NOT_FOUND, () -> context.call(() -> noKernel.apply(WORDS)), "GPU:0", "no kernel");
    assertFails(Code.NOT_FOUND, () -> context.jit(noKernel).apply(WORDS), "GPU:0", "no kernel");

    Context soft = open(Context.builder().softPlacement(true));
    assertThat(
            logged(
                () ->
                    WithContext.eagerAndTraced(
                        soft, missing, M, y -> assertOn("CPU:0", y, 7, 10, 15, 22))))
        .singleElement()
        .asString()
        .contains("GPU:7");
    assertThat(
            logged(
                () ->
                    WithContext.eagerAndTraced(
                        soft, noKernel, WORDS, y -> assertThat(y.all().isTrue()).isTrue())))
        .singleElement()
        .asString()
        .contains("no kernel");
  }

  @Test
  void anUnplacedOpFollowsItsDataWhereItCan() {
    eagerAndTraced(
        x -> zerosLike(x).add(M).matmul(x),
        context.call(() -> M.to("GPU:1")),
        y -> assertOn("GPU:1", y, 7, 10, 15, 22));
    eagerAndTraced(
        x -> x.eq(x),
        context.call(() -> WORDS.to("GPU:0")),
        y -> assertThat(y.device()).isEqualTo(device("CPU:0")));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void copiesKeepTheirBytes(boolean async) {
    Context using = open(Context.builder().async(async));
    for (DeviceName device : using.devices()) {
      Tensor there = using.call(() -> M.to(device.toString()).to(device.toString()));
      assertThat(there.device()).isEqualTo(device);
      assertOn("CPU:0", using.call(() -> there.to("CPU:0")), 1, 2, 3, 4);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCopyToNowhereFailsAndTheNextWorks(boolean async) {
    open(Context.builder().async(async))
        .run(
            () -> {
              assertInvalid(() -> M.to("NoSuchDevice:0"), "NoSuchDevice");
              assertOn("CPU:1", M.to("CPU:1"), 1, 2, 3, 4);
            });
  }

  @Test
  void aShapeIsBackedByTheHost() {
    Tensor shape = on("GPU:0", () -> op("Shape").input(M).execute().get(0));
    assertThat(shape.device()).isEqualTo(device("GPU:0"));
    assertThat(shape.backingDevice()).isEqualTo(device("CPU:0"));
    assertThat(shape.toIntArray()).containsExactly(2, 2);
    assertThat(on("GPU:0", M::neg).backingDevice()).isEqualTo(device("GPU:0"));
  }

  @Test
  void anOpCanBeReset() {
    RawOp reused = op("Identity").reset("Identity", "CUSTOM:0");
    assertThat(reused.device()).isEqualTo(DeviceName.parse("CUSTOM:0"));
    reused.reset("MatMul", "CPU:0");
    assertThat(reused.type()).isEqualTo("MatMul");
    assertThat(reused.device()).isEqualTo(DeviceName.parse("CPU:0"));
    assertIsMM(reused.input(M, M).execute().get(0));
  }

  @Test
  void cpuDevicesAreDistinct() {
    try (Context two = Context.builder().cpuDevices(2).build()) {
      assertThat(two.devices()).containsExactly(device("CPU:0"), device("CPU:1"));
    }
  }

  @Test
  void devicesSurviveExportAndImport() {
    GraphFunction graph =
        function(
            "f",
            SCALAR,
            x ->
                onDevice(
                    "GPU:1", () -> cond(x.gt(0), () -> onDevice("CPU:2", x::neg), () -> exp(x))));
    assertThat(
            graph.toLibrary().getFunctionList().stream()
                .flatMap(each -> each.getNodeDefList().stream())
                .filter(node -> !node.getOp().equals("Const"))
                .map(node -> node.getOp() + node.getDevice()))
        .containsExactlyInAnyOrder(
            "Greater/device:GPU:1",
            "StatelessIf/device:GPU:1",
            "Neg/device:CPU:2",
            "Exp/device:GPU:1");
    assertOn(
        "GPU:1",
        context.execute(context.addFunction(graph.toLibrary().toByteArray()), scalar(2)).get(0),
        -2);
    assertThat(otherGpu.ran).contains(Compare.GT).doesNotContain(Unary.NEG);
  }

  @Test
  void aGradientRunsWhereItsOpRan() {
    eagerAndTraced(
        x -> {
          try (GradientTape tape = GradientTape.open()) {
            tape.watch(x);
            Tensor y = onDevice("GPU:0", () -> sin(x));
            Tensor z = onDevice("GPU:1", () -> sinh(y));
            gpu.ran.clear();
            otherGpu.ran.clear();
            return onDevice("CPU:2", () -> tape.gradient(z, x));
          }
        },
        scalar(0),
        gradient -> {
          assertValues(gradient, 1);
          assertThat(gpu.ran).contains(Unary.COS).doesNotContain(Unary.COSH);
          assertThat(otherGpu.ran).contains(Unary.COSH).doesNotContain(Unary.COS);
        });
  }

  @Test
  void aGradientIsCopiedBackUnderAnyPolicyAndOutsideTheContext() {
    Tensor x = scalar(3);
    try (GradientTape tape = GradientTape.openPersistent()) {
      tape.watch(x);
      Tensor y = context.callWith(PlacementPolicy.EXPLICIT, () -> square(square(x).to("CPU:1")));
      assertOn("CPU:0", tape.gradient(y, x), 108);
      assertOn("CPU:0", context.callWith(PlacementPolicy.EXPLICIT, () -> tape.gradient(y, x)), 108);
    }
  }

  @Test
  void aVariableStaysOnItsDeviceAndWorksOutsideItsContext() {
    Variable onGpu = variableOn("GPU:0", 1);
    Variable onCpu = variableOn("CPU:2", 1);
    for (Variable variable : List.of(onGpu, onCpu)) {
      context.run(() -> runOnDevice("CPU:1", () -> variable.assignAdd(scalar(2))));
      variable.assignAdd(scalar(4));
      assertValues(variable, 7);
      assertThat(variable).hasToString("7.0");
    }
    assertThat(onGpu.read().device()).isEqualTo(device("GPU:0"));
    assertInvalid(
        () -> Context.getDefault().jit((Tensor x) -> x.add(onGpu)).apply(scalar(1)),
        "another context");
  }

  @Test
  void aTensorInAFieldIsAnInputWhereverItIs() {
    Tensor[] held = {on("GPU:0", () -> scalar(2))};
    JitFunction<Tensor, Tensor> scale = context.jit(x -> x.mul(held[0]));
    assertOn("GPU:0", scale.apply(scalar(3)), 6);
    held[0] = on("CPU:1", () -> scalar(5));
    assertOn("CPU:1", scale.apply(scalar(3)), 15);
    assertThat(scale.traceCount()).isOne();
  }
}
