package dev.pantograph.gpu.internal.device;

import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.gpu.internal.driver.Accelerator;
import dev.pantograph.gpu.internal.driver.Allocation;
import dev.pantograph.gpu.internal.driver.Driver;
import dev.pantograph.gpu.internal.source.CPrinter;
import dev.pantograph.gpu.internal.source.KernelCode;
import dev.pantograph.runtime.internal.device.Backend;
import dev.pantograph.runtime.internal.device.Frame;
import java.util.Arrays;
import java.util.List;

/**
 * One launch of a plan. Its kernel is built when this is made, so one that cannot be fails a call
 * before anything has run.
 */
final class KernelLaunch implements Backend.Action {
  private final Accelerator accelerator;
  private final Driver.Kernel kernel;
  private final int[] buffers;

  /** Whether the kernel takes a buffer to report in, after the others. */
  private final boolean reports;

  KernelLaunch(Accelerator accelerator, KernelCode code, List<Buffer> buffers, boolean reports) {
    this.accelerator = accelerator;
    this.kernel = accelerator.prepare(code);
    this.buffers = buffers.stream().filter(CPrinter::takes).mapToInt(Buffer::id).toArray();
    this.reports = reports;
  }

  Driver.Kernel kernel() {
    return kernel;
  }

  @Override
  public Runnable bind(Frame frame) {
    Allocation[] arguments = new Allocation[buffers.length + (reports ? 1 : 0)];
    long[] handles = new long[arguments.length];
    return () -> {
      for (int i = 0; i < buffers.length; i++) {
        arguments[i] = (Allocation) frame.provide(buffers[i]);
      }
      if (reports) {
        arguments[buffers.length] = ((GpuMemory) frame.memory()).watch(frame);
      }
      accelerator.launch(kernel, arguments, handles);
      // An idle frame must keep no tensor alive.
      Arrays.fill(arguments, null);
    };
  }
}
