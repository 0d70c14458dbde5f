package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.M;
import static dev.pantograph.test.Fixtures.assertFails;
import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.function;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.stack;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.runtime.CustomDevice;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** A custom device that notes each call and passes the work on to CPU:1. */
class CustomDeviceTest extends WithDevices {
  private static final class Logging implements CustomDevice<Tensor> {
    final List<String> calls = new CopyOnWriteArrayList<>();
    boolean refusesOthers;

    @Override
    public Tensor copyOn(Tensor tensor) {
      calls.add("copyOn");
      return tensor.to("CPU:1");
    }

    @Override
    public Tensor copyOff(Tensor payload) {
      calls.add("copyOff");
      return payload;
    }

    @Override
    public List<Tensor> execute(Operation<Tensor> operation) {
      calls.add(operation.type());
      List<Tensor> inputs = new ArrayList<>();
      for (Tensor input : operation.inputs()) {
        Optional<Tensor> own = operation.payload(inputs.size());
        if (refusesOthers && own.isEmpty()) {
          throw new PantographException(Code.UNIMPLEMENTED, "not mine");
        }
        inputs.add(own.orElse(input));
      }
      return operation.runOn(device("CPU:1"), inputs);
    }

    @Override
    public Shape shape(Tensor payload) {
      return payload.shape();
    }

    @Override
    public Tensor pack(List<Tensor> parts) {
      calls.add("pack");
      return stack(parts, 0).to("CPU:1");
    }
  }

  private final Logging logging = new Logging();
  private final CustomDevice.Registration<Tensor> registration =
      context.addDevice(device("CUSTOM:0").toString(), logging);

  @Test
  void aNameMustBeFullAndFree() {
    assertInvalid(() -> context.addDevice("/device:CUSTOM:1", new Logging()), "full name");
    for (String used : List.of("CUSTOM:0", "CPU:1", "GPU:0")) {
      assertFails(
          Code.ALREADY_EXISTS,
          () -> context.addDevice(device(used).toString(), new Logging()),
          used);
    }
  }

  @Test
  void eachHookIsCalledForItsOwnJob() {
    Tensor there = context.call(() -> M.to("CUSTOM:0"));
    assertThat(logging.calls).containsExactly("copyOn");
    Tensor product = on("CUSTOM:0", () -> there.matmul(there));
    assertThat(logging.calls).containsExactly("copyOn", "MatMul");
    assertThat(product.device()).isEqualTo(device("CUSTOM:0"));
    assertOn("CPU:1", registration.payload(product).orElseThrow(), 7, 10, 15, 22);
    assertThat(registration.payload(M)).isEmpty();
    assertOn("GPU:0", product.to("GPU:0"), 7, 10, 15, 22);
    assertThat(logging.calls).endsWith("copyOff");
  }

  @Test
  void aVariableLivesOnTheDevice() {
    Variable v = variableOn("CUSTOM:0", 0);
    v.assign(scalar(111));
    assertOn("CUSTOM:0", v.read(), 111);
    assertThat(logging.calls)
        .containsSubsequence("VarHandleOp", "AssignVariableOp", "ReadVariableOp");
  }

  @Test
  void anUnplacedOpFollowsItsCustomInput() {
    Tensor there = context.call(() -> M.to("CUSTOM:0"));
    assertOn("CUSTOM:0", M.matmul(there), 7, 10, 15, 22);
    assertOn(
        "CUSTOM:0",
        context
            .execute(
                context.addFunction(
                    function("twice", TensorSpec.of(DType.FLOAT32, 2, 2), x -> x.add(x))
                        .toLibrary()
                        .toByteArray()),
                there)
            .get(0),
        2,
        4,
        6,
        8);
    assertThat(logging.calls).contains("twice");
    assertInvalid(() -> on("CPU:0", there::neg), "CUSTOM:0", "Copy");

    logging.refusesOthers = true;
    assertFails(Code.UNIMPLEMENTED, () -> M.matmul(there), "not mine");
    context.addDevice(device("CUSTOM:1").toString(), new Logging());
    assertInvalid(() -> there.add(context.call(() -> M.to("CUSTOM:1"))), "CUSTOM:0", "CUSTOM:1");
  }

  @Test
  void theFirstCustomDeviceDoesThePacking() {
    Logging second = new Logging();
    context.addDevice(device("CUSTOM:1").toString(), second);
    Tensor there = context.call(() -> scalar(2).to("CUSTOM:1"));
    Tensor packed = context.pack(scalar(1), there, there);
    assertThat(packed.device()).isEqualTo(device("CUSTOM:1"));
    assertThat(packed.toFloatArray()).containsExactly(1, 2, 2);
    assertThat(second.calls).contains("pack");
    assertThat(logging.calls).isEmpty();
  }

  @Test
  void gradientsFlowOnAndOff() {
    Tensor x = scalar(3);
    try (GradientTape tape = GradientTape.open()) {
      tape.watch(x);
      assertOn(
          "CPU:0",
          tape.gradient(context.call(() -> square(x.to("CUSTOM:0")).to("CPU:2").mul(2)), x),
          12);
    }
  }
}
