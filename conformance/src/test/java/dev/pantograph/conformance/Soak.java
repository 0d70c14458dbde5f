package dev.pantograph.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.GraphFunction;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.savedmodel.SavedModel;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.logging.Logger;
import java.util.stream.IntStream;

/**
 * Many threads call, retrace, load and drop functions, and check every result. Whatever they use up
 * must level off.
 */
final class Soak {
  private static final int THREADS = 32;
  private static final int SAMPLES = 20;

  /** Of rounds. */
  static final int KINDS = 7;

  /** How far the last third of the run may rise above the highest point before it. */
  private static final double SLACK = 1.1;

  /** Buffers that are dropped but not yet handed back come and go by about this much. */
  private static final long NOISE_KB = 1024;

  private final Context shared;
  private final Path model;
  private final String device;
  private final LongAdder rounds = new LongAdder();
  private final Set<Integer> kindsDone = ConcurrentHashMap.newKeySet();
  private final Scaled steady = new Scaled();
  private final JitFunction<Tensor, Tensor> warm;

  /** Sampling takes the write lock, so that it sees what is kept, and not what is in flight. */
  private final ReadWriteLock pause = new ReentrantReadWriteLock(true);

  static final class Scaled {
    int factor = 2;

    Tensor apply(Tensor x) {
      return x.sum().gt(0).isTrue() ? x.mul(factor).sum() : x.sum();
    }
  }

  Soak(Context shared, Path folder) {
    this.shared = shared;
    this.model = Models.writeLine(folder.resolve("line"), Tensor.scalar(3f));
    this.device = shared.devices().get(shared.devices().size() - 1).toString();
    this.warm = shared.jit(steady::apply);
  }

  /** Takes the length of the run in seconds. */
  public static void main(String[] arguments) throws Exception {
    Logger log = Logger.getLogger("dev.pantograph");
    log.setFilter(entry -> !entry.getMessage().contains("has been traced"));
    try (Context context = Gpu.options().build()) {
      Soak soak = new Soak(context, Files.createTempDirectory(Path.of("target"), "soak"));
      Duration length = Duration.ofSeconds(Long.parseLong(arguments[0]));
      List<Map<String, Long>> samples = soak.run(length, SAMPLES);
      samples.forEach(System.out::println);
      System.out.println(soak.rounds + " rounds, all right");
      int lastThird = 2 * SAMPLES / 3;
      for (String gauge : samples.get(0).keySet()) {
        long before = highest(samples.subList(0, lastThird), gauge);
        assertThat(highest(samples.subList(lastThird, SAMPLES), gauge))
            .as(gauge)
            .isLessThanOrEqualTo((long) (SLACK * before) + (gauge.endsWith("KB") ? NOISE_KB : 0));
      }
    }
    log.setFilter(null);
  }

  private static long highest(List<Map<String, Long>> samples, String gauge) {
    return samples.stream().mapToLong(sample -> sample.get(gauge)).max().orElseThrow();
  }

  List<Map<String, Long>> run(Duration length, int count) throws Exception {
    AtomicBoolean running = new AtomicBoolean(true);
    ExecutorService pool = Executors.newFixedThreadPool(THREADS);
    try {
      List<Future<?>> workers =
          IntStream.range(0, THREADS)
              .<Future<?>>mapToObj(seed -> pool.submit(() -> work(new Random(seed), running)))
              .toList();
      List<Map<String, Long>> samples = new ArrayList<>();
      while (samples.size() < count && workers.stream().noneMatch(Future::isDone)) {
        Thread.sleep(length.toMillis() / count);
        samples.add(sample());
      }
      running.set(false);
      for (Future<?> worker : workers) {
        worker.get();
      }
      return samples;
    } finally {
      pool.shutdownNow();
    }
  }

  /** The kinds of which some round has ended with the right result. */
  Set<Integer> kindsDone() {
    return kindsDone;
  }

  private void work(Random random, AtomicBoolean running) {
    do {
      pause.readLock().lock();
      try {
        int kind = random.nextInt(KINDS);
        round(kind, random);
        kindsDone.add(kind);
        rounds.increment();
      } finally {
        pause.readLock().unlock();
      }
    } while (running.get());
  }

  private void round(int kind, Random random) {
    int size = 1 + random.nextInt(5000);
    int factor = 1 + random.nextInt(1000);
    Tensor ones = Ops.ones(size);
    switch (kind) {
      case 0 ->
          assertThat(warm.apply(Ops.ones(1 + size % 8)).floatValue())
              .isEqualTo(2f * (1 + size % 8));
      case 1 -> assertThat(warm.apply(ones).floatValue()).isEqualTo(2f * size);
      case 2 -> {
        Scaled scaled = new Scaled();
        Fn<Tensor, Tensor> function = shared.jit(scaled::apply);
        assertThat(function.apply(ones).floatValue()).isEqualTo(2f * size);
        scaled.factor = factor;
        assertThat(function.apply(ones).floatValue()).isEqualTo((float) factor * size);
      }
      case 3 ->
          assertThat(Models.call(SavedModel.load(shared, model), ones).toFloatArray())
              .containsOnly(4f);
      case 4 ->
          assertThat(shared.call(() -> Ops.onDevice(device, () -> warm.apply(ones))).floatValue())
              .isEqualTo(2f * size);
      case 5 -> newKernel(random.nextInt(1 << 16), ones);
      default -> {
        try (Context own = Context.builder().cpuDevices(2).async(random.nextBoolean()).build()) {
          assertThat(
                  own.jit((Tensor x) -> Ops.onDevice("CPU:1", x::sum).add(factor))
                      .apply(ones)
                      .floatValue())
              .isEqualTo((float) size + factor);
        }
      }
    }
  }

  /** Each pattern of bits is another loop, and so another generated class. */
  private void newKernel(int pattern, Tensor ones) {
    Fn<Tensor, Tensor> chain =
        x -> {
          Tensor y = x;
          for (int bit = 0; bit < 16; bit++) {
            y = (pattern >> bit & 1) == 0 ? y.sub(x) : y.add(x);
          }
          return y;
        };
    GraphFunction function = shared.jit(chain).trace(Models.VECTOR);
    shared.addFunction(function);
    assertThat(shared.execute(function.name(), ones).get(0).toFloatArray())
        .containsOnly(2f * Integer.bitCount(pattern) - 15);
    shared.removeFunction(function.name());
  }

  private Map<String, Long> sample() {
    pause.writeLock().lock();
    try {
      System.gc();
      Map<String, Long> gauges = new LinkedHashMap<>();
      gauges.put(
          "heap KB", ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() >> 10);
      gauges.put("metadata KB", pools("Metaspace"));
      gauges.put("code KB", pools("Code"));
      gauges.put("device KB", shared.liveBytes() >> 10);
      gauges.put("threads", (long) ManagementFactory.getThreadMXBean().getThreadCount());
      return gauges;
    } finally {
      pause.writeLock().unlock();
    }
  }

  private static long pools(String prefix) {
    return ManagementFactory.getMemoryPoolMXBeans().stream()
            .filter(pool -> pool.getName().startsWith(prefix))
            .mapToLong(pool -> pool.getUsage().getUsed())
            .sum()
        >> 10;
  }
}
