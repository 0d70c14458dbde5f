package dev.pantograph.graph.internal.linalg;

import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.MatMul;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The gradients of linear algebra, in terms of the same ops. */
final class LinalgGradients {
  private LinalgGradients() {}

  /** The cotangents of the inputs, of which {@code a} is the first. Null if the op has none. */
  static @Nullable List<Expr> of(
      Factoring kind, boolean option, Expr a, List<Expr> results, List<Expr> upstream) {
    Expr y = results.get(0);
    Expr g = upstream.get(0);
    // Nothing decides the further columns of a full factor.
    boolean determined =
        !option
            || (a.shape().isKnown(a.rank() - 1)
                && Objects.equals(a.size(-1).known(), a.size(-2).known()));
    return switch (kind) {
      case INVERSE -> List.of(inner(y, outer(g, y)).neg());
      case DETERMINANT ->
          List.of(
              Layouts.expandDims(Layouts.expandDims(g.mul(y), -1), -1)
                  .mul(LinalgKernel.one(Factoring.INVERSE, false, transposed(a))));
      case SOLVE, TRIANGULAR_SOLVE -> {
        Expr forRight =
            LinalgKernel.one(kind, kind == Factoring.TRIANGULAR_SOLVE && !option, transposed(a), g);
        Expr forMatrix = outer(forRight, y).neg();
        yield List.of(
            kind == Factoring.SOLVE
                ? forMatrix
                : triangle(forMatrix, option ? Compare.GE : Compare.LE),
            forRight);
      }
      case CHOLESKY -> List.of(cholesky(y, g));
      case QR -> determined ? List.of(qr(a, results, upstream)) : null;
      case SVD -> determined ? List.of(svd(results, upstream)) : null;
      case EIGH -> List.of(eigh(results, upstream));
    };
  }

  /**
   * As in Murray, "Differentiation of the Cholesky decomposition" (2016). It is symmetric, as
   * TensorFlow's is.
   */
  private static Expr cholesky(Expr l, Expr g) {
    Expr product = inner(l, g);
    Expr halved = triangle(product, Compare.GT).add(triangle(product, Compare.EQ).mul(0.5));
    UnaryOperator<Expr> undo =
        x -> transposed(LinalgKernel.one(Factoring.TRIANGULAR_SOLVE, false, transposed(l), x));
    Expr both = undo.apply(undo.apply(halved));
    return both.add(transposed(both)).mul(0.5);
  }

  /**
   * As in Roberts and Roberts, "QR and LQ Decomposition Matrix Backpropagation Algorithms" (2020).
   * A wide matrix is a square one, which decides q, and further columns; a tall one has none of
   * those.
   */
  private static Expr qr(Expr a, List<Expr> factors, List<Expr> upstream) {
    Expr q = factors.get(0);
    int last = a.rank() - 1;
    Expr k = q.size(last);
    UnaryOperator<Expr> leading = x -> Layouts.slice(x, last, a.index(0), k);
    UnaryOperator<Expr> further = x -> Layouts.slice(x, last, k, a.size(last).sub(k));
    Expr r = leading.apply(factors.get(1));
    Expr forFurther = further.apply(upstream.get(1));
    Expr forQ = upstream.get(0).add(outer(further.apply(a), forFurther));
    Expr m = outer(r, leading.apply(upstream.get(1))).sub(inner(forQ, q));
    Expr sum = forQ.add(times(q, triangle(m, Compare.GE).add(transposed(triangle(m, Compare.GT)))));
    Expr forLeading =
        transposed(LinalgKernel.one(Factoring.TRIANGULAR_SOLVE, false, r, transposed(sum)));
    return Layouts.concat(List.of(forLeading, times(q, forFurther)), last);
  }

  /** As in Townsend, "Differentiating the Singular Value Decomposition" (2016). */
  private static Expr svd(List<Expr> factors, List<Expr> upstream) {
    Expr row = Layouts.expandDims(factors.get(0), -2);
    Expr column = Layouts.expandDims(factors.get(0), -1);
    Expr u = factors.get(1);
    Expr v = factors.get(2);
    Expr alongU = inner(u, upstream.get(1));
    Expr alongV = inner(v, upstream.get(2));
    Expr turns =
        alongU.sub(transposed(alongU)).mul(row).add(column.mul(alongV.sub(transposed(alongV))));
    Expr core = withDiagonal(upstream.get(0), turns, row.sub(column).mul(row.add(column)));
    Expr acrossU = Numerics.xDivY(upstream.get(1).sub(times(u, alongU)), row);
    Expr acrossV = Numerics.xDivY(upstream.get(2).sub(times(v, alongV)), row);
    return outer(times(u, core).add(acrossU), v).add(outer(u, acrossV));
  }

  /** The op reads only the lower triangle, so that gets the whole gradient, as in TensorFlow. */
  private static Expr eigh(List<Expr> factors, List<Expr> upstream) {
    Expr vectors = factors.get(1);
    Expr gaps = Layouts.expandDims(factors.get(0), -2).sub(Layouts.expandDims(factors.get(0), -1));
    Expr whole =
        outer(
            times(vectors, withDiagonal(upstream.get(0), inner(vectors, upstream.get(1)), gaps)),
            vectors);
    return triangle(whole, Compare.GE).add(triangle(transposed(whole), Compare.GT));
  }

  /**
   * The quotients of {@code turns} by {@code gaps}, around a given diagonal. Equal values leave no
   * gap, which does no harm while nothing depends on their vectors.
   */
  private static Expr withDiagonal(Expr diagonal, Expr turns, Expr gaps) {
    return where(turns, Compare.EQ)
        .select(
            Layouts.expandDims(diagonal, -1), Numerics.xDivY(triangle(turns, Compare.NE), gaps));
  }

  private static Expr times(Expr x, Expr y) {
    return x.apply(new MatMul(false, false), y);
  }

  /** {@code xᵀ y}. */
  private static Expr inner(Expr x, Expr y) {
    return x.apply(new MatMul(true, false), y);
  }

  /** {@code x yᵀ}. */
  private static Expr outer(Expr x, Expr y) {
    return x.apply(new MatMul(false, true), y);
  }

  /** Zero but where the row compares so with the column. */
  private static Expr triangle(Expr x, Compare keep) {
    return where(x, keep).select(x, x.like(0));
  }

  private static Expr where(Expr square, Compare test) {
    Expr positions = Layouts.positions(square.size(square.rank() - 1));
    return Layouts.expandDims(positions, 1).apply(test, positions);
  }

  private static Expr transposed(Expr x) {
    return Layouts.swapAxes(x, -1, -2);
  }
}
