package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;

import com.google.common.collect.MapMaker;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.proto.AttrValue;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.ToDoubleBiFunction;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The random ops that keep their own state. A node with seeds gives the same sequence each time
 * that its model is loaded, though not TensorFlow's.
 */
final class StatefulDraws {
  /**
   * How often each seeded node has run. The key is its attribute, which lasts as long as the node
   * and is shared by all that is compiled from it.
   */
  private static final Map<AttrValue, AtomicLong> RUNS = new MapMaker().weakKeys().makeMap();

  /** A greater rate of a Poisson draw is taken in steps. */
  private static final double SMALL_RATE = 16;

  private StatefulDraws() {}

  private interface Draw {
    HostArray apply(SplittableRandom random, List<HostArray> inputs);
  }

  static void addTo(ImportRules rules) {
    rules.effect(
        "RandomUniform",
        1,
        "output",
        node -> {
          // It is cut to the dtype's digits, since rounding might give 1.
          int digits =
              switch (node.dtype("dtype")) {
                case BFLOAT16 -> 7;
                case FLOAT16 -> 10;
                case FLOAT32 -> 23;
                default -> 52;
              };
          return filled(
              node,
              random -> Math.scalb((double) (random.nextLong() >>> (Long.SIZE - digits)), -digits));
        });
    rules.effect(
        "RandomStandardNormal", 1, "output", node -> filled(node, SplittableRandom::nextGaussian));
    rules.effect(
        "TruncatedNormal",
        1,
        "output",
        node ->
            filled(
                node,
                random ->
                    DoubleStream.generate(random::nextGaussian)
                        .filter(x -> Math.abs(x) < 2)
                        .findFirst()
                        .orElseThrow()));
    rules.effect(
        "RandomUniformInt",
        3,
        "output",
        node ->
            draw(
                node,
                new TensorType(node.input(1).dtype(), shapeFrom(node.input(0).operand())),
                (random, in) -> {
                  HostArray out =
                      HostArray.zeros(new TensorType(in.get(1).dtype(), shapeFrom(in.get(0))));
                  long low = HostNode.integer(in.get(1));
                  long high = HostNode.integer(in.get(2));
                  require(
                      low < high || out.size() == 0,
                      "random integers need a minimum below their maximum, not %d and %d.",
                      low,
                      high);
                  IntStream.range(0, out.size())
                      .forEach(i -> out.setLong(i, random.nextLong(low, high)));
                  return out;
                }));
    rules.effect(
        "RandomShuffle",
        1,
        "output",
        node ->
            draw(
                node,
                node.input(0).operand().tensorType(),
                (random, in) -> {
                  if (in.get(0).shape().rank() == 0) {
                    return in.get(0);
                  }
                  List<Long> order =
                      new ArrayList<>(
                          LongStream.range(0, in.get(0).shape().dim(0)).boxed().toList());
                  Collections.shuffle(order, new Random(random.nextLong()));
                  return HostNode.take(in.get(0), 0, order.stream().mapToLong(row -> row));
                }));
    rules.effect(
        "Multinomial",
        2,
        "output",
        node -> {
          DType dtype = node.dtype("output_dtype", DType.INT64);
          require(
              node.input(0).rank() == 2 && node.input(0).dtype().isFloating(),
              "Multinomial takes a matrix of logits, not %s.",
              node.input(0).type());
          return draw(
              node,
              TensorType.of(
                  dtype,
                  node.input(0).shape().toArray()[0],
                  Objects.requireNonNullElse(node.input(1).known(), -1L)),
              (random, in) -> classes(random, in.get(0), HostNode.integer(in.get(1)), dtype));
        });
    rules.effect(
        "RandomGamma",
        2,
        "output",
        node -> forEachParameter(node, node.input(1).dtype(), StatefulDraws::gamma));
    rules.effect(
        "RandomPoissonV2",
        2,
        "output",
        node -> forEachParameter(node, node.dtype("dtype", DType.INT64), StatefulDraws::poisson));
  }

  private static List<Expr> draw(ImportedNode node, TensorType type, Draw draw) {
    long seed = Hashes.combine(node.integer("seed", 0), node.integer("seed2", 0));
    AtomicLong runs =
        Stream.of("seed2", "seed")
            .filter(name -> node.integer(name, 0) != 0)
            .findFirst()
            .map(
                name ->
                    RUNS.computeIfAbsent(
                        node.attribute(name, AttrValue.ValueCase.I), key -> new AtomicLong()))
            .orElse(null);
    return HostNode.emit(
        node,
        List.of(type),
        true,
        in ->
            List.of(
                draw.apply(
                    new SplittableRandom(
                        runs == null
                            ? ThreadLocalRandom.current().nextLong()
                            : Hashes.combine(seed, runs.getAndIncrement())),
                    in)));
  }

  private static Shape shapeFrom(Operand sizes) {
    long[] entries = sizes.integers();
    return entries == null
        ? Shape.unknown()
        : Shape.of(
            LongStream.of(entries)
                .map(size -> size == Operand.UNKNOWN ? Shape.UNKNOWN_SIZE : size)
                .toArray());
  }

  private static List<Expr> filled(ImportedNode node, ToDoubleFunction<SplittableRandom> sample) {
    DType dtype = node.dtype("dtype");
    require(dtype.isFloating(), "%s draws floating-point numbers, not %s.", node.type(), dtype);
    return draw(
        node,
        new TensorType(dtype, shapeFrom(node.input(0).operand())),
        (random, in) -> {
          HostArray out = HostArray.zeros(new TensorType(dtype, shapeFrom(in.get(0))));
          IntStream.range(0, out.size())
              .forEach(i -> out.setDouble(i, sample.applyAsDouble(random)));
          return out;
        });
  }

  /** The result has the axes asked for, and then those of the parameters. */
  private static List<Expr> forEachParameter(
      ImportedNode node, DType dtype, ToDoubleBiFunction<SplittableRandom, Double> sample) {
    Function<List<? extends Operand>, TensorType> typeOf =
        in ->
            new TensorType(
                dtype,
                HostNode.extended(shapeFrom(in.get(0)), in.get(1).tensorType().shape().toArray()));
    return draw(
        node,
        typeOf.apply(Expr.operands(node.inputs())),
        (random, in) -> {
          HostArray out = HostArray.zeros(typeOf.apply(in));
          IntStream.range(0, out.size())
              .forEach(
                  i -> {
                    double parameter = in.get(1).getDouble(i % in.get(1).size());
                    out.setDouble(
                        i,
                        parameter > 0 && Double.isFinite(parameter)
                            ? sample.applyAsDouble(random, parameter)
                            : parameter < 0 ? Double.NaN : parameter);
                  });
          return out;
        });
  }

  /** A logit that is not finite is never drawn. */
  private static HostArray classes(
      SplittableRandom random, HostArray logits, long draws, DType dtype) {
    HostArray out = HostArray.zeros(TensorType.of(dtype, logits.shape().dim(0), draws));
    int width = (int) logits.shape().dim(1);
    for (int row = 0; row < logits.shape().dim(0) && draws > 0; row++) {
      double[] totals =
          IntStream.range(row * width, (row + 1) * width).mapToDouble(logits::getDouble).toArray();
      double largest =
          DoubleStream.of(totals)
              .filter(Double::isFinite)
              .max()
              .orElseThrow(() -> invalidArgument("Multinomial needs a finite logit in each row."));
      Arrays.setAll(
          totals,
          i ->
              (i == 0 ? 0 : totals[i - 1])
                  + (Double.isFinite(totals[i]) ? Math.exp(totals[i] - largest) : 0));
      for (int i = 0; i < draws; i++) {
        int found = Arrays.binarySearch(totals, (1 - random.nextDouble()) * totals[width - 1]);
        while (found > 0 && totals[found - 1] == totals[found]) {
          found--;
        }
        out.setLong((int) (row * draws + i), found < 0 ? ~found : found);
      }
    }
    return out;
  }

  /** Marsaglia and Tsang, "A Simple Method for Generating Gamma Variables" (2000). */
  private static double gamma(SplittableRandom random, double shape) {
    if (shape < 1) {
      return gamma(random, shape + 1) * Math.pow(random.nextDouble(), 1 / shape);
    }
    double d = shape - 1.0 / 3;
    while (true) {
      double x = random.nextGaussian();
      double v = Math.pow(1 + x / Math.sqrt(9 * d), 3);
      if (v > 0 && Math.log(random.nextDouble()) < x * x / 2 + d * (1 - v + Math.log(v))) {
        return d * v;
      }
    }
  }

  /**
   * Counts the arrivals within a time. A gamma draw skips many at once, and too far a skip leaves a
   * binomial count.
   */
  private static double poisson(SplittableRandom random, double rate) {
    if (rate > SMALL_RATE) {
      double skipped = Math.floor(rate / 2);
      double time = gamma(random, skipped);
      return time < rate
          ? skipped + poisson(random, rate - time)
          : (double) (int) random.doubles((long) skipped - 1).filter(u -> u * time < rate).count();
    }
    int count = 0;
    for (double time = random.nextExponential(); time < rate; time += random.nextExponential()) {
      count++;
    }
    return count;
  }
}
