package dev.pantograph.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Spec;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.io.IOException;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Random programs give the same result, and leave the same variables, eagerly, traced and in
 * TensorFlow.
 */
class RandomProgramsTest {
  private final Context context = Context.builder().cpuDevices(2).build();

  @AfterEach
  void close() {
    context.close();
  }

  /** The system property {@code programs} asks for more. */
  static IntStream seeds() {
    return IntStream.range(0, Integer.getInteger("programs", 40));
  }

  /** One function meets many ways to alias, so a trace that is wrongly reused shows too. */
  @ParameterizedTest
  @MethodSource("seeds")
  void tracedAsEager(int seed) {
    RandomProgram program = new RandomProgram(context, seed, seed % 2 == 0);
    Fn<RandomProgram.Call, Tensor> traced = context.jit(program::run);
    for (int call = 0; call < 5; call++) {
      Tensor expected = eager(context, program, call);
      RandomProgram.Call arguments = program.prepare(random(call));
      IdentityHashMap<Tensor, float[]> earlier = new IdentityHashMap<>();
      // Reading a variable would keep the call from writing it in place, so only some calls follow
      // a read.
      Stream.concat(
              Stream.of(arguments.x()),
              program.variables.stream()
                  .limit(call % 2 == 0 ? 0 : RandomProgram.PLAIN)
                  .map(Variable::read))
          .forEach(value -> earlier.put(value, value.toFloatArray()));
      assertThat(program.outcome(traced.apply(arguments)).toFloatArray())
          .as("call %d of %s", call, program)
          .isEqualTo(expected.toFloatArray());
      assertThat(earlier)
          .allSatisfy(
              (value, before) ->
                  assertThat(value.toFloatArray())
                      .as("a tensor from before the call")
                      .isEqualTo(before));
    }
  }

  static Random random(int call) {
    return new Random(call * 7919L);
  }

  static Tensor eager(Context context, RandomProgram program, int call) {
    return context.call(() -> program.outcome(program.run(program.prepare(random(call)))));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  @Lengthy
  void exportedAsEager(int seed) throws IOException {
    TensorFlowJudgeTest.needsTensorFlow();
    RandomProgram program = new RandomProgram(context, seed, false);
    Tensor expected = eager(context, program, seed);
    RandomProgram.Call call = program.prepare(random(seed));
    GraphFunction function = context.jit(program::run).traceFor(call);
    List<Tensor> arguments = inputs(function, call);
    try (StockTensorFlow stock = new StockTensorFlow(function, arguments)) {
      Tensor result = stock.call().get(0);
      program.variables.stream()
          .filter(arguments::contains)
          .forEach(variable -> variable.assign(stock.read(arguments.indexOf(variable))));
      assertThat(program.outcome(result).toFloatArray())
          .as("%s", program)
          .isEqualTo(expected.toFloatArray());
    }
  }

  static List<Tensor> inputs(GraphFunction function, RandomProgram.Call call) {
    List<Tensor> inputs = new ArrayList<>(List.of(call.x()));
    inputs.addAll(call.passed());
    ((ExportedFunction) function)
        .captures()
        .forEach(capture -> inputs.add(((TensorHandle) capture).asUserSees()));
    return inputs;
  }

  record OpenSized(RandomProgram program) {
    Tensor run(@Spec(shape = -1) Tensor x, List<Variable> passed) {
      return program.run(new RandomProgram.Call(x, passed));
    }
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void withAnUnknownLengthAsEager(int seed) {
    RandomProgram program = new RandomProgram(context, seed, false);
    Tensor expected = eager(context, program, seed);
    RandomProgram.Call call = program.prepare(random(seed));
    Tensor result = context.function(new OpenSized(program), "run").call(call.x(), call.passed());
    assertThat(program.outcome(result).toFloatArray())
        .as("%s", program)
        .isEqualTo(expected.toFloatArray());
  }
}
