package dev.pantograph.cli;

import dev.pantograph.runtime.Profile;
import dev.pantograph.runtime.internal.codegen.Warmer;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TensorScope;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "bench",
    description = "Times a function: its first call, and its median call once timings are steady.",
    footer = "%nExample:%n  pantograph bench f.pb --inputs in.npz --profile")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class BenchCommand implements Runnable {
  private static final long MAX_WARM_UP_NANOS = TimeUnit.SECONDS.toNanos(10);
  private static final long ROUND_NANOS = TimeUnit.MILLISECONDS.toNanos(250);
  private static final long SAMPLE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);
  private static final int SAMPLES = 21;
  private static final int PROFILED_CALLS = 1000;

  /**
   * Timings are steady after this many rounds in which no kernel was warming and none beat the best
   * by 2%.
   */
  private static final int STEADY_ROUNDS = 6;

  @Spec private CommandSpec command;
  @Mixin private CallOptions options;

  @Option(names = "--json", description = "Print one line of JSON.")
  private boolean json;

  @Option(
      names = "--scoped",
      description = "Open a TensorScope around each call, so that its results' memory is reused.")
  private boolean scoped;

  @Option(names = "--profile", description = "Then time each kernel, and print a table.")
  private boolean profile;

  @Option(
      names = "--trace",
      paramLabel = "FILE.json",
      description = "Then time each kernel, and write a Chrome trace.")
  private @Nullable Path trace;

  /** Holds each result, so that the JIT cannot drop the work of making it. */
  @SuppressWarnings("UnusedVariable")
  private List<Tensor> sink = List.of();

  @Override
  public void run() {
    options.withCall(
        (context, call, names) -> {
          double first = time(call, 1);
          long batch = Math.max(1, (long) (SAMPLE_NANOS / warmUp(call, first)));
          double median =
              IntStream.range(0, SAMPLES)
                  .mapToDouble(i -> time(call, batch))
                  .sorted()
                  .toArray()[SAMPLES / 2];
          if (profile || trace != null) {
            report(context.profile(() -> time(call, Math.min(10 * batch, PROFILED_CALLS))));
          }
          String format =
              json
                  ? "{\"first_call_ms\": %.3f, \"median_us\": %.4f}%n"
                  : "first call: %.1f ms%nmedian call: %.3f us%n";
          command.commandLine().getOut().printf(Locale.ROOT, format, first / 1e6, median / 1e3);
        });
  }

  private void report(Profile kernels) {
    if (profile) {
      command.commandLine().getOut().print(kernels);
    }
    if (trace != null) {
      kernels.writeChromeTrace(trace);
    }
  }

  /** Gives the time of a call at the end. */
  private double warmUp(Supplier<List<Tensor>> call, double first) {
    long start = System.nanoTime();
    double latest = first;
    double best = first;
    for (int steady = 0;
        steady < STEADY_ROUNDS
            && System.nanoTime() - start + Math.max((long) latest, ROUND_NANOS)
                < MAX_WARM_UP_NANOS; ) {
      latest = time(call, Math.max(1, (long) (ROUND_NANOS / latest)));
      steady = Warmer.isIdle() && latest > 0.98 * best ? steady + 1 : 0;
      best = Math.min(best, latest);
    }
    return latest;
  }

  /** Nanoseconds for each call. */
  private double time(Supplier<List<Tensor>> call, long count) {
    long start = System.nanoTime();
    for (long i = 0; i < count; i++) {
      if (scoped) {
        try (TensorScope unused = TensorScope.open()) {
          sink = call.get();
        }
      } else {
        sink = call.get();
      }
    }
    return Math.max(1, (double) (System.nanoTime() - start) / (double) count);
  }
}
