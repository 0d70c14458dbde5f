package dev.pantograph.benchmarks;

import static dev.pantograph.tracing.Ops.softmax;

import dev.pantograph.graph.DType;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Spec;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Traced;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * Prints what a warm function pays, in time and in memory, for sizes that it has not met. A size is
 * new only once, so JMH cannot repeat this.
 */
public final class NewShapes {
  private static final int WIDTH = 256;
  private static final int HEADS = 4;
  private static final int BATCH_SIZES = 24;
  private static final long WARMING_NANOS = TimeUnit.SECONDS.toNanos(4);

  private NewShapes() {}

  /** Functions that leave a size open. */
  public static class Model {
    private final List<Tensor> weights = Workload.TRANSFORMER.inputs(1, DType.FLOAT32);

    @Traced
    public Tensor transformer(@Spec(shape = {-1, -1, WIDTH}) Tensor x) {
      Tensor h = Nn.layerNorm(x, weights.get(1), weights.get(2), 1e-5);
      Tensor scores = heads(h, 3).matmul(heads(h, 4).transpose(0, 1, 3, 2)).div(8);
      Tensor mixed = softmax(scores).matmul(heads(h, 5)).transpose(0, 2, 1, 3);
      Tensor y = x.add(mixed.reshape(Ops.shapeOf(x)).matmul(weights.get(6)));
      return y.add(Nn.gelu(y.matmul(weights.get(7))).matmul(weights.get(8)));
    }

    private Tensor heads(Tensor x, int projection) {
      Tensor sizes = Ops.sizes(x.size(0), x.size(1), HEADS, WIDTH / HEADS);
      return x.matmul(weights.get(projection)).reshape(sizes).transpose(0, 2, 1, 3);
    }

    @Traced
    public Tensor small(@Spec(shape = {-1, 8}) Tensor x) {
      return softmax(x.mul(2).add(1)).sum(0);
    }
  }

  public static void main(String[] arguments) {
    long largest = retainedBytes(BATCH_SIZES);
    System.out.printf(
        "%.1f MB after %d batch sizes, %.1f MB after the largest alone%n",
        retainedBytes(1) / 1e6, BATCH_SIZES, largest / 1e6);
    Model model = Context.getDefault().instantiate(Model.class);
    time("a transformer block", model::transformer, length -> Ops.ones(1, length, WIDTH));
    time("a small function", model::small, length -> Ops.ones(length, 8));
  }

  /** Warms a function on one length, and calls it twice on each of a hundred others. */
  private static void time(String name, UnaryOperator<Tensor> function, IntFunction<Tensor> input) {
    Tensor usual = input.apply(128);
    for (long start = System.nanoTime(); System.nanoTime() - start < WARMING_NANOS; ) {
      micros(function, usual);
    }
    List<Double> first = new ArrayList<>();
    List<Double> second = new ArrayList<>();
    for (Tensor x :
        IntStream.range(0, 100).mapToObj(i -> input.apply(17 + 2 * (i * 37 % 100))).toList()) {
      first.add(micros(function, x));
      second.add(micros(function, x));
    }
    // The least difference is the machine's noise, which the greatest has too.
    DoubleSummaryStatistics extra =
        IntStream.range(0, first.size())
            .mapToDouble(i -> first.get(i) - second.get(i))
            .summaryStatistics();
    System.out.printf(
        "%s: %.1f us for a new length, %.1f us for a repeated one, from %.0f to %.0f us more%n",
        name, median(first), median(second), extra.getMin(), extra.getMax());
  }

  private static double micros(UnaryOperator<Tensor> function, Tensor x) {
    long start = System.nanoTime();
    function.apply(x).device();
    return (System.nanoTime() - start) / 1e3;
  }

  private static double median(List<Double> times) {
    return times.stream().sorted().toList().get(times.size() / 2);
  }

  /** What a context holds after each batch size from {@code first} to the largest. */
  private static long retainedBytes(int first) {
    Context context = Context.create();
    Model model = context.instantiate(Model.class);
    for (int batch = first; batch <= BATCH_SIZES; batch++) {
      for (int call = 0; call < 3; call++) {
        micros(model::transformer, Ops.ones(batch, 128, WIDTH));
      }
    }
    long open = heapBytes();
    context.close();
    return open - heapBytes();
  }

  private static long heapBytes() {
    ManagementFactory.getMemoryMXBean().gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
