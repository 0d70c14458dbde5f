package dev.pantograph.onnx.internal.rules;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.fourier.ComplexExpr;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.loops.Lists;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Composite;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/**
 * Rules for attention and its positions. A tensor is {@code [batch, heads, steps, width]}, or
 * {@code [batch, steps, heads * width]}.
 */
final class AttentionRules {
  private AttentionRules() {}

  static void addTo(OnnxRules rules) {
    rules.multipleWide("Attention", AttentionRules::attend);
    rules.singleWide("RotaryEmbedding", AttentionRules::rotate);
  }

  private static Expr byHead(OnnxNode node, int input, String attribute) {
    Expr x = node.input(input);
    if (x.rank() == 4) {
      return x;
    }
    Expr heads = x.index(node.integer(attribute));
    return Layouts.swapAxes(
        Layouts.unmerge(x, 2, heads, x.size(2).apply(Binary.FLOOR_DIV, heads)), 1, 2);
  }

  /** In the form of the node's first input. */
  private static Expr asGiven(OnnxNode node, Expr y) {
    return node.input(0).rank() == 4 ? y : Layouts.merge(Layouts.swapAxes(y, 1, 2), 2);
  }

  /**
   * The result, the keys and the values with their past, and the scores at the stage that the node
   * asks for.
   */
  private static List<Expr> attend(OnnxNode node) {
    Expr queries = byHead(node, 0, "q_num_heads");
    IntFunction<Expr> withPast =
        input ->
            Layouts.concat(
                Stream.concat(
                        node.optional(input + 3).stream(),
                        Stream.of(byHead(node, input, "kv_num_heads")))
                    .toList(),
                2);
    Expr keys = withPast.apply(1);
    Expr values = withPast.apply(2);
    // The queries that share a head of keys are one batch of a product.
    Expr sharers = queries.size(1).apply(Binary.FLOOR_DIV, keys.size(1));
    BinaryOperator<Expr> product =
        (left, right) ->
            Layouts.merge(
                Layouts.unmerge(left, 1, keys.size(1), sharers)
                    .apply(new MatMul(false, false), Layouts.expandDims(right, 2)),
                1);
    Expr scale =
        node.literal("scale")
            .map(given -> queries.constant(given).cast(queries.dtype()))
            .orElse(queries.size(3).cast(queries.dtype()).apply(Composite.RSQRT));
    Expr scores = product.apply(queries, Layouts.swapAxes(keys, 2, 3)).mul(scale);
    Expr biased = masked(node, scores);
    double cap = node.real("softcap", 0);
    Expr capped =
        cap > 0
            ? biased
                .eq(Double.NEGATIVE_INFINITY)
                .select(biased, biased.div(biased.like(cap)).apply(Unary.TANH).mul(cap))
            : biased;
    List<Expr> stages = List.of(scores, biased, capped, capped.apply(Composite.SOFTMAX));
    return List.of(
        asGiven(node, product.apply(stages.get(3), values)),
        keys,
        values,
        stages.get(ShapeRules.axis(node.integer("qk_matmul_output_mode", 0), stages.size())));
  }

  private static Expr masked(OnnxNode node, Expr scores) {
    Expr never = scores.like(Double.NEGATIVE_INFINITY);
    Expr biased =
        node.optional(3)
            .map(
                mask ->
                    mask.dtype() == DType.BOOL
                        ? mask.select(scores.like(0), never)
                        : mask.cast(scores.dtype()))
            .map(
                bias ->
                    scores.add(
                        Layouts.pad(
                            bias,
                            bias.rank() - 1,
                            bias.index(0),
                            scores.size(3).sub(bias.size(-1)),
                            never)))
            .orElse(scores);
    Expr causal =
        !node.flag("is_causal", false)
            ? biased
            : ReshapingRules.diagonals(scores)
                .apply(
                    Compare.LE, node.optional(4).map(past -> past.size(2)).orElse(scores.index(0)))
                .select(biased, never);
    return node.optional(6)
        .map(
            lengths ->
                Layouts.positions(scores.size(3))
                    .apply(Compare.LT, Layouts.along(lengths, 0, 4))
                    .select(causal, never))
        .orElse(causal);
  }

  /** Turns pairs of the first features by each step's angles. */
  private static Expr rotate(OnnxNode node) {
    Expr x = byHead(node, 0, "num_heads");
    Expr width =
        node.integer("rotary_embedding_dim", 0) == 0
            ? x.size(3)
            : x.index(node.integer("rotary_embedding_dim"));
    Expr half = width.apply(Binary.FLOOR_DIV, x.index(2));
    IntFunction<Expr> table =
        input ->
            Layouts.expandDims(
                node.optional(3)
                    .map(steps -> Lists.row(node.input(input), steps))
                    .orElse(node.input(input)),
                1);
    boolean interleaved = node.flag("interleaved", false);
    int pairAxis = interleaved ? 4 : 3;
    Expr turning = Layouts.slice(x, 3, x.index(0), width);
    List<Expr> parts =
        Layouts.unstack(
            interleaved
                ? Layouts.unmerge(turning, 3, half, x.index(2))
                : Layouts.unmerge(turning, 3, x.index(2), half),
            pairAxis,
            2);
    ComplexExpr turned =
        new ComplexExpr(parts.get(0), parts.get(1))
            .mul(new ComplexExpr(table.apply(1), table.apply(2)));
    return asGiven(
        node,
        Layouts.concat(
            List.of(
                Layouts.merge(Layouts.stack(List.of(turned.real(), turned.imag()), pairAxis), 3),
                Layouts.slice(x, 3, width, x.size(3).sub(width))),
            3));
  }
}
