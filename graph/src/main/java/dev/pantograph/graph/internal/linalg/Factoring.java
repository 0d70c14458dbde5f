package dev.pantograph.graph.internal.linalg;

import java.util.List;

/** The ops of linear algebra, under TensorFlow's names. */
public enum Factoring {
  CHOLESKY("Cholesky"),
  SOLVE("MatrixSolve"),
  TRIANGULAR_SOLVE("MatrixTriangularSolve"),
  INVERSE("MatrixInverse"),
  DETERMINANT("MatrixDeterminant"),
  QR("Qr"),
  SVD("Svd"),
  EIGH("SelfAdjointEigV2");

  private final String type;

  Factoring(String type) {
    this.type = type;
  }

  public String type() {
    return type;
  }

  /**
   * The sizes of the results for one matrix of m by n. Any size may be unknown.
   *
   * @param full whether the factors of QR and SVD are square
   * @param columns of the right-hand side, if there is one
   */
  List<long[]> resultSizes(boolean full, long m, long n, long columns) {
    long k = Math.min(m, n);
    return switch (this) {
      case CHOLESKY, INVERSE -> List.of(new long[] {m, n});
      case SOLVE, TRIANGULAR_SOLVE -> List.of(new long[] {m, columns});
      case DETERMINANT -> List.of(new long[0]);
      case QR -> List.of(new long[] {m, full ? m : k}, new long[] {full ? m : k, n});
      case SVD ->
          List.of(new long[] {k}, new long[] {m, full ? m : k}, new long[] {n, full ? n : k});
      case EIGH -> List.of(new long[] {n}, new long[] {n, n});
    };
  }
}
