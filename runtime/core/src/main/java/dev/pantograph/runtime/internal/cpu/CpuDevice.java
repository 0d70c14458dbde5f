package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Composite;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.op.Transpose;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.DeviceDatum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.codegen.Hardware;
import dev.pantograph.runtime.internal.codegen.Warmer;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.Executable;
import dev.pantograph.runtime.internal.device.Options;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.runtime.internal.device.RecentlyUsed;
import dev.pantograph.tracing.internal.dispatch.HostHandle;
import java.util.List;
import java.util.stream.Stream;

/** One CPU device: its threads, and the kernels that it has compiled for eager ops. */
public final class CpuDevice implements Device {
  private static final int EAGER_OPS = 256;

  /** Below this many elements the interpreter is as fast, and compiles nothing. */
  private static final int MIN_COMPILED_SIZE = 256;

  /**
   * The same for an {@link IndexedOp}, which is lowered anew each time. The interpreter copies
   * fast.
   */
  private static final int MIN_LOWERED_SIZE = 1024;

  private final DeviceName name;
  private final WorkerPool pool;
  private final boolean interpreted;
  private final RecentlyUsed<Op, Executable> eagerOps = new RecentlyUsed<>(EAGER_OPS);

  public CpuDevice(int index, Options options) {
    this.name =
        index == 0
            ? HostHandle.DEFAULT_DEVICE
            : HostHandle.DEFAULT_DEVICE.overriddenBy(DeviceName.parse("CPU:" + index));
    this.pool =
        new WorkerPool(
            options.threadsPerDevice() > 0
                ? options.threadsPerDevice()
                : Math.max(1, Runtime.getRuntime().availableProcessors() / options.cpuDevices()));
    this.interpreted = options.interpreted();
  }

  WorkerPool pool() {
    return pool;
  }

  @Override
  public DeviceName name() {
    return name;
  }

  @Override
  public String description() {
    return "%d thread%s, %s"
        .formatted(
            pool.threads(),
            pool.threads() == 1 ? "" : "s",
            interpreted ? "interpreted" : Hardware.HAS_VECTORS ? "vector kernels" : "plain loops");
  }

  @Override
  public boolean isHost() {
    return true;
  }

  @Override
  public boolean supports(Op op, List<? extends Operand> inputs) {
    return !(op instanceof Collective);
  }

  @Override
  public boolean holds(Datum value) {
    return value instanceof HostArray || !(value instanceof DeviceDatum);
  }

  @Override
  public Datum copyIn(Datum value) {
    return value.onHost();
  }

  @Override
  public Program compile(Graph graph, List<ValueType> argumentTypes) {
    return interpreted
        ? arguments -> Interpreter.run(graph, arguments)
        : new CompiledProgram(graph, argumentTypes, this);
  }

  @Override
  public List<Datum> run(Op op, List<Datum> inputs, Site site) {
    if (!interpreted && IndexedOp.isIndexed(op)) {
      return runIndexed(op, inputs, site);
    }
    if (interpreted || !isWorthCompiling(op, inputs)) {
      return Interpreter.run(op, inputs, site);
    }
    try {
      return eagerOps.get(op, key -> Executable.of(op, this)).run(inputs);
    } catch (PantographException failure) {
      throw site.locate(failure);
    }
  }

  /** It needs no plan, so a size that depends on data costs nothing. */
  private List<Datum> runIndexed(Op op, List<Datum> inputs, Site site) {
    List<ValueType> types = Operand.typesOf(inputs);
    HostArray result;
    try {
      List<ValueType> results = op.infer(inputs);
      if (!IndexedOp.suits(op, types, results)
          || !isWorthLowering(op, (TensorType) types.get(0), (TensorType) results.get(0))) {
        return Interpreter.run(op, inputs, Site.NONE);
      }
      result = HostArray.zeros((TensorType) results.get(0));
    } catch (PantographException failure) {
      throw site.locate(failure);
    }
    Object[] arrays =
        Stream.concat(inputs.stream(), Stream.of(result))
            .map(each -> ((HostArray) each).storage())
            .toArray();
    if (!IndexedOp.of(op, types, result.type(), pool).run(arrays)) {
      throw IndexedOp.explain(op, inputs, site);
    }
    return List.of(result);
  }

  private static boolean isWorthLowering(Op op, TensorType x, TensorType result) {
    boolean copies = op instanceof Gather || op instanceof Slice;
    return copies
        ? HostArray.sizeOf(result) >= 16 * MIN_LOWERED_SIZE
        : Math.max(HostArray.sizeOf(x), HostArray.sizeOf(result)) >= MIN_LOWERED_SIZE;
  }

  private static boolean isWorthCompiling(Op op, List<Datum> inputs) {
    boolean hasKernel =
        op instanceof Elementwise
            || op instanceof Reduce
            || op instanceof MatMul
            || op instanceof Convolution
            || op instanceof Composite
            || op instanceof Transpose
            || op == VariableOp.ASSIGN_ADD
            || op == VariableOp.ASSIGN_SUB;
    return hasKernel
        && inputs.stream()
            .anyMatch(
                input -> input instanceof HostArray array && array.size() >= MIN_COMPILED_SIZE);
  }

  @Override
  public int kernelCount() {
    return eagerOps.values().stream().mapToInt(Executable::size).sum();
  }

  @Override
  public void clearKernels() {
    eagerOps.clear();
  }

  @Override
  public void close() {
    pool.close();
    Warmer.suspend();
  }
}
