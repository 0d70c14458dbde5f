package dev.pantograph.gpu.internal.device;

import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.rewrite.Preparation;
import dev.pantograph.compiler.internal.size.Conditions;
import dev.pantograph.compiler.internal.step.Plan;
import dev.pantograph.gpu.internal.driver.Accelerator;
import dev.pantograph.gpu.internal.driver.Capabilities;
import dev.pantograph.gpu.internal.driver.Driver;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.build.Region;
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
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.EagerOps;
import dev.pantograph.runtime.internal.device.Executable;
import dev.pantograph.runtime.internal.device.PlanRunner;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.runtime.internal.device.Regions;
import dev.pantograph.tracing.internal.dispatch.HostHandle;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One context's view of a GPU. The queue, the memory and the built kernels are the process's, so
 * its tensors outlive the context.
 */
public final class GpuDevice implements Device {
  /**
   * Enough for any GPU to hide its latencies, and few enough to leave each work item many
   * registers.
   */
  private static final int MAX_GROUP_SIZE = 256;

  /** Some drivers claim far more room for a kernel's arguments than any kernel could use well. */
  private static final int MAX_ARGUMENT_BYTES = 4096;

  private final DeviceName name;
  private final Capabilities info;
  private final Supplier<Accelerator> opener;
  private final Target target;
  private final EagerOps eagerOps = new EagerOps(this);
  private final Executable skip =
      new Executable(
          types ->
              compile(
                  Region.build(
                          types, (emitter, in) -> List.of(Operations.skip(in.get(0), in.get(1))))
                      .graph(),
                  types));
  private volatile @Nullable Accelerator opened;

  /** {@code opener} is asked when the device is first used. */
  public GpuDevice(int index, Capabilities info, Supplier<Accelerator> opener) {
    this.name = HostHandle.DEFAULT_DEVICE.overriddenBy(DeviceName.parse("GPU:" + index));
    this.info = info;
    this.opener = opener;
    this.target =
        Target.ofWorkGroups(
            Math.min(MAX_GROUP_SIZE, Integer.highestOneBit(info.maxGroupSize())),
            4 * info.computeUnits(),
            (int) Math.min(MAX_ARGUMENT_BYTES, info.maxParameterBytes()),
            info.hasDoubles());
  }

  Accelerator accelerator() {
    Accelerator known = opened;
    if (known == null) {
      known = opener.get();
      opened = known;
    }
    return known;
  }

  @Override
  public DeviceName name() {
    return name;
  }

  @Override
  public String description() {
    return info.description();
  }

  @Override
  public boolean isHost() {
    return false;
  }

  @Override
  public Target target() {
    return target;
  }

  @Override
  public void finish() {
    accelerator().finish();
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
    if (value instanceof GpuArray array) {
      return array.relayedTo(accelerator());
    }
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

  GpuArray allocate(TensorType type) {
    return GpuArray.allocate(accelerator(), type);
  }

  /** A generator's state after some draws. */
  Datum skip(Datum state, Datum draws) {
    return skip.run(List.of(state, draws)).get(0);
  }

  /** For an op that the planner turns into kernels. */
  Program planned(Op op, List<Datum> inputs) {
    return eagerOps.programFor(op, inputs);
  }

  Datum compute(Op op, List<Datum> inputs) {
    return eagerOps.run(op, inputs).get(0);
  }

  @Override
  public List<Datum> run(Op op, List<Datum> inputs, Site site) {
    try {
      return programFor(op, inputs, site).run(inputs);
    } catch (PantographException failure) {
      throw site.locate(failure);
    }
  }

  @Override
  public Program programFor(Op op, List<Datum> inputs, Site site) {
    return op.regions().isEmpty()
        ? Operations.programFor(this, op, inputs, site)
        : new Regions(op, this);
  }

  @Override
  public boolean reusesMemory() {
    return true;
  }

  @Override
  public void recycle(Datum result) {
    if (result instanceof GpuArray array) {
      array.memory.free();
    }
  }

  /** Only a built kernel can tell how many work items it may have in a group. */
  @Override
  public Program compile(Graph graph, List<ValueType> argumentTypes) {
    for (Target sized = target; ; ) {
      try {
        return new PlanRunner(
            Plan.of(
                Preparation.prepare(graph, argumentTypes, sized),
                sized,
                new Conditions(argumentTypes)),
            new GpuBackend(this, sized));
      } catch (Driver.GroupTooLarge refusal) {
        sized = sized.withGroupSize(Integer.highestOneBit(refusal.limit()));
      }
    }
  }

  @Override
  public long liveBytes() {
    return accelerator().memory().liveBytes();
  }

  @Override
  public int kernelCount() {
    return eagerOps.size();
  }

  @Override
  public void clearKernels() {
    eagerOps.clear();
  }

  @Override
  public void close() {
    Accelerator used = opened;
    if (used != null) {
      used.memory().trim();
    }
  }
}
