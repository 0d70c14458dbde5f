package dev.pantograph.benchmarks;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DType;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Tensor;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/**
 * Compares JVMs on each {@link Workload}. Each argument is a {@code java} command with its options,
 * and the first is the baseline. The JVMs take short turns, so that a busy spell of the machine
 * slows all of them alike.
 */
public final class JvmVariants {
  private static final int TURNS = 15;

  private JvmVariants() {}

  public static void main(String[] commands) throws IOException {
    for (int i = 0; i < commands.length; i++) {
      System.out.println("column " + (i + 1) + ": " + commands[i]);
    }
    List<double[]> ratios = new ArrayList<>();
    for (Workload workload : Workload.values()) {
      List<double[]> turns = takeTurns(commands, workload);
      double[] medians =
          IntStream.range(0, commands.length)
              .mapToDouble(i -> median(turns.stream().mapToDouble(turn -> turn[i] / turn[0])))
              .toArray();
      double baseline = median(turns.stream().mapToDouble(turn -> turn[0]));
      print(String.format(Locale.ROOT, "%s, %.2f us", workload, baseline), medians);
      if (workload != Workload.TINY_CALL) {
        ratios.add(medians);
      }
    }
    print(
        "geometric mean, without TINY_CALL",
        IntStream.range(0, commands.length)
            .mapToDouble(
                i -> ratios.stream().mapToDouble(row -> Math.log(row[i])).average().orElseThrow())
            .map(Math::exp)
            .toArray());
  }

  /** For each turn, the microseconds of a call on each JVM. */
  private static List<double[]> takeTurns(String[] commands, Workload workload) throws IOException {
    List<Process> jvms = new ArrayList<>();
    try {
      for (String command : commands) {
        List<String> words = new ArrayList<>(List.of(command.split(" +", -1)));
        words.addAll(
            List.of(
                "-cp",
                System.getProperty("java.class.path"),
                Timer.class.getName(),
                workload.name()));
        Process jvm =
            new ProcessBuilder(words).redirectError(ProcessBuilder.Redirect.DISCARD).start();
        jvms.add(jvm);
        time(jvm, 1500);
      }
      List<double[]> turns = new ArrayList<>();
      while (turns.size() < TURNS) {
        double[] micros = new double[jvms.size()];
        for (int i = 0; i < micros.length; i++) {
          // The other JVMs have emptied the caches.
          time(jvms.get(i), 10);
          micros[i] = time(jvms.get(i), 60);
        }
        turns.add(micros);
      }
      return turns;
    } finally {
      jvms.forEach(Process::destroy);
    }
  }

  private static double time(Process jvm, int millis) throws IOException {
    Writer requests = jvm.outputWriter();
    requests.write(millis + "\n");
    requests.flush();
    return Double.parseDouble(
        requireNonNull(jvm.inputReader().readLine(), "a JVM has ended; check its options"));
  }

  private static double median(DoubleStream values) {
    return values.sorted().toArray()[TURNS / 2];
  }

  private static void print(String label, double[] ratios) {
    System.out.printf(Locale.ROOT, "%-34s", label);
    DoubleStream.of(ratios).forEach(ratio -> System.out.printf(Locale.ROOT, "%7.2f", ratio));
    System.out.println();
  }

  /**
   * For each line that it reads, it runs a workload for so many milliseconds and prints the time.
   */
  public static final class Timer {
    private Timer() {}

    public static void main(String[] arguments) throws IOException {
      Workload workload = Workload.valueOf(arguments[0]);
      Workloads functions = Context.getDefault().instantiate(Workloads.class);
      List<Tensor> inputs = workload.inputs(1, DType.FLOAT32);
      Context.getDefault().function(functions, workload.method).warmUp(inputs);
      // Reading the clock would be much of a small call.
      int batch = workload == Workload.TINY_CALL ? 100 : 1;
      BufferedReader requests =
          new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      for (String line = requests.readLine(); line != null; line = requests.readLine()) {
        long nanos = TimeUnit.MILLISECONDS.toNanos(Long.parseLong(line));
        long start = System.nanoTime();
        long calls = 0;
        for (; System.nanoTime() - start < nanos; calls += batch) {
          for (int i = 0; i < batch; i++) {
            requireNonNull(workload.call.apply(functions, inputs));
          }
        }
        System.out.println((System.nanoTime() - start) / 1e3 / calls);
      }
    }
  }
}
