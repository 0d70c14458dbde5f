package dev.pantograph.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.importing.Importer;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.internal.codegen.Warmer;
import dev.pantograph.runtime.internal.cpu.CpuDevice;
import dev.pantograph.runtime.internal.device.Options;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.Literals;
import dev.pantograph.tracing.internal.dispatch.Readers;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.logging.Level;
import java.util.logging.Logger;

/**
 * Runs {@link RandomGraph}s in every way that there is, and compares each with the eager result.
 */
final class Differential implements AutoCloseable {
  private final Context interpreter = Context.builder().interpreted(true).build();
  private final Context cpus = Context.builder().cpuDevices(3).threadsPerDevice(2).build();

  Differential() {
    System.setProperty(Warmer.SKIP, "true");
  }

  /**
   * Takes the seed to stop before, every how many graphs one also runs on the GPU, and the first
   * seed.
   */
  public static void main(String[] arguments) {
    int end = Integer.parseInt(arguments[0]);
    int first = Integer.parseInt(arguments[2]);
    int failures = 0;
    try (Differential judge = new Differential();
        Context gpu = Gpu.options().softPlacement(true).build()) {
      Logger.getLogger("dev.pantograph").setLevel(Level.SEVERE);
      for (int seed = first; seed < end; seed++) {
        try {
          RandomGraph graph = new RandomGraph(seed);
          judge.onCpus(graph);
          inTensorFlow(graph);
          if (seed % Integer.parseInt(arguments[1]) == 0) {
            onGpu(graph, gpu);
          }
        } catch (RuntimeException | AssertionError failure) {
          failures++;
          System.out.println("seed " + seed + ": " + failure);
        }
        if ((seed + 1) % 1000 == 0) {
          System.out.println((seed + 1) + " graphs so far");
        }
      }
    }
    System.out.println((end - first) + " graphs, " + failures + " failures");
    System.exit(failures == 0 ? 0 : 1);
  }

  void onCpus(RandomGraph graph) {
    GraphFunction whole = graph.trace(() -> "");
    check("interpreted", graph, () -> call(interpreter, whole, graph));
    check("compiled", graph, () -> inBothTiers(whole, graph));
    Random random = new Random(graph.toString().hashCode());
    check("split", graph, () -> call(cpus, graph.trace(() -> "CPU:" + random.nextInt(3)), graph));
  }

  /** A loop that an earlier graph had is in its vector tier from the start. */
  private List<Tensor> inBothTiers(GraphFunction function, RandomGraph graph) {
    List<HostArray> arrays = graph.arguments().stream().map(Readers::host).toList();
    List<ValueType> types = Operand.typesOf(arrays);
    List<Definition> all = ((ExportedFunction) function).definitions();
    CpuDevice device = new CpuDevice(0, Options.of(2, false));
    try {
      Program program =
          device.compile(
              Importer.lower(Library.link(all.get(0), Library.Source.of(all)), types), types);
      List<Datum> plain = program.run(List.copyOf(arrays));
      Warmer.await(program::promote);
      assertThat(program.run(List.copyOf(arrays)))
          .zipSatisfy(
              plain,
              (late, early) ->
                  assertThat((HostArray) late)
                      .matches(((HostArray) early)::contentEquals, "has the plain tier's bits"));
      return plain.stream().map(array -> Literals.of((HostArray) array)).toList();
    } finally {
      device.close();
    }
  }

  /** Soft placement must be on, for the strings. */
  static void onGpu(RandomGraph graph, Context context) {
    check("GPU", graph, () -> Gpu.on(context, () -> call(context, graph.trace(() -> ""), graph)));
  }

  static void inTensorFlow(RandomGraph graph) {
    check(
        "TensorFlow",
        graph,
        () -> {
          try (StockTensorFlow stock =
              StockTensorFlow.unoptimized(graph.trace(() -> ""), graph.arguments())) {
            return stock.call();
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        });
  }

  private static List<Tensor> call(Context context, GraphFunction function, RandomGraph graph) {
    context.addFunction(function);
    try {
      return context.execute(function.name(), graph.arguments());
    } finally {
      context.removeFunction(function.name());
    }
  }

  private static void check(String way, RandomGraph graph, Supplier<List<Tensor>> results) {
    try {
      Agreement.assertAgree(results.get(), graph.expected());
    } catch (RuntimeException | AssertionError failure) {
      String reason = failure.toString().replaceAll("\\s+", " ");
      throw new AssertionError(
          way + ": " + reason.substring(0, Math.min(400, reason.length())) + "\n  " + graph,
          failure);
    }
  }

  @Override
  public void close() {
    System.clearProperty(Warmer.SKIP);
    interpreter.close();
    cpus.close();
  }
}
