package dev.pantograph.runtime.internal.codegen;

import static dev.pantograph.tracing.Ops.softmax;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.compiler.internal.kernel.Kernel;
import dev.pantograph.compiler.internal.kernel.Lanes;
import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.rewrite.Preparation;
import dev.pantograph.compiler.internal.size.Conditions;
import dev.pantograph.compiler.internal.step.Plan;
import dev.pantograph.compiler.internal.step.Step;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TracingContext;
import java.util.List;
import java.util.Random;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** A loop in stages gives its plain form's bits. A race decides which of them a call meets. */
class StagesTest {
  private static final Target THREADS = Target.ofThreads(2, Hardware::hasFma);

  /** Room for the offsets, which are all 1. */
  private static final int SLACK = 64;

  static Stream<Arguments> functions() {
    return Stream.of(DType.FLOAT32, DType.FLOAT64)
        .flatMap(
            dtype ->
                Stream.of(
                    function("sum", dtype, x -> x.sum(1)),
                    function("product", dtype, x -> x.mul(0.01).add(1).prod(1)),
                    function("two sums", dtype, x -> x.sum(1).mul(x.mul(x).sum(1))),
                    function("sum of a choice", dtype, x -> Ops.where(x.gt(0), x, x.mul(x)).sum(1)),
                    function("maximum", dtype, x -> Ops.tanh(x).max(1)),
                    function("softmax", dtype, x -> softmax(x)),
                    function("erf", dtype, x -> Ops.erf(x.mul(x.get(":, :1"))))));
  }

  private static Arguments function(String name, DType dtype, UnaryOperator<Tensor> body) {
    TracingContext trace = TracingContext.create("f");
    Tensor x = trace.addParameter(TensorSpec.of(dtype, 64, 1024));
    return Arguments.of(
        name, dtype, ((ExportedFunction) trace.finish(trace.call(() -> body.apply(x)))).graph());
  }

  private static List<LoopShape> stagedLoops(Graph graph) {
    List<ValueType> types = Operand.typesOf(graph.parameters());
    return Plan.of(Preparation.prepare(graph, types, THREADS), THREADS, new Conditions(types))
        .steps()
        .stream()
        .flatMap(step -> step instanceof Step.Launches own ? own.launches().stream() : Stream.of())
        .flatMap(launch -> Stmt.within(launch.kernel().body()))
        .flatMap(each -> each instanceof Stmt.Call call ? Stream.of(call.loop()) : Stream.of())
        .map(LoopShape::of)
        .filter(loop -> loop.hasLanes() && Stages.of(loop) != null)
        .toList();
  }

  /** The arrays after two rows of so many lanes. */
  private static Object[] run(KernelBody body, Kernel kernel, int lanes) {
    Random random = new Random(lanes);
    Object[] arrays =
        kernel.arrays().stream()
            .map(
                array -> {
                  HostArray values = HostArray.zeros(TensorType.of(array.stored(), lanes + SLACK));
                  for (int i = 0; i < values.size(); i++) {
                    values.setDouble(i, random.nextGaussian());
                  }
                  return values.storage();
                })
            .toArray();
    IntStream scalars =
        kernel.scalars().stream()
            .flatMapToInt(
                scalar ->
                    switch (scalar.dtype()) {
                      case FLOAT32 -> IntStream.of(Float.floatToIntBits(0.75f));
                      case FLOAT64 -> IntStream.of(1, (int) (Double.doubleToLongBits(0.75) >> 32));
                      default -> IntStream.of(1);
                    });
    int[] arguments = IntStream.concat(IntStream.range(0, arrays.length), scalars).toArray();
    arguments[arrays.length] = 2;
    body.run(arrays, arguments, new SharedLoop[0], 0, 0, lanes);
    return arrays;
  }

  @ParameterizedTest(name = "{0} in {1}")
  @MethodSource("functions")
  void aroundTheEndsOfStripesAndStrips(String name, DType dtype, Graph graph) {
    List<LoopShape> loops = stagedLoops(graph);
    assertThat(loops).as(name).isNotEmpty();
    int grain = Lanes.grain(dtype);
    for (LoopShape loop : loops) {
      KernelBody staged = LoopEmitter.plain(loop, LoopEmitter.Form.STAGED);
      KernelBody plain = LoopEmitter.plain(loop, LoopEmitter.Form.STRIPED);
      for (int lanes :
          new int[] {grain, 2 * grain, 9 * grain, Strips.LENGTH, 2 * Strips.LENGTH + grain}) {
        assertThat(run(staged, loop.kernel(), lanes))
            .as("%d lanes of %s", lanes, loop.kernel())
            .isEqualTo(run(plain, loop.kernel(), lanes));
      }
    }
  }
}
