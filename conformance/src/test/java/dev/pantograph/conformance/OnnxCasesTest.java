package dev.pantograph.conformance;

import static dev.pantograph.conformance.Agreement.assertAgree;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.GraphFunction;
import dev.pantograph.onnx.OnnxModel;
import dev.pantograph.onnx.internal.model.Model;
import dev.pantograph.onnx.internal.model.Operation;
import dev.pantograph.onnx.internal.rules.OnnxRules;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.Numpy;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** ONNX models give the results that ONNX Runtime computed. */
class OnnxCasesTest {
  static List<String> cases() throws IOException {
    try (Stream<Path> files = Files.list(OnnxFiles.CASES)) {
      return files
          .map(file -> file.getFileName().toString())
          .filter(name -> name.endsWith(".onnx"))
          .map(name -> name.replace(".onnx", ""))
          .sorted()
          .toList();
    }
  }

  private static OnnxModel load(Context context, String name) {
    return OnnxModel.load(context, OnnxFiles.CASES.resolve(name + ".onnx"));
  }

  private static Map<String, Tensor> arrays(String name) {
    return new TreeMap<>(Numpy.readAll(OnnxFiles.CASES.resolve(name + ".npz")));
  }

  private static void check(String name, Context.Builder options, String device) {
    try (Context context = options.build()) {
      OnnxModel model = load(context, name);
      Map<String, Tensor> results =
          context.call(() -> Ops.onDevice(device, () -> model.call(arrays(name + ".in"))));
      assertThat(results.keySet()).containsExactlyElementsOf(arrays(name + ".out").keySet());
      arrays(name + ".out")
          .forEach((output, expected) -> assertAgree(output, results.get(output), expected));
    }
  }

  @ParameterizedTest
  @MethodSource("cases")
  void interpreted(String name) {
    check(name, Context.builder().interpreted(true), "CPU:0");
  }

  @ParameterizedTest
  @MethodSource("cases")
  @Lengthy
  void compiled(String name) {
    check(name, Context.builder(), "CPU:0");
  }

  @ParameterizedTest
  @ValueSource(strings = {"convolutions", "recurrent"})
  @Lengthy
  void onTheGpu(String name) {
    check(name, Gpu.options(), "GPU:0");
  }

  @ParameterizedTest
  @MethodSource("cases")
  void exportedAsAFunctionDef(String name) {
    try (Context context = Context.builder().interpreted(true).build()) {
      GraphFunction function = load(context, name).toFunction();
      context.addLibrary(function.toLibrary());
      assertAgree(
          context.execute(function.name(), List.copyOf(arrays(name + ".in").values())),
          List.copyOf(arrays(name + ".out").values()));
    }
  }

  @Test
  void theCasesHaveEveryOpThatIsNotRandom() throws IOException {
    assertThat(
            cases().stream()
                .flatMap(
                    name ->
                        Model.read(OnnxFiles.CASES.resolve(name + ".onnx"))
                            .graph()
                            .operations()
                            .stream())
                .map(Operation::type))
        .containsAll(
            OnnxRules.supportedTypes().stream()
                .filter(type -> !type.matches("Random.*|Bernoulli|Multinomial"))
                .toList());
  }
}
