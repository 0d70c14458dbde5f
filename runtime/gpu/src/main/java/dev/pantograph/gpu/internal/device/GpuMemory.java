package dev.pantograph.gpu.internal.device;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.nest.Failure;
import dev.pantograph.gpu.internal.driver.Accelerator;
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
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A frame's storage on a GPU. A kernel cannot throw, so those that may meet a bad index or divisor
 * share one buffer to report in. Reading that waits for the device, and so is put off until the
 * call has an effect, or ends. A frame whose call failed is dropped, so the buffer is never reset.
 */
final class GpuMemory implements Backend.Memory {
  /** See {@link CPrinter#fail}. */
  private static final TensorType REPORT = TensorType.of(DType.INT32, 4);

  private final GpuDevice device;
  private final List<Failure> failures;
  private @Nullable GpuArray report;

  /** The frame, if a kernel may have reported since the last look. */
  private @Nullable Frame watched;

  /**
   * This call's copies of the few integers that stay on the host until a kernel reads them. The
   * collector may take those of a long loop's earlier turns.
   */
  private final Set<Allocation> uploads = Collections.newSetFromMap(new WeakHashMap<>());

  GpuMemory(GpuDevice device, List<Failure> failures) {
    this.device = device;
    this.failures = failures;
  }

  static GpuArray newReport(Accelerator accelerator) {
    return GpuArray.filled(accelerator, REPORT, HostArray.scalar(DType.INT32, 0));
  }

  /** The buffer for a launch to report in. */
  Allocation watch(Frame frame) {
    if (report == null) {
      report = newReport(device.accelerator());
    }
    watched = frame;
    return report.memory;
  }

  @Override
  public void checkKernels() {
    Frame frame = watched;
    if (frame == null) {
      return;
    }
    watched = null;
    HostArray said = requireNonNull(report).onHost();
    if (said.getLong(0) != 0) {
      long detail = (said.getLong(3) << Integer.SIZE) | (said.getLong(2) & 0xFFFFFFFFL);
      throw failures.get((int) said.getLong(1)).explain(detail, frame::size);
    }
  }

  @Override
  public boolean takesAllBack() {
    return true;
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
    GpuArray array = device.resident(tensor);
    if (array != tensor) {
      uploads.add(array.memory);
    }
    return array.memory;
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
    if (!uploads.isEmpty()) {
      uploads.forEach(Allocation::free);
      uploads.clear();
    }
    device.accelerator().flush();
  }
}
