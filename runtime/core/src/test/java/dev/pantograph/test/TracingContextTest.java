package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.SCALAR;
import static dev.pantograph.test.Fixtures.assertFails;
import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.function;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.tracing.Ops.op;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.tracing.RawOp;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TracingContext;
import org.junit.jupiter.api.Test;

/** The layer under the annotations. */
class TracingContextTest extends WithContext {
  private final TracingContext trace = TracingContext.create("f");
  private final Tensor x = trace.addParameter(SCALAR);

  @Test
  void anEagerOpRunsAtOnce() {
    assertThat(op("Add").input(scalar(2), scalar(2)).execute().get(0).floatValue()).isEqualTo(4);
  }

  @Test
  void aFinishedTraceRunsOnANewContext() {
    context.addFunction(trace.finish(x.add(x)).toFunctionDef());
    assertValues(context.execute("f", scalar(2)).get(0), 4);
  }

  @Test
  void resultsKeepTheirOrder() {
    Tensor y = trace.addParameter(SCALAR);
    context.addFunction(trace.finish(x.add(y), y.add(y)));
    assertThat(context.execute("f", scalar(2), scalar(3)))
        .extracting(Tensor::floatValue)
        .containsExactly(5f, 6f);
  }

  @Test
  void parametersBecomeInputsInOrder() {
    trace.addParameter(TensorSpec.of(DType.INT64, 3).named("counts"));
    trace.addVariableParameter(SCALAR);
    assertThat(trace.finish(x).toFunctionDef().getSignature().getInputArgList())
        .extracting(argument -> argument.getName() + " " + argument.getType())
        .containsExactly("input_0 DT_FLOAT", "counts DT_INT64", "input_2 DT_RESOURCE");
  }

  @Test
  void aRepeatedNameGetsASuffix() {
    Tensor first = trace.newOp().type("Neg").name("same").input(x).execute().get(0);
    Tensor second = trace.newOp().type("Neg").name("same").input(first).execute().get(0);
    assertThat(trace.finish(second).toFunctionDef().getNodeDefList())
        .extracting(NodeDef::getName)
        .containsExactly("same", "same_1");
  }

  @Test
  void anEagerContextCannotBeFinished() {
    assertInvalid(() -> TracingContext.current().finish(scalar(1)), "eager context");
  }

  @Test
  void typeAndNameAreSetOnce() {
    RawOp op = trace.newOp().type("Neg").name("n");
    assertFails(Code.FAILED_PRECONDITION, () -> op.type("Abs"), "Neg");
    assertFails(Code.FAILED_PRECONDITION, () -> op.name("m"), "name");
  }

  @Test
  void theTypeComesFirst() {
    assertFails(Code.FAILED_PRECONDITION, () -> trace.newOp().name("n"), "type");
    assertInvalid(() -> trace.newOp().input(x).execute(), "type");
  }

  @Test
  void theTwoKindsOfContextDoNotMix() {
    assertInvalid(() -> x.add(scalar(1)), "eager tensor");
    assertInvalid(
        () -> TracingContext.current().execute(trace.newOp().type("Neg").input(x)),
        "another context");
    assertInvalid(
        () -> trace.execute(TracingContext.current().newOp().type("Neg").input(scalar(1))),
        "another context");
    assertInvalid(
        () -> TracingContext.current().newOp().type("Neg").input(x).execute(), "eager op");
  }

  @Test
  void anEagerTensorIsNoOutput() {
    assertFails(Code.UNIMPLEMENTED, () -> trace.finish(scalar(1)), "constant()");
    context.addFunction(trace.finish(trace.constant(scalar(7))));
    assertValues(context.execute("f", scalar(0)).get(0), 7);
  }

  @Test
  void aTensorBelongsToOneOpenTrace() {
    Tensor foreign = TracingContext.create("g").addParameter(SCALAR);
    assertInvalid(() -> x.add(foreign), "another trace");
    trace.finish(x);
    assertFails(Code.FAILED_PRECONDITION, x::neg, "finished");
    assertFails(Code.FAILED_PRECONDITION, () -> trace.addParameter(SCALAR), "finished");
  }

  @Test
  void aTraceKeepsDevicesTensorAttributesAndItsOwnFunctions() {
    trace.addFunction(function("twice", SCALAR, value -> value.add(value)).toFunctionDef());
    Tensor three =
        trace
            .newOp()
            .type("Const")
            .attr("dtype", DType.FLOAT32)
            .attr("value", scalar(3))
            .execute()
            .get(0);
    Tensor doubled = trace.newOp().type("twice").device("CPU:0").input(x).execute().get(0);
    GraphFunction graph = trace.finish(doubled.mul(three));
    assertThat(graph.toFunctionDef().getNodeDefList())
        .extracting(NodeDef::getDevice)
        .contains("/device:CPU:0");
    context.addFunction(graph);
    assertValues(context.execute("f", scalar(2)).get(0), 12);
  }
}
