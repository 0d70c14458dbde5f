package dev.pantograph.conformance;

import static dev.pantograph.conformance.Agreement.assertAgree;
import static dev.pantograph.conformance.Agreement.doubles;
import static dev.pantograph.tracing.Ops.concat;
import static dev.pantograph.tracing.Ops.cond;
import static dev.pantograph.tracing.Ops.exp;
import static dev.pantograph.tracing.Ops.onesLike;
import static dev.pantograph.tracing.Ops.rsqrt;
import static dev.pantograph.tracing.Ops.sigmoid;
import static dev.pantograph.tracing.Ops.softmax;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.tanh;
import static dev.pantograph.tracing.Ops.whileLoop;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.runtime.internal.codegen.Hardware;
import dev.pantograph.runtime.internal.codegen.TierCounts;
import dev.pantograph.runtime.internal.cpu.CpuDevice;
import dev.pantograph.runtime.internal.device.Options;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Padding;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.Literals;
import dev.pantograph.tracing.internal.dispatch.Readers;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.logging.Logger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Compiled code agrees with the interpreter where it is likeliest not to, and its two tiers give
 * the same bits.
 */
class BackEndTest {
  /** Around the widths of a vector, a grain, a stripe and a tile. */
  private static final int[] SIZES = {0, 1, 7, 8, 9, 15, 16, 17, 31, 32, 33, 49, 4095, 4097};

  private static final double[] EDGES = {
    Double.NaN,
    Double.POSITIVE_INFINITY,
    Double.NEGATIVE_INFINITY,
    0.0,
    -0.0,
    1,
    -1,
    1e-30,
    -1e-30,
    30,
    -30,
    1e10,
    -1e10
  };

  private static final Logger LOG = Logger.getLogger("dev.pantograph");

  private final List<String> logged = new CopyOnWriteArrayList<>();

  /** Every size is traced anew here, which is no cause for a warning. */
  @BeforeEach
  void watchTheLog() {
    LOG.setFilter(
        entry -> {
          logged.add(entry.getMessage());
          return !entry.getMessage().contains("has been traced");
        });
  }

  @AfterEach
  void showAllWarnings() {
    LOG.setFilter(null);
  }

  private static final Context PLAIN = Context.builder().interpreted(true).build();

  static List<Sample> elementwise() {
    return OpSamples.ELEMENTWISE;
  }

  @ParameterizedTest
  @MethodSource("elementwise")
  @Lengthy
  void elementwiseInFloat32(Sample row) {
    atAwkwardSizesAndValues(row, DType.FLOAT32);
  }

  @ParameterizedTest
  @MethodSource("elementwise")
  @Lengthy
  void elementwiseInFloat64(Sample row) {
    atAwkwardSizesAndValues(row, DType.FLOAT64);
  }

  private static void atAwkwardSizesAndValues(Sample row, DType dtype) {
    Random random = new Random(1);
    compare(
        row.function(),
        IntStream.of(SIZES)
            .mapToObj(
                size ->
                    row.inputs().stream()
                        .map(
                            input ->
                                Tensor.of(
                                        random
                                            .doubles(size, -3, 3)
                                            .map(
                                                value ->
                                                    random.nextBoolean()
                                                        ? value
                                                        : EDGES[random.nextInt(EDGES.length)])
                                            .toArray())
                                    .cast(dtype))
                        .toList())
            .toList());
  }

  static Stream<Named<UnaryOperator<Tensor>>> fusions() {
    return Stream.of(
        Named.of("sum", x -> x.sum()),
        Named.of("row sums", x -> x.sum(-1)),
        Named.of("column sums", x -> x.sum(0)),
        Named.of("middle maxima", x -> x.max(1)),
        Named.of("row minima", x -> x.min(2)),
        Named.of("integer sums", x -> x.mul(100).cast(DType.INT32).sum(0, 2)),
        Named.of("any", x -> x.gt(0.9).any(2)),
        Named.of("softmax", Ops::softmax),
        Named.of("softmax of columns", x -> softmax(x, 1)),
        Named.of(
            "normalized rows",
            x -> {
              Tensor centred = x.sub(x.mean(2, true));
              return centred.mul(rsqrt(square(centred).mean(2, true).add(0.1)));
            }),
        Named.of("transposed", x -> exp(x.transpose(2, 0, 1)).add(1).reshape(-1)),
        Named.of("sliced", x -> x.get(":, 1:, 1:").mul(x.get(":, :-1, :-1"))),
        Named.of(
            "outer difference",
            x -> square(x.sum(0).expandDims(0).sub(x.max(0).expandDims(1))).mean(2)),
        Named.of(
            "sums of exponentials",
            x -> exp(x).sum(0, 1).add(exp(x).sum(0, 2).max()).add(tanh(x).sum()).mul(1e-3)),
        Named.of(
            "a row's first",
            x -> Ops.where(x.get(":, :, :1").gt(0.5), exp(x), x.sum(0, 1).mul(1e-3))),
        Named.of("Gram matrices", x -> x.matmul(x.transpose(0, 2, 1))),
        Named.of(
            "a long chain",
            x ->
                Stream.iterate(x, y -> tanh(y).add(sigmoid(x))).skip(6).findFirst().orElseThrow()));
  }

  @ParameterizedTest
  @MethodSource("fusions")
  @Lengthy
  void fusedKernelsAtAwkwardShapes(UnaryOperator<Tensor> function) {
    compare(
        in -> List.of(function.apply(in.get(0))),
        Stream.of(
                new long[][] {
                  {0, 3, 4},
                  {2, 0, 4},
                  {1, 1, 1},
                  {3, 1, 17},
                  {2, 5, 1},
                  {3, 7, 15},
                  {2, 9, 33},
                  {5, 70, 130},
                  {3, 65, 2},
                  {2, 900, 10},
                  {1, 3, 9000},
                  {40, 9, 500}
                })
            .map(sizes -> List.of(RandomKey.of(3).uniform(sizes).sub(0.05)))
            .toList());
  }

  @ParameterizedTest
  @EnumSource(names = {"FLOAT32", "FLOAT64"})
  void matmulAtAwkwardShapes(DType dtype) {
    compare(
        in ->
            List.of(
                in.get(0).matmul(in.get(1)), in.get(1).transpose().matmul(in.get(0).transpose())),
        Stream.of(
                new long[][] {
                  {0, 3, 2},
                  {3, 0, 2},
                  {1, 300, 70},
                  {70, 300, 1},
                  {9, 1, 33},
                  {7, 9, 31},
                  {7, 3, 31},
                  {7, 6, 31},
                  {7, 11, 31},
                  {7, 256, 512},
                  {8, 512, 32},
                  {25, 513, 33},
                  {26, 1040, 270}
                })
            .map(
                sizes ->
                    List.of(
                        RandomKey.of(1).uniform(dtype, sizes[0], sizes[1]),
                        RandomKey.of(2).uniform(dtype, sizes[1], sizes[2])))
            .toList());
    assertThat(logged).noneMatch(message -> message.contains("its plain loop stays"));
  }

  /** The plain tier computes these as their transposes. The last tells its operands apart. */
  @ParameterizedTest
  @EnumSource(names = {"FLOAT32", "FLOAT64", "INT32"})
  void tallAndNarrowProducts(DType dtype) {
    compare(
        in ->
            List.of(
                in.get(0).matmul(in.get(1)),
                in.get(0).matmul(in.get(1).get(0)),
                in.get(0).get("0, ::-2").matmul(in.get(1).get(1)),
                Ops.maximum(
                        in.get(0).get(0).expandDims(1).sub(in.get(1).get(0).transpose()),
                        Ops.zeros(dtype))
                    .sum(2)),
        Stream.of(new long[] {531, 520, 10}, new long[] {140, 17, 67})
            .map(
                sizes ->
                    List.of(
                        RandomKey.of(1).uniform(2, sizes[0], sizes[1]).mul(9).cast(dtype),
                        RandomKey.of(2).uniform(2, sizes[1], sizes[2]).mul(9).cast(dtype)))
            .toList());
  }

  @ParameterizedTest
  @EnumSource(names = {"UINT8", "INT32", "INT64", "UINT64"})
  void integerMatmulsWrap(DType dtype) {
    Tensor left =
        RandomKey.of(1).integers(1 << 30, 37, 520).cast(DType.INT64).mul(12345).cast(dtype);
    compare(
        in -> List.of(in.get(0).matmul(in.get(1)), in.get(0).matmul(in.get(0).transpose())),
        List.of(List.of(left, RandomKey.of(2).integers(1 << 30, 520, 41).cast(dtype))));
  }

  /** Three threads share these by rows, and one does them alone. */
  @ParameterizedTest
  @ValueSource(ints = {9, 600})
  void largeScatters(int width) {
    int count = 300_000 / width;
    Tensor updates = RandomKey.of(1).uniform(count, width);
    compare(
        in ->
            List.of(
                Ops.segmentSum(in.get(0), in.get(1).sub(3), 100),
                Ops.segmentMax(in.get(0), in.get(1), 100),
                Ops.scatter(in.get(0).get(":100"), in.get(1), in.get(0))),
        List.of(
            List.of(updates, RandomKey.of(2).integers(100, count)),
            List.of(updates, RandomKey.of(2).integers(3, count))));
  }

  /** They come in two, four and eight parts, whose rows more threads than that share out too. */
  @ParameterizedTest
  @CsvSource({"9001, 32, 1000", "20003, 32, 1000", "35, 32000, 1"})
  void segmentsThatGetManyUpdatesHaveTheSameBitsOnAnyThreads(int count, int width, int segments) {
    Tensor updates = RandomKey.of(1).normal(count, width);
    Tensor ids = RandomKey.of(2).integers(segments + 1, count).sub(1);
    Fn<Tensor, List<Tensor>> function =
        x -> List.of(Ops.segmentSum(x, ids, segments), Ops.segmentMin(x, ids, segments));
    List<float[]> sums = new ArrayList<>();
    for (int threads : new int[] {1, 4, 8}) {
      try (Context context = Context.builder().threadsPerDevice(threads).build()) {
        List<Tensor> results = context.jit(function).apply(updates);
        assertAgree(results, PLAIN.call(() -> function.apply(updates)));
        sums.add(results.get(0).toFloatArray());
      }
    }
    assertThat(sums).allSatisfy(sum -> assertThat(sum).isEqualTo(sums.get(0)));
  }

  /** One thread takes four of these lines at a time, and three do so only from twelve on. */
  @ParameterizedTest
  @ValueSource(ints = {4, 7, 13})
  void runningSumsAlongRows(int rows) {
    compare(
        in -> List.of(Ops.cumsum(in.get(0), 1), Ops.cumsum(in.get(0), 1, true, true)),
        List.of(List.of(RandomKey.of(1).normal(rows, 9001))));
  }

  /** The cells lie on both sides of the first, run backwards, and are far apart in the last. */
  @ParameterizedTest
  @ValueSource(ints = {21, 64, 140_000})
  void stencils(int columns) {
    List<String> cells =
        List.of("1:-1, 1:-1", ":-2, 1:-1", "2:, 1:-1", "1:-1, :-2", "1:-1, 2:", "2:, 2:");
    UnaryOperator<Tensor> blur =
        x -> cells.stream().map(x::get).reduce((sum, cell) -> sum.mul(0.5).add(cell)).orElseThrow();
    compare(
        in -> List.of(blur.apply(in.get(0)), blur.apply(in.get(0).get("::-1"))),
        List.of(List.of(RandomKey.of(1).normal(5, columns))));
    assertThat(logged).isEmpty();
  }

  /** Three threads share a line by ranges of keys, and one sorts it alone. */
  @ParameterizedTest
  @EnumSource(names = {"FLOAT32", "FLOAT64", "INT64", "UINT8"})
  @Lengthy
  void longLinesAreSortedStably(DType dtype) {
    Tensor noise = RandomKey.of(1).normal(2, 40_000);
    compare(
        in ->
            List.of(
                Ops.argsort(in.get(0), 1),
                Ops.topK(in.get(0), 15_000).indices(),
                Ops.topK(in.get(0), 5).indices()),
        Stream.of(noise.mul(1000), Ops.round(noise), Ops.zerosLike(noise))
            .map(x -> List.of(x.cast(dtype)))
            .toList());
  }

  static Stream<Named<BinaryOperator<Tensor>>> pairings() {
    return Stream.of(
        Named.of(
            "squared distances",
            (a, b) -> Ops.square(a.expandDims(-2).sub(b.expandDims(-3))).sum(-1)),
        Named.of(
            "the same, the other way round",
            (a, b) -> Ops.square(a.expandDims(-3).sub(b.expandDims(-2))).mean(-1)),
        Named.of(
            "the largest difference",
            (a, b) -> Ops.abs(a.expandDims(-2).sub(b.expandDims(-3))).max(-1)),
        Named.of(
            "shortest paths",
            (a, b) -> a.expandDims(-1).add(b.transpose(0, 2, 1).expandDims(-3)).min(-2)),
        Named.of(
            "a hinge over two axes",
            (a, b) ->
                Ops.maximum(
                        a.expandDims(-2).sub(b.expandDims(-3)), Tensor.scalar(0.5).cast(a.dtype()))
                    .sum(0, 3)));
  }

  /**
   * The points are near 10,000 and close together, so that only their differences may be squared.
   */
  @ParameterizedTest
  @MethodSource("pairings")
  void reductionsOverPairs(BinaryOperator<Tensor> table) {
    compare(
        in -> List.of(table.apply(in.get(0), in.get(1))),
        Stream.of(new long[][] {{1, 70, 33, 32}, {3, 5, 90, 17}, {1, 9, 7, 520}, {2, 40, 64, 4}})
            .map(
                sizes ->
                    Stream.of(1, 2)
                        .map(
                            side ->
                                RandomKey.of(side)
                                    .normal(sizes[0], sizes[side], sizes[3])
                                    .mul(0.01)
                                    .add(10_000)
                                    .cast(sizes[0] == 2 ? DType.FLOAT64 : DType.FLOAT32))
                        .toList())
            .toList());
  }

  /** Each takes a tall matrix and a wide one. */
  static Stream<Named<BiFunction<Tensor, Tensor, List<Tensor>>>> pipelines() {
    return Stream.of(
        Named.of(
            "a bias and a residual",
            (x, w) -> List.of(Ops.tanh(x.matmul(w).add(w.get(0))).add(x.get(":, :1")))),
        Named.of(
            "results along the way",
            (x, w) -> {
              Tensor y = x.matmul(w).mul(2);
              Tensor weights = Ops.softmax(y);
              return List.of(y.max(1), weights.matmul(w.transpose()), weights.argmax(1));
            }),
        Named.of(
            "attention",
            (x, w) -> {
              Tensor heads = x.reshape(3, 2, -1, 16).transpose(0, 2, 1, 3).reshape(3, 2, -1, 16);
              return List.of(
                  Ops.softmax(heads.matmul(heads.transpose(0, 1, 3, 2)))
                      .matmul(heads)
                      .transpose(0, 2, 1, 3));
            }),
        Named.of(
            "a reader of other rows",
            (x, w) -> {
              Tensor y = Ops.tanh(x.matmul(w));
              return List.of(y.mul(Ops.flip(y, 0)), y.mul(2).sum(0));
            }),
        Named.of(
            "pooling and padding",
            (x, w) -> {
              Tensor image =
                  Nn.conv2d(
                      x.reshape(-1, 12, 12, 4),
                      w.reshape(2, 2, 4, -1).get(":, :, :, :40"),
                      1,
                      Padding.SAME);
              return List.of(
                  Ops.pad(
                      Nn.maxPool(Ops.tanh(image), 2, 2, Padding.VALID),
                      new int[][] {{0, 0}, {1, 1}, {1, 1}, {0, 0}}));
            }));
  }

  /** One thread and three cut these into different portions. */
  @ParameterizedTest
  @MethodSource("pipelines")
  void productsAndWhatFollowsThemByPortions(BiFunction<Tensor, Tensor, List<Tensor>> function) {
    compare(
        in -> function.apply(in.get(0), in.get(1)),
        List.of(
            List.of(
                RandomKey.of(1).normal(3456, 16).mul(0.3),
                RandomKey.of(2).normal(16, 160).mul(0.3))));
  }

  @Test
  void vectorsDrawTheInterpretersBits() {
    Tensor zeros = Ops.zeros(1 << 20);
    JitFunction<Tensor, Tensor> draw =
        Context.getDefault().jit(x -> x.add(RandomKey.of(5).uniform(1 << 20)));
    draw.warmUp(zeros);
    assertThat(draw.apply(zeros).toFloatArray())
        .isEqualTo(PLAIN.call(() -> RandomKey.of(5).uniform(1 << 20)).toFloatArray());
  }

  @Test
  void int64ArithmeticReachesItsLastTier() {
    compare(
        in -> List.of(Ops.abs(in.get(0)), Ops.maximum(in.get(0).neg(), in.get(0)).mul(3).sum(1)),
        List.of(List.of(RandomKey.of(1).integers(1000, 3, 100).cast(DType.INT64).sub(500))));
    assertThat(logged).isEmpty();
  }

  static IntStream seeds() {
    return IntStream.range(0, 60);
  }

  /** A convolution and its two transposes, which are its gradients. */
  @ParameterizedTest
  @MethodSource("seeds")
  void convolutionsOfEveryKind(int seed) {
    Random random = new Random(seed);
    int groups = new int[] {1, 1, 2, 17}[seed % 4];
    int in = groups == 17 ? 1 : new int[] {1, 3, 70}[random.nextInt(3)];
    int out = groups == 17 ? 1 + random.nextInt(4) / 3 : new int[] {1, 5, 33}[random.nextInt(3)];
    Supplier<Convolution.Window> window =
        () ->
            new Convolution.Window(
                1 + random.nextInt(3),
                1 + random.nextInt(2),
                seed % 3 == 0,
                random.nextInt(4) * (seed % 3 / 2),
                random.nextInt(4) * (seed % 3 / 2));
    Convolution op =
        new Convolution(Convolution.Result.RESPONSE, window.get(), window.get(), groups);
    DType dtype = seed % 5 == 0 ? DType.FLOAT64 : DType.FLOAT32;
    HostArray image =
        Readers.host(
            RandomKey.of(1)
                .normal(
                    dtype,
                    1 + random.nextInt(2),
                    5 + random.nextInt(6),
                    5 + random.nextInt(6),
                    (long) in * groups));
    HostArray filter =
        Readers.host(
            RandomKey.of(2)
                .normal(
                    dtype, 1 + random.nextInt(3), 1 + random.nextInt(3), in, (long) out * groups));
    List<Datum> arguments = List.of(image, filter);
    Graph graph =
        Region.build(
                Operand.typesOf(arguments),
                (emitter, x) -> {
                  Expr response = x.get(0).apply(op, x.get(1));
                  return List.of(
                      response,
                      response
                          .apply(op.computing(Convolution.Result.IMAGE), x.get(1), x.get(0).sizes())
                          .mul(0.01),
                      x.get(0)
                          .apply(
                              op.computing(Convolution.Result.FILTER), response, x.get(1).sizes())
                          .mul(0.01));
                })
            .graph();
    CpuDevice device = new CpuDevice(0, Options.of(1, false));
    Program program = device.compile(graph, Operand.typesOf(arguments));
    for (int call = 0; call < 2; call++) {
      assertAgree(tensors(program.run(arguments)), tensors(Interpreter.run(graph, arguments)));
    }
    device.close();
  }

  private static List<Tensor> tensors(List<Datum> arrays) {
    return arrays.stream().map(array -> Literals.of((HostArray) array)).toList();
  }

  static Stream<Named<UnaryOperator<List<Tensor>>>> loopBodies() {
    return Stream.of(
        Named.of("elementwise", s -> List.of(s.get(0).mul(0.5).add(s.get(1)), tanh(s.get(0)))),
        Named.of("a rotation", s -> List.of(s.get(1), s.get(0).add(s.get(1)).mul(0.5))),
        Named.of("a swap", s -> List.of(s.get(1), s.get(0))),
        Named.of("one value twice", s -> Collections.nCopies(2, s.get(0).sub(s.get(1).mul(0.25)))),
        Named.of("a constant", s -> List.of(s.get(0).add(s.get(1)), onesLike(s.get(1)))),
        Named.of(
            "a reshaped result",
            s ->
                List.of(
                    s.get(0).reshape(-1).add(1).reshape(s.get(0).shape()),
                    s.get(0).sum(0).add(s.get(1)).mul(0.01))),
        Named.of(
            "a shift",
            s -> List.of(concat(s.get(0).get("1:"), s.get(1).get(":1")), s.get(0).mul(0.9))),
        Named.of(
            "a branch that passes it on",
            s ->
                List.of(
                    s.get(0).add(1),
                    cond(s.get(0).get(0, 0).lt(5), () -> s.get(0), () -> s.get(1)))));
  }

  /** A compiled loop hands its arrays round, and may take eight steps at once. */
  @ParameterizedTest
  @MethodSource("loopBodies")
  void loopsNeverOverwriteWhatIsStillInUse(UnaryOperator<List<Tensor>> body) {
    compare(
        in ->
            whileLoop(
                (List<Tensor> s) -> s.get(2).lt(in.get(2)),
                s -> Stream.concat(body.apply(s).stream(), Stream.of(s.get(2).add(1))).toList(),
                List.of(in.get(0), in.get(1), Tensor.scalar(0))),
        IntStream.of(0, 1, 7, 8, 9, 26)
            .boxed()
            .flatMap(
                steps ->
                    Stream.of(3, 200)
                        .map(
                            rows ->
                                List.of(
                                    RandomKey.of(1).uniform(rows, 50),
                                    RandomKey.of(2).uniform(rows, 50),
                                    Tensor.scalar(steps.intValue()))))
            .toList());
  }

  static Stream<Named<UnaryOperator<List<Tensor>>>> elementwiseSteps() {
    return Stream.of(
        Named.of(
            "one loop",
            s -> List.of(s.get(0).add(s.get(1).mul(0.001)), s.get(1).sub(s.get(0).mul(0.001)))),
        Named.of("a swap", s -> List.of(s.get(1), s.get(0))),
        Named.of(
            "several loops",
            s ->
                List.of(
                    tanh(Ops.sin(s.get(1)).mul(0.5).add(Ops.exp(s.get(0)).mul(0.1))), s.get(0))),
        Named.of(
            "a broadcast",
            s ->
                List.of(
                    s.get(0).add(s.get(3)).mul(0.5),
                    Ops.where(s.get(3).gt(0), s.get(1).neg(), s.get(1).mul(0.5)))));
  }

  /** These take their turns tile by tile and in place, and the longest in two batches. */
  @ParameterizedTest
  @MethodSource("elementwiseSteps")
  void loopsThatStepEachElementOnItsOwn(UnaryOperator<List<Tensor>> step) {
    compare(
        in ->
            whileLoop(
                (List<Tensor> s) -> s.get(2).lt(in.get(3)),
                s ->
                    Stream.concat(
                            step.apply(List.of(s.get(0), s.get(1), s.get(2), in.get(2))).stream(),
                            Stream.of(s.get(2).add(1)))
                        .toList(),
                List.of(in.get(0), in.get(1), Tensor.scalar(0))),
        Stream.of(new int[][] {{2, 9, 0}, {2, 9, 4099}, {3, 35, 7}, {40, 50, 6}, {2, 1500, 1}})
            .map(
                sizes ->
                    List.of(
                        RandomKey.of(1).normal(sizes[0], sizes[1]),
                        RandomKey.of(2).normal(sizes[0], sizes[1]),
                        RandomKey.of(3).normal(sizes[1]),
                        Tensor.scalar(sizes[2])))
            .toList());
  }

  /** C2 boxes a vector that is kept in a late local variable. */
  @Test
  void aKernelWithManyScalarsAndArraysReachesItsVectorTier() {
    compare(
        in ->
            List.of(
                IntStream.range(0, 20)
                    .mapToObj(i -> in.get(0).get(i).mul(i + 2))
                    .reduce(Tensor::add)
                    .orElseThrow()),
        List.of(List.of(RandomKey.of(1).uniform(20, 64))));
    assertThat(logged).isEmpty();
  }

  /** Each such width has code of its own, in which some of a fold's accumulators go unused. */
  @ParameterizedTest
  @ValueSource(ints = {16, 35, 48, 80, 128})
  void narrowRows(int columns) {
    Tensor rows =
        concat(
            concat(RandomKey.of(1).normal(5, columns), Ops.zeros(1, columns).neg()),
            Ops.range(columns).cast(DType.FLOAT32).sub(9).div(0).reshape(1, columns));
    compare(
        in -> List.of(in.get(0).sum(1), in.get(1).max(1), in.get(2).add(in.get(2).get(0))),
        List.of(List.of(rows, rows, rows)));
    assertThat(logged).isEmpty();
  }

  /** Runs each call in the plain tier on one thread, and in the vector tier on three. */
  static void compare(UnaryOperator<List<Tensor>> function, List<List<Tensor>> calls) {
    try (Context lone = Context.builder().threadsPerDevice(1).build();
        Context threaded = Context.builder().threadsPerDevice(3).build()) {
      JitFunction<List<Tensor>, List<Tensor>> cold = lone.jit(function::apply);
      JitFunction<List<Tensor>, List<Tensor>> warm = threaded.jit(function::apply);
      List<List<Tensor>> early;
      try (TierCounts counts = TierCounts.open(false)) {
        early = calls.stream().map(cold).toList();
        assertThat(counts.vectorRuns()).as("runs of the vector tier").isZero();
      }
      for (int i = 0; i < calls.size(); i++) {
        List<Tensor> arguments = calls.get(i);
        List<Tensor> expected = PLAIN.call(() -> function.apply(arguments));
        assertAgree(early.get(i), expected);
        assertThat(early.get(i)).zipSatisfy(expected, BackEndTest::assertZerosHaveTheSameSign);
        warm.warmUp(arguments);
        try (TierCounts counts = TierCounts.open(true)) {
          for (int repeat = 0; repeat < 3; repeat++) {
            assertThat(warm.apply(arguments))
                .zipSatisfy(
                    early.get(i),
                    (late, first) ->
                        assertThat(Readers.host(late))
                            .matches(
                                Readers.host(first)::contentEquals, "has the first call's bits"));
          }
          assertThat(Hardware.hasVectors() ? counts.plainRuns() : counts.vectorRuns())
              .as("runs of the wrong tier")
              .isZero();
        }
      }
    }
  }

  private static void assertZerosHaveTheSameSign(Tensor actual, Tensor expected) {
    double[] got = doubles(actual);
    double[] want = doubles(expected);
    assertThat(
            IntStream.range(0, want.length)
                .filter(i -> want[i] == 0 && got[i] == 0 && 1 / got[i] != 1 / want[i]))
        .as("zeros of the wrong sign")
        .isEmpty();
  }

  @Test
  void mergedReshapesOfAnEmptyTensorKeepTheirShape() {
    compare(in -> List.of(in.get(0).reshape(0).reshape(0, -1)), List.of(List.of(Ops.zeros(0, 31))));
  }
}
