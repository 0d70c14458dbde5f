package dev.pantograph.opencl.internal.device;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.RandomDraw;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.HostList;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.opencl.internal.driver.Accelerator;
import dev.pantograph.opencl.internal.driver.DeviceInfo;
import dev.pantograph.opencl.internal.driver.Inventory;
import dev.pantograph.opencl.internal.source.FusedKernel;
import dev.pantograph.opencl.internal.source.Geometry;
import dev.pantograph.opencl.internal.source.KernelCode;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.Executable;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.runtime.internal.device.RecentlyUsed;
import dev.pantograph.runtime.internal.device.Regions;
import dev.pantograph.runtime.internal.loop.KernelBuilder;
import dev.pantograph.runtime.internal.plan.Abilities;
import dev.pantograph.runtime.internal.plan.Layout;
import dev.pantograph.runtime.internal.plan.Plan;
import dev.pantograph.tracing.internal.dispatch.HostHandle;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One context's view of an OpenCL device. The queue, the memory and the built kernels are the
 * process's, so its tensors outlive the context.
 */
public final class GpuDevice implements Device {
  private static final int EAGER_OPS = 256;
  private static final int COPIES = 1024;

  /** OpenCL promises only this many bytes of arguments, and a task can bring three buffers. */
  private static final int FEW_PARAMETER_BYTES = 1024;

  private record Copy(DType dtype, Layout from, Layout to) {}

  private final DeviceName name;
  private final DeviceInfo info;
  private final Geometry geometry;
  private final Abilities abilities;
  private final RecentlyUsed<Op, Executable> eagerOps = new RecentlyUsed<>(EAGER_OPS);
  private final RecentlyUsed<Copy, KernelCode> copies = new RecentlyUsed<>(COPIES);
  private volatile @Nullable Accelerator opened;

  GpuDevice(int index, DeviceInfo info) {
    this.name = HostHandle.DEFAULT_DEVICE.overriddenBy(DeviceName.parse("GPU:" + index));
    this.info = info;
    this.geometry = Geometry.of(info.maxGroupSize(), info.computeUnits());
    Set<DType> numeric = EnumSet.complementOf(EnumSet.of(DType.STRING));
    this.abilities =
        new Abilities(
            numeric,
            numeric,
            info.maxParameterBytes() <= FEW_PARAMETER_BYTES ? 32 : 96,
            false,
            false,
            true,
            false,
            (op, inputs) -> null);
  }

  Accelerator accelerator() {
    Accelerator known = opened;
    if (known == null) {
      known = Inventory.get().open(info);
      opened = known;
    }
    return known;
  }

  Geometry geometry() {
    return geometry;
  }

  @Override
  public DeviceName name() {
    return name;
  }

  @Override
  public String description() {
    return info.toString();
  }

  @Override
  public boolean isHost() {
    return false;
  }

  @Override
  public Abilities abilities() {
    return abilities;
  }

  @Override
  public boolean supports(Op op, List<? extends Operand> inputs) {
    if (op instanceof Collective) {
      return false;
    }
    boolean makesDoubles =
        (op instanceof Cast cast && cast.to() == DType.FLOAT64)
            || (op instanceof RandomDraw draw && draw.dtype() == DType.FLOAT64);
    boolean onlyMoves = op instanceof Identity || op == VariableOp.READ || op == VariableOp.ASSIGN;
    return info.hasDoubles()
        || onlyMoves
        || !(makesDoubles
            || inputs.stream()
                .anyMatch(
                    input ->
                        input.type() instanceof TensorType type && type.dtype() == DType.FLOAT64));
  }

  @Override
  public boolean holds(Datum value) {
    if (value instanceof HostArray array) {
      return staysOnHost(array.type());
    }
    Accelerator owner =
        value instanceof GpuArray array
            ? array.accelerator
            : value instanceof GpuVariable variable
                ? variable.accelerator
                : value instanceof GpuList list ? list.accelerator() : null;
    return owner == accelerator();
  }

  /**
   * Strings and empty tensors have no buffer. What may be a size is uploaded only when a kernel
   * reads it.
   */
  static boolean staysOnHost(TensorType type) {
    return type.dtype() == DType.STRING || type.shape().elementCount() == 0 || maybeSizes(type);
  }

  static boolean maybeSizes(TensorType type) {
    return (type.dtype() == DType.INT64
            || type.dtype() == DType.INT32
            || type.dtype() == DType.BOOL)
        && type.shape().rank() <= 1
        && type.shape().elementCount() <= Operand.MAX_INTEGERS;
  }

  @Override
  public Datum copyIn(Datum value) {
    Datum host = value.onHost();
    return host instanceof HostList list
        ? new GpuList(accelerator(), list)
        : holds(host) ? host : resident(host);
  }

  /** A tensor that is not empty, in memory that a kernel can read. */
  GpuArray resident(Datum tensor) {
    return tensor instanceof GpuArray array
        ? array
        : GpuArray.upload(accelerator(), (HostArray) tensor);
  }

  /** The same if the tensor can be there at all. */
  Datum residentIfPossible(Datum tensor) {
    return tensor instanceof HostArray array && (array.dtype() == DType.STRING || array.size() == 0)
        ? tensor
        : resident(tensor);
  }

  GpuArray allocate(TensorType type) {
    return GpuArray.allocate(accelerator(), type);
  }

  /** Copies between two layouts with the same axes. */
  void copy(GpuArray source, Layout from, GpuArray target, Layout to) {
    KernelCode code =
        copies.get(
            new Copy(source.type().dtype(), from, to),
            key ->
                FusedKernel.print(KernelBuilder.copy(key.dtype(), from, to), false, geometry)
                    .code());
    accelerator().launch(code, List.of(source.memory, target.memory));
  }

  /** Runs an op that the planner turns into kernels. */
  Datum compute(Op op, List<Datum> inputs) {
    return eagerOps.get(op, key -> Executable.of(op, this)).run(inputs).get(0);
  }

  @Override
  public List<Datum> run(Op op, List<Datum> inputs, Site site) {
    try {
      Faults faults = new Faults(accelerator());
      List<Datum> results =
          op.regions().isEmpty()
              ? Operations.run(this, op, inputs, faults, site)
              : new Regions(op, this).run(inputs);
      faults.check();
      accelerator().flush();
      return results;
    } catch (PantographException failure) {
      throw site.locate(failure);
    }
  }

  @Override
  public Program compile(Graph graph, List<ValueType> argumentTypes) {
    return new GpuProgram(Plan.of(graph, argumentTypes, abilities), this);
  }

  @Override
  public long liveBytes() {
    return accelerator().memory().liveBytes();
  }

  @Override
  public int kernelCount() {
    return eagerOps.values().stream().mapToInt(Executable::size).sum();
  }

  @Override
  public void clearKernels() {
    eagerOps.clear();
    copies.clear();
  }

  @Override
  public void close() {
    Accelerator used = opened;
    if (used != null) {
      used.memory().trim();
    }
  }
}
