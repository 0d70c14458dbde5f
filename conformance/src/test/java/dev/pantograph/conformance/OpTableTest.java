package dev.pantograph.conformance;

import static dev.pantograph.conformance.Agreement.assertAgree;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.op.Call;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.NewVariable;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Every row of the op table agrees with itself: eager, traced, exported and differentiated. */
class OpTableTest {
  /** Public methods that make or read tensors, or scope other ops, and are no op themselves. */
  private static final Set<String> NOT_OPS =
      Set.of(
          "of",
          "ofBytes",
          "scalar",
          "dtype",
          "shape",
          "device",
          "backingDevice",
          "isReady",
          "isTrue",
          "onDevice",
          "runOnDevice",
          "op",
          "print",
          "iterator");

  /**
   * They are no functions of one device's tensors, and have a table of their own in CollectiveTest.
   */
  private static final Set<String> COLLECTIVES =
      Set.of("allReduce", "allGather", "broadcastFrom", "componentIndex");

  private static final Context PLAIN = Context.builder().interpreted(true).build();

  static List<Sample> rows() {
    return OpSamples.ALL;
  }

  @Test
  void everyPublicOpHasARow() {
    Set<String> covered =
        rows().stream().map(row -> row.name().split(" ", -1)[0]).collect(Collectors.toSet());
    assertThat(
            Stream.of(Ops.class, Nn.class, Tensor.class)
                .flatMap(type -> Stream.of(type.getDeclaredMethods()))
                .filter(method -> Modifier.isPublic(method.getModifiers()))
                .map(Method::getName)
                .filter(
                    name ->
                        !NOT_OPS.contains(name)
                            && !COLLECTIVES.contains(name)
                            && !name.matches(".+Value|to.+|copy(Of|To)")))
        .isSubsetOf(covered);
  }

  @Test
  void everyPrimitiveIsInSomeRow() {
    Set<Object> seen = new HashSet<>();
    rows()
        .forEach(
            row ->
                collect(
                    ((ExportedFunction) row.trace(row.arguments(DType.FLOAT32), true)).graph(),
                    seen));
    // Variables, collectives, calls and opaque ops are not functions of tensors alone, and have
    // tests of their
    // own.
    assertThat(
            primitives(Op.class)
                .filter(
                    op ->
                        !(op instanceof VariableOp)
                            && !Set.of(
                                    NewVariable.class, Collective.class, Call.class, Opaque.class)
                                .contains(op)))
        .isSubsetOf(seen);
  }

  private static void collect(Graph graph, Set<Object> seen) {
    for (Node node : graph.nodes()) {
      seen.add(node.op() instanceof Enum<?> ? node.op() : node.op().getClass());
      node.op().regions().forEach(region -> collect(region, seen));
      if (node.op() instanceof Call call && call.gradient() != null) {
        collect(call.gradient(), seen);
      }
    }
  }

  private static Stream<Object> primitives(Class<?> family) {
    if (family.isEnum()) {
      return Stream.of((Object[]) family.getEnumConstants());
    }
    return family.isSealed()
        ? Stream.of(family.getPermittedSubclasses()).flatMap(OpTableTest::primitives)
        : Stream.of(family);
  }

  @ParameterizedTest
  @MethodSource("rows")
  void inferredTypesCoverTheResults(Sample row) {
    List<Tensor> arguments = row.arguments(DType.FLOAT32);
    List<Tensor> results = row.function().apply(arguments);
    for (boolean unknownSizes : List.of(false, true)) {
      assertThat(row.trace(arguments, unknownSizes).outputs())
          .zipSatisfy(
              results,
              (inferred, result) -> {
                assertThat(inferred.dtype()).isEqualTo(result.dtype());
                assertThat(inferred.shape().rank()).isEqualTo(result.shape().rank());
                assertThat(inferred.shape()).matches(result.shape()::isCompatibleWith);
                // Only a size that depends on data may be lost.
                assertThat(
                        inferred.shape().isFullyKnown()
                            || unknownSizes
                            || row.name().matches("range.*|.*grows"))
                    .isTrue();
              });
    }
  }

  @ParameterizedTest
  @MethodSource("rows")
  void survivesExportOnBothBackEnds(Sample row) {
    assertExportAgrees(row, DType.FLOAT32);
  }

  @ParameterizedTest
  @MethodSource("rows")
  void tracedGradientIsTheEagerOne(Sample row) {
    assertExportAgrees(row.gradient(DType.FLOAT64), DType.FLOAT64);
  }

  private static void assertExportAgrees(Sample row, DType floating) {
    List<Tensor> arguments = row.arguments(floating);
    List<Tensor> expected = PLAIN.call(() -> row.function().apply(arguments));
    for (boolean unknownSizes : List.of(false, true)) {
      byte[] exported = row.trace(arguments, unknownSizes).toLibrary().toByteArray();
      for (boolean interpreted : List.of(true, false)) {
        try (Context context = Context.builder().interpreted(interpreted).build()) {
          assertAgree(context.execute(context.addFunction(exported), arguments), expected);
        }
      }
    }
  }

  /** With this step, a central difference in float64 is good to about 1e-9. */
  @ParameterizedTest
  @MethodSource("rows")
  void gradientAgreesWithFiniteDifferences(Sample row) {
    double step = 1e-6;
    List<Tensor> arguments = row.arguments(DType.FLOAT64);
    Iterator<Tensor> gradients =
        PLAIN.call(() -> row.gradient(DType.FLOAT64).function().apply(arguments)).iterator();
    for (int input = 0; input < arguments.size(); input++) {
      if (arguments.get(input).dtype().isFloating()) {
        double[] gradient = gradients.next().toDoubleArray();
        for (int i = 0; i < gradient.length; i++) {
          double slope =
              (nudgedLoss(row, arguments, input, i, step)
                      - nudgedLoss(row, arguments, input, i, -step))
                  / (2 * step);
          assertThat(gradient[i])
              .as("input %d, element %d", input, i)
              .isCloseTo(slope, within(1e-6 * (1 + Math.abs(slope))));
        }
      }
    }
    assertThat(gradients).isExhausted();
  }

  private static double nudgedLoss(
      Sample row, List<Tensor> arguments, int input, int element, double step) {
    double[] values = arguments.get(input).toDoubleArray();
    values[element] += step;
    List<Tensor> nudged = new ArrayList<>(arguments);
    nudged.set(input, Tensor.of(values, arguments.get(input).shape()));
    return PLAIN.call(() -> row.loss(nudged, DType.FLOAT64)).doubleValue();
  }

  /** A row's gradient is a row too, so this checks second derivatives. */
  @ParameterizedTest
  @MethodSource("rows")
  @Lengthy
  void secondDerivativeAgreesWithFiniteDifferences(Sample row) {
    gradientAgreesWithFiniteDifferences(row.gradient(DType.FLOAT64));
  }

  @ParameterizedTest
  @MethodSource("rows")
  @Lengthy
  void tracedSecondDerivativeIsTheEagerOne(Sample row) {
    assertExportAgrees(row.gradient(DType.FLOAT64).gradient(DType.FLOAT64), DType.FLOAT64);
  }

  /** Every subset of the inputs is mapped over, and the rest are shared. */
  @ParameterizedTest
  @MethodSource("rows")
  @Lengthy
  void vmapAgreesWithALoop(Sample row) {
    for (Sample sample : List.of(row, row.gradient(DType.FLOAT64))) {
      for (int mapped = 1; mapped < 1 << row.inputs().size(); mapped++) {
        Sample batched = sample.batched(mapped, true);
        Sample looped = sample.batched(mapped, false);
        List<Tensor> arguments = batched.arguments(DType.FLOAT64);
        assertAgree(
            PLAIN.call(() -> batched.function().apply(arguments)),
            PLAIN.call(() -> looped.function().apply(arguments)));
        assertExportAgrees(batched, DType.FLOAT64);
      }
    }
  }

  @ParameterizedTest
  @MethodSource("rows")
  void vmapMakesNoLoopOfItsOwn(Sample row) {
    Set<Object> ops = new HashSet<>();
    Sample batched = row.batched(1, true);
    collect(
        ((ExportedFunction) batched.trace(batched.arguments(DType.FLOAT32), false)).graph(), ops);
    // Some sizes may differ by row.
    assertThat(ops.contains(While.class))
        .isEqualTo(row.name().matches("whileLoop.*|scan|range.*|.*data-dependent size"));
  }

  @ParameterizedTest
  @MethodSource("rows")
  @Lengthy
  void agreesOnTheGpu(Sample row) {
    List<Tensor> arguments = row.arguments(DType.FLOAT32);
    List<Tensor> expected = PLAIN.call(() -> row.function().apply(arguments));
    try (Context context = Gpu.options().build()) {
      GraphFunction function = row.trace(arguments, false);
      context.addFunction(function);
      assertAgree(Gpu.launching(context, function, arguments), expected);
      assertAgree(Gpu.on(context, () -> row.function().apply(arguments)), expected);
    }
  }
}
