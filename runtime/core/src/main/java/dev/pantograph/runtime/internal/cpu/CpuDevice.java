package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.rewrite.Preparation;
import dev.pantograph.compiler.internal.shape.Unpredictable;
import dev.pantograph.compiler.internal.size.Conditions;
import dev.pantograph.compiler.internal.step.Plan;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.ArgReduce;
import dev.pantograph.graph.internal.op.Broadcast;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Composite;
import dev.pantograph.graph.internal.op.Concat;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.Order;
import dev.pantograph.graph.internal.op.Pad;
import dev.pantograph.graph.internal.op.RandomDraw;
import dev.pantograph.graph.internal.op.Range;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Segment;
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
import dev.pantograph.runtime.internal.device.EagerOps;
import dev.pantograph.runtime.internal.device.Options;
import dev.pantograph.runtime.internal.device.PlanRunner;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.tracing.internal.dispatch.HostHandle;
import java.lang.ref.SoftReference;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One CPU device: its threads, and the kernels that it has compiled for eager ops. */
public final class CpuDevice implements Device {

  /** Below this many elements the interpreter is as fast, and compiles nothing. */
  private static final int MIN_COMPILED_SIZE = 256;

  /** The same for ops that the interpreter does fast, or that are planned for each result size. */
  private static final int MIN_COMPILED_MOVE = 1 << 14;

  private final DeviceName name;
  private final WorkerPool pool;
  private final boolean interpreted;
  private final Target target;
  private final SpentArrays spent = new SpentArrays();
  private final PackedWeights weights = new PackedWeights();
  private final EagerOps eagerOps = new EagerOps(this);
  private final Rehearsal rehearsal = new Rehearsal();

  /** Idle arenas, the last used first. The collector may take any of them back. */
  private final Deque<SoftReference<Arena>> arenas = new ArrayDeque<>();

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
    this.target = Hardware.target(pool.threads()).withFastMath(options.fastMath());
    if (!interpreted) {
      rehearsal.begin(this);
    }
  }

  Arena borrowArena() {
    synchronized (arenas) {
      while (!arenas.isEmpty()) {
        Arena arena = arenas.pop().get();
        if (arena != null) {
          return arena;
        }
      }
    }
    return new Arena();
  }

  void giveBack(Arena arena) {
    synchronized (arenas) {
      arenas.push(arena.reference);
    }
  }

  @Override
  public Target target() {
    return target;
  }

  PackedWeights weights() {
    return weights;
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
            interpreted ? "interpreted" : Hardware.hasVectors() ? "vector kernels" : "plain loops");
  }

  @Override
  public boolean isHost() {
    return true;
  }

  @Override
  public boolean supports(Op op, List<? extends Operand> inputs) {
    return !(op instanceof Collective collective)
        || (!interpreted && collective.kind().reduction() != null);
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
        : runnerOf(
            Preparation.prepare(graph, argumentTypes, target), new Conditions(argumentTypes));
  }

  private Program runnerOf(Graph prepared, Conditions conditions) {
    Plan plan = Plan.of(RowWrites.rewrite(prepared, this), target, conditions);
    Program small = SmallPlanRunner.of(plan, this);
    return small != null ? small : new PlanRunner(plan, new CpuBackend(this));
  }

  @Override
  public @Nullable Program compileGeneric(Graph graph, Conditions conditions) {
    try {
      return interpreted
          ? null
          : runnerOf(Preparation.prepareOpen(graph, target, conditions), conditions);
    } catch (Unpredictable | PantographException | ArithmeticException e) {
      return null;
    }
  }

  @Override
  public List<Datum> run(Op op, List<Datum> inputs, Site site) {
    try {
      return interpreted || !isWorthCompiling(op, inputs)
          ? Interpreter.run(op, inputs, site)
          : eagerOps.run(op, inputs);
    } catch (PantographException failure) {
      throw site.locate(failure);
    }
  }

  @Override
  public Program programFor(Op op, List<Datum> inputs, Site site) {
    return interpreted || !isWorthCompiling(op, inputs)
        ? arguments -> Interpreter.run(op, arguments, site)
        : eagerOps.programFor(op, inputs);
  }

  @Override
  public void recycle(Datum result) {
    spent.add((HostArray) result);
  }

  SpentArrays spent() {
    return spent;
  }

  private static boolean isWorthCompiling(Op op, List<Datum> inputs) {
    int largest = 0;
    for (Datum input : inputs) {
      if (input instanceof HostArray array) {
        if (array.size() == 0 || array.dtype() == DType.STRING) {
          return false;
        }
        largest = Math.max(largest, array.size());
      }
    }
    if (op instanceof Gather
        || op instanceof Slice
        || op instanceof Pad
        || op instanceof Concat
        || op instanceof Broadcast
        || op instanceof Range) {
      return resultSize(op, inputs) >= MIN_COMPILED_MOVE;
    }
    if (op instanceof Segment || op instanceof RandomDraw) {
      long size = resultSize(op, inputs);
      return size > 0 && Math.max(size, largest) >= MIN_COMPILED_MOVE / 8;
    }
    return largest >= MIN_COMPILED_SIZE
        && (op instanceof Elementwise
            || op instanceof Reduce
            || op instanceof MatMul
            || op instanceof Convolution
            || op instanceof Composite
            || op instanceof Transpose
            || op instanceof Scatter
            || op instanceof ArgReduce
            || op instanceof Cumulative
            || op instanceof Order
            || (op instanceof Opaque opaque && opaque.kernel().isFormula())
            || op == VariableOp.ASSIGN_ADD
            || op == VariableOp.ASSIGN_SUB);
  }

  private static long resultSize(Op op, List<Datum> inputs) {
    return ((TensorType) op.infer(inputs).get(0)).shape().elementCount();
  }

  @Override
  public int kernelCount() {
    return eagerOps.size();
  }

  @Override
  public void clearKernels() {
    eagerOps.clear();
    weights.clear();
    spent.clear();
  }

  @Override
  public void close() {
    rehearsal.await();
    pool.close();
    synchronized (arenas) {
      arenas.clear();
    }
    Warmer.suspend();
  }
}
