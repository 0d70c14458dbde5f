package dev.pantograph.conformance;

import static dev.pantograph.tracing.Ops.abs;
import static dev.pantograph.tracing.Ops.argsort;
import static dev.pantograph.tracing.Ops.check;
import static dev.pantograph.tracing.Ops.clip;
import static dev.pantograph.tracing.Ops.concat;
import static dev.pantograph.tracing.Ops.cond;
import static dev.pantograph.tracing.Ops.cos;
import static dev.pantograph.tracing.Ops.cumprod;
import static dev.pantograph.tracing.Ops.cumsum;
import static dev.pantograph.tracing.Ops.divNoNan;
import static dev.pantograph.tracing.Ops.einsum;
import static dev.pantograph.tracing.Ops.exp;
import static dev.pantograph.tracing.Ops.flip;
import static dev.pantograph.tracing.Ops.full;
import static dev.pantograph.tracing.Ops.gather;
import static dev.pantograph.tracing.Ops.isFinite;
import static dev.pantograph.tracing.Ops.isInf;
import static dev.pantograph.tracing.Ops.isNan;
import static dev.pantograph.tracing.Ops.leakyRelu;
import static dev.pantograph.tracing.Ops.log;
import static dev.pantograph.tracing.Ops.mask;
import static dev.pantograph.tracing.Ops.nonzero;
import static dev.pantograph.tracing.Ops.oneHot;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.op;
import static dev.pantograph.tracing.Ops.pad;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.relu;
import static dev.pantograph.tracing.Ops.round;
import static dev.pantograph.tracing.Ops.scatter;
import static dev.pantograph.tracing.Ops.scatterAdd;
import static dev.pantograph.tracing.Ops.segmentMax;
import static dev.pantograph.tracing.Ops.segmentMean;
import static dev.pantograph.tracing.Ops.segmentMin;
import static dev.pantograph.tracing.Ops.segmentSum;
import static dev.pantograph.tracing.Ops.sin;
import static dev.pantograph.tracing.Ops.sizes;
import static dev.pantograph.tracing.Ops.softmax;
import static dev.pantograph.tracing.Ops.sort;
import static dev.pantograph.tracing.Ops.split;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.stack;
import static dev.pantograph.tracing.Ops.switchCase;
import static dev.pantograph.tracing.Ops.tanh;
import static dev.pantograph.tracing.Ops.tile;
import static dev.pantograph.tracing.Ops.topK;
import static dev.pantograph.tracing.Ops.unstack;
import static dev.pantograph.tracing.Ops.where;
import static dev.pantograph.tracing.Ops.whileLoop;
import static dev.pantograph.tracing.Ops.zeros;

import dev.pantograph.conformance.Sample.Input;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.tracing.Interpolation;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Padding;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.RawOp;
import dev.pantograph.tracing.Step;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Transforms;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * The op table. A row's name starts with the public method, or the TensorFlow type, that it uses.
 */
final class OpSamples {
  private static final Input X = floats(-2, 2, 3, 4);
  private static final Input ROW = floats(-2, 2, 4);
  private static final Input CUBE = floats(-2, 2, 2, 3, 4);
  private static final Input POSITIVE = floats(0.5, 3, 3, 4);
  private static final Input UNIT = floats(-0.9, 0.9, 3, 4);
  private static final Input SCALAR = floats(0.5, 1.5);
  private static final Input INTEGERS = fixed(Tensor.of(new int[] {-7, 7, -7, 7, 0, 12}));
  private static final Input DIVISORS = fixed(Tensor.of(new int[] {2, 2, -2, -2, 5, 3}));
  private static final Input INDICES = fixed(Tensor.of(new int[][] {{2, 0}, {2, 1}}));
  private static final Input KEY = fixed(RandomKey.of(7).state());

  /** Rows of one elementwise op, which take inputs of any one shape. */
  static final List<Sample> ELEMENTWISE = elementwise();

  static final List<Sample> ALL =
      Stream.of(
              ELEMENTWISE,
              integers(),
              reductions(),
              products(),
              layouts(),
              indexing(),
              sources(),
              control(),
              networks(),
              selections(),
              FormulaSamples.rows())
          .flatMap(List::stream)
          .toList();

  private OpSamples() {}

  private static List<Sample> elementwise() {
    return List.of(
        row("neg", X, Tensor::neg),
        row("abs", X, Ops::abs),
        row("sign", X, Ops::sign),
        row("floor", X, Ops::floor),
        row("ceil", X, Ops::ceil),
        row("round", X, Ops::round),
        row("sqrt", POSITIVE, Ops::sqrt),
        row("rsqrt", POSITIVE, Ops::rsqrt),
        row("exp", X, Ops::exp),
        row("expm1", X, Ops::expm1),
        row("log", POSITIVE, Ops::log),
        row("log1p", UNIT, Ops::log1p),
        row("sin", X, Ops::sin),
        row("cos", X, Ops::cos),
        row("tan", UNIT, Ops::tan),
        row("asin", UNIT, Ops::asin),
        row("acos", UNIT, Ops::acos),
        row("atan", X, Ops::atan),
        row("sinh", X, Ops::sinh),
        row("cosh", X, Ops::cosh),
        row("tanh", X, Ops::tanh),
        row("erf", X, Ops::erf),
        row("sigmoid", X, Ops::sigmoid),
        row("softplus", X, Ops::softplus),
        row("softsign", X, Ops::softsign),
        row("relu", X, Ops::relu),
        row("relu6", floats(-3, 9, 3, 4), Ops::relu6),
        row("elu", X, Ops::elu),
        row("selu", X, Ops::selu),
        row("leakyRelu", X, x -> leakyRelu(x, 0.1)),
        row("square", X, Ops::square),
        row("reciprocal", POSITIVE, Ops::reciprocal),
        row("isNan", X, x -> isNan(log(x))),
        row("isInf", X, x -> isInf(relu(x).rdiv(1))),
        row("isFinite", X, x -> isFinite(log(x))),
        row("clip", X, x -> clip(x, -1, 0.5)),
        row("cast", X, x -> x.cast(DType.FLOAT64)),
        row("cast to bool", X, x -> relu(x).cast(DType.BOOL)),
        row("cast to int32", X, x -> x.cast(DType.INT32)),
        row("add", X, ROW, Tensor::add),
        row("sub", X, ROW, Tensor::sub),
        row("rsub", X, ROW, Tensor::rsub),
        row("mul", floats(-2, 2, 3, 1), ROW, Tensor::mul),
        row("div", ROW, POSITIVE, Tensor::div),
        row("rdiv", POSITIVE, ROW, Tensor::rdiv),
        row("pow", POSITIVE, ROW, Ops::pow),
        row("pow of two", X, x -> x.pow(2)),
        row("atan2", X, ROW, Ops::atan2),
        row("maximum", X, ROW, Ops::maximum),
        row("minimum", X, ROW, Ops::minimum),
        row("floorDiv", X, POSITIVE, Tensor::floorDiv),
        row("floorMod", X, POSITIVE, Tensor::floorMod),
        row("truncateDiv", X, POSITIVE, Ops::truncateDiv),
        row("truncateMod", X, POSITIVE, Ops::truncateMod),
        row("divNoNan", X, X, (x, y) -> divNoNan(x, relu(y))),
        row("squaredDifference", X, ROW, Ops::squaredDifference),
        row("gt", X, ROW, Tensor::gt),
        row("ge", X, ROW, Tensor::ge),
        row("lt", X, ROW, Tensor::lt),
        row("le", X, ROW, Tensor::le),
        row("eq", X, x -> x.eq(relu(x))),
        row("ne", X, x -> x.ne(relu(x))),
        row("and", X, ROW, (x, y) -> x.gt(0).and(y.gt(0))),
        row("or", X, ROW, (x, y) -> x.gt(0).or(y.gt(0))),
        row("xor", X, ROW, (x, y) -> x.gt(0).xor(y.gt(0))),
        row("not", X, x -> x.gt(0).not()),
        row("where", X, ROW, (x, y) -> where(x.gt(y), x.mul(2), y)));
  }

  private static List<Sample> integers() {
    return List.of(
        row("floorDiv of integers", INTEGERS, DIVISORS, Tensor::floorDiv),
        row("floorMod of integers", INTEGERS, DIVISORS, Tensor::floorMod),
        row("truncateDiv of integers", INTEGERS, DIVISORS, Ops::truncateDiv),
        row("truncateMod of integers", INTEGERS, DIVISORS, Ops::truncateMod),
        row("pow of integers", INTEGERS, DIVISORS, (x, y) -> x.pow(abs(y))),
        row("and of integers", INTEGERS, DIVISORS, Tensor::and),
        row("or of integers", INTEGERS, DIVISORS, Tensor::or),
        row("xor of integers", INTEGERS, DIVISORS, Tensor::xor),
        row("not of integers", INTEGERS, Tensor::not),
        row(
            "cast through 16 bits",
            INTEGERS,
            x -> x.cast(DType.FLOAT16).cast(DType.BFLOAT16).cast(DType.INT64)));
  }

  private static List<Sample> reductions() {
    Input withZeros =
        (dtype, random) ->
            Tensor.of(new double[][] {{2, 0, 3, 0}, {1.5, -2, 0, 4}, {1, 2, 3, -1}}).cast(dtype);
    return List.of(
        row("sum", CUBE, Tensor::sum),
        row("sum of outer axes", CUBE, x -> x.sum(0, 2)),
        row("sum keeping the axis", CUBE, x -> x.sum(1, true)),
        row("mean", CUBE, x -> x.mean(-1)),
        row("prod", CUBE, x -> x.prod(0, 2)),
        row("prod with zeros", withZeros, x -> x.prod(1)),
        row("max", CUBE, x -> x.max(1)),
        row("min", CUBE, x -> x.min(-1, true)),
        row("all", X, x -> x.gt(-1).all(0)),
        row("any", X, x -> x.gt(1).any(1)),
        row("argmax", CUBE, x -> x.argmax(1)),
        row("argmin", CUBE, x -> x.argmin(-1)),
        row("cumsum", CUBE, x -> cumsum(x, 1)),
        row("cumsum exclusive and reversed", X, x -> cumsum(x, 1, true, true)),
        row("cumprod", X, x -> cumprod(x, 0)),
        row("cumprod with zeros", withZeros, x -> cumprod(x, 1)),
        row("cumprod exclusive and reversed", withZeros, x -> cumprod(x, 1, true, true)),
        row("softmax", X, Ops::softmax),
        row("softmax along the first axis", CUBE, x -> softmax(x, 0)),
        row("logSoftmax", CUBE, Ops::logSoftmax));
  }

  private static List<Sample> products() {
    Input image = floats(-1, 1, 1, 5, 4, 2);
    Input filter = floats(-1, 1, 3, 2, 2, 3);
    Input response = floats(-1, 1, 1, 3, 4, 3);
    return List.of(
        row("matmul", X, floats(-1, 1, 4, 5), Tensor::matmul),
        row("matmul that is packed", floats(-1, 1, 9, 8), floats(-1, 1, 8, 11), Tensor::matmul),
        row("matmul of a batch", CUBE, floats(-1, 1, 4, 2), Tensor::matmul),
        row("matmul of vectors", ROW, ROW, Tensor::matmul),
        row(
            "MatMul transposed",
            X,
            floats(-1, 1, 5, 3),
            (x, y) ->
                op("MatMul")
                    .input(x, y)
                    .attr("transpose_a", true)
                    .attr("transpose_b", true)
                    .execute()
                    .get(0)),
        row("Conv2D", image, filter, (x, w) -> convolve(op("Conv2D").input(x, w))),
        row(
            "Conv2DBackpropInput",
            filter,
            response,
            (w, y) ->
                convolve(op("Conv2DBackpropInput").input(Tensor.of(new int[] {1, 5, 4, 2}), w, y))),
        row(
            "Conv2DBackpropFilter",
            image,
            response,
            (x, y) ->
                convolve(
                    op("Conv2DBackpropFilter").input(x, Tensor.of(new int[] {3, 2, 2, 3}), y))));
  }

  private static Tensor convolve(RawOp op) {
    return op.attr("strides", List.of(1, 2, 1, 1)).attr("padding", "SAME").execute().get(0);
  }

  private static List<Sample> layouts() {
    return List.of(
        row("reshape", CUBE, x -> x.reshape(4, -1)),
        row("sizes", CUBE, x -> x.reshape(sizes(x.size(2), 2, x.size(1)))),
        row("broadcastTo", floats(-1, 1, 3, 1), x -> x.broadcastTo(2, 3, 4)),
        row("expandDims", X, x -> x.expandDims(-2)),
        row("squeeze", floats(-1, 1, 3, 1, 2), x -> x.squeeze(1)),
        row("transpose", CUBE, x -> x.transpose(2, 0, 1)),
        row("concat", X, floats(-1, 1, 3, 2), (x, y) -> concat(1, x, y, x)),
        row("stack", X, X, (x, y) -> stack(List.of(x, y), -1)),
        new Sample("unstack", List.of(X), in -> unstack(in.get(0).reshape(3, -1), 0)),
        new Sample("split", List.of(X), in -> split(in.get(0), 2, 1)),
        new Sample("split by sizes", List.of(X), in -> split(in.get(0), new long[] {1, -1}, 0)),
        row("flip", CUBE, x -> flip(x, 1)),
        row("tile", X, x -> tile(x, 2, 3)),
        row("pad", X, SCALAR, (x, fill) -> pad(x, new int[][] {{1, 0}, {2, 3}}, fill)),
        row("to", X, x -> x.to(x.device().toString())),
        row("size", CUBE, x -> x.size()),
        row("shapeOf", CUBE, Ops::shapeOf),
        row("stopGradient", X, x -> x.add(Transforms.stopGradient(x).gt(0).cast(x.dtype()))));
  }

  private static List<Sample> indexing() {
    return List.of(
        row("get", CUBE, x -> x.get(1, -1)),
        row("get by a tensor", X, fixed(Tensor.scalar(-2)), Tensor::get),
        row("get with steps", CUBE, x -> x.get("::-1, None, 1:, ::2")),
        row("slice", X, x -> x.slice(1, 1, -1)),
        row("gather", X, INDICES, Ops::gather),
        row("gather along an inner axis", CUBE, INDICES, (x, i) -> gather(x, i, 1)),
        row(
            "GatherV2 in batches",
            CUBE,
            INDICES,
            (x, i) ->
                op("GatherV2")
                    .input(x, i, Tensor.scalar(2))
                    .attr("batch_dims", 1)
                    .execute()
                    .get(0)),
        row(
            "UnsortedSegmentSum",
            X,
            fixed(Tensor.of(new int[] {3, -1, 3})),
            (x, i) -> op("UnsortedSegmentSum").input(x, i, Tensor.scalar(5)).execute().get(0)),
        row("oneHot", INDICES, i -> oneHot(i, 4)));
  }

  private static List<Sample> sources() {
    return List.of(
        row("zeros", X, x -> zeros(x.dtype(), x.size(0), 2)),
        row("ones", X, x -> ones(x.dtype(), x.size(1))),
        row("zerosLike", X, Ops::zerosLike),
        row("onesLike", X, Ops::onesLike),
        row("full", SCALAR, x -> full(x, 2, 3)),
        row("range", SCALAR, SCALAR, (start, step) -> range(start, start.add(step.mul(4.5)), step)),
        row("range of integers", fixed(Tensor.scalar(5)), Ops::range),
        row("uniform", KEY, key -> new RandomKey(key).uniform(3, 5)),
        row("uniform in float64", KEY, key -> new RandomKey(key).uniform(DType.FLOAT64, 7)),
        row("normal", KEY, key -> new RandomKey(key).normal(3, 5)),
        row("integers", KEY, key -> new RandomKey(key).split(2).get(1).integers(10, 9)));
  }

  private static List<Sample> networks() {
    Input image = floats(-1, 1, 2, 5, 4, 4);
    Input sequence = floats(-1, 1, 2, 7, 2);
    return List.of(
        row("conv1d", sequence, floats(-1, 1, 3, 2, 3), (x, w) -> Nn.conv1d(x, w, 2, Padding.SAME)),
        row(
            "conv2d",
            image,
            floats(-1, 1, 2, 3, 4, 2),
            (x, w) -> Nn.conv2d(x, w, 1, Padding.VALID)),
        row(
            "conv2d dilated",
            image,
            floats(-1, 1, 2, 2, 4, 2),
            (x, w) -> Nn.conv2d(x, w, new int[] {1, 1}, Padding.SAME, new int[] {2, 1})),
        row(
            "conv2d in groups",
            image,
            floats(-1, 1, 2, 2, 2, 6),
            (x, w) ->
                Nn.conv2d(
                    x.reshape(sizes(x.size(0), x.size(1), x.size(2), 4)),
                    w.reshape(2, 2, 2, 6),
                    2,
                    Padding.SAME)),
        row(
            "depthwiseConv2d",
            image,
            floats(-1, 1, 3, 3, 4, 2),
            (x, w) -> Nn.depthwiseConv2d(x.reshape(2, 5, 4, 4), w, 2, Padding.SAME)),
        row(
            "conv1dTranspose",
            sequence,
            floats(-1, 1, 3, 3, 2),
            (x, w) -> Nn.conv1dTranspose(x, w, 2, Padding.VALID)),
        row(
            "conv2dTranspose",
            floats(-1, 1, 1, 3, 2, 2),
            floats(-1, 1, 3, 3, 3, 2),
            (x, w) -> Nn.conv2dTranspose(x, w, 2, Padding.SAME)),
        row("maxPool", image, x -> Nn.maxPool(x, 3, 2, Padding.SAME)),
        row("maxPool that leaves a rest", sequence, x -> Nn.maxPool(x, 2, 3, Padding.VALID)),
        row("avgPool", image, x -> Nn.avgPool(x, 2, 2, Padding.SAME)),
        new Sample(
            "resize",
            List.of(floats(-1, 1, 1, 4, 3, 2)),
            in ->
                Stream.of(Interpolation.values())
                    .map(method -> Nn.resize(in.get(0), 3, 7, method))
                    .toList()),
        row("layerNorm", CUBE, ROW, (x, scale) -> Nn.layerNorm(x, scale, scale.neg(), 1e-3)),
        row("batchNorm", CUBE, ROW, (x, scale) -> Nn.batchNorm(x, scale, scale.neg(), 1e-3)),
        row("dropout", X, KEY, (x, key) -> Nn.dropout(x, 0.4, new RandomKey(key))),
        row("gelu", X, Nn::gelu),
        row("crossEntropy", X, POSITIVE, Nn::crossEntropy),
        row("crossEntropy of classes", X, fixed(Tensor.of(new int[] {3, 0, 1})), Nn::crossEntropy),
        row("binaryCrossEntropy", X, UNIT, Nn::binaryCrossEntropy),
        row("embedding", X, INDICES, Nn::embedding));
  }

  private static List<Sample> selections() {
    Input ids = fixed(Tensor.of(new int[] {1, 0, 1}));
    return List.of(
        row("scatterAdd", X, ids, (x, i) -> scatterAdd(x, i, sin(x))),
        row("scatter", X, ids, (x, i) -> scatter(x, i, sin(x))),
        row("segmentSum", X, ids, (x, i) -> segmentSum(x, i, 3)),
        row("segmentMean", X, ids, (x, i) -> segmentMean(x, i, 3)),
        row("segmentMax", X, ids, (x, i) -> segmentMax(x, i, 2)),
        row("segmentMin", X, ids, (x, i) -> segmentMin(x, i, 2)),
        row("mask of data-dependent size", CUBE, x -> mask(x, x.get(":, :, 0").gt(0)).sum(0)),
        row("nonzero of data-dependent size", X, x -> nonzero(relu(x)).sum(0)),
        row("sort", CUBE, x -> sort(x, 1)),
        row("argsort", floats(-2, 2, 2, 11), x -> argsort(round(x), -1)),
        new Sample(
            "topK",
            List.of(X),
            in -> List.of(topK(in.get(0), 2).values(), topK(in.get(0), 2).indices())),
        row("einsum", CUBE, floats(-1, 1, 4, 3, 2), (x, y) -> einsum("...ij,jik->k...", x, y)),
        row(
            "einsum of a diagonal",
            floats(-1, 1, 3, 2, 3),
            X,
            (x, y) -> einsum("iji,ik,ik", x, y, y)));
  }

  private record State(Tensor count, Tensor value) {}

  private static List<Sample> control() {
    return List.of(
        row("cond", X, SCALAR, (x, y) -> cond(y.gt(0), () -> tanh(x).mul(y), () -> x.neg())),
        row(
            "cond not taken",
            X,
            SCALAR,
            (x, y) -> cond(y.lt(0), () -> log(x.sub(9)), () -> exp(x).mul(y))),
        row(
            "switchCase",
            X,
            fixed(Tensor.scalar(1)),
            (x, i) -> switchCase(i, List.<Supplier<Tensor>>of(x::neg, () -> sin(x), () -> x))),
        row(
            "whileLoop",
            X,
            SCALAR,
            (x, rate) -> repeat(Tensor.scalar(3), x, value -> tanh(value.mul(rate)).add(x))),
        row(
            "whileLoop that never runs",
            X,
            fixed(Tensor.scalar(0)),
            (x, n) -> repeat(n, x, Ops::exp)),
        row(
            "whileLoop in a loop",
            ROW,
            fixed(Tensor.scalar(2)),
            (x, n) -> repeat(n, x, outer -> repeat(n, outer, inner -> sin(inner).mul(outer)))),
        row(
            "whileLoop around a branch",
            ROW,
            fixed(Tensor.scalar(4)),
            (x, n) ->
                repeat(
                    n,
                    x,
                    value -> cond(value.sum().gt(0), () -> square(value).neg(), () -> cos(value)))),
        row(
            "whileLoop that grows",
            ROW,
            fixed(Tensor.scalar(2)),
            (x, n) -> repeat(n, x, value -> concat(value, sin(value)))),
        new Sample(
            "scan",
            List.of(ROW, X),
            in -> {
              Step<Tensor, Tensor> last =
                  Ops.<Tensor, Tensor, Tensor>scan(
                      step ->
                          new Step<>(
                              tanh(step.carry().add(step.value())), step.carry().mul(step.value())),
                      in.get(0),
                      in.get(1));
              return List.of(last.carry(), last.value());
            }),
        row(
            "check",
            POSITIVE,
            x -> {
              check(x.gt(0), "x must be positive");
              return log(x);
            }));
  }

  private static Tensor repeat(Tensor times, Tensor initial, UnaryOperator<Tensor> step) {
    return whileLoop(
            state -> state.count().gt(0),
            state -> new State(state.count().sub(1), step.apply(state.value())),
            new State(times, initial))
        .value();
  }

  static Sample row(String name, Input x, UnaryOperator<Tensor> function) {
    return new Sample(name, List.of(x), in -> List.of(function.apply(in.get(0))));
  }

  static Sample row(String name, Input x, Input y, BinaryOperator<Tensor> function) {
    return new Sample(name, List.of(x, y), in -> List.of(function.apply(in.get(0), in.get(1))));
  }

  static Input floats(double low, double high, long... sizes) {
    return (dtype, random) ->
        Tensor.of(
                random.doubles(Shape.of(sizes).elementCount(), low, high).toArray(),
                Shape.of(sizes))
            .cast(dtype);
  }

  static Input fixed(Tensor value) {
    return (dtype, random) -> value;
  }
}
