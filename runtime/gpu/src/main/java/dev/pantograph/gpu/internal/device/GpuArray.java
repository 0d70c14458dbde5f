package dev.pantograph.gpu.internal.device;

import dev.pantograph.gpu.internal.driver.Accelerator;
import dev.pantograph.gpu.internal.driver.Allocation;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.DeviceDatum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import org.jspecify.annotations.Nullable;

/**
 * A tensor in a GPU's memory. It is never empty. Whoever allocates one fills it; once it is handed
 * on, nobody writes to it.
 */
final class GpuArray implements DeviceDatum {
  final Accelerator accelerator;
  final Allocation memory;
  private final TensorType type;

  /** The same values on the host, for a small constant that an op may need there too. */
  private final @Nullable HostArray known;

  private GpuArray(
      Accelerator accelerator, Allocation memory, TensorType type, @Nullable HostArray known) {
    this.accelerator = accelerator;
    this.memory = memory;
    this.type = type;
    this.known = known;
  }

  static GpuArray allocate(Accelerator accelerator, TensorType type) {
    return new GpuArray(
        accelerator,
        accelerator
            .memory()
            .allocate((long) HostArray.sizeOf(type) * ArrayBytes.width(type.dtype())),
        type,
        null);
  }

  static GpuArray wrap(Accelerator accelerator, TensorType type, Allocation memory) {
    return new GpuArray(accelerator, memory, type, null);
  }

  static GpuArray filled(Accelerator accelerator, TensorType type, HostArray element) {
    GpuArray array = allocate(accelerator, type);
    accelerator.fill(element, HostArray.sizeOf(type), array.memory);
    return array;
  }

  /** A lone element travels within its command. */
  static GpuArray upload(Accelerator accelerator, HostArray values) {
    GpuArray array =
        values.size() == 1
            ? filled(accelerator, values.type(), values)
            : allocate(accelerator, values.type());
    if (values.size() > 1) {
      accelerator.upload(values, array.memory);
    }
    return values.size() <= Operand.MAX_INTEGERS && !values.dtype().isFloating()
        ? new GpuArray(accelerator, array.memory, array.type, values.copy())
        : array;
  }

  /** A tensor in a device's memory, if it can be there at all. */
  static Datum residentIfPossible(Accelerator accelerator, Datum tensor) {
    return tensor instanceof HostArray array && array.dtype() != DType.STRING && array.size() > 0
        ? upload(accelerator, array)
        : tensor;
  }

  /** A copy on another device. */
  GpuArray relayedTo(Accelerator target) {
    if (known != null) {
      return upload(target, known);
    }
    GpuArray copy = allocate(target, type);
    accelerator.relay(memory, target, copy.memory, bytes());
    return copy;
  }

  @Override
  public Object storage() {
    return memory;
  }

  /** For whatever holds on to a value after the op that was given it. */
  static Datum pinned(Datum value) {
    if (value instanceof GpuArray array) {
      array.memory.pin();
    }
    return value;
  }

  @Override
  public boolean isPinned() {
    return memory.isPinned();
  }

  GpuArray reshaped(Shape shape) {
    return new GpuArray(
        accelerator, memory, type.with(shape), known == null ? null : known.reshaped(shape));
  }

  long bytes() {
    return type.shape().elementCount() * ArrayBytes.width(type.dtype());
  }

  @Override
  public TensorType type() {
    return type;
  }

  @Override
  public @Nullable HostArray constant() {
    return known;
  }

  @Override
  public HostArray onHost() {
    return known != null ? known : accelerator.download(memory, type);
  }
}
