package dev.pantograph.conformance;

import static dev.pantograph.conformance.Agreement.assertAgree;
import static dev.pantograph.tracing.Ops.concat;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.topK;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.importing.Importer;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.io.IOException;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** TensorFlow gives what we give at NaN, at the infinities, and for numbers that do not fit. */
class ExportedEdgesTest {
  private static final double[] SPECIAL = {
    Double.NaN, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, 0, -0.0, 1, -1, 3e9, -3e9
  };

  private final Context context = Context.create();

  @BeforeAll
  static void needsTensorFlow() {
    TensorFlowJudgeTest.needsTensorFlow();
  }

  @AfterEach
  void close() {
    context.close();
  }

  /** The rows that choose among elements, or work on one at a time. */
  static Stream<Sample> rows() {
    return OpSamples.ALL.stream()
        .filter(
            row ->
                OpSamples.ELEMENTWISE.contains(row)
                    || row.name()
                        .matches(
                            "(arg)?(max|min|sort)|topK|maxPool.*|segmentM(ax|in)|nonzero.*|gelu|binaryCrossEntropy"));
  }

  @ParameterizedTest
  @MethodSource("rows")
  void agreesOnSpecialValues(Sample row) throws IOException {
    Random random = new Random(1);
    GraphFunction function = row.trace(row.arguments(DType.FLOAT32), false);
    for (int round = 0; round < 6; round++) {
      List<Tensor> arguments =
          row.arguments(DType.FLOAT32).stream()
              .map(
                  x ->
                      x.dtype().isFloating()
                          ? Tensor.of(
                                  random
                                      .ints(x.shape().elementCount(), 0, SPECIAL.length)
                                      .mapToDouble(i -> SPECIAL[i])
                                      .toArray(),
                                  x.shape())
                              .cast(x.dtype())
                          : x)
              .toList();
      try (StockTensorFlow stock = StockTensorFlow.unoptimized(function, arguments)) {
        assertAgree(stock.call(), row.function().apply(arguments));
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"UINT8", "INT32", "INT64", "UINT64"})
  void castsSaturate(DType to) throws IOException {
    Tensor x =
        concat(
            Tensor.of(SPECIAL),
            Tensor.of(
                new double[] {
                  0x1p31, -0x1p31, 0x1p31 - 1, 0x1p63, -0x1p63, 0x1.8p63, 0x1p64, 300.7, -2.5
                }));
    JitFunction<Tensor, List<Tensor>> casts =
        context.jit(
            y ->
                Stream.of(DType.FLOAT16, DType.BFLOAT16, DType.FLOAT32, DType.FLOAT64)
                    .map(from -> y.cast(from).cast(to).cast(DType.INT64))
                    .toList());
    try (StockTensorFlow stock = StockTensorFlow.unoptimized(casts.traceFor(x), List.of(x))) {
      assertAgree(stock.call(), casts.apply(x));
    }
  }

  @Test
  void weRunNoneOfWhatIsThereForTensorFlow() {
    Variable total = Variable.of(Tensor.scalar(0));
    Fn<Tensor, Tensor> function =
        x -> {
          Tensor order = topK(x, 1).indices();
          total.assignAdd(x.get(0).cast(DType.INT32));
          return order;
        };
    ExportedFunction exported = (ExportedFunction) context.jit(function).traceFor(ones(3));
    Graph imported =
        Importer.lower(
            Library.link(exported.definitions().get(0), Library.Source.of(exported.definitions())),
            Operand.typesOf(exported.graph().parameters()));
    assertThat(computations(imported)).isEqualTo(computations(exported.graph()));
  }

  private static List<Op> computations(Graph graph) {
    return graph.nodes().stream().map(Node::op).filter(op -> !(op instanceof Constant)).toList();
  }
}
