package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.device.Backend;
import dev.pantograph.runtime.internal.device.Frame;
import org.jspecify.annotations.Nullable;

/** A frame's storage on the Java heap. It borrows an arena when a call first needs one. */
final class HeapMemory implements Backend.Memory {
  private final CpuDevice device;
  private @Nullable Arena arena;

  /** Whether this call has told the device's threads to stand by. */
  private boolean engaged;

  HeapMemory(CpuDevice device) {
    this.device = device;
  }

  private Arena arena() {
    if (arena == null) {
      arena = device.borrowArena();
    }
    return arena;
  }

  static int threads(Frame frame) {
    return ((HeapMemory) frame.memory()).device.pool().threads();
  }

  /** Shares a job among the device's threads. */
  static void run(Frame frame, int tasks, WorkerPool.Job job) {
    HeapMemory memory = (HeapMemory) frame.memory();
    WorkerPool pool = memory.device.pool();
    memory.engaged |= tasks > 1 && pool.engage();
    if (memory.arena == null) {
      pool.run(tasks, job);
    } else {
      memory.arena.outputs.runBeside(pool, tasks, job);
    }
  }

  @Override
  public Object borrow(DType dtype, int size) {
    return arena().borrow(dtype, size);
  }

  @Override
  public void giveBack(DType dtype, Object storage) {
    arena().giveBack(dtype, storage);
  }

  @Override
  public Object allocate(DType dtype, int size) {
    Object spent = device.spent().take(dtype, size);
    return spent != null
        ? spent
        : PreallocatedOutputs.suits(size)
            ? arena().outputs.take(dtype, size)
            : HostArray.allocate(dtype, size);
  }

  @Override
  public void copy(Object from, Object to, DType dtype, int size) {
    System.arraycopy(from, 0, to, 0, size);
  }

  @Override
  public Object duplicate(Object from, DType dtype, int size) {
    Object spent = device.spent().take(dtype, size);
    if (spent == null) {
      return HostArray.copyOf(from, dtype, size);
    }
    copy(from, spent, dtype, size);
    return spent;
  }

  @Override
  public Object storageOf(Datum tensor) {
    return ((HostArray) tensor).storage();
  }

  @Override
  public Datum wrap(TensorType type, Object storage) {
    return HostArray.wrap(type, storage);
  }

  @Override
  public Datum reshape(Datum tensor, Shape shape) {
    return ((HostArray) tensor).reshaped(shape);
  }

  @Override
  public void endCall() {
    if (engaged) {
      engaged = false;
      device.pool().dismiss();
    }
    if (arena != null) {
      arena.outputs.endCall();
      device.giveBack(arena);
      arena = null;
    }
  }
}
