package dev.pantograph.onnx.internal.rules;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.Integers;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.List;
import java.util.Objects;

/**
 * Rules for quantized tensors, whose integers stand for {@code (integer - zero) * scale}. Their
 * products are exact, in int32.
 */
final class QuantizingRules {
  /** How many products of two bytes a float32 can add up exactly. */
  private static final int FLOAT32_TERMS = (1 << 24) / (255 * 255);

  private QuantizingRules() {}

  static void addTo(OnnxRules rules) {
    rules.single(
        "QuantizeLinear",
        node -> {
          Expr x = node.input(0);
          Expr scale = spread(node, node.input(1), x);
          Expr zero =
              node.optional(2)
                  .orElse(Numerics.zero(node.emitter(), node.dtype("output_dtype", DType.UINT8)));
          return quantized(x.cast(scale.dtype()).div(scale), spread(node, zero, x));
        });
    rules.single(
        "DequantizeLinear",
        node ->
            node.once(
                List.of(node.input(0), node.input(1), zeroOf(node, 2)),
                in -> {
                  Expr scale = Precision.widened(spread(node, in.get(1), in.get(0)));
                  return centred(in.get(0), spread(node, in.get(2), in.get(0)))
                      .cast(scale.dtype())
                      .mul(scale)
                      .cast(node.dtype("output_dtype", in.get(1).dtype()));
                }));
    rules.multiple(
        "DynamicQuantizeLinear",
        node -> {
          Expr x = node.input(0);
          List<Integer> all = ShapeRules.axisRange(0, x.rank());
          Expr least = x.reduce(Reduction.MIN, all, false).min(x.like(0));
          Expr range = x.reduce(Reduction.MAX, all, false).max(x.like(0)).sub(least);
          Expr scale = range.eq(0).select(x.like(1), range.div(x.like(255)));
          Expr zero = quantized(least.div(scale).neg(), Numerics.zero(node.emitter(), DType.UINT8));
          return List.of(quantized(x.div(scale), zero), scale, zero);
        });
    rules.single("MatMulInteger", node -> product(node, 2, 1, 3));
    rules.single("ConvInteger", node -> convolution(node, 2, 1, 3));
    rules.single(
        "QLinearMatMul",
        node -> requantized(node, product(node, 2, 3, 5), perRow(node.input(1)), node.input(4)));
    rules.single(
        "QLinearConv",
        node -> {
          Expr sums = ConvolvingRules.biased(convolution(node, 2, 3, 5), node.optional(8));
          return requantized(
              node, sums, node.input(1), Layouts.along(node.input(4).reshape(-1), 1, sums.rank()));
        });
  }

  private static Expr zeroOf(OnnxNode node, int input) {
    return node.optional(input).orElse(node.input(0).index(0));
  }

  private static Expr centred(Expr x, Expr zero) {
    return x.cast(DType.INT32).sub(zero.cast(DType.INT32));
  }

  /** Rounds, adds the zero, and saturates at the limits of its dtype. */
  private static Expr quantized(Expr steps, Expr zero) {
    DType dtype = zero.dtype();
    require(dtype.isInteger(), "numbers are quantized to integers, not %s.", dtype);
    Expr shifted =
        Precision.widened(steps)
            .apply(Unary.ROUND)
            .add(zero.cast(Precision.widened(steps).dtype()));
    return Numerics.clip(
            shifted,
            shifted.like((double) Integers.least(dtype)),
            shifted.like((double) Integers.greatest(dtype)))
        .cast(dtype);
  }

  /**
   * A scale or a zero, which is for all of x, for each place along an axis, or for each block of
   * places.
   */
  private static Expr spread(OnnxNode node, Expr parameter, Expr x) {
    if (Objects.equals(Sizes.count(parameter).known(), 1L)) {
      return parameter.reshape();
    }
    int axis = node.axis(1);
    long block = node.integer("block_size", 0);
    return block == 0
        ? Layouts.along(parameter, axis, x.rank())
        : parameter.apply(
            new Gather(axis, 0),
            Layouts.positions(x.size(axis)).apply(Binary.FLOOR_DIV, x.index(block)));
  }

  private static Expr perRow(Expr parameter) {
    return parameter.rank() == 1 ? Layouts.expandDims(parameter, 1) : parameter;
  }

  /**
   * The numbers are those of the inputs: the first operand's zero, the second operand, and its
   * zero.
   */
  private static Expr product(OnnxNode node, int leftZero, int right, int rightZero) {
    return Numerics.matmul(
        centred(node.input(0), perRow(zeroOf(node, leftZero))),
        node.once(
            List.of(node.input(right), zeroOf(node, rightZero)),
            in -> centred(in.get(0), in.get(1))));
  }

  /** It is computed in floats that are wide enough for every sum to be exact. */
  private static Expr convolution(OnnxNode node, int imageZero, int filter, int filterZero) {
    Shape shape = node.input(filter).shape();
    DType exact =
        shape.elementCount() <= FLOAT32_TERMS * shape.dim(0) ? DType.FLOAT32 : DType.FLOAT64;
    return ConvolvingRules.convolve(
            node,
            centred(node.input(0), zeroOf(node, imageZero)).cast(exact),
            List.of(node.input(filter), zeroOf(node, filterZero)),
            in ->
                centred(in.get(0), Layouts.along(in.get(1).reshape(-1), 0, in.get(0).rank()))
                    .cast(exact))
        .cast(DType.INT32);
  }

  private static Expr requantized(OnnxNode node, Expr sums, Expr leftScale, Expr rightScale) {
    return quantized(
        sums.cast(DType.FLOAT32)
            .mul(
                leftScale
                    .cast(DType.FLOAT32)
                    .mul(rightScale.cast(DType.FLOAT32))
                    .div(node.input(6).cast(DType.FLOAT32))),
        node.input(7));
  }
}
