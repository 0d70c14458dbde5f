package dev.pantograph.benchmarks;

import static java.util.Objects.requireNonNull;

import com.sun.management.ThreadMXBean;
import dev.pantograph.gpu.internal.driver.Accelerator;
import dev.pantograph.graph.DType;
import dev.pantograph.opencl.internal.driver.Inventory;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TensorScope;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Prints what a warm call of each workload asks of GPU:0, and of the Java heap. Any OpenCL device
 * will do.
 */
public final class GpuCounts {
  private static final int CALLS = 3;
  private static final int CHAIN = 100;

  private GpuCounts() {}

  public static void main(String[] arguments) {
    Accelerator accelerator = Inventory.get().open(Inventory.get().devices().get(0));
    try (Context context = Context.builder().allOpenClDevices(true).build()) {
      Workloads functions = context.instantiate(Workloads.class);
      System.out.printf(
          "%-16s %9s %6s %12s %11s%n",
          "for each call", "launches", "reads", "bytes moved", "heap bytes");
      for (Workload workload : Workload.values()) {
        List<Tensor> inputs =
            context.call(
                () ->
                    workload.inputs(1, DType.FLOAT32).stream()
                        .map(input -> input.to("GPU:0"))
                        .toList());
        count(workload.name(), accelerator, () -> workload.call.apply(functions, inputs));
      }
      Tensor x = context.call(() -> Ops.ones(16, 16).to("GPU:0"));
      Fn<Tensor, Tensor> chain =
          context.jit(
              first ->
                  Stream.iterate(first, y -> y.matmul(y)).skip(CHAIN).findFirst().orElseThrow());
      count(CHAIN + " products", accelerator, () -> chain.apply(x));
    }
  }

  private static void count(String name, Accelerator accelerator, Supplier<?> call) {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    Runnable scoped =
        () -> {
          try (TensorScope unused = TensorScope.open()) {
            requireNonNull(call.get());
          }
          accelerator.finish();
        };
    scoped.run();
    scoped.run();
    Accelerator.Activity before = accelerator.activity();
    long allocated = Long.MAX_VALUE;
    for (int i = 0; i < CALLS; i++) {
      long start = threads.getCurrentThreadAllocatedBytes();
      scoped.run();
      allocated = Math.min(allocated, threads.getCurrentThreadAllocatedBytes() - start);
    }
    Accelerator.Activity done = accelerator.activity().since(before);
    System.out.printf(
        "%-16s %9d %6d %12d %11d%n",
        name,
        done.launches() / CALLS,
        done.reads() / CALLS,
        (done.bytesUploaded() + done.bytesDownloaded()) / CALLS,
        allocated);
  }
}
