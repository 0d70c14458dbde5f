package dev.pantograph.conformance;

import static dev.pantograph.conformance.Agreement.assertAgree;
import static dev.pantograph.tracing.Ops.allReduce;
import static dev.pantograph.tracing.Ops.broadcastFrom;
import static dev.pantograph.tracing.Ops.check;
import static dev.pantograph.tracing.Ops.cond;
import static dev.pantograph.tracing.Ops.exp;
import static dev.pantograph.tracing.Ops.onDevice;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.stack;
import static dev.pantograph.tracing.Ops.whileLoop;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pantograph.examples.Digits;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.runtime.ParallelDevice;
import dev.pantograph.runtime.TracedFunction;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Reducer;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Real TensorFlow runs what we export, and gets what we get. */
class TensorFlowJudgeTest {
  @BeforeAll
  static void needsTensorFlow() {
    try {
      org.tensorflow.TensorFlow.version();
    } catch (LinkageError e) {
      Assumptions.abort("TensorFlow's native library does not load on this platform: " + e);
    }
  }

  static List<Sample> rows() {
    return OpSamples.ALL;
  }

  @ParameterizedTest
  @MethodSource("rows")
  @Lengthy
  void runsEveryOp(Sample row) throws IOException {
    judge(row);
  }

  @ParameterizedTest
  @MethodSource("rows")
  @Lengthy
  void runsEveryGradient(Sample row) throws IOException {
    judge(row.gradient(DType.FLOAT32));
  }

  private static void judge(Sample row) throws IOException {
    List<Tensor> arguments = row.arguments(DType.FLOAT32);
    for (boolean unknownSizes : List.of(false, true)) {
      try (StockTensorFlow stock =
          new StockTensorFlow(row.trace(arguments, unknownSizes), arguments)) {
        assertAgree(stock.call(), row.function().apply(arguments));
      }
    }
  }

  @Test
  void aCapturedVariableIsAnInput() throws IOException {
    Variable w = Variable.of(Tensor.scalar(3f));
    Tensor x = Tensor.of(new float[] {1, 2});
    TracedFunction function = Context.getDefault().jit((Tensor input) -> w.mul(input).add(1));
    try (StockTensorFlow stock = new StockTensorFlow(function.traceFor(x), List.of(x, w));
        StockTensorFlow frozen =
            new StockTensorFlow(function.freeze(TensorSpec.of(DType.FLOAT32, -1)), List.of(x))) {
      assertThat(stock.call().get(0).toFloatArray()).containsExactly(4, 7);
      assertThat(frozen.call().get(0).toFloatArray()).containsExactly(4, 7);
    }
  }

  static Tensor shuffle(Variable v, Tensor x) {
    Tensor before = v.read();
    v.assignAdd(x);
    Tensor between = v.read();
    cond(
        x.gt(0),
        () -> {
          v.assign(v.mul(10));
          return x;
        },
        () -> x);
    v.assignSub(Tensor.scalar(1f));
    return stack(before, between);
  }

  @Test
  void writesKeepTheirOrderThoughNothingReadsThem() throws IOException {
    List<Tensor> arguments = List.of(Variable.of(Tensor.scalar(1f)), Tensor.scalar(2f));
    GraphFunction graph =
        Context.getDefault()
            .function(TensorFlowJudgeTest.class, "shuffle")
            .traceFor(arguments.toArray());
    try (StockTensorFlow stock = new StockTensorFlow(graph, arguments)) {
      assertThat(stock.call().get(0).toFloatArray()).containsExactly(1, 3);
      assertThat(stock.read(0).floatValue()).isEqualTo(29);
    }
  }

  @Test
  void aFailedCheckFailsThereToo() throws IOException {
    Tensor x = Tensor.scalar(-1f);
    GraphFunction graph =
        Context.getDefault()
            .jit(
                (Tensor input) -> {
                  check(input.gt(0), "must be positive");
                  return input;
                })
            .traceFor(x);
    try (StockTensorFlow stock = new StockTensorFlow(graph, List.of(x))) {
      assertThatThrownBy(stock::call).hasMessageContaining("must be positive");
    }
  }

  /** The example's own step, with its random batches and Adam's state. */
  @Test
  void trainsTheDigitsExample() throws IOException {
    try (Context context = Context.create()) {
      TracedFunction step = context.function(new Digits(), "trainStep");
      List<Tensor> data =
          List.of(RandomKey.of(1).uniform(200, 64), RandomKey.of(2).integers(10, 200));
      TensorSpec[] specs =
          data.stream()
              .map(tensor -> TensorSpec.of(tensor.dtype(), tensor.shape()))
              .toArray(TensorSpec[]::new);
      List<Tensor> arguments = Stream.concat(data.stream(), step.captures(specs).stream()).toList();
      try (StockTensorFlow stock = new StockTensorFlow(step.trace(specs), arguments)) {
        for (int i = 0; i < 5; i++) {
          assertAgree(stock.call(), step.callFlat(data));
        }
        for (int i = data.size(); i < arguments.size(); i++) {
          assertAgree("variable " + i, stock.read(i), arguments.get(i));
        }
      }
    }
  }

  @Test
  void runsAFunctionThatSpansDevices() throws IOException {
    try (Context context = Context.builder().cpuDevices(3).build()) {
      JitFunction<Tensor, Tensor> function =
          context.jit(
              x ->
                  whileLoop(
                      y -> y.sum().lt(100),
                      y -> onDevice("CPU:2", () -> y.mul(2)).add(onDevice("CPU:1", () -> exp(x))),
                      x));
      Tensor x = Tensor.of(new float[] {1, 2});
      try (StockTensorFlow stock = new StockTensorFlow(function.traceFor(x), List.of(x))) {
        assertAgree(stock.call(), List.of(function.apply(x)));
      }
    }
  }

  static Stream<Named<UnaryOperator<Tensor>>> collectives() {
    return Stream.concat(
        Stream.of(Reducer.values())
            .map(
                reducer ->
                    Named.<UnaryOperator<Tensor>>of(reducer.name(), x -> allReduce(x, reducer))),
        Stream.of(
            Named.of("gather", Ops::allGather), Named.of("broadcast", x -> broadcastFrom(x, 1))));
  }

  @ParameterizedTest
  @MethodSource("collectives")
  void runsEveryCollectiveAndItsGradient(UnaryOperator<Tensor> collective) throws IOException {
    try (Context context = Context.builder().cpuDevices(2).build()) {
      JitFunction<Tensor, List<Tensor>> function =
          context.jit(
              x -> {
                try (GradientTape tape = GradientTape.open()) {
                  tape.watch(x);
                  Tensor y = collective.apply(x);
                  return List.of(y, tape.gradient(square(y).mul(x.sum()), x));
                }
              });
      List<Tensor> parts =
          List.of(Tensor.of(new float[] {1, 5, 0}), Tensor.of(new float[] {3, -2, 4}));
      ParallelDevice parallel = ParallelDevice.create(context, "CPU:0", "CPU:1");
      List<Tensor> ours = function.apply(parallel.pack(parts));

      GraphFunction graph = function.traceFor(parts.get(0));
      List<Tensor> arguments = new ArrayList<>();
      List<Tensor> expected = new ArrayList<>();
      for (int rank : List.of(0, 1)) {
        Map<String, Integer> group =
            Map.of(
                "collective_group_size",
                2,
                "collective_group_key",
                1,
                "collective_instance_key",
                1,
                "collective_rank",
                rank);
        arguments.add(parts.get(rank));
        graph.inputs().stream()
            .skip(1)
            .forEach(input -> arguments.add(Tensor.scalar(group.get(input.name()))));
        ours.forEach(result -> expected.add(parallel.unpack(result).get(rank)));
      }
      try (StockTensorFlow stock = new StockTensorFlow(graph, arguments, 2)) {
        assertAgree(stock.call(), expected);
      }
    }
  }
}
