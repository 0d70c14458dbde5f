package dev.pantograph.onnx.internal.rules;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.ArgReduce;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Composite;
import dev.pantograph.graph.internal.op.Unary;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Rules for activations. */
final class ActivationRules {
  private ActivationRules() {}

  static void addTo(OnnxRules rules) {
    Stream.of(Activation.values())
        .forEach(
            activation ->
                rules.singleWide(
                    activation.type,
                    node ->
                        activation.apply(
                            node.input(0),
                            node.real("alpha", activation.alpha),
                            node.real(
                                activation == Activation.SELU ? "gamma" : "beta",
                                activation.beta))));
    rules.binary("PRelu", (x, slope) -> x.lt(0).select(x.mul(slope), x));
    rules.singleWide(
        "Gelu",
        node -> {
          Expr x = node.input(0);
          Expr curve =
              node.choice("approximate", "none", "tanh").equals("none")
                  ? x.mul(Math.sqrt(0.5)).apply(Unary.ERF)
                  : x.square()
                      .mul(0.044715)
                      .add(1)
                      .mul(x)
                      .mul(Math.sqrt(2 / Math.PI))
                      .apply(Unary.TANH);
          return x.mul(0.5).mul(curve.add(1));
        });
    rules.single(
        "Shrink",
        node -> {
          Expr x =
              node.input(0).dtype().isInteger() ? node.input(0).cast(DType.FLOAT64) : node.input(0);
          return x.apply(Unary.ABS)
              .gt(node.real("lambd", 0.5))
              .select(x.sub(x.apply(Unary.SIGN).mul(node.real("bias", 0))), x.like(0))
              .cast(node.input(0).dtype());
        });
    rules.single("Softmax", node -> alongRows(node, rows -> rows.apply(Composite.SOFTMAX)));
    rules.single("LogSoftmax", node -> alongRows(node, rows -> rows.apply(Composite.LOG_SOFTMAX)));
    rules.single(
        "Hardmax",
        node ->
            alongRows(
                node,
                rows ->
                    Layouts.oneHot(
                        rows.apply(new ArgReduce(true, rows.rank() - 1)),
                        rows.size(-1),
                        -1,
                        rows.like(1),
                        rows.like(0))));
    rules.multiple(
        "Dropout",
        node -> {
          Expr x = node.input(0);
          Expr idle = node.optional(1).map(ratio -> ratio.reshape().eq(0)).orElse(x.index(0).gt(0));
          node.optional(2)
              .ifPresent(
                  training ->
                      Layouts.check(
                          idle.apply(Binary.OR, training.reshape().apply(Unary.NOT)),
                          "Dropout is not supported in training mode."));
          return List.of(
              x,
              x.index(1).cast(node.opset() < 10 ? x.dtype() : DType.BOOL).broadcastTo(x.sizes()));
        });
  }

  /** Before opset 13, a row is all the axes from the given one on. */
  private static Expr alongRows(OnnxNode node, UnaryOperator<Expr> formula) {
    Expr x = node.input(0);
    int axis = node.axis(node.opset() < 13 ? 1 : -1);
    if (node.opset() < 13 && axis < x.rank() - 1) {
      return formula.apply(ReshapingRules.matrix(x, axis)).reshape(x.sizes());
    }
    return Layouts.moveAxis(formula.apply(Layouts.moveAxis(x, axis, -1)), -1, axis);
  }
}
