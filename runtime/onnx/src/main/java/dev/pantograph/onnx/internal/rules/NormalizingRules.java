package dev.pantograph.onnx.internal.rules;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Networks;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Statistics;
import dev.pantograph.graph.internal.formula.Taps;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Composite;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Rules for normalizations. */
final class NormalizingRules {
  private NormalizingRules() {}

  static void addTo(OnnxRules rules) {
    rules.multipleWide("BatchNormalization", NormalizingRules::overBatch);
    rules.singleWide(
        "InstanceNormalization",
        node -> {
          Expr x = node.input(0);
          return standardized(node, x, PoolingRules.spatial(x))
              .mul(perChannel(node, 1))
              .add(perChannel(node, 2));
        });
    rules.singleWide(
        "GroupNormalization",
        node -> {
          Expr x = node.input(0);
          Expr groups =
              Layouts.reshape(
                  x, List.of(x.size(0), x.index(node.integer("num_groups")), x.index(-1)));
          Expr standard = standardized(node, groups, List.of(2));
          // Before opset 21, each group has one scale and one bias.
          return node.opset() < 21
              ? standard
                  .mul(Layouts.along(node.input(1), 1, 3))
                  .add(Layouts.along(node.input(2), 1, 3))
                  .reshape(x.sizes())
              : standard.reshape(x.sizes()).mul(perChannel(node, 1)).add(perChannel(node, 2));
        });
    rules.multiple(
        "LayerNormalization",
        narrow -> {
          OnnxNode node = narrow.widened();
          Expr x = node.input(0);
          List<Expr> moments = Networks.moments(x, ShapeRules.axisRange(node.axis(-1), x.rank()));
          Expr factor = inverseDeviation(node, moments.get(1));
          Expr scaled = x.sub(moments.get(0)).mul(factor).mul(node.input(1));
          DType stashed = node.dtype("stash_type", DType.FLOAT32);
          return List.of(
              node.optional(2).map(scaled::add).orElse(scaled).cast(narrow.input(0).dtype()),
              moments.get(0).cast(stashed),
              factor.cast(stashed));
        });
    rules.single(
        "RMSNormalization",
        node -> {
          Expr x = Precision.widened(node.input(0));
          return x.mul(
                  inverseDeviation(
                      node,
                      Numerics.mean(
                          x.square(), ShapeRules.axisRange(node.axis(-1), x.rank()), true)))
              .cast(node.input(1).dtype())
              .mul(node.input(1));
        });
    rules.singleWide(
        "MeanVarianceNormalization",
        node -> {
          Expr x = node.input(0);
          List<Expr> moments =
              Networks.moments(x, ShapeRules.axes(node.integers("axes", 0, 2, 3), x.rank()));
          return x.sub(moments.get(0)).div(moments.get(1).apply(Unary.SQRT).add(1e-9));
        });
    rules.singleWide(
        "LpNormalization",
        node -> {
          Expr x = node.input(0);
          return Numerics.divNoNan(
              x,
              node.integer("p", 2) == 1
                  ? ReducingRules.sum(x.apply(Unary.ABS), List.of(node.axis(-1)))
                  : Statistics.NORM.of(x, new long[] {node.axis(-1)}, true));
        });
    rules.singleWide(
        "LRN",
        node -> {
          Expr x = node.input(0);
          int size = (int) node.integer("size");
          Expr nearby =
              PoolingRules.sum(
                  new Taps(
                      1,
                      size,
                      new Convolution.Window(1, 1, false, (size - 1) / 2, size / 2),
                      x.size(1)),
                  x.square());
          return x.mul(
              nearby
                  .mul(node.real("alpha", 1e-4f) / size)
                  .add(node.real("bias", 1))
                  .apply(Binary.POW, x.like(-node.real("beta", 0.75))));
        });
  }

  private static Expr perChannel(OnnxNode node, int input) {
    return Layouts.along(
        node.input(input).cast(node.input(0).dtype()),
        Math.min(1, node.input(0).rank() - 1),
        node.input(0).rank());
  }

  private static Expr inverseDeviation(OnnxNode node, Expr variance) {
    return variance.add(node.real("epsilon", 1e-5f)).apply(Composite.RSQRT);
  }

  private static Expr standardized(OnnxNode node, Expr x, List<Integer> axes) {
    List<Expr> moments = Networks.moments(x, axes);
    return x.sub(moments.get(0)).mul(inverseDeviation(node, moments.get(1)));
  }

  /** In training mode, it also gives the running mean and variance. */
  private static List<Expr> overBatch(OnnxNode node) {
    Expr x = node.input(0);
    boolean training = node.flag("training_mode", false);
    List<Expr> moments =
        training
            ? Networks.moments(
                x, IntStream.range(0, x.rank()).filter(axis -> axis != 1).boxed().toList())
            : List.of(perChannel(node, 3), perChannel(node, 4));
    double momentum = node.real("momentum", 0.9f);
    return Stream.concat(
            Stream.of(
                Networks.normalize(
                    x,
                    moments.get(0),
                    moments.get(1),
                    perChannel(node, 1),
                    perChannel(node, 2),
                    node.real("epsilon", 1e-5f))),
            IntStream.range(0, training ? 2 : 0)
                .mapToObj(
                    i ->
                        node.input(3 + i)
                            .mul(momentum)
                            .add(
                                moments
                                    .get(i)
                                    .reshape(-1)
                                    .cast(node.input(3 + i).dtype())
                                    .mul(1 - momentum))))
        .toList();
  }
}
