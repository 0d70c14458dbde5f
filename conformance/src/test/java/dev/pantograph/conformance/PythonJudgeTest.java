package dev.pantograph.conformance;

import static dev.pantograph.conformance.Agreement.assertAgree;
import static dev.pantograph.tracing.Ops.allReduce;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.sin;
import static dev.pantograph.tracing.Ops.stack;
import static dev.pantograph.tracing.Ops.tanh;
import static dev.pantograph.tracing.Ops.whileLoop;
import static dev.pantograph.tracing.Ops.zeros;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertAll;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.Numpy;
import dev.pantograph.runtime.ParallelDevice;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Reducer;
import dev.pantograph.tracing.Step;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Transforms;
import dev.pantograph.tracing.Variable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Exports in TensorFlow's Python, which alone has packed inputs and XLA, and prunes a called
 * function. {@code PANTOGRAPH_PYTHON} names an interpreter that has TensorFlow.
 */
class PythonJudgeTest {
  /** In the order that {@code run_exports.py} numbers them. */
  private enum Way {
    BY_NAME,
    BY_OP,
    COMPILED
  }

  private record Expectation(
      String name, String description, List<Way> ways, Tensor result, Tensor variables) {}

  private static final Tensor X = Tensor.of(new float[] {0.5f, -1, 2});

  private final Context context = Context.builder().cpuDevices(2).build();
  private final List<Expectation> expectations = new ArrayList<>();

  @TempDir Path folder;

  @AfterEach
  void close() {
    context.close();
  }

  static String python() {
    String python = System.getenv("PANTOGRAPH_PYTHON");
    Assumptions.assumeTrue(
        python != null, "PANTOGRAPH_PYTHON does not name a Python with TensorFlow.");
    return python;
  }

  static void run(String python, String script, Path folder)
      throws IOException, InterruptedException {
    Path log = folder.resolve("log");
    Process process =
        new ProcessBuilder(python, "src/test/python/" + script, folder.toString())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    assertThat(process.waitFor()).as(Files.readString(log)).isZero();
  }

  @Test
  @Lengthy
  void aDataParallelStepRunsOnPackedVariables() throws Exception {
    String python = python();
    ParallelDevice parallel = ParallelDevice.create(context, "CPU:0", "CPU:1");
    Variable w = parallel.run(() -> Variable.of(zeros(2)));
    Fn<Tensor, Tensor> step =
        x -> {
          w.assignAdd(allReduce(parallel.shard(x)));
          w.assignSub(allReduce(w, Reducer.MEAN).mul(3));
          return parallel.unpack(w.read()).get(1);
        };
    Tensor x = Tensor.of(new float[] {1, 2, 4, 8});
    Tensor expected = Tensor.of(new float[] {-10, -20});
    add(
        "a data-parallel step",
        context.jit(step).traceFor(x),
        x,
        List.of(Way.BY_NAME),
        Map.of(
            "wiring",
            Tensor.of(new int[][] {{-1, -1}, {0, 1}}),
            "variables",
            zeros(2, 2),
            "devices",
            range(2)),
        expected,
        stack(expected, expected));
    judge(python);
  }

  @Test
  @Lengthy
  void randomProgramsKeepTheirWritesAndTheirPacks() throws Exception {
    String python = python();
    RandomProgramsTest.seeds().forEach(this::addProgram);
    judge(python);
  }

  @SuppressWarnings("EnumOrdinal")
  private void add(
      String description,
      GraphFunction function,
      Tensor x,
      List<Way> ways,
      Map<String, Tensor> state,
      Tensor result,
      Tensor variables) {
    String name = "case" + expectations.size();
    function.writeTo(folder.resolve(name + ".pb"));
    Map<String, Tensor> inputs = new HashMap<>(state);
    inputs.putAll(
        Map.of("x", x, "ways", Tensor.of(ways.stream().mapToInt(Way::ordinal).toArray())));
    Numpy.writeAll(folder.resolve(name + ".in.npz"), inputs);
    expectations.add(new Expectation(name, description, ways, result, variables));
  }

  private void addProgram(int seed) {
    RandomProgram program = new RandomProgram(context, seed, seed % 2 == 0);
    Tensor expected = RandomProgramsTest.eager(context, program, seed);
    RandomProgram.Call call = program.prepare(RandomProgramsTest.random(seed));
    GraphFunction function = context.jit(program::run).traceFor(call);
    List<Tensor> inputs = RandomProgramsTest.inputs(function, call);
    int[][] wiring =
        inputs.stream()
            .map(
                input ->
                    input == program.pack
                        ? new int[] {RandomProgram.PLAIN, RandomProgram.PLAIN + 1}
                        : new int[] {program.variables.indexOf(input), -1})
            .toArray(int[][]::new);
    add(
        seed + ": " + program,
        function,
        call.x(),
        inputs.contains(program.pack) ? List.of(Way.BY_NAME) : List.of(Way.BY_NAME, Way.BY_OP),
        Map.of(
            "wiring",
            Tensor.of(wiring),
            "variables",
            stack(program.variables, 0),
            "devices",
            Tensor.of(
                IntStream.range(0, RandomProgram.VARIABLES)
                    .map(RandomProgram::deviceOf)
                    .toArray())),
        expected.get(0),
        expected.get("1:"));
  }

  @Test
  @Lengthy
  void aPackThatIsPassedIsWrittenWhole() throws Exception {
    String python = python();
    Variable pack = new RandomProgram(context, 0, true).pack;
    Tensor x = range((int) pack.shape().dim(0)).add(1).cast(DType.FLOAT32);
    Fn<List<Tensor>, Tensor> write =
        in -> {
          ((Variable) in.get(1)).assignAdd(in.get(0));
          return in.get(0).neg();
        };
    add(
        "a passed pack",
        context.jit(write).traceFor(List.of(x, pack)),
        x,
        List.of(Way.BY_NAME),
        Map.of(
            "wiring",
            Tensor.of(new int[][] {{-1, -1}, {0, 1}}),
            "variables",
            zeros(2, x.shape().dim(0)),
            "devices",
            range(2)),
        x.neg(),
        stack(x, x));
    judge(python);
  }

  private static Tensor running(Tensor x) {
    return Ops.<Tensor, Tensor, Tensor>scan(
            step ->
                new Step<>(tanh(step.carry().add(step.value())), step.carry().mul(step.value())),
            x.sum(),
            x)
        .value();
  }

  private static Tensor rowByRow(Tensor x) {
    Tensor product = Tensor.scalar(1f);
    for (Tensor row : x) {
      product = sin(product.mul(row));
    }
    return product;
  }

  private record Counted(Tensor count, Tensor x) {}

  @Test
  @Lengthy
  void scansAndTheGradientsOfCountedLoopsCompileUnderXla() throws Exception {
    String python = python();
    Map<String, Fn<Tensor, Tensor>> loops =
        Map.of(
            "scan", PythonJudgeTest::running,
            "for-each", PythonJudgeTest::rowByRow,
            "whileLoop",
                x ->
                    whileLoop(
                            state -> state.count().le(4),
                            state -> new Counted(state.count().add(2), sin(state.x().mul(x))),
                            new Counted(Tensor.scalar(0), x))
                        .x(),
            "scan in a scan",
                x ->
                    Ops.<Tensor, Tensor, Tensor>scan(
                            step ->
                                new Step<>(running(step.carry().add(step.value())), step.carry()),
                            x,
                            x)
                        .value(),
            "scan under vmap",
                x -> Transforms.vmap(PythonJudgeTest::running).apply(stack(x, x.neg())));
    loops.forEach(
        (name, loop) -> {
          addPure(name, loop);
          addPure("gradient of " + name, Transforms.grad((Tensor x) -> sin(loop.apply(x)).sum()));
        });
    judge(python);
  }

  private void addPure(String name, Fn<Tensor, Tensor> function) {
    add(
        name,
        context.jit(function).traceFor(X),
        X,
        List.of(Way.values()),
        Map.of("wiring", Tensor.of(new int[][] {{-1}}), "variables", zeros(0), "devices", range(0)),
        function.apply(X),
        zeros(0));
  }

  @SuppressWarnings("EnumOrdinal")
  private void judge(String python) throws Exception {
    run(python, "run_exports.py", folder);
    assertAll(
        expectations.stream()
            .flatMap(
                expected ->
                    expected.ways().stream()
                        .map(
                            way ->
                                () -> {
                                  String run = expected.name() + "." + way.ordinal();
                                  String description = expected.description() + " " + way;
                                  Path error = folder.resolve(run + ".txt");
                                  assertThat(Files.exists(error) ? Files.readString(error) : "")
                                      .as(description)
                                      .isEmpty();
                                  Map<String, Tensor> got =
                                      Numpy.readAll(folder.resolve(run + ".npz"));
                                  assertAgree(description, got.get("arr_0"), expected.result());
                                  assertAgree(
                                      description + ", variables",
                                      got.get("variables"),
                                      expected.variables());
                                })));
  }
}
