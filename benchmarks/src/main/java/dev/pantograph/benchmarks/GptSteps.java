package dev.pantograph.benchmarks;

import com.sun.management.ThreadMXBean;
import dev.pantograph.examples.Gpt;
import dev.pantograph.examples.GptTrainer;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.ParallelDevice;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Structures;
import dev.pantograph.tracing.Tensor;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Times a training step of the example's GPT, and counts what it allocates. {@code peers/gpt.py} is
 * the same in JAX.
 */
public final class GptSteps {
  private static final Gpt.Config CONFIG = new Gpt.Config(96, 128, 384, 6, 4, 0.1);
  private static final int BATCH = 16;
  private static final int ROUNDS = 7;

  /**
   * While the JIT compiles, it takes a core from the setups that use both, and not from the other.
   */
  private static final int WARMING_ROUNDS = 4;

  private record Setup(
      String name,
      Context context,
      Runnable step,
      long modelBytes,
      List<Double> millis,
      List<Double> bytes) {}

  private GptSteps() {}

  /**
   * The setups take turns, so that they meet the same noise. The first step of a turn starts its
   * threads anew, and does not count.
   */
  public static void main(String[] arguments) {
    List<Setup> setups =
        List.of(
            open("one device of two threads", 1, 2),
            open("one device of one thread", 1, 1),
            open("two devices of one thread each", 2, 1));
    for (int round = -WARMING_ROUNDS; round < ROUNDS; round++) {
      for (Setup setup : setups) {
        setup.step().run();
        Map<Long, Long> before = allocatedBytes();
        long start = System.nanoTime();
        setup.step().run();
        if (round >= 0) {
          setup.millis().add((System.nanoTime() - start) / 1e6);
          setup
              .bytes()
              .add(
                  allocatedBytes().entrySet().stream()
                      .mapToDouble(
                          thread ->
                              (double)
                                  Math.max(
                                      0,
                                      thread.getValue() - before.getOrDefault(thread.getKey(), 0L)))
                      .sum());
        }
      }
    }
    for (Setup setup : setups) {
      System.out.printf(
          "%s: %.0f ms, and %.0f KB allocated, which is %.2f%% of the model%n",
          setup.name(),
          median(setup.millis()),
          median(setup.bytes()) / 1e3,
          100 * median(setup.bytes()) / setup.modelBytes());
      setup.context().close();
    }
  }

  private static Setup open(String name, int devices, int threads) {
    Context context = Context.builder().cpuDevices(devices).threadsPerDevice(threads).build();
    ParallelDevice parallel =
        ParallelDevice.create(
            context, IntStream.range(0, devices).mapToObj(i -> "CPU:" + i).toArray(String[]::new));
    Gpt model = parallel.run(() -> new Gpt(CONFIG));
    GptTrainer trainer = context.instantiate(GptTrainer.class, parallel, model, BATCH, 1000);
    Tensor text = RandomKey.of(3).integers(CONFIG.vocabulary(), 100_000);
    context.function(trainer, "train").warmUp(text);
    long bytes =
        Structures.variables(model).values().stream()
            .mapToLong(weight -> Float.BYTES * weight.shape().elementCount())
            .sum();
    return new Setup(
        name, context, () -> trainer.train(text), bytes, new ArrayList<>(), new ArrayList<>());
  }

  /** By thread. */
  private static Map<Long, Long> allocatedBytes() {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    return LongStream.of(threads.getAllThreadIds())
        .boxed()
        .collect(Collectors.toMap(id -> id, threads::getThreadAllocatedBytes));
  }

  private static double median(List<Double> values) {
    return values.stream().sorted().toList().get(values.size() / 2);
  }
}
