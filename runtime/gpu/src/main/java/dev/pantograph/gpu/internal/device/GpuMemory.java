package dev.pantograph.gpu.internal.device;

import dev.pantograph.compiler.internal.nest.Failure;
import dev.pantograph.gpu.internal.driver.Allocation;
import dev.pantograph.gpu.internal.source.CPrinter;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.device.Backend;
import dev.pantograph.runtime.internal.device.Frame;
import java.util.ArrayList;
import java.util.List;

/**
 * A frame's storage on a GPU, and the launches of its call that may have met a bad index or
 * divisor. A kernel cannot throw, so each of those gets a buffer to report in. Reading that waits
 * for the device, and so is put off until the call has an effect, or ends.
 */
final class GpuMemory implements Backend.Memory {
  /** See {@link CPrinter#fail}. */
  private static final TensorType REPORT = TensorType.of(DType.INT32, 4);

  private record Pending(GpuArray report, List<Failure> failures, Frame frame) {}

  private final GpuDevice device;
  private final List<Pending> pending = new ArrayList<>();

  GpuMemory(GpuDevice device) {
    this.device = device;
  }

  /** A buffer for one launch to report in. */
  Allocation watch(List<Failure> failures, Frame frame) {
    GpuArray report =
        GpuArray.filled(device.accelerator(), REPORT, HostArray.scalar(DType.INT32, 0));
    pending.add(new Pending(report, failures, frame));
    return report.memory;
  }

  @Override
  public void checkKernels() {
    try {
      pending.forEach(GpuMemory::check);
    } finally {
      pending.forEach(launch -> launch.report().memory.free());
      pending.clear();
    }
  }

  private static void check(Pending launch) {
    HostArray report = launch.report().onHost();
    if (report.getLong(0) != 0) {
      long detail = (report.getLong(3) << Integer.SIZE) | (report.getLong(2) & 0xFFFFFFFFL);
      throw launch.failures().get((int) report.getLong(1)).explain(detail, launch.frame()::size);
    }
  }

  @Override
  public Object borrow(DType dtype, int size) {
    return allocate(dtype, size);
  }

  @Override
  public void giveBack(DType dtype, Object storage) {
    ((Allocation) storage).free();
  }

  @Override
  public Object allocate(DType dtype, int size) {
    return device.accelerator().memory().allocate((long) size * ArrayBytes.width(dtype));
  }

  @Override
  public void copy(Object from, Object to, DType dtype, int size) {
    device
        .accelerator()
        .copy((Allocation) from, 0, (Allocation) to, 0, (long) size * ArrayBytes.width(dtype));
  }

  @Override
  public Object storageOf(Datum tensor) {
    return device.resident(tensor).memory;
  }

  @Override
  public Datum wrap(TensorType type, Object storage) {
    return GpuArray.wrap(device.accelerator(), type, (Allocation) storage);
  }

  @Override
  public Datum reshape(Datum tensor, Shape shape) {
    return Operations.reshaped(tensor, shape);
  }

  @Override
  public void endCall() {
    device.accelerator().flush();
  }
}
