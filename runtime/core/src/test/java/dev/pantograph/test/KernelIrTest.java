package dev.pantograph.test;

import static dev.pantograph.tracing.Ops.cumsum;
import static dev.pantograph.tracing.Ops.gather;
import static dev.pantograph.tracing.Ops.scatterAdd;
import static dev.pantograph.tracing.Ops.whileLoop;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.rewrite.Preparation;
import dev.pantograph.compiler.internal.size.Conditions;
import dev.pantograph.compiler.internal.step.Plan;
import dev.pantograph.compiler.internal.step.Step;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * The kernels of each family of ops, as they print. A change to lowering or scheduling shows as a
 * change to the files in {@code kernels}, which {@code -Dgenerate} writes again.
 */
class KernelIrTest {
  private static final Path FOLDER = Path.of("src/test/resources/kernels");
  private static final Target THREADS = Target.ofThreads(2, () -> true);
  private static final Target WORK_GROUPS = Target.ofWorkGroups(64, 8, 1024, true);

  static Stream<Arguments> families() {
    return Stream.of(
        family("elementwise", x -> x.get("::2").mul(x.get(0)).cast(DType.BFLOAT16)),
        family("reduction", x -> x.sub(x.max(1, true))),
        family("gather", x -> gather(x, x.get(":, 0").cast(DType.INT32)).neg()),
        family("scatter", x -> scatterAdd(x.neg(), Tensor.of(new int[] {3, 9}), x.get(":2"))),
        family("scan", x -> cumsum(x, 1)),
        family(
            "loop",
            x ->
                whileLoop(
                    (Tensor y) -> y.lt(100),
                    y -> Ops.cond(y.lt(0), y::neg, () -> y.add(y)),
                    x.get(0, 0))));
  }

  private static Arguments family(String name, UnaryOperator<Tensor> body) {
    return Arguments.of(
        name,
        ((ExportedFunction) Fixtures.function(name, TensorSpec.of(DType.FLOAT32, 64, 32), body))
            .graph());
  }

  private static String kernels(Graph graph, Target target) {
    List<ValueType> types = Operand.typesOf(graph.parameters());
    return Plan.of(Preparation.prepare(graph, types, target), target, new Conditions(types))
        .steps()
        .stream()
        .flatMap(KernelIrTest::launches)
        .map(launch -> launch.kernel().toString())
        .collect(Collectors.joining());
  }

  private static Stream<Launch> launches(Step step) {
    if (step instanceof Step.Repeat loop && loop.whole() != null) {
      return Stream.of(loop.whole());
    }
    return step instanceof Step.Launches own
        ? own.launches().stream()
        : step.blocks().stream().flatMap(List::stream).flatMap(KernelIrTest::launches);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("families")
  void printsAsItsFileSays(String name, Graph graph) throws IOException {
    String printed =
        "# For threads\n"
            + kernels(graph, THREADS)
            + "\n# For work-groups\n"
            + kernels(graph, WORK_GROUPS);
    Path file = FOLDER.resolve(name + ".txt");
    if (System.getProperty("generate") != null) {
      Files.writeString(file, printed);
    }
    assertThat(printed).isEqualToNormalizingNewlines(Files.readString(file));
  }
}
