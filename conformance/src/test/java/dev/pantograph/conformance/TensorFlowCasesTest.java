package dev.pantograph.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.rewrite.Preparation;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.importing.Importer;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.FunctionDefLibrary;
import dev.pantograph.proto.OpDef;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.Numpy;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Functions that TensorFlow wrote give the results that TensorFlow computed. */
class TensorFlowCasesTest {
  private static final Path CASES = Path.of("src/test/resources/cases");

  static List<String> cases() throws IOException {
    try (Stream<Path> files = Files.walk(CASES)) {
      return files
          .map(file -> CASES.relativize(file).toString())
          .filter(name -> name.endsWith(".pb"))
          .map(name -> name.replace(".pb", ""))
          .sorted()
          .toList();
    }
  }

  @ParameterizedTest
  @MethodSource("cases")
  void interpreted(String name) throws IOException {
    check(name, Context.builder().interpreted(true), false);
  }

  @ParameterizedTest
  @MethodSource("cases")
  void compiled(String name) throws IOException {
    check(name, Context.builder(), false);
  }

  @ParameterizedTest
  @MethodSource("cases")
  @Lengthy
  void onTheGpu(String name) throws IOException {
    check(name, Gpu.options(), true);
  }

  private static FunctionDefLibrary library(String name) throws IOException {
    return FunctionDefLibrary.parseFrom(Files.readAllBytes(CASES.resolve(name + ".pb")));
  }

  private static GraphFunction retraced(String name, Tensor x) throws IOException {
    try (Context context = Context.create()) {
      context.addLibrary(library(name));
      return context.jit((Tensor input) -> context.execute("main", List.of(input))).traceFor(x);
    }
  }

  @Test
  void theGradientsOfBranchesRunInTensorFlowOnceMore() throws IOException {
    TensorFlowJudgeTest.needsTensorFlow();
    Tensor x = Numpy.readAll(CASES.resolve("deployment/branch_gradients.in.npz")).get("x");
    GraphFunction export = retraced("deployment/branch_gradients", x);
    try (Context context = Context.create();
        StockTensorFlow stock = new StockTensorFlow(export, List.of(x))) {
      context.addFunction(export);
      Agreement.assertAgree(context.execute(export.name(), List.of(x)), stock.call());
    }
  }

  /**
   * TensorFlow writes each turn's term as a whole list, which would cost the square of the turns.
   */
  @Test
  void theGradientOfAScanAddsNoWholeLists() throws IOException {
    Graph graph =
        ((ExportedFunction) retraced("deployment/scan_gradients", Ops.zeros(6, 3))).graph();
    Graph prepared =
        Preparation.prepare(
            graph, Operand.typesOf(graph.parameters()), Target.ofThreads(1, () -> true));
    assertThat(graph.toString()).contains("kind=ADD");
    assertThat(
            prepared.nodes().stream()
                .filter(node -> node.op() instanceof While)
                .flatMap(node -> node.op().regions().stream())
                .map(Graph::toString))
        .isNotEmpty()
        .noneMatch(region -> region.contains("kind=ADD"));
  }

  private static void check(String name, Context.Builder options, boolean onGpu)
      throws IOException {
    FunctionDefLibrary library = library(name);
    OpDef main =
        library.getFunctionList().stream()
            .map(FunctionDef::getSignature)
            .filter(signature -> signature.getName().equals("main"))
            .findFirst()
            .orElseThrow();
    Map<String, Tensor> inputs = Numpy.readAll(CASES.resolve(name + ".in.npz"));
    Map<String, Tensor> outputs = Numpy.readAll(CASES.resolve(name + ".out.npz"));
    try (Context context = options.build()) {
      context.addLibrary(library);
      List<Tensor> arguments =
          main.getInputArgList().stream().map(input -> inputs.get(input.getName())).toList();
      Supplier<List<Tensor>> run = () -> context.execute("main", arguments);
      Library.Source functions =
          Library.Source.of(library.getFunctionList().stream().map(Definition::new).toList());
      Graph graph =
          Importer.lower(
              Library.link(functions.find("main"), functions),
              Operand.typesOf(arguments.stream().map(TensorHandle::unread).toList()));
      // The second call meets the first one's leftovers in the reused buffers.
      for (int call = 0; call < 2; call++) {
        Agreement.assertAgree(
            onGpu ? Gpu.launching(context, graph, arguments, run) : run.get(),
            main.getOutputArgList().stream().map(output -> outputs.get(output.getName())).toList());
      }
    }
  }
}
