package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.SCALAR;
import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.register;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.test.Fixtures.vector;
import static dev.pantograph.tracing.Ops.onDevice;
import static dev.pantograph.tracing.Ops.runOnDevice;
import static dev.pantograph.tracing.Ops.whileLoop;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.proto.DataType;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.List;
import org.junit.jupiter.api.Test;

/** CPU:n stands for task n. */
class PackedInputTest extends WithDevices {
  private static final String READS =
      """
      node_def { name: 'read0' op: 'ReadVariableOp' input: 'var' device: '/device:CPU:0' }
      node_def { name: 'read1' op: 'ReadVariableOp' input: 'var' device: '/device:CPU:1' }
      node_def { name: 'read2' op: 'ReadVariableOp' input: 'var' device: '/device:CPU:2' }
      """;

  private static final String ADD_VARIABLES =
      READS
          + """
          signature {
            name: 'AddVariablesFunction'
            input_arg { name: 'var' type: DT_RESOURCE }
            output_arg { name: 'sum' type: DT_FLOAT }
          }
          node_def { name: 'add1' op: 'Add' input: 'read0:value:0' input: 'read1:value:0' }
          node_def { name: 'add2' op: 'Add' input: 'add1:z:0' input: 'read2:value:0' }
          ret { key: 'sum' value: 'add2:z:0' }
          """;

  private final Context async = open(Context.builder().async(true));

  /** The variables may not exist yet when they are packed, nor when the function is called. */
  private Variable packed() {
    return async.call(
        () ->
            async.pack(
                onDevice("CPU:1", () -> Variable.of(scalar(1))),
                onDevice("CPU:2", () -> Variable.of(scalar(2))),
                onDevice("CPU:0", () -> Variable.of(scalar(3)))));
  }

  @Test
  void aPackIsOneResourceOnACompositeDevice() {
    Variable packed = packed();
    assertThat(TensorHandle.unread(packed).type())
        .isEqualTo(new ResourceType(TensorType.of(DType.FLOAT32)));
    assertThat(packed.shape().rank()).isZero();
    assertThat(packed.shape().elementCount()).isOne();
    assertThat(packed.device()).isEqualTo(packed.backingDevice()).isEqualTo(device("COMPOSITE:0"));
  }

  @Test
  void eachReadGetsItsOwnComponent() {
    assertValues(async.execute(register(async, ADD_VARIABLES), packed()).get(0), 6);
  }

  @Test
  void theCallMayBePlacedElsewhere() {
    Variable packed = packed();
    assertOn(
        "CPU:1",
        onDevice("CPU:1", () -> async.execute(register(async, ADD_VARIABLES), packed).get(0)),
        6);
  }

  @Test
  void componentsMatchByDevice() {
    String name =
        register(
            async,
            READS
                + """
                signature {
                  name: 'reads'
                  input_arg { name: 'var' type: DT_RESOURCE }
                  output_arg { name: 'a' type: DT_FLOAT }
                  output_arg { name: 'b' type: DT_FLOAT }
                  output_arg { name: 'c' type: DT_FLOAT }
                }
                ret { key: 'a' value: 'read0:value:0' }
                ret { key: 'b' value: 'read1:value:0' }
                ret { key: 'c' value: 'read2:value:0' }
                """);
    List<Tensor> reads = async.execute(name, packed());
    assertOn("CPU:0", reads.get(0), 3);
    assertOn("CPU:1", reads.get(1), 1);
    assertOn("CPU:2", reads.get(2), 2);
  }

  @Test
  void aCapturedPackNamesItsCompositeDevice() {
    Variable packed = packed();
    JitFunction<Tensor, Tensor> function = async.jit(x -> x.add(onDevice("CPU:2", packed::read)));
    FunctionDef exported = function.trace(SCALAR).toFunctionDef();
    assertThat(exported.getSignature().getInputArg(1).getType()).isEqualTo(DataType.DT_RESOURCE);
    assertThat(
            exported.getArgAttrOrThrow(1).getAttrOrThrow("_composite_device").getS().toStringUtf8())
        .isEqualTo(device("COMPOSITE:0").toString());
    assertThat(exported.getArgAttrOrThrow(0).containsAttr("_composite_device")).isFalse();
    assertValues(function.apply(scalar(10)), 12);
    assertValues(
        async.execute(async.addFunction(exported.toByteArray()), scalar(10), packed).get(0), 12);
  }

  @Test
  void aNodeOnACompositeDeviceRunsOnEachOfItsDevices() {
    Variable a = variableOn("CPU:1", 1);
    Variable b = variableOn("GPU:0", 2);
    Variable packed = context.pack(a, b);
    assertThat(context.pack(variableOn("CPU:1", 0), variableOn("GPU:0", 0)).device())
        .isEqualTo(device("COMPOSITE:0"));
    assertThat(context.pack(b, a).device()).isEqualTo(device("COMPOSITE:1"));
    eagerAndTraced(
        (Variable v) -> onDevice("COMPOSITE:0", () -> v.mul(10)),
        packed,
        tens -> {
          assertThat(tens.device()).isEqualTo(device("COMPOSITE:0"));
          assertOn("CPU:1", tens.to("CPU:1"), 10);
          assertOn("GPU:0", tens.to("GPU:0"), 20);
        });
  }

  @Test
  void badPacksAreRefused() {
    Variable a = variableOn("CPU:0", 1);
    Variable packed = context.pack(a, variableOn("CPU:1", 2));
    assertInvalid(() -> context.pack(), "at least one");
    assertInvalid(
        () -> context.pack(a, on("CPU:1", () -> Variable.of(Tensor.scalar(1)))), "one dtype");
    assertInvalid(() -> context.pack(a, on("CPU:1", () -> scalar(1))), "all variables");
    assertInvalid(() -> context.pack(scalar(1), on("CPU:1", () -> vector(1, 2))), "shapes differ");
    assertInvalid(() -> context.pack(a, variableOn("CPU:0", 2)), "different devices");
    assertInvalid(() -> on("CPU:2", packed::read), "no component", "CPU:2");
    assertInvalid(
        () -> context.execute(register(context, ADD_VARIABLES), packed), "no component", "read2");
    assertInvalid(packed::read, "onDevice");
    assertInvalid(
        () -> context.jit((Variable v) -> v.add(1)).apply(packed),
        "onDevice",
        "PackedInputTest.java");
  }

  @Test
  void aPackedReadIsNeverSoftPlaced() {
    Context soft = open(Context.builder().softPlacement(true));
    soft.run(
        () -> {
          Variable packed =
              soft.pack(Variable.of(scalar(1)), onDevice("CPU:1", () -> Variable.of(scalar(2))));
          assertInvalid(() -> onDevice("GPU:5", packed::read), "no component");
        });
  }

  @Test
  void aPackMayMixDeviceTypes() {
    eagerAndTraced(
        (Variable v) -> onDevice("CPU:0", v::read).add(onDevice("GPU:0", v::read)),
        context.pack(variableOn("CPU:0", 1), variableOn("GPU:0", 2)),
        sum -> assertValues(sum, 3));
  }

  @Test
  void anUnplacedAssignmentWritesEveryComponent() {
    Variable a = variableOn("CPU:1", 1);
    Variable b = variableOn("GPU:0", 2);
    eagerAndTraced(
        (Variable v) -> {
          v.assignAdd(scalar(10));
          runOnDevice("GPU:0", () -> v.assignAdd(scalar(100)));
          return true;
        },
        context.pack(a, b),
        done -> assertThat(done).isTrue());
    assertValues(a, 31);
    assertValues(b, 332);
  }

  @Test
  void tensorsPackTooAndReachIntoLoops() {
    Tensor packed = context.pack(on("GPU:1", () -> scalar(2)), on("CPU:2", () -> scalar(3)));
    eagerAndTraced(
        p ->
            whileLoop(
                x -> x.lt(100),
                x -> {
                  Tensor doubled = onDevice("GPU:1", () -> x.mul(p));
                  return onDevice("CPU:2", () -> doubled.add(p));
                },
                scalar(1)),
        packed,
        y -> assertValues(y, 125));
    assertInvalid(packed::floatValue, "to()");
  }
}
