package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.linalg.Factoring;
import dev.pantograph.graph.internal.linalg.LinalgKernel;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Import rules for linear algebra. An adjoint becomes a transpose and a batch is broadcast
 * beforehand, so the kernels know neither.
 */
public final class LinalgRules {
  private LinalgRules() {}

  static void addTo(ImportRules rules) {
    rules.single(
        Factoring.CHOLESKY.type(),
        1,
        "output",
        node -> LinalgKernel.one(Factoring.CHOLESKY, false, node.input(0)));
    rules.single(
        Factoring.DETERMINANT.type(),
        1,
        "output",
        node -> LinalgKernel.one(Factoring.DETERMINANT, false, node.input(0)));
    rules.single(
        Factoring.INVERSE.type(),
        1,
        "output",
        node -> LinalgKernel.one(Factoring.INVERSE, false, matrix(node)));
    rules.single(Factoring.SOLVE.type(), 2, "output", node -> solve(Factoring.SOLVE, false, node));
    rules.single(
        Factoring.TRIANGULAR_SOLVE.type(),
        2,
        "output",
        node ->
            solve(
                Factoring.TRIANGULAR_SOLVE,
                node.flag("lower", true) != node.flag("adjoint", false),
                node));
    rules.multiple(
        Factoring.QR.type(),
        1,
        "q r",
        node -> LinalgKernel.apply(Factoring.QR, node.flag("full_matrices", false), node.inputs()));
    rules.multiple(
        Factoring.SVD.type(),
        1,
        "s u v",
        node ->
            only(
                node.flag("compute_uv", true),
                LinalgKernel.apply(
                    Factoring.SVD, node.flag("full_matrices", false), node.inputs())));
    rules.multiple(
        Factoring.EIGH.type(),
        1,
        "e v",
        node ->
            only(
                node.flag("compute_v", true),
                LinalgKernel.apply(Factoring.EIGH, false, node.inputs())));
  }

  private static Expr matrix(ImportedNode node) {
    return node.flag("adjoint", false) ? Layouts.swapAxes(node.input(0), -1, -2) : node.input(0);
  }

  /** Vectors that were not asked for are empty. */
  private static List<Expr> only(boolean vectors, List<Expr> results) {
    Expr values = results.get(0);
    return vectors
        ? results
        : Stream.concat(
                Stream.of(values),
                results.stream()
                    .skip(1)
                    .map(
                        unused ->
                            values.constant(HostArray.zeros(TensorType.of(values.dtype(), 0)))))
            .toList();
  }

  private static Expr solve(Factoring kind, boolean lower, ImportedNode node) {
    Expr a = matrix(node);
    Expr b = node.input(1);
    require(
        a.rank() >= 2 && b.rank() >= 2,
        "%s takes matrices, not %s and %s.",
        kind.type(),
        a.type(),
        b.type());
    if (a.rank() == 2 && b.rank() == 2) {
      return LinalgKernel.one(kind, lower, a, b);
    }
    // Adding a scalar for each matrix of both gives the shape of the common batch, which is all
    // that is computed of it.
    Expr batch = batchOf(a).add(batchOf(b)).sizes();
    UnaryOperator<Expr> spread =
        x ->
            x.broadcastTo(
                Layouts.concat(
                    List.of(
                        batch, x.size(x.rank() - 2).reshape(1), x.size(x.rank() - 1).reshape(1)),
                    0));
    return LinalgKernel.one(kind, lower, spread.apply(a), spread.apply(b));
  }

  private static Expr batchOf(Expr matrices) {
    return matrices
        .index(0)
        .broadcastTo(
            Sizes.vector(matrices.emitter(), Sizes.of(matrices).subList(0, matrices.rank() - 2)));
  }

  /** The attributes of the node that imports as this kernel. */
  public static Map<String, Object> attributesOf(LinalgKernel kernel) {
    return switch (kernel.kind()) {
      case TRIANGULAR_SOLVE -> Map.of("T", kernel.dtype(), "lower", kernel.option());
      case QR, SVD -> Map.of("T", kernel.dtype(), "full_matrices", kernel.option());
      case CHOLESKY, SOLVE, INVERSE, DETERMINANT, EIGH -> Map.of("T", kernel.dtype());
    };
  }
}
