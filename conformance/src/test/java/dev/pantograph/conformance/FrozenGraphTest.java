package dev.pantograph.conformance;

import static dev.pantograph.conformance.Agreement.assertAgree;
import static dev.pantograph.conformance.Models.assertFails;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.Numpy;
import dev.pantograph.savedmodel.FrozenGraph;
import dev.pantograph.savedmodel.SavedModel;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Frozen graphs, and the control flow of TensorFlow 1 in them. */
class FrozenGraphTest {
  static final Path FOLDER = Path.of("src/test/resources/frozen");

  private static final String SCALED =
      """
      node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } attr { key: 'shape' value { shape { dim { size: -1 } } } } }
      node { name: 'two' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_FLOAT float_val: 2 } } } }
      node { name: 'factor' op: 'PlaceholderWithDefault' input: 'two' attr { key: 'dtype' value { type: DT_FLOAT } } }
      node { name: 'y' op: 'Mul' input: 'x' input: 'factor' }
      node { name: 'w' op: 'VariableV2' }
      node { name: 'a' op: 'Neg' input: 'b' }
      node { name: 'b' op: 'Neg' input: 'a' }
      """;

  private final Context context = Context.getDefault();

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"branches", "loops"})
  void givesTensorFlowsResults(String name) {
    Map<String, Tensor> expected = Numpy.readAll(FOLDER.resolve(name + ".out.npz"));
    Map<String, Tensor> results =
        FrozenGraph.load(context, FOLDER.resolve(name + ".pb"), List.copyOf(expected.keySet()))
            .call(Numpy.readAll(FOLDER.resolve(name + ".in.npz")));
    expected.forEach((fetch, value) -> assertAgree(fetch, results.get(fetch), value));
  }

  @Test
  void aBranchThatIsNotTakenDoesNotRun() {
    SavedModel.Signature graph =
        FrozenGraph.load(context, FOLDER.resolve("branches.pb"), List.of("y0", "y1", "y2:0"));
    Map<String, Tensor> results =
        graph.call(Map.of("x", Tensor.of(new float[] {4, 5, 6}), "flag", Tensor.scalar(false)));
    assertThat(results.get("y0").toFloatArray()).containsExactly(4, 5, 6);
    assertThat(results.get("y1").toFloatArray()).containsExactly(1, 2, 3);
    assertThat(results.get("y2:0").floatValue()).isEqualTo(4);
  }

  @Test
  void aPlaceholderWithADefaultIsAnInputOnlyIfItIsNamed() throws IOException {
    Path file = Files.writeString(folder.resolve("graph.pbtxt"), SCALED);
    SavedModel.Signature plain = FrozenGraph.load(context, file, List.of("y"));
    plain.warmUp(Map.of());
    assertThat(plain.outputs()).isEqualTo(Map.of("y", TensorSpec.of(DType.FLOAT32, -1).named("y")));
    assertThat(plain.call(Map.of("x", Ops.ones(1))).get("y").floatValue()).isEqualTo(2);
    assertThat(
            FrozenGraph.load(context, file, List.of("factor"), List.of("y"))
                .call(Map.of("x", Ops.ones(1), "factor", Tensor.scalar(5f)))
                .get("y")
                .floatValue())
        .isEqualTo(5);
  }

  @Test
  void whatCannotRunIsRefused() throws IOException {
    Path file = Files.writeString(folder.resolve("graph.pbtxt"), SCALED);
    assertFails(
        Code.NOT_FOUND,
        () -> FrozenGraph.load(context, file, List.of("z")),
        "'z'",
        "ends in: y, w");
    assertFails(
        Code.FAILED_PRECONDITION,
        () -> FrozenGraph.load(context, file, List.of("w")),
        "not frozen");
    assertFails(Code.DATA_LOSS, () -> FrozenGraph.load(context, file, List.of("a")), "cycle");
    Path cut =
        Files.write(
            folder.resolve("cut.pb"),
            Arrays.copyOf(Files.readAllBytes(FOLDER.resolve("loops.pb")), 1001));
    assertFails(Code.DATA_LOSS, () -> FrozenGraph.load(context, cut, List.of("y0")), "cut.pb");
  }
}
