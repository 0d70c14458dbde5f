package dev.pantograph.benchmarks;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * Prints what each of the {@link OpCases} costs in each numeric dtype, as a multiple of a float32
 * {@code x.add(1)}. A dash marks a dtype that the op refuses. JMH would need hours for this many
 * cases.
 */
public final class OpCosts {
  private static final long ROUND_NANOS = TimeUnit.MILLISECONDS.toNanos(40);
  private static final int ROUNDS = 3;

  /** A figure above this many additions gets more rounds, in case the JIT was still at work. */
  private static final int SLOW = 10;

  private OpCosts() {}

  /** Takes the names of the cases to run, or none for all. */
  public static void main(String[] arguments) {
    List<OpCases.Inputs> inputs =
        Stream.of(DType.values())
            .filter(dtype -> dtype.isFloating() || dtype.isInteger())
            .map(OpCases.Inputs::of)
            .toList();
    OpCases.Inputs floats = OpCases.Inputs.of(DType.FLOAT32);
    System.out.printf("%-20s%9s", "", "add, us");
    inputs.forEach(each -> System.out.printf("%9s", each.x().dtype()));
    OpCases.all()
        .forEach(
            (name, use) -> {
              if (arguments.length == 0 || List.of(arguments).contains(name)) {
                // It is timed anew for each row, since a machine's speed drifts.
                double unit = micros(in -> in.x().add(1), floats);
                System.out.printf("%n%-20s%9.0f", name, unit);
                inputs.forEach(each -> System.out.printf("%9s", cell(use, each, unit)));
              }
            });
    System.out.println();
  }

  private static String cell(Fn<OpCases.Inputs, Tensor> use, OpCases.Inputs inputs, double unit) {
    try {
      double cost = micros(use, inputs) / unit;
      for (int retry = 0; retry < 3 && cost > SLOW; retry++) {
        cost = Math.min(cost, micros(use, inputs) / unit);
      }
      return "%.1f".formatted(cost);
    } catch (PantographException refusal) {
      if (refusal.code() != PantographException.Code.INVALID_ARGUMENT) {
        throw refusal;
      }
      return "-";
    }
  }

  /** The median call of the best round. */
  private static double micros(Fn<OpCases.Inputs, Tensor> use, OpCases.Inputs inputs) {
    JitFunction<OpCases.Inputs, Tensor> function = Context.getDefault().jit(use);
    function.warmUp(inputs);
    long best = Long.MAX_VALUE;
    for (int round = 0; round < ROUNDS; round++) {
      List<Long> calls = new ArrayList<>();
      for (long start = System.nanoTime(), now = start; now - start < ROUND_NANOS; ) {
        long before = now;
        function.apply(inputs).device();
        now = System.nanoTime();
        calls.add(now - before);
      }
      Collections.sort(calls);
      best = Math.min(best, calls.get(calls.size() / 2));
    }
    return best / 1e3;
  }
}
