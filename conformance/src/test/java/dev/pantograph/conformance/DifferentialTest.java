package dev.pantograph.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A sample of what {@code conformance/stress graphs} runs. */
class DifferentialTest {
  private static final int GRAPHS = 300;

  @Test
  @Lengthy
  void theInterpreterBothTiersSplitDevicesAndTensorFlowAgree() {
    try (Differential judge = new Differential()) {
      assertThat(IntStream.range(0, GRAPHS).boxed())
          .allSatisfy(
              seed -> {
                RandomGraph graph = new RandomGraph(seed);
                judge.onCpus(graph);
                Differential.inTensorFlow(graph);
              });
    }
  }

  /** Only some, since a driver takes long to build each kernel. */
  @Test
  @Lengthy
  void theGpuAgrees() {
    try (Context context = Gpu.options().softPlacement(true).build()) {
      assertThat(IntStream.range(0, GRAPHS / 30).boxed())
          .allSatisfy(seed -> Differential.onGpu(new RandomGraph(seed), context));
    }
  }

  @Test
  void theGraphsUseEveryStepAndDType() {
    String all =
        IntStream.range(0, GRAPHS)
            .mapToObj(seed -> new RandomGraph(seed).toString())
            .collect(Collectors.joining());
    assertThat(RandomSteps.ALL).allMatch(kind -> all.contains("= " + kind.name() + "["));
    assertThat(DType.values()).allMatch(dtype -> all.contains(": " + dtype + "["));
  }

  /** TensorFlow has no kernel for some pairs of op and dtype, which an export must get round. */
  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "STRING")
  void tensorFlowRunsEveryStepInEveryDType(DType dtype) throws IOException {
    Tensor counts = Ops.range(24).floorMod(3).reshape(1, 2, 3, 4);
    Function<RandomSteps.Kind, UnaryOperator<Tensor>> use =
        kind ->
            x ->
                RandomGraph.portable(
                    kind.body()
                        .apply(
                            new RandomSteps.Use(
                                Collections.nCopies(3, x.cast(dtype)), new Random(1))));
    List<RandomSteps.Kind> valid =
        RandomSteps.ALL.stream()
            .filter(
                kind ->
                    kind.effect() != RandomSteps.Effect.ROUNDS
                        || !RandomSteps.isNarrow(counts.cast(dtype)))
            .collect(Collectors.toCollection(ArrayList::new));
    List<String> refused = refusedSteps(dtype);
    assertThat(valid)
        .filteredOn(kind -> refused.contains(kind.name()))
        .allSatisfy(
            kind ->
                assertThatThrownBy(() -> use.apply(kind).apply(counts), kind.name())
                    .isInstanceOf(PantographException.class));
    valid.removeIf(kind -> refused.contains(kind.name()));

    Sample all =
        new Sample(
            "steps",
            List.of(),
            in -> valid.stream().map(kind -> use.apply(kind).apply(in.get(0))).toList());
    try (StockTensorFlow stock =
        new StockTensorFlow(all.trace(List.of(counts), false), List.of(counts))) {
      Agreement.assertAgree(stock.call(), all.function().apply(List.of(counts)));
    }
  }

  /** The steps that Pantograph itself refuses in a dtype. */
  private static List<String> refusedSteps(DType dtype) {
    String needFloats =
        "floor ceil round isNan isInf sqrt rsqrt log log1p exp expm1 sin cos tan asin acos atan"
            + " sinh cosh tanh erf sigmoid softplus div atan2 mean centre softmax conv2d random ";
    String needSigns = "neg abs sign pow prod cumprod cond while scan ";
    String needNumbers =
        "relu square add sub mul maximum minimum floorDiv floorMod truncateDiv truncateMod lt le gt"
            + " ge matmul sum max min argmax argmin cumsum sort argsort segmentSum mask dense"
            + " maxPool ";
    String needBooleans = "where any all ";
    String names =
        switch (dtype) {
          case BOOL, STRING -> needFloats + needSigns + needNumbers;
          case UINT8, UINT16, UINT32, UINT64 -> needFloats + needSigns + needBooleans;
          case INT8, INT16, INT32, INT64 -> needFloats + needBooleans;
          case FLOAT16, BFLOAT16, FLOAT32, FLOAT64 -> needBooleans + "not and or xor";
        };
    return List.of(names.split(" "));
  }
}
