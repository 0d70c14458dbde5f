package dev.pantograph.cli;

import static dev.pantograph.tracing.Ops.cumsum;
import static dev.pantograph.tracing.Ops.exp;
import static dev.pantograph.tracing.Ops.gather;
import static dev.pantograph.tracing.Ops.onDevice;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.relu;
import static dev.pantograph.tracing.Ops.segmentSum;
import static dev.pantograph.tracing.Ops.sort;
import static dev.pantograph.tracing.Ops.tanh;
import static dev.pantograph.tracing.Ops.whileLoop;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Padding;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TensorScope;
import java.io.PrintWriter;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.function.LongToDoubleFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Runs one function for each family of kernels on a device and in the interpreter, and times a copy
 * and a product.
 */
final class DeviceCheck {
  /** Of the largest element. It leaves room for another order of summation. */
  private static final double TOLERANCE = 1e-4;

  /** A size stops growing once a call takes this long. */
  private static final long LONG_CALL_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

  private static final long TIMING_NANOS = TimeUnit.SECONDS.toNanos(1);

  private record Family(String name, Fn<Tensor, Tensor> function) {}

  /** Each takes a matrix of 260 by 132, which divides no work-group or tile. */
  private static final List<Family> FAMILIES =
      List.of(
          new Family("elementwise", x -> tanh(x).mul(x.get(0)).add(exp(x))),
          new Family(
              "16-bit floats", x -> x.cast(DType.FLOAT16).cast(DType.BFLOAT16).cast(DType.FLOAT32)),
          new Family("rows", Ops::softmax),
          new Family("reductions", x -> x.sum(0).add(x.max())),
          new Family("transposes", x -> x.transpose().reshape(-1)),
          new Family("products", x -> relu(x.matmul(x.transpose()).add(1))),
          new Family(
              "convolutions",
              x ->
                  Nn.conv2d(
                      x.reshape(2, 13, 110, 12),
                      x.get(":9, :96").reshape(3, 3, 12, 8),
                      1,
                      Padding.SAME)),
          new Family("gathers and scatters", x -> segmentSum(gather(x, rows(260)), rows(7), 7)),
          new Family("sorts and scans", x -> cumsum(sort(x.reshape(12, -1), 1), 1)),
          new Family("random draws", x -> x.add(RandomKey.of(5).normal(260, 132))),
          new Family(
              "loops",
              x ->
                  whileLoop(
                          (List<Tensor> state) -> state.get(0).lt(20),
                          state -> List.of(state.get(0).add(1), state.get(1).mul(0.5).add(x)),
                          List.of(Tensor.scalar(0), x))
                      .get(1)));

  private final Context context;
  private final String device;
  private final PrintWriter out;

  DeviceCheck(Context context, DeviceName device, PrintWriter out) {
    this.context = context;
    this.device = device.toString();
    this.out = out;
  }

  private static Tensor rows(int count) {
    return range(260).mul(37).floorMod(count);
  }

  /** Prints a line for each check, and says whether all agree. */
  boolean run() {
    Tensor x = RandomKey.of(1).normal(260, 132);
    boolean agrees = true;
    try (Context reference = Context.builder().interpreted(true).build()) {
      for (Family family : FAMILIES) {
        float[] expected = reference.jit(family.function()).apply(x).toFloatArray();
        agrees &=
            report(
                family.name(),
                () ->
                    verdict(
                        there(() -> context.jit(family.function()).apply(x)).toFloatArray(),
                        expected));
      }
    }
    agrees &=
        report(
            "bandwidth",
            () -> rate(y -> y.add(1), 8192, side -> 2.0 * Float.BYTES * side * side, "GB/s"));
    return report(
            "matmul",
            () -> rate(y -> y.matmul(y), 4096, side -> 2.0 * side * side * side, "GFLOP/s"))
        && agrees;
  }

  private Tensor there(Supplier<Tensor> work) {
    return context.call(() -> onDevice(device, work));
  }

  private boolean report(String name, Supplier<String> check) {
    String outcome;
    boolean passes = true;
    try {
      outcome = check.get();
    } catch (PantographException failure) {
      outcome = "FAILS: " + failure.getMessage().lines().findFirst().orElse("");
      passes = false;
    }
    out.printf("  %-22s %s%n", name, outcome);
    out.flush();
    return passes;
  }

  static String verdict(float[] got, float[] expected) {
    double largest =
        IntStream.range(0, expected.length).mapToDouble(i -> Math.abs(expected[i])).max().orElse(0);
    for (int i = 0; i < expected.length; i++) {
      if (Double.isNaN(got[i]) || Math.abs(got[i] - expected[i]) > TOLERANCE * largest) {
        throw Errors.of(
            PantographException.Code.INTERNAL,
            "element %d is %s, and %s on the CPU",
            i,
            got[i],
            expected[i]);
      }
    }
    return "agrees";
  }

  /** In billions for each second, on the largest square matrix that the device handles quickly. */
  private String rate(
      Fn<Tensor, Tensor> function, int maxSide, LongToDoubleFunction work, String unit) {
    Fn<Tensor, Tensor> compiled = context.jit(function);
    for (long side = 256; ; side *= 2) {
      long size = side;
      Tensor x = there(() -> ones(size, size));
      time(compiled, x, 1);
      long nanos = time(compiled, x, 1);
      if (nanos > LONG_CALL_NANOS || side == maxSide) {
        int calls = (int) Math.max(1, TIMING_NANOS / 4 / nanos);
        long least =
            LongStream.generate(() -> time(compiled, x, calls)).limit(4).min().orElseThrow();
        return String.format(
            Locale.ROOT,
            "%.1f %s, on %d by %3$d floats",
            work.applyAsDouble(side) * calls / least,
            unit,
            side);
      }
    }
  }

  private long time(Fn<Tensor, Tensor> compiled, Tensor x, int calls) {
    long start = System.nanoTime();
    for (int call = 0; call < calls; call++) {
      try (TensorScope unused = TensorScope.open()) {
        Tensor result = there(() -> compiled.apply(x));
        if (call == calls - 1) {
          // Reading an element waits for all that is queued.
          there(() -> result.get(0, 0)).floatValue();
        }
      }
    }
    return System.nanoTime() - start;
  }
}
