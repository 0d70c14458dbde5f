package dev.pantograph.benchmarks;

import static dev.pantograph.tracing.Ops.logSoftmax;
import static dev.pantograph.tracing.Ops.onDevice;
import static dev.pantograph.tracing.Ops.oneHot;
import static dev.pantograph.tracing.Ops.relu;

import dev.pantograph.gpu.internal.driver.Accelerator;
import dev.pantograph.opencl.internal.driver.Inventory;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Adam;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Rng;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Traced;
import dev.pantograph.tracing.Variable;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.AuxCounters;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** One training step of a small network on GPU:0: its time, and what it asks of the device. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
public class GpuBenchmark {
  private final Context context = Context.builder().allOpenClDevices(true).build();
  private final Network network = onDevice("GPU:0", () -> context.instantiate(Network.class));
  private final Accelerator accelerator = Inventory.get().open(Inventory.get().devices().get(0));
  private final Tensor images = RandomKey.of(1).uniform(64, 64);
  private final Tensor labels = RandomKey.of(2).integers(10, 64);

  static class Network {
    private final Rng rng = new Rng(1);
    private final Variable w1 = Variable.of(rng.normal(64, 128).mul(0.1));
    private final Variable w2 = Variable.of(rng.normal(128, 10).mul(0.1));
    private final Adam optimizer = new Adam(List.of(w1, w2));

    @Traced
    Tensor step(Tensor images, Tensor labels) {
      try (GradientTape tape = GradientTape.open()) {
        Tensor loss =
            logSoftmax(relu(images.matmul(w1)).matmul(w2))
                .mul(oneHot(labels, 10))
                .sum(1)
                .mean()
                .neg();
        optimizer.apply(tape.gradients(loss, w1, w2));
        return loss;
      }
    }
  }

  /** Totals, which JMH prints: divide by the steps. */
  @State(Scope.Thread)
  @AuxCounters(AuxCounters.Type.EVENTS)
  public static class Counters {
    public long steps;
    public long launches;
    public long bytesUploaded;
    public long bytesDownloaded;
  }

  @TearDown
  public void close() {
    context.close();
  }

  /** The batch comes from the host, and the loss goes back to it. */
  @Benchmark
  public float trainingStep(Counters counters) {
    Accelerator.Activity before = accelerator.activity();
    float loss = onDevice("GPU:0", () -> network.step(images, labels)).floatValue();
    Accelerator.Activity step = accelerator.activity().since(before);
    counters.steps++;
    counters.launches += step.launches();
    counters.bytesUploaded += step.bytesUploaded();
    counters.bytesDownloaded += step.bytesDownloaded();
    return loss;
  }
}
