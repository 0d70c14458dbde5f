package dev.pantograph.nd4j;

import dev.pantograph.tracing.Matrices;
import dev.pantograph.tracing.Tensor;

/** The functions of {@link Matrices}, which is in the core, with records of their own. */
public final class Linalg {
  private Linalg() {}

  /** {@code a = q r}, with orthonormal columns in {@code q}, and {@code r} upper triangular. */
  public record Qr(Tensor q, Tensor r) {}

  /** {@code a = u diag(s) vᵀ}, with {@code s} descending. */
  public record Svd(Tensor u, Tensor s, Tensor v) {}

  /** The eigenvalues, ascending, and an eigenvector in each column. */
  public record Eigh(Tensor values, Tensor vectors) {}

  /**
   * The lower triangular {@code l} for which {@code a = l lᵀ}. It reads the lower triangle, and
   * fails unless {@code a} is positive definite.
   */
  public static Tensor cholesky(Tensor a) {
    return Matrices.cholesky(a);
  }

  /**
   * The {@code x} for which {@code a x = b}, where {@code b} holds matrices or is one vector. The
   * batches broadcast. It fails if {@code a} is singular.
   */
  public static Tensor solve(Tensor a, Tensor b) {
    return Matrices.solve(a, b);
  }

  /** Like {@link #solve}, but it reads only the lower or the upper triangle of {@code a}. */
  public static Tensor solveTriangular(Tensor a, Tensor b, boolean lower) {
    return Matrices.solveTriangular(a, b, lower);
  }

  /** It fails if {@code a} is singular. */
  public static Tensor inverse(Tensor a) {
    return Matrices.inverse(a);
  }

  /** It is 0 for a singular matrix, where its gradient fails. */
  public static Tensor determinant(Tensor a) {
    return Matrices.determinant(a);
  }

  /**
   * The reduced form: {@code q} has as many columns as {@code a} has rows or columns, whichever is
   * fewer.
   */
  public static Qr qr(Tensor a) {
    Matrices.Qr qr = Matrices.qr(a);
    return new Qr(qr.q(), qr.r());
  }

  /** The reduced form. */
  public static Svd svd(Tensor a) {
    Matrices.Svd svd = Matrices.svd(a);
    return new Svd(svd.u(), svd.s(), svd.v());
  }

  /** Of a symmetric matrix, whose lower triangle it reads. */
  public static Eigh eigh(Tensor a) {
    Matrices.Eigh eigh = Matrices.eigh(a);
    return new Eigh(eigh.values(), eigh.vectors());
  }
}
