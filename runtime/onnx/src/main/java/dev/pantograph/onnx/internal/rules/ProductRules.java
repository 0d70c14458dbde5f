package dev.pantograph.onnx.internal.rules;

import dev.pantograph.graph.internal.formula.Einsum;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.MatMul;

/** Rules for products of matrices. */
final class ProductRules {
  private ProductRules() {}

  static void addTo(OnnxRules rules) {
    rules.binary("MatMul", Numerics::matmul);
    rules.singleWide("Einsum", node -> Einsum.of(node.text("equation", ""), node.inputs()));
    rules.singleWide(
        "Gemm",
        node -> {
          Expr product =
              scaled(
                  node.input(0)
                      .apply(
                          new MatMul(node.flag("transA", false), node.flag("transB", false)),
                          node.input(1)),
                  node.real("alpha", 1));
          return node.optional(2)
              .filter(bias -> node.real("beta", 1) != 0)
              .map(bias -> product.add(scaled(bias, node.real("beta", 1))))
              .orElse(product);
        });
  }

  private static Expr scaled(Expr x, double factor) {
    return factor == 1 ? x : x.mul(factor);
  }
}
