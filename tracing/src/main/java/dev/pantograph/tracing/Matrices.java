package dev.pantograph.tracing;

import java.util.List;

/**
 * Linear algebra on float32 and float64 matrices, which are the last two axes of a tensor. Any axes
 * before them are a batch. It runs on the host, in double precision, and exports as TensorFlow's
 * ops. All have gradients, for which {@link #qr}, {@link #svd} and {@link #eigh} need full rank and
 * distinct values.
 */
public final class Matrices {
  private Matrices() {}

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
    return Ops.op("Cholesky").input(a).execute().get(0);
  }

  /**
   * The {@code x} for which {@code a x = b}, where {@code b} holds matrices or is one vector. The
   * batches broadcast. It fails if {@code a} is singular.
   */
  public static Tensor solve(Tensor a, Tensor b) {
    return solve(Ops.op("MatrixSolve"), a, b);
  }

  /** Like {@link #solve}, but it reads only the lower or the upper triangle of {@code a}. */
  public static Tensor solveTriangular(Tensor a, Tensor b, boolean lower) {
    return solve(Ops.op("MatrixTriangularSolve").attr("lower", lower), a, b);
  }

  private static Tensor solve(RawOp op, Tensor a, Tensor b) {
    boolean vector = b.shape().rank() == 1;
    Tensor x = op.input(a, vector ? b.expandDims(-1) : b).execute().get(0);
    return vector ? x.squeeze(-1) : x;
  }

  /** It fails if {@code a} is singular. */
  public static Tensor inverse(Tensor a) {
    return Ops.op("MatrixInverse").input(a).execute().get(0);
  }

  /** It is 0 for a singular matrix, where its gradient fails. */
  public static Tensor determinant(Tensor a) {
    return Ops.op("MatrixDeterminant").input(a).execute().get(0);
  }

  /**
   * The reduced form: {@code q} has as many columns as {@code a} has rows or columns, whichever is
   * fewer.
   */
  public static Qr qr(Tensor a) {
    List<Tensor> parts = Ops.op("Qr").input(a).execute();
    return new Qr(parts.get(0), parts.get(1));
  }

  /** The reduced form. */
  public static Svd svd(Tensor a) {
    List<Tensor> parts = Ops.op("Svd").input(a).execute();
    return new Svd(parts.get(1), parts.get(0), parts.get(2));
  }

  /** Of a symmetric matrix, whose lower triangle it reads. */
  public static Eigh eigh(Tensor a) {
    List<Tensor> parts = Ops.op("SelfAdjointEigV2").input(a).execute();
    return new Eigh(parts.get(0), parts.get(1));
  }
}
