package dev.pantograph.graph.internal.linalg;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;
import org.ejml.data.DMatrixRMaj;
import org.ejml.dense.row.CommonOps_DDRM;
import org.ejml.dense.row.MatrixFeatures_DDRM;
import org.ejml.dense.row.decomposition.eig.SymmetricQRAlgorithmDecomposition_DDRM;
import org.ejml.dense.row.decomposition.lu.LUDecompositionAlt_DDRM;
import org.ejml.dense.row.decomposition.qr.QRDecompositionHouseholderColumn_DDRM;
import org.ejml.dense.row.decomposition.svd.SvdImplicitQrDecompose_DDRM;
import org.ejml.dense.row.factory.DecompositionFactory_DDRM;
import org.ejml.interfaces.decomposition.CholeskyDecomposition_F64;
import org.jspecify.annotations.Nullable;

/** One matrix at a time, on EJML, with TensorFlow's conventions for shapes, order and signs. */
final class Factorizations {
  private Factorizations() {}

  /**
   * The op's results, or null if the matrix has none. It overwrites the operands. What is not
   * finite gives NaN throughout.
   */
  static @Nullable List<DMatrixRMaj> of(
      Factoring kind, boolean option, List<DMatrixRMaj> operands) {
    DMatrixRMaj a = operands.get(0);
    if (kind == Factoring.CHOLESKY || kind == Factoring.EIGH) {
      mirrorLowerTriangle(a);
    } else if (kind == Factoring.TRIANGULAR_SOLVE) {
      keepTriangle(a, option);
    }
    if (a.getNumElements() == 0
        || operands.stream().anyMatch(MatrixFeatures_DDRM::hasUncountable)) {
      return degenerate(kind, option, operands);
    }
    return switch (kind) {
      case CHOLESKY -> cholesky(a);
      case SOLVE -> solve(a, operands.get(1));
      case TRIANGULAR_SOLVE ->
          substitute(a, operands.get(1), option) ? List.of(operands.get(1)) : null;
      case INVERSE -> solve(a, CommonOps_DDRM.identity(a.numRows));
      case DETERMINANT -> List.of(column(determinant(a)));
      case QR -> qr(a, option);
      case SVD -> svd(a, option);
      case EIGH -> eigh(a);
    };
  }

  /** Identities for an empty matrix, and NaN for one that is not finite. */
  private static List<DMatrixRMaj> degenerate(
      Factoring kind, boolean option, List<DMatrixRMaj> operands) {
    DMatrixRMaj a = operands.get(0);
    List<DMatrixRMaj> results = new ArrayList<>();
    for (long[] sizes :
        kind.resultSizes(option, a.numRows, a.numCols, operands.get(operands.size() - 1).numCols)) {
      DMatrixRMaj result =
          CommonOps_DDRM.identity(
              sizes.length > 0 ? (int) sizes[0] : 1, sizes.length > 1 ? (int) sizes[1] : 1);
      if (a.getNumElements() > 0) {
        result.fill(Double.NaN);
      }
      results.add(result);
    }
    return results;
  }

  private static @Nullable List<DMatrixRMaj> cholesky(DMatrixRMaj a) {
    CholeskyDecomposition_F64<DMatrixRMaj> cholesky = DecompositionFactory_DDRM.chol(true);
    return cholesky.decompose(a) ? List.of(cholesky.getT(null)) : null;
  }

  private static @Nullable List<DMatrixRMaj> solve(DMatrixRMaj a, DMatrixRMaj b) {
    LUDecompositionAlt_DDRM lu = new LUDecompositionAlt_DDRM();
    lu.decompose(a);
    DMatrixRMaj x =
        CommonOps_DDRM.extract(
            b, lu.getPivot(), b.numRows, IntStream.range(0, b.numCols).toArray(), b.numCols, null);
    return substitute(lu.getLower(null), x, true) && substitute(lu.getUpper(null), x, false)
        ? List.of(x)
        : null;
  }

  /**
   * Replaces b by the solution; false if the triangle is singular. EJML's solvers take one column
   * at a time, and so stride through memory.
   */
  private static boolean substitute(DMatrixRMaj triangle, DMatrixRMaj b, boolean lower) {
    int n = triangle.numRows;
    int width = b.numCols;
    double[] x = b.data;
    for (int step = 0; step < n; step++) {
      int row = lower ? step : n - 1 - step;
      double pivot = triangle.get(row, row);
      if (pivot == 0) {
        return false;
      }
      for (int solved = lower ? 0 : row + 1; solved < (lower ? row : n); solved++) {
        double factor = triangle.get(row, solved);
        for (int j = 0; j < width; j++) {
          x[row * width + j] -= factor * x[solved * width + j];
        }
      }
      for (int j = 0; j < width; j++) {
        x[row * width + j] /= pivot;
      }
    }
    return true;
  }

  /** The exponents are summed apart, so that only the whole product can overflow. */
  private static double determinant(DMatrixRMaj a) {
    LUDecompositionAlt_DDRM lu = new LUDecompositionAlt_DDRM();
    lu.decompose(a);
    double fraction = 1;
    int exponent = 0;
    for (int i = 0; i < a.numRows; i++) {
      fraction *= lu.getIndx()[i] == i ? lu.getLU().get(i, i) : -lu.getLU().get(i, i);
      int shift = Math.getExponent(fraction) + 1;
      fraction = Math.scalb(fraction, -shift);
      exponent += shift;
    }
    return Math.scalb(fraction, exponent) + 0.0;
  }

  private static List<DMatrixRMaj> qr(DMatrixRMaj a, boolean full) {
    QRDecompositionHouseholderColumn_DDRM qr = new QRDecompositionHouseholderColumn_DDRM();
    qr.decompose(a); // False only tells of a rank that is not full.
    DMatrixRMaj q = qr.getQ(null, !full);
    DMatrixRMaj r = qr.getR(null, !full);
    // EJML also reflects a column that is already zero below the diagonal. LAPACK and TensorFlow do
    // not.
    for (int k = 0; k < Math.min(a.numRows, a.numCols); k++) {
      if (qr.getGammas()[k] != 0
          && Arrays.stream(qr.getQR()[k], k + 1, a.numRows).allMatch(entry -> entry == 0)) {
        CommonOps_DDRM.scaleRow(-1, r, k);
        CommonOps_DDRM.scaleCol(-1, q, k);
      }
    }
    keepTriangle(r, false);
    return List.of(q, r);
  }

  private static @Nullable List<DMatrixRMaj> svd(DMatrixRMaj a, boolean full) {
    int exponent = normalize(a);
    SvdImplicitQrDecompose_DDRM svd = new SvdImplicitQrDecompose_DDRM(!full, true, true, false);
    if (!svd.decompose(a)) {
      return null;
    }
    double[] values = Arrays.copyOf(svd.getSingularValues(), svd.numberOfSingularValues());
    int[] order = sorted(values.length, i -> -values[i]);
    return List.of(
        column(IntStream.of(order).mapToDouble(i -> Math.scalb(values[i], exponent)).toArray()),
        withColumns(svd.getU(null, false), order),
        withColumns(svd.getV(null, false), order));
  }

  private static @Nullable List<DMatrixRMaj> eigh(DMatrixRMaj a) {
    int exponent = normalize(a);
    SymmetricQRAlgorithmDecomposition_DDRM eigen = new SymmetricQRAlgorithmDecomposition_DDRM(true);
    if (!eigen.decompose(a)) {
      return null;
    }
    int[] order = sorted(a.numRows, i -> eigen.getEigenvalue(i).real);
    return List.of(
        column(
            IntStream.of(order)
                .mapToDouble(i -> Math.scalb(eigen.getEigenvalue(i).real, exponent))
                .toArray()),
        CommonOps_DDRM.concatColumnsMulti(
            IntStream.of(order).mapToObj(eigen::getEigenVector).toArray(DMatrixRMaj[]::new)));
  }

  /**
   * Divides by the power of two that brings the largest element near 1, and gives its exponent. The
   * iterations square elements.
   */
  private static int normalize(DMatrixRMaj a) {
    int exponent = Math.getExponent(CommonOps_DDRM.elementMaxAbs(a));
    Arrays.setAll(a.data, i -> Math.scalb(a.data[i], -exponent));
    return exponent;
  }

  private static int[] sorted(int count, ToDoubleFunction<Integer> key) {
    return IntStream.range(0, count)
        .boxed()
        .sorted(Comparator.comparingDouble(key))
        .mapToInt(Integer::intValue)
        .toArray();
  }

  /** The matrix with its leading columns in another order. */
  private static DMatrixRMaj withColumns(DMatrixRMaj a, int[] order) {
    int[] columns =
        IntStream.concat(IntStream.of(order), IntStream.range(order.length, a.numCols)).toArray();
    return CommonOps_DDRM.extract(
        a, IntStream.range(0, a.numRows).toArray(), a.numRows, columns, columns.length, null);
  }

  private static DMatrixRMaj column(double... values) {
    return DMatrixRMaj.wrap(values.length, 1, values);
  }

  private static void keepTriangle(DMatrixRMaj a, boolean lower) {
    for (int row = 0; row < a.numRows; row++) {
      int diagonal = Math.min(lower ? row + 1 : row, a.numCols);
      Arrays.fill(
          a.data,
          row * a.numCols + (lower ? diagonal : 0),
          row * a.numCols + (lower ? a.numCols : diagonal),
          0);
    }
  }

  private static void mirrorLowerTriangle(DMatrixRMaj a) {
    for (int i = 0; i < a.numRows; i++) {
      for (int j = 0; j < i; j++) {
        a.set(j, i, a.get(i, j));
      }
    }
  }
}
