package dev.pantograph.benchmarks;

import static dev.pantograph.tracing.Padding.SAME;

import dev.pantograph.graph.DType;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Interpolation;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Tensor;
import java.lang.reflect.Method;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * One use of each op of {@link Ops}, {@link Nn} and {@link Tensor}, on about a million elements.
 */
final class OpCases {
  private static final int SIDE = 1024;

  /** Methods that give a tensor, and whose time does not depend on a tensor's elements. */
  private static final Set<String> UNTIMED =
      Set.of(
          "of",
          "ofBytes",
          "copyOf",
          "scalar",
          "linspace",
          "size",
          "shapeOf",
          "sizes",
          "to",
          "componentIndex",
          "allReduce",
          "allGather",
          "broadcastFrom");

  /**
   * The arguments of every case.
   *
   * @param x a square matrix of positive numbers: below 1 for floats, and below 100 for integers
   * @param y another
   * @param mask a random boolean for each of their elements
   * @param rows a random row's number for each of their rows
   * @param filter 3 by 3, for 16 channels
   */
  record Inputs(Tensor x, Tensor y, Tensor mask, Tensor rows, Tensor filter, RandomKey key) {
    static Inputs of(DType dtype) {
      List<RandomKey> keys = RandomKey.of(1).split(6);
      return new Inputs(
          positive(keys.get(0).uniform(SIDE, SIDE), dtype),
          positive(keys.get(1).uniform(SIDE, SIDE), dtype),
          keys.get(2).uniform(SIDE, SIDE).lt(0.5),
          keys.get(3).integers(SIDE, SIDE),
          positive(keys.get(4).uniform(3, 3, 16, 16), dtype),
          keys.get(5));
    }

    private static Tensor positive(Tensor uniform, DType dtype) {
      return uniform.mul(98).add(1).div(dtype.isFloating() ? 100 : 1).cast(dtype);
    }

    Tensor image() {
      return x.reshape(4, 128, 128, 16);
    }

    Tensor signal() {
      return x.reshape(4, -1, 16);
    }

    Tensor heads() {
      return x.reshape(16, 8, 128, 64);
    }
  }

  private final Map<String, Fn<Inputs, Tensor>> cases = new LinkedHashMap<>();

  private OpCases() {}

  /** By name. The first word of a name is the method's. */
  static Map<String, Fn<Inputs, Tensor>> all() {
    OpCases table = new OpCases();
    table.arithmetic();
    table.functions();
    table.reductions();
    table.movements();
    table.sources();
    table.layers();
    List<String> missing =
        Stream.of(Ops.class, Nn.class, Tensor.class)
            .flatMap(type -> Stream.of(type.getMethods()))
            .filter(method -> method.getReturnType() == Tensor.class)
            .map(Method::getName)
            .filter(name -> !UNTIMED.contains(name) && !table.cases.containsKey(name))
            .distinct()
            .toList();
    if (!missing.isEmpty()) {
      throw new IllegalStateException("These ops have no case: " + missing);
    }
    return table.cases;
  }

  private void add(String name, Fn<Inputs, Tensor> use) {
    cases.put(name, use);
  }

  private void unary(String name, UnaryOperator<Tensor> op) {
    add(name, in -> op.apply(in.x()));
  }

  private void binary(String name, BinaryOperator<Tensor> op) {
    add(name, in -> op.apply(in.x(), in.y()));
  }

  private void arithmetic() {
    unary("add", x -> x.add(1));
    binary("sub", Tensor::sub);
    binary("rsub", Tensor::rsub);
    binary("mul", Tensor::mul);
    binary("div", Tensor::div);
    binary("rdiv", Tensor::rdiv);
    binary("floorDiv", Tensor::floorDiv);
    binary("floorMod", Tensor::floorMod);
    binary("pow", Tensor::pow);
    binary("gt", Tensor::gt);
    binary("ge", Tensor::ge);
    binary("lt", Tensor::lt);
    binary("le", Tensor::le);
    binary("eq", Tensor::eq);
    binary("ne", Tensor::ne);
    binary("and", Tensor::and);
    binary("or", Tensor::or);
    binary("xor", Tensor::xor);
    binary("maximum", Ops::maximum);
    binary("minimum", Ops::minimum);
    binary("truncateDiv", Ops::truncateDiv);
    binary("truncateMod", Ops::truncateMod);
    binary("divNoNan", Ops::divNoNan);
    binary("squaredDifference", Ops::squaredDifference);
    unary("neg", Tensor::neg);
    unary("not", Tensor::not);
    unary("clip", x -> Ops.clip(x, 0, 50));
    add("where", in -> Ops.where(in.mask(), in.x(), in.y()));
    unary("cast", x -> x.cast(x.dtype() == DType.FLOAT32 ? DType.INT32 : DType.FLOAT32));
    unary("cast to uint8", x -> x.cast(DType.UINT8));
    unary("cast to bfloat16", x -> x.cast(DType.BFLOAT16));
  }

  private void functions() {
    unary("abs", Ops::abs);
    unary("sign", Ops::sign);
    unary("floor", Ops::floor);
    unary("ceil", Ops::ceil);
    unary("round", Ops::round);
    unary("sqrt", Ops::sqrt);
    unary("rsqrt", Ops::rsqrt);
    unary("square", Ops::square);
    unary("reciprocal", Ops::reciprocal);
    unary("exp", Ops::exp);
    unary("expm1", Ops::expm1);
    unary("log", Ops::log);
    unary("log1p", Ops::log1p);
    unary("sin", Ops::sin);
    unary("cos", Ops::cos);
    unary("tan", Ops::tan);
    unary("asin", Ops::asin);
    unary("acos", Ops::acos);
    unary("atan", Ops::atan);
    unary("sinh", Ops::sinh);
    unary("cosh", Ops::cosh);
    unary("tanh", Ops::tanh);
    unary("erf", Ops::erf);
    unary("sigmoid", Ops::sigmoid);
    unary("softplus", Ops::softplus);
    unary("softsign", Ops::softsign);
    unary("relu", Ops::relu);
    unary("relu6", Ops::relu6);
    unary("elu", Ops::elu);
    unary("selu", Ops::selu);
    unary("isNan", Ops::isNan);
    unary("isInf", Ops::isInf);
    unary("isFinite", Ops::isFinite);
    binary("atan2", Ops::atan2);
    unary("leakyRelu", x -> Ops.leakyRelu(x, 0.1));
  }

  private void reductions() {
    unary("sum", x -> x.sum(1));
    unary("prod", x -> x.prod(1));
    unary("max", x -> x.max(1));
    unary("min", x -> x.min(1));
    unary("mean", x -> x.mean(1));
    unary("variance", x -> x.variance(1));
    unary("std", x -> x.std(1));
    unary("norm", x -> Ops.norm(x, 1));
    unary("logSumExp", x -> Ops.logSumExp(x, 1));
    unary("argmax", x -> x.argmax(1));
    unary("argmin", x -> x.argmin(1));
    unary("sum of columns", x -> x.sum(0));
    add("all", in -> in.mask().all(1));
    add("any", in -> in.mask().any(1));
    unary("softmax", Ops::softmax);
    unary("logSoftmax", Ops::logSoftmax);
    unary("cumsum", x -> Ops.cumsum(x, 1));
    unary("cumprod", x -> Ops.cumprod(x, 0));
    unary("sort", x -> Ops.sort(x, 1));
    unary("sort of one line", x -> Ops.sort(x.reshape(-1), 0));
    unary("argsort", x -> Ops.argsort(x, 1));
    unary("topK", x -> Ops.topK(x, 8).values());
    binary("matmul", Tensor::matmul);
    binary("einsum", (x, y) -> Ops.einsum("ij,ij->i", x, y));
  }

  private void movements() {
    unary("reshape", x -> x.reshape(-1));
    unary("expandDims", x -> x.expandDims(0));
    unary("squeeze", x -> x.expandDims(0).squeeze());
    unary("broadcastTo", x -> x.get(0).broadcastTo(SIDE, SIDE));
    unary("transpose", x -> x.transpose());
    unary("slice", x -> x.slice(1, 1, SIDE - 1));
    unary("get", x -> x.get(":, ::2"));
    unary("flip", x -> Ops.flip(x, 1));
    unary("swapAxes", x -> x.swapAxes(0, 1));
    unary("roll", x -> Ops.roll(x, 3, 1));
    unary("tril", x -> Ops.tril(x, 0));
    unary("triu", x -> Ops.triu(x, 0));
    binary("with", (x, y) -> x.with(":512", y.get(":512")));
    binary("withAdded", (x, y) -> x.withAdded(":512", y.get(":512")));
    add("withSlice", in -> in.x().withSlice(0, in.rows().get(0).floorDiv(2), in.y().get(":512")));
    add("takeAlongAxis", in -> Ops.takeAlongAxis(in.x(), in.rows().broadcastTo(SIDE, SIDE), 1));
    unary("tile", x -> Ops.tile(x.get(":512, :512"), 2, 2));
    unary("pad", x -> Ops.pad(x, new int[][] {{1, 1}, {1, 1}}));
    binary("concat", (x, y) -> Ops.concat(1, x.get(":512"), y.get(":512")));
    binary("stack", (x, y) -> Ops.stack(List.of(x.get(":512"), y.get(":512")), 2));
    unary("split", x -> Ops.split(x, 2, 1).get(1));
    unary("unstack", x -> Ops.unstack(x.reshape(2, -1), 0).get(1));
    add("gather", in -> Ops.gather(in.x(), in.rows()));
    add("gather of columns", in -> Ops.gather(in.x(), in.rows(), 1));
    add("scatter", in -> Ops.scatter(in.x(), in.rows(), in.y()));
    add("scatterAdd", in -> Ops.scatterAdd(in.x(), in.rows(), in.y()));
    add("segmentSum", in -> Ops.segmentSum(in.x(), in.rows(), SIDE));
    add("segmentMean", in -> Ops.segmentMean(in.x(), in.rows(), SIDE));
    add("segmentMax", in -> Ops.segmentMax(in.x(), in.rows(), SIDE));
    add("segmentMin", in -> Ops.segmentMin(in.x(), in.rows(), SIDE));
    add("mask", in -> Ops.mask(in.x(), in.mask()));
    add("nonzero", in -> Ops.nonzero(in.mask()));
  }

  private void sources() {
    unary("zeros", x -> Ops.zeros(x.dtype(), SIDE, SIDE));
    unary("ones", x -> Ops.ones(x.dtype(), SIDE, SIDE));
    unary("zerosLike", Ops::zerosLike);
    unary("onesLike", Ops::onesLike);
    unary("eye", x -> Ops.eye(x.dtype(), SIDE));

    unary("full", x -> Ops.full(x.get(0, 0), SIDE, SIDE));
    unary("range", x -> Ops.range(SIDE * SIDE).cast(x.dtype()));
    add("oneHot", in -> Ops.oneHot(in.rows(), SIDE, in.x().dtype()));
    add("uniform", in -> in.key().uniform(in.x().dtype(), SIDE, SIDE));
    add("normal", in -> in.key().normal(in.x().dtype(), SIDE, SIDE));
  }

  private void layers() {
    add("conv1d", in -> Nn.conv1d(in.signal(), in.filter().get(0), 1, SAME));
    add("conv2d", in -> Nn.conv2d(in.image(), in.filter(), 1, SAME));
    add(
        "depthwiseConv2d",
        in -> Nn.depthwiseConv2d(in.image(), in.filter().slice(3, 0, 1), 1, SAME));
    add("conv1dTranspose", in -> Nn.conv1dTranspose(in.signal(), in.filter().get(0), 1, SAME));
    add("conv2dTranspose", in -> Nn.conv2dTranspose(in.image(), in.filter(), 1, SAME));
    add("maxPool", in -> Nn.maxPool(in.image(), 2, 2, SAME));
    add("avgPool", in -> Nn.avgPool(in.image(), 2, 2, SAME));
    add("resize", in -> Nn.resize(in.image(), 120, 136, Interpolation.BILINEAR));
    binary("layerNorm", (x, y) -> Nn.layerNorm(x, y.get(0), y.get(1), 1e-5));
    binary("batchNorm", (x, y) -> Nn.batchNorm(x, y.get(0), y.get(1), 1e-5));
    add("dropout", in -> Nn.dropout(in.x(), 0.1, in.key()));
    unary("gelu", Nn::gelu);
    add("attention", in -> Nn.attention(in.heads(), in.heads(), in.heads()));
    add("causalAttention", in -> Nn.causalAttention(in.heads(), in.heads(), in.heads()));
    add("crossEntropy", in -> Nn.crossEntropy(in.x(), in.rows()));
    binary("binaryCrossEntropy", Nn::binaryCrossEntropy);
    add("embedding", in -> Nn.embedding(in.x(), in.rows()));
  }
}
