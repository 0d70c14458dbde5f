package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Networks;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Composite;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Import rules for activations, biases, normalization and losses, and for the ops in which
 * TensorFlow writes their gradients.
 */
final class NetworkRules {
  private NetworkRules() {}

  static void addTo(ImportRules rules) {
    for (Composite op : Composite.values()) {
      rules.primitive(op.tensorFlowName(), 1, outputOf(op), op);
    }
    rules.single(
        "LeakyRelu",
        1,
        "activations",
        node -> Numerics.leakyRelu(node.input(0), node.real("alpha", 0.2f)));
    rules.single("BiasAdd", 2, "output", NetworkRules::biasAdd);
    rules.single(
        "BiasAddGrad",
        1,
        "output",
        node -> {
          List<Integer> others = new ArrayList<>(ShapeRules.axisRange(0, node.input(0).rank()));
          others.remove(Integer.valueOf(channelAxis(node)));
          return node.input(0).reduce(Reduction.SUM, others, false);
        });
    rules.binary("ReluGrad", "backprops", (upstream, x) -> x.gt(0).select(upstream, x.like(0)));
    rules.binary("TanhGrad", "z", (y, upstream) -> upstream.mul(y.like(1).sub(y.square())));
    rules.binary("SigmoidGrad", "z", (y, upstream) -> upstream.mul(y).mul(y.like(1).sub(y)));
    rules.binary("SqrtGrad", "z", (y, upstream) -> Numerics.xDivY(upstream.mul(0.5), y));
    rules.binary("RsqrtGrad", "z", Numerics::rsqrtGradient);

    rules.binary(
        "Relu6Grad",
        "backprops",
        (upstream, x) -> x.gt(0).apply(Binary.AND, x.lt(6)).select(upstream, x.like(0)));
    rules.binary(
        "EluGrad", "backprops", (upstream, y) -> y.lt(0).select(upstream.mul(y.add(1)), upstream));
    rules.binary(
        "SeluGrad",
        "backprops",
        (upstream, y) ->
            upstream.mul(
                y.lt(0)
                    .select(
                        y.add(Composite.SELU_SCALE * Composite.SELU_ALPHA),
                        y.like(Composite.SELU_SCALE))));
    rules.binary(
        "SoftsignGrad",
        "backprops",
        (upstream, x) -> upstream.div(x.apply(Unary.ABS).add(1).square()));
    rules.binary("ReciprocalGrad InvGrad", "z", (y, upstream) -> upstream.neg().mul(y.square()));
    rules.multiple(
        "FusedBatchNormGrad FusedBatchNormGradV2",
        5,
        "x_backprop scale_backprop offset_backprop reserve_space_3 reserve_space_4",
        NetworkRules::batchNormGradient);
    rules.multiple(
        "FusedBatchNormGradV3",
        6,
        "x_backprop scale_backprop offset_backprop reserve_space_4 reserve_space_5",
        NetworkRules::batchNormGradient);
    rules.binary(
        "SoftplusGrad", "backprops", (upstream, x) -> upstream.mul(x.apply(Composite.SIGMOID)));
    rules.single(
        "LeakyReluGrad",
        2,
        "backprops",
        node ->
            node.input(1).gt(0).select(node.input(0), node.input(0).mul(node.real("alpha", 0.2f))));
    rules.multiple(
        "FusedBatchNorm FusedBatchNormV2",
        5,
        "y batch_mean batch_variance reserve_space_1 reserve_space_2",
        NetworkRules::batchNorm);
    rules.multiple(
        "FusedBatchNormV3",
        5,
        "y batch_mean batch_variance reserve_space_1 reserve_space_2 reserve_space_3",
        NetworkRules::batchNorm);
    rules.multiple(
        "SoftmaxCrossEntropyWithLogits",
        2,
        "loss backprop",
        node ->
            List.of(
                Networks.crossEntropy(node.input(0), node.input(1)),
                node.input(0).apply(Composite.SOFTMAX).sub(node.input(1))));
    rules.multiple(
        "SparseSoftmaxCrossEntropyWithLogits",
        2,
        "loss backprop",
        node -> {
          Expr logits = node.input(0);
          return List.of(
              Networks.sparseCrossEntropy(logits, node.input(1)),
              logits
                  .apply(Composite.SOFTMAX)
                  .sub(
                      Layouts.oneHot(
                          node.input(1), logits.size(-1), -1, logits.like(1), logits.like(0))));
        });
  }

  private static List<Expr> batchNorm(ImportedNode node) {
    Expr x = Precision.widened(node.input(0));
    int channels = channelAxis(node);
    List<Integer> others =
        ShapeRules.axisRange(0, x.rank()).stream().filter(axis -> axis != channels).toList();
    boolean training = node.flag("is_training", true);
    List<Expr> used =
        training
            ? Networks.moments(x, others).stream().map(moment -> moment.reshape(-1)).toList()
            : node.inputsFrom(3);
    List<Expr> aligned =
        Stream.of(used.get(0), used.get(1), node.input(1), node.input(2))
            .map(each -> Layouts.along(each, channels, x.rank()))
            .toList();
    Expr count = Sizes.product(x, others).cast(x.dtype());
    List<Expr> kept =
        training
            ? List.of(used.get(0), used.get(1).mul(count.div(count.add(-1).max(x.like(1)))))
            : used;
    float fresh = training ? node.real("exponential_avg_factor", 1) : 1;
    IntFunction<Expr> running =
        i ->
            fresh == 1 ? kept.get(i) : kept.get(i).mul(fresh).add(node.input(3 + i).mul(1 - fresh));
    return List.of(
        Networks.normalize(
            node.input(0),
            aligned.get(0),
            aligned.get(1),
            aligned.get(2),
            aligned.get(3),
            node.real("epsilon", 1e-4f)),
        running.apply(0),
        running.apply(1),
        used.get(0),
        used.get(1),
        x.like(0));
  }

  /**
   * The inputs are the cotangent, x, the scale, and the mean and variance that {@link #batchNorm}
   * used.
   */
  private static List<Expr> batchNormGradient(ImportedNode node) {
    Expr upstream = Precision.widened(node.input(0));
    int rank = upstream.rank();
    int channels = channelAxis(node);
    List<Integer> others =
        ShapeRules.axisRange(0, rank).stream().filter(axis -> axis != channels).toList();
    UnaryOperator<Expr> aligned = each -> Layouts.along(each, channels, rank);
    Expr inverse = node.input(4).add(node.real("epsilon", 1e-4f)).apply(Composite.RSQRT);
    Expr normalized =
        Precision.widened(node.input(1))
            .sub(aligned.apply(node.input(3)))
            .mul(aligned.apply(inverse));
    Expr offset = upstream.reduce(Reduction.SUM, others, false);
    Expr scale = upstream.mul(normalized).reduce(Reduction.SUM, others, false);
    // In training, the mean and the variance depend on x too.
    Expr net =
        node.flag("is_training", true)
            ? upstream.sub(
                normalized
                    .mul(aligned.apply(scale))
                    .add(aligned.apply(offset))
                    .div(Sizes.product(upstream, others).cast(upstream.dtype())))
            : upstream;
    Expr unused = offset.like(0).broadcastTo(offset.indices(0));
    return List.of(
        net.mul(aligned.apply(node.input(2).mul(inverse))).cast(node.input(0).dtype()),
        scale,
        offset,
        unused,
        unused);
  }

  private static String outputOf(Composite op) {
    return switch (op) {
      case RSQRT, SIGMOID -> "y";
      case SOFTPLUS, SOFTSIGN, RELU, RELU6, ELU, SELU -> "activations";
      case SOFTMAX -> "softmax";
      case LOG_SOFTMAX -> "logsoftmax";
    };
  }

  private static Expr biasAdd(ImportedNode node) {
    Expr x = node.input(0);
    Expr bias = node.input(1);
    int channels = channelAxis(node);
    require(
        bias.shape().isCompatibleWith(Shape.of(x.shape().toArray()[channels])),
        "a bias of %s does not fit axis %d of %s.",
        bias.type(),
        channels,
        x.type());
    return x.add(Layouts.expandDims(bias, ShapeRules.axisRange(1, x.rank() - channels)));
  }

  private static int channelAxis(ImportedNode node) {
    return ShapeRules.axis(
        node.text("data_format", "NHWC").startsWith("NC") ? 1 : -1, node.input(0).rank());
  }
}
