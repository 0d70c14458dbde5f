package dev.pantograph.conformance;

import static dev.pantograph.tracing.Ops.abs;
import static dev.pantograph.tracing.Ops.acos;
import static dev.pantograph.tracing.Ops.argsort;
import static dev.pantograph.tracing.Ops.asin;
import static dev.pantograph.tracing.Ops.atan2;
import static dev.pantograph.tracing.Ops.clip;
import static dev.pantograph.tracing.Ops.concat;
import static dev.pantograph.tracing.Ops.cond;
import static dev.pantograph.tracing.Ops.cumprod;
import static dev.pantograph.tracing.Ops.cumsum;
import static dev.pantograph.tracing.Ops.flip;
import static dev.pantograph.tracing.Ops.gather;
import static dev.pantograph.tracing.Ops.isInf;
import static dev.pantograph.tracing.Ops.isNan;
import static dev.pantograph.tracing.Ops.log;
import static dev.pantograph.tracing.Ops.log1p;
import static dev.pantograph.tracing.Ops.mask;
import static dev.pantograph.tracing.Ops.onesLike;
import static dev.pantograph.tracing.Ops.pad;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.rsqrt;
import static dev.pantograph.tracing.Ops.segmentSum;
import static dev.pantograph.tracing.Ops.sign;
import static dev.pantograph.tracing.Ops.softmax;
import static dev.pantograph.tracing.Ops.sort;
import static dev.pantograph.tracing.Ops.sqrt;
import static dev.pantograph.tracing.Ops.tan;
import static dev.pantograph.tracing.Ops.tile;
import static dev.pantograph.tracing.Ops.truncateDiv;
import static dev.pantograph.tracing.Ops.truncateMod;
import static dev.pantograph.tracing.Ops.where;
import static dev.pantograph.tracing.Ops.whileLoop;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.value.Integers;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Padding;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Step;
import dev.pantograph.tracing.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** The steps from which a {@link RandomGraph} is made. */
final class RandomSteps {
  /** What a step does to rounding errors. */
  enum Effect {
    /** Passes them on. */
    MOVES,
    /** Makes none on small multiples of a power of two. */
    ADDS,
    /** The same, over so many values that their errors would pile up. */
    SUMS,
    /** Could turn one into another answer. */
    JUMPS,
    /** Makes its own. */
    ROUNDS;

    boolean admits(List<Tensor> inputs, int roundings) {
      boolean narrow = inputs.stream().anyMatch(RandomSteps::isNarrow);
      return switch (this) {
        case MOVES, ADDS -> true;
        case JUMPS -> roundings == 0;
        case SUMS -> roundings == 0 && !narrow;
        case ROUNDS -> !narrow;
      };
    }
  }

  record Kind(String name, int arity, Effect effect, Function<Use, Tensor> body) {}

  /** A step's operands, and the source of its other choices. */
  record Use(List<Tensor> inputs, Random random) {
    Tensor x() {
      return inputs.get(0);
    }

    Tensor y() {
      return inputs.get(1);
    }

    int below(long bound) {
      return random.nextInt((int) Math.max(1, bound));
    }

    boolean flip() {
      return random.nextBoolean();
    }

    int axis() {
      return below(x().shape().rank());
    }

    int[] axes() {
      return IntStream.range(0, x().shape().rank()).filter(axis -> flip()).toArray();
    }

    <T> T pick(List<T> items) {
      return items.get(below(items.size()));
    }

    Tensor indices(long bound, long count) {
      return Tensor.of(IntStream.generate(() -> below(bound)).limit(count).toArray());
    }

    /** Zeros and ones, in the first operand's dtype. */
    Tensor weights(long... sizes) {
      return indices(2, Shape.of(sizes).elementCount()).reshape(sizes).cast(x().dtype());
    }
  }

  private record Turn(Tensor count, Tensor value) {}

  static final List<Kind> ALL =
      Stream.of(unary(), binary(), reductions(), layouts(), others())
          .flatMap(List::stream)
          .toList();

  private RandomSteps() {}

  static boolean isNarrow(Tensor x) {
    return x.dtype() == DType.FLOAT16 || x.dtype() == DType.BFLOAT16;
  }

  private static Kind one(String name, Effect effect, Function<Use, Tensor> body) {
    return new Kind(name, 1, effect, body);
  }

  private static Kind map(String name, Effect effect, UnaryOperator<Tensor> body) {
    return one(name, effect, use -> body.apply(use.x()));
  }

  private static Kind zip(String name, Effect effect, BinaryOperator<Tensor> body) {
    return new Kind(name, 2, effect, use -> body.apply(use.x(), use.y()));
  }

  private static Tensor positive(Tensor x) {
    return abs(x).add(1);
  }

  private static Tensor nonZero(Tensor x) {
    return where(x.eq(0), onesLike(x), x);
  }

  private static List<Kind> unary() {
    return List.of(
        map("neg", Effect.MOVES, Tensor::neg),
        map("abs", Effect.MOVES, Ops::abs),
        map("relu", Effect.MOVES, Ops::relu),
        map("not", Effect.JUMPS, Tensor::not),
        map("sign", Effect.JUMPS, Ops::sign),
        map("floor", Effect.JUMPS, Ops::floor),
        map("ceil", Effect.JUMPS, Ops::ceil),
        map("round", Effect.JUMPS, Ops::round),
        map("isNan", Effect.JUMPS, x -> isNan(x.div(x))),
        map("isInf", Effect.JUMPS, x -> isInf(x.rdiv(1))),
        map("square", Effect.ADDS, Ops::square),
        map("sqrt", Effect.ROUNDS, x -> sqrt(positive(x))),
        map("rsqrt", Effect.ROUNDS, x -> rsqrt(positive(x))),
        map("log", Effect.ROUNDS, x -> log(positive(x))),
        map("log1p", Effect.ROUNDS, x -> log1p(abs(x))),
        map("exp", Effect.ROUNDS, Ops::exp),
        map("expm1", Effect.ROUNDS, Ops::expm1),
        map("sin", Effect.ROUNDS, Ops::sin),
        map("cos", Effect.ROUNDS, Ops::cos),
        map("tan", Effect.ROUNDS, x -> tan(clip(x, -1, 1))),
        map("asin", Effect.ROUNDS, x -> asin(clip(x, -0.75, 0.75))),
        map("acos", Effect.ROUNDS, x -> acos(clip(x, -0.75, 0.75))),
        map("atan", Effect.ROUNDS, Ops::atan),
        map("sinh", Effect.ROUNDS, Ops::sinh),
        map("cosh", Effect.ROUNDS, Ops::cosh),
        map("tanh", Effect.ROUNDS, Ops::tanh),
        map("erf", Effect.ROUNDS, Ops::erf),
        map("sigmoid", Effect.ROUNDS, Ops::sigmoid),
        map("softplus", Effect.ROUNDS, Ops::softplus),
        one("cast", Effect.JUMPS, use -> cast(use.x(), use.pick(List.of(DType.values())))),
        one(
            "narrow",
            Effect.JUMPS,
            use ->
                cast(
                    use.x(),
                    use.pick(
                        List.of(
                            DType.FLOAT16,
                            DType.BFLOAT16,
                            DType.INT8,
                            DType.UINT8,
                            DType.INT16,
                            DType.UINT16,
                            DType.UINT32,
                            DType.UINT64)))));
  }

  /** A negative float has no defined value as an unsigned integer. */
  private static Tensor cast(Tensor x, DType to) {
    return (x.dtype().isFloating() && Integers.isUnsigned(to) ? abs(x) : x).cast(to);
  }

  private static List<Kind> binary() {
    return List.of(
        zip("add", Effect.ADDS, Tensor::add),
        zip("sub", Effect.ADDS, Tensor::sub),
        zip("mul", Effect.ADDS, Tensor::mul),
        zip("maximum", Effect.MOVES, Ops::maximum),
        zip("minimum", Effect.MOVES, Ops::minimum),
        zip("div", Effect.ROUNDS, (x, y) -> x.div(positive(y))),
        zip(
            "pow",
            Effect.ROUNDS,
            (x, y) -> x.dtype().isFloating() ? positive(x).pow(y) : x.pow(y.floorMod(3))),
        zip("atan2", Effect.ROUNDS, (x, y) -> atan2(x, positive(y))),
        zip("floorDiv", Effect.JUMPS, (x, y) -> x.floorDiv(nonZero(y))),
        zip("floorMod", Effect.JUMPS, (x, y) -> x.floorMod(nonZero(y))),
        zip("truncateDiv", Effect.JUMPS, (x, y) -> truncateDiv(x, nonZero(y))),
        zip("truncateMod", Effect.JUMPS, (x, y) -> truncateMod(x, nonZero(y))),
        zip("lt", Effect.JUMPS, Tensor::lt),
        zip("le", Effect.JUMPS, Tensor::le),
        zip("gt", Effect.JUMPS, Tensor::gt),
        zip("ge", Effect.JUMPS, Tensor::ge),
        zip("eq", Effect.JUMPS, Tensor::eq),
        zip("ne", Effect.JUMPS, Tensor::ne),
        zip("and", Effect.JUMPS, Tensor::and),
        zip("or", Effect.JUMPS, Tensor::or),
        zip("xor", Effect.JUMPS, Tensor::xor),
        new Kind("where", 3, Effect.MOVES, use -> where(use.inputs().get(2), use.x(), use.y())),
        zip("concat", Effect.MOVES, (x, y) -> concat(-1, x, y)),
        zip("matmul", Effect.SUMS, (x, y) -> x.matmul(y.shape().rank() < 2 ? y : swapLast(y))));
  }

  private static Tensor swapLast(Tensor x) {
    int rank = x.shape().rank();
    return x.transpose(
        IntStream.range(0, rank).map(i -> i < rank - 2 ? i : 2 * rank - 3 - i).toArray());
  }

  private static List<Kind> reductions() {
    return List.of(
        one("sum", Effect.SUMS, use -> use.x().sum(use.axes())),
        one("mean", Effect.ROUNDS, use -> use.x().mean(use.axis(), use.flip())),
        one("centre", Effect.ROUNDS, use -> use.x().sub(use.x().mean(use.axis(), true))),
        one("prod", Effect.SUMS, use -> sign(use.x()).prod(use.axes())),
        one("max", Effect.MOVES, use -> use.x().max(use.axis(), use.flip())),
        one("min", Effect.MOVES, use -> use.x().min(use.axes())),
        one("any", Effect.JUMPS, use -> use.x().any(use.axes())),
        one("all", Effect.JUMPS, use -> use.x().all(use.axis(), use.flip())),
        one("argmax", Effect.JUMPS, use -> use.x().argmax(use.axis())),
        one("argmin", Effect.JUMPS, use -> use.x().argmin(use.axis())),
        one("softmax", Effect.ROUNDS, use -> softmax(use.x(), use.axis())),
        one("cumsum", Effect.SUMS, use -> cumsum(use.x(), use.axis(), use.flip(), use.flip())),
        one(
            "cumprod",
            Effect.SUMS,
            use -> cumprod(sign(use.x()), use.axis(), use.flip(), use.flip())),
        one("sort", Effect.MOVES, use -> sort(use.x(), use.axis())),
        one("argsort", Effect.JUMPS, use -> argsort(use.x(), use.axis())));
  }

  private static List<Kind> layouts() {
    return List.of(
        one("reshape", Effect.MOVES, use -> use.x().reshape(use.x().shape().dim(use.axis()), -1)),
        one(
            "broadcast",
            Effect.MOVES,
            use ->
                use.x()
                    .broadcastTo(
                        LongStream.concat(
                                LongStream.of(use.below(4)),
                                LongStream.of(use.x().shape().toArray()))
                            .toArray())),
        one(
            "transpose",
            Effect.MOVES,
            use -> {
              List<Integer> order =
                  new ArrayList<>(IntStream.range(0, use.x().shape().rank()).boxed().toList());
              Collections.shuffle(order, use.random());
              return use.x().transpose(order.stream().mapToInt(i -> i).toArray());
            }),
        one("slice", Effect.MOVES, use -> use.x().slice(use.axis(), use.below(2), use.below(20))),
        one(
            "stride",
            Effect.MOVES,
            use -> use.x().get(use.pick(List.of("::2", "..., ::-1", "..., 1::3", "-1")))),
        one(
            "tile",
            Effect.MOVES,
            use -> tile(use.x(), use.random().longs(use.x().shape().rank(), 1, 3).toArray())),
        one(
            "pad",
            Effect.MOVES,
            use ->
                pad(
                    use.x(),
                    Stream.generate(() -> new int[] {use.below(3), use.below(2)})
                        .limit(use.x().shape().rank())
                        .toArray(int[][]::new))),
        one(
            "gather",
            Effect.MOVES,
            use -> {
              int axis = use.axis();
              return gather(use.x(), use.indices(use.x().shape().dim(axis), use.below(18)), axis);
            }),
        one(
            "segmentSum",
            Effect.SUMS,
            use -> segmentSum(use.x(), use.indices(5, use.x().shape().dim(0)), 5)),
        map("mask", Effect.SUMS, x -> mask(x, x.gt(0)).sum()));
  }

  private static List<Kind> others() {

    return List.of(
        one(
            "dense",
            Effect.SUMS,
            use -> use.x().matmul(use.weights(use.x().shape().dim(-1), 1 + use.below(40)))),
        one("conv2d", Effect.SUMS, RandomSteps::convolve),
        one("maxPool", Effect.MOVES, use -> Nn.maxPool(use.x(), 2, 1 + use.below(2), Padding.SAME)),
        map("range", Effect.JUMPS, x -> range(x.eq(x).cast(DType.INT32).sum().floorMod(7)).sum()),
        map(
            "random",
            Effect.ROUNDS,
            x -> x.add(RandomKey.of(1).uniform(x.dtype(), x.shape().toArray()))),
        map(
            "words",
            Effect.JUMPS,
            x -> gather(Tensor.of(new String[] {"a", "b", ""}), x.cast(DType.INT32).floorMod(3))),
        zip("cond", Effect.JUMPS, (x, y) -> cond(y.gt(0).any(), Ops::abs, Tensor::neg, x.neg())),
        one(
            "while",
            Effect.ADDS,
            use ->
                whileLoop(
                        turn -> turn.count().gt(0),
                        turn -> new Turn(turn.count().sub(1), use.x().sub(turn.value())),
                        new Turn(Tensor.scalar(use.below(12)), use.x().neg()))
                    .value()),
        map(
            "scan",
            Effect.SUMS,
            x ->
                Ops.<Tensor, Tensor, Tensor>scan(
                        step -> new Step<>(step.carry().sub(step.value()), step.carry()),
                        x.get(0).neg(),
                        x.slice(0, 0, 9))
                    .value()));
  }

  /** TensorFlow refuses an image with no channels, or one that is smaller than the filter. */
  private static Tensor convolve(Use use) {
    Shape image = use.x().shape();
    Tensor filter =
        use.weights(
            1 + use.below(Math.min(3, image.dim(1))),
            1 + use.below(Math.min(3, image.dim(2))),
            Math.max(1, image.dim(-1)),
            1 + use.below(18));
    Padding padding = use.pick(List.of(Padding.values()));
    return Nn.conv2d(
        use.x(), filter, 1 + use.below(2), image.elementCount() == 0 ? Padding.SAME : padding);
  }
}
