package dev.pantograph.onnx.internal.rules;

import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Indexing;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.fourier.ComplexExpr;
import dev.pantograph.graph.internal.fourier.Fourier;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.List;

/**
 * Rules for Fourier transforms and their windows. The last axis holds a real part, and perhaps an
 * imaginary one.
 */
final class SignalRules {
  private SignalRules() {}

  static void addTo(OnnxRules rules) {
    rules.single("HannWindow", node -> window(node, 0.5, 0.5, 0));
    rules.single("HammingWindow", node -> window(node, 25.0 / 46, 21.0 / 46, 0));
    rules.single("BlackmanWindow", node -> window(node, 0.42, 0.5, 0.08));
    rules.singleWide(
        "DFT",
        node -> {
          Long given =
              node.operand(2, "axis")
                  .map(axis -> axis.reshape())
                  .orElse(node.input(0).index(node.opset() < 20 ? 1 : -2))
                  .known();
          if (given == null || (node.flag("inverse", false) && node.flag("onesided", false))) {
            throw unimplemented(
                "DFT is supported only along a constant axis, and its inverse only with both"
                    + " sides.");
          }
          int axis = ShapeRules.axis(given, node.input(0).rank());
          Fourier fourier = new Fourier(axis, false);
          ComplexExpr signal =
              complex(node.input(0))
                  .map(
                      part ->
                          node.optional(1)
                              .map(length -> fourier.resized(part, node.count(1)))
                              .orElse(part));
          return parts(
              node.flag("inverse", false) ? fourier.inverse(signal) : fourier.forward(signal),
              axis,
              node.flag("onesided", false));
        });
    rules.singleWide(
        "STFT",
        node -> {
          Expr x = node.input(0).rank() == 2 ? Layouts.expandDims(node.input(0), 2) : node.input(0);
          Expr length =
              node.optional(2).map(window -> window.size(0)).orElseGet(() -> node.count(3));
          Expr samples =
              Layouts.expandDims(
                      Indexing.range(x.index(0), x.size(1).sub(length).add(1), node.count(1)), 1)
                  .add(Layouts.positions(length));
          ComplexExpr frames =
              complex(x)
                  .map(
                      part ->
                          part.apply(new Gather(1, 0), samples)
                              .mul(node.optional(2).orElse(x.like(1))));
          return parts(new Fourier(2, false).forward(frames), 2, node.flag("onesided", true));
        });
  }

  private static Expr window(OnnxNode node, double level, double first, double second) {
    Expr size = node.count(0);
    Expr angles =
        Layouts.positions(size)
            .cast(DType.FLOAT64)
            .mul(2 * Math.PI)
            .div(size.add(node.flag("periodic", true) ? 0 : -1).cast(DType.FLOAT64));
    return angles
        .apply(Unary.COS)
        .mul(-first)
        .add(angles.mul(2).apply(Unary.COS).mul(second))
        .add(level)
        .cast(node.dtype("output_datatype", DType.FLOAT32));
  }

  private static ComplexExpr complex(Expr x) {
    List<Expr> parts = Layouts.unstack(x, -1, Math.min(Math.max(x.shape().dim(-1), 1), 2));
    return parts.size() == 1
        ? ComplexExpr.of(parts.get(0))
        : new ComplexExpr(parts.get(0), parts.get(1));
  }

  private static Expr parts(ComplexExpr spectrum, int axis, boolean oneSided) {
    Expr both = Layouts.stack(List.of(spectrum.real(), spectrum.imag()), -1);
    return oneSided
        ? Layouts.slice(
            both,
            axis,
            both.index(0),
            both.size(axis).apply(Binary.FLOOR_DIV, both.index(2)).add(1))
        : both;
  }
}
