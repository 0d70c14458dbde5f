package dev.pantograph.conformance;

import static dev.pantograph.conformance.Agreement.assertAgree;
import static dev.pantograph.conformance.Models.assertFails;
import static dev.pantograph.tracing.Ops.abs;
import static dev.pantograph.tracing.Ops.concat;
import static dev.pantograph.tracing.Ops.cos;
import static dev.pantograph.tracing.Ops.exp;
import static dev.pantograph.tracing.Ops.flip;
import static dev.pantograph.tracing.Ops.oneHot;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.onesLike;
import static dev.pantograph.tracing.Ops.op;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.sin;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.stack;
import static dev.pantograph.tracing.Ops.where;
import static dev.pantograph.tracing.Ops.zeros;
import static dev.pantograph.tracing.Ops.zerosLike;
import static dev.pantograph.tracing.Transforms.grad;
import static dev.pantograph.tracing.Transforms.gradAt;
import static dev.pantograph.tracing.Transforms.vmap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Matrices;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Tensor;
import java.io.IOException;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Linear algebra, against its definitions, finite differences and TensorFlow. */
class MatricesTest {
  private final Context context = Context.create();

  @AfterEach
  void close() {
    context.close();
  }

  private static Tensor transposed(Tensor x) {
    return x.transpose(0, 2, 1);
  }

  /** Each on a batch of two 3 by 3 matrices that are far from singular. */
  static Stream<Named<Fn<Tensor, Tensor>>> differentiable() {
    return Stream.of(
        Named.of("cholesky", x -> Matrices.cholesky(x.matmul(transposed(x)))),
        Named.of("solve", x -> Matrices.solve(x, sin(x).get(":, :, :2"))),
        Named.of(
            "solve, broadcast",
            x -> Matrices.solve(x, sin(x).get(0, 0)).add(Matrices.solve(x.get(0), x).sum(2))),
        Named.of("lower", x -> Matrices.solveTriangular(x, cos(x), true)),
        Named.of("upper", x -> Matrices.solveTriangular(x.get(1), cos(x), false)),
        Named.of(
            "adjoint",
            x ->
                op("MatrixTriangularSolve")
                    .input(x, cos(x))
                    .attr("adjoint", true)
                    .execute()
                    .get(0)),
        Named.of("qr", x -> ofEachShape(x, m -> List.of(Matrices.qr(m).q(), Matrices.qr(m).r()))),
        Named.of(
            "svd",
            x ->
                ofEachShape(
                    x,
                    m -> {
                      Matrices.Svd svd = Matrices.svd(m);
                      return List.of(
                          svd.s(),
                          square(svd.u()),
                          square(svd.v()),
                          svd.u().matmul(transposed(svd.v())));
                    })),
        Named.of(
            "eigh",
            x -> Matrices.eigh(x).values().expandDims(1).add(square(Matrices.eigh(x).vectors()))),
        Named.of("inverse", Matrices::inverse),
        Named.of("determinant", Matrices::determinant));
  }

  /** All that some factors hold, for square, tall and wide matrices. */
  private static Tensor ofEachShape(Tensor x, Function<Tensor, List<Tensor>> factors) {
    return concat(
        Stream.of(x, x.get(":, :, :2"), x.get(":, :2"))
            .flatMap(m -> factors.apply(m).stream())
            .map(part -> part.reshape(-1))
            .toList(),
        0);
  }

  private static Tensor wellConditioned(int seed) {
    return RandomKey.of(seed)
        .uniform(DType.FLOAT64, 2, 3, 3)
        .add(oneHot(range(3), 3, DType.FLOAT64).mul(2));
  }

  @ParameterizedTest
  @MethodSource("differentiable")
  void gradientsMatchDifferencesAndTensorFlowRunsThem(Fn<Tensor, Tensor> function)
      throws IOException {
    Tensor x = wellConditioned(1);
    Tensor step = RandomKey.of(2).normal(DType.FLOAT64, 2, 3, 3).mul(1e-6);
    Fn<Tensor, Tensor> loss = each -> sin(function.apply(each)).sum();
    JitFunction<Tensor, Tensor> gradient = context.jit(grad(loss));
    assertThat(gradient.apply(x).mul(step).sum().doubleValue() * 2e6)
        .isCloseTo(
            loss.apply(x.add(step)).sub(loss.apply(x.sub(step))).doubleValue() * 1e6, within(1e-5));
    try (StockTensorFlow stock =
        new StockTensorFlow(gradient.trace(TensorSpec.of(DType.FLOAT64, -1, 3, 3)), List.of(x))) {
      assertAgree(stock.call(), List.of(gradient.apply(x)));
    }
    assertAgree(
        "vmap",
        vmap(function).apply(stack(x, wellConditioned(3))),
        stack(function.apply(x), function.apply(wellConditioned(3))));
  }

  @ParameterizedTest
  @CsvSource({"5, 3", "3, 5", "1, 1", "60, 40", "1, 7", "7, 1", "150, 150"})
  void factorsMultiplyBack(int rows, int columns) {
    Tensor a = RandomKey.of(4).normal(DType.FLOAT64, 2, rows, columns);
    Matrices.Qr qr = Matrices.qr(a);
    assertAgree("QR", qr.q().matmul(qr.r()), a);
    List<Tensor> full = op("Qr").input(a).attr("full_matrices", true).execute();
    assertAgree("full QR", full.get(0).matmul(full.get(1)), a);
    Matrices.Svd svd = Matrices.svd(a);
    assertAgree("SVD", svd.u().mul(svd.s().expandDims(1)).matmul(transposed(svd.v())), a);
    assertThat(op("Svd").input(a).attr("full_matrices", true).execute().get(2).shape())
        .isEqualTo(Shape.of(2, columns, columns));
    Tensor gram = a.matmul(transposed(a)).add(oneHot(range(rows), rows, DType.FLOAT64));
    Matrices.Eigh eigh = Matrices.eigh(gram);
    assertAgree(
        "eigenvectors",
        eigh.vectors().mul(eigh.values().expandDims(1)).matmul(transposed(eigh.vectors())),
        gram);
    assertAgree("solve", gram.matmul(Matrices.solve(gram, a)), a);
  }

  @Test
  void whatHasNoAnswerNamesItsOp() {
    Tensor singular = Tensor.of(new float[][][] {{{1, 0}, {0, 1}}, {{1, 2}, {2, 4}}});
    assertFails(
        Code.INVALID_ARGUMENT,
        () -> Matrices.inverse(singular),
        "MatricesTest.java",
        "MatrixInverse",
        "matrix 1 of the batch is singular");
    assertFails(
        Code.INVALID_ARGUMENT,
        () -> context.jit((Tensor x) -> Matrices.solve(x, x)).apply(singular),
        "MatrixSolve",
        "singular");
    assertFails(
        Code.INVALID_ARGUMENT,
        () -> Matrices.cholesky(singular),
        "Cholesky",
        "not positive definite");
    assertFails(
        Code.INVALID_ARGUMENT,
        () -> Matrices.solveTriangular(zeros(2, 2), ones(2), true),
        "MatrixTriangularSolve",
        "singular");
    assertFails(Code.INVALID_ARGUMENT, () -> Matrices.inverse(ones(2, 3)), "square");
    assertFails(
        Code.INVALID_ARGUMENT,
        () ->
            gradAt(
                x -> op("Qr").input(x).attr("full_matrices", true).execute().get(0).sum(),
                ones(3, 2)),
        "Qr has no gradient");
    assertThat(Matrices.determinant(singular).toFloatArray()).containsExactly(1, 0);
    assertThat(Matrices.determinant(zeros(0, 0)).floatValue()).isEqualTo(1);
    assertThat(Matrices.svd(ones(2, 2).div(0)).s().toFloatArray()[0]).isNaN();
  }

  /** Matrices on which iterations are known to stall, overflow or divide by zero. */
  static Stream<Named<Tensor>> awkward() {
    Tensor random = RandomKey.of(5).normal(DType.FLOAT64, 24, 24);
    Tensor i = range(24).cast(DType.FLOAT64);
    Tensor gap = i.expandDims(1).sub(i);
    return Stream.of(
        Named.of("zeros", zerosLike(random)),
        Named.of("ones", onesLike(random)),
        Named.of("identity", gap.eq(0).cast(DType.FLOAT64)),
        Named.of("a shift", gap.eq(1).cast(DType.FLOAT64)),
        Named.of("a cycle", gap.floorMod(24).eq(1).cast(DType.FLOAT64)),
        Named.of("Hilbert's", i.expandDims(1).add(i).add(1).rdiv(1)),
        Named.of(
            "Wilkinson's", where(gap.eq(0), abs(i.sub(11.5)), abs(gap).eq(1).cast(DType.FLOAT64))),
        Named.of("rank 3", random.get(":, :3").matmul(random.get(":3"))),
        Named.of("with zero columns", random.mul(i.floorMod(3))),
        Named.of("graded", random.mul(exp(i.mul(-25)))),
        Named.of("huge", random.mul(1e300)),
        Named.of("tiny", random.mul(1e-300)));
  }

  @ParameterizedTest
  @MethodSource("awkward")
  void awkwardMatricesMultiplyBack(Tensor square) {
    double scale = Math.max(abs(square).max().doubleValue(), Double.MIN_NORMAL);
    for (Tensor a : List.of(square, square.get(":15"), square.get(":, :15"))) {
      Matrices.Qr qr = Matrices.qr(a);
      assertAgree("QR", qr.q().matmul(qr.r()).div(scale), a.div(scale));
      Matrices.Svd svd = Matrices.svd(a);
      assertAgree("SVD", svd.u().mul(svd.s()).matmul(svd.v().transpose()).div(scale), a.div(scale));
      assertThat(flip(svd.s(), 0).toDoubleArray()).isSorted();
      Stream.of(qr.q(), svd.u(), svd.v()).forEach(MatricesTest::assertOrthonormal);
    }
    Tensor symmetric = square.add(square.transpose());
    Matrices.Eigh eigh = Matrices.eigh(symmetric);
    assertAgree(
        "eigenvectors",
        eigh.vectors().mul(eigh.values()).matmul(eigh.vectors().transpose()).div(scale),
        symmetric.div(scale));
    assertThat(eigh.values().add(0).toDoubleArray()).isSorted();
    assertOrthonormal(eigh.vectors());
  }

  private static void assertOrthonormal(Tensor columns) {
    int count = (int) columns.shape().dim(1);
    assertAgree(
        "orthonormal",
        columns.transpose().matmul(columns),
        oneHot(range(count), count, DType.FLOAT64));
  }

  @Test
  void smallIntegerMatricesOfEveryRankMultiplyBack() {
    for (int size = 2; size <= 6; size++) {
      Tensor a =
          RandomKey.of(size).integers(3, 2000, size, size + size % 2).sub(1).cast(DType.FLOAT64);
      Matrices.Svd svd = Matrices.svd(a);
      assertAgree("SVD", svd.u().mul(svd.s().expandDims(1)).matmul(transposed(svd.v())), a);
      Tensor gram = a.matmul(transposed(a));
      Matrices.Eigh eigh = Matrices.eigh(gram);
      assertAgree("eigenvalues", flip(eigh.values(), 1), square(svd.s()));
    }
  }

  @Test
  void qrHasTheSignsOfTensorFlow() throws IOException {
    Tensor a =
        Tensor.of(
            new double[][][] {
              {{2, 1}, {0, 3}}, {{1, 2}, {3, 4}}, {{-1, 2}, {3, -4}}, {{0, 1}, {1, 0}}
            });
    JitFunction<Tensor, Tensor> r = context.jit(x -> Matrices.qr(x).r());
    try (StockTensorFlow stock = new StockTensorFlow(r.traceFor(a), List.of(a))) {
      assertAgree(List.of(r.apply(a)), stock.call());
    }
  }

  @Test
  void valuesHaveGradientsEvenWhereTheyRepeat() {
    Tensor identity = oneHot(range(3), 3, DType.FLOAT64);
    assertAgree("nuclear norm", gradAt(x -> Matrices.svd(x).s().sum(), identity), identity);
    assertAgree("trace", gradAt(x -> Matrices.eigh(x).values().sum(), identity), identity);
  }

  @Test
  void aDeterminantOverflowsOnlyIfTheWholeDoes() {
    Tensor diagonal =
        oneHot(range(4), 4, DType.FLOAT64)
            .mul(Tensor.of(new double[] {0x1p900, -0x1p900, 0x1p-900, 0x1p-899}));
    assertThat(Matrices.determinant(flip(diagonal, 0)).doubleValue()).isEqualTo(-2);
  }
}
