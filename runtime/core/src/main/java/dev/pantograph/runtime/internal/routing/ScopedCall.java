package dev.pantograph.runtime.internal.routing;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.tracing.internal.dispatch.HostHandle;
import dev.pantograph.tracing.internal.dispatch.Lifetime;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.ScopedHandle;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One call on a CPU that has a tensor scope's results among its inputs, or gives such results. */
final class ScopedCall implements Program.Caller<Datum, TensorHandle> {
  private final Device device;
  private final @Nullable Lifetime lifetime = Scope.current().lifetime();

  /** Whether a result is new unless it has an input's memory, whatever the program can tell. */
  private final boolean computes;

  private final List<Datum> arguments = new ArrayList<>();

  /**
   * The scoped inputs and results, each with its memory, and the memory that other handles have
   * too.
   */
  private final List<Map.Entry<ScopedHandle, Object>> borrowed = new ArrayList<>();

  private final List<Object> shared = new ArrayList<>();

  private ScopedCall(Device device, boolean computes) {
    this.device = device;
    this.computes = computes;
  }

  static boolean isNeeded(List<TensorHandle> inputs) {
    boolean needed = Scope.current().lifetime() != null;
    for (int i = 0; i < inputs.size(); i++) {
      needed |= inputs.get(i) instanceof ScopedHandle;
    }
    return needed;
  }

  /**
   * Whether an op may refer to an input's memory after it has run, other than through a tensor that
   * it gives.
   */
  static boolean mayKeep(Op op) {
    return op == VariableOp.ASSIGN
        || op instanceof Opaque
        || op instanceof Collective
        || op.regions().stream().anyMatch(ScopedCall::mayKeepWithin);
  }

  static boolean mayKeep(Graph graph) {
    return mayKeepWithin(graph)
        || !graph.results().stream().allMatch(result -> result.type() instanceof TensorType);
  }

  private static boolean mayKeepWithin(Graph graph) {
    return graph.nodes().stream().anyMatch(node -> mayKeep(node.op()));
  }

  static List<TensorHandle> ofFunction(
      Device device, Program program, boolean keeps, List<TensorHandle> inputs) {
    return new ScopedCall(device, false).run(inputs, keeps, arguments -> program);
  }

  static List<TensorHandle> ofOp(Device device, Op op, List<TensorHandle> inputs, Site site) {
    boolean keeps = mayKeep(op) || op instanceof ListOp;
    try {
      return new ScopedCall(device, !keeps && !op.isStateful() && !(op instanceof Constant))
          .run(inputs, keeps, arguments -> device.programFor(op, arguments, site));
    } catch (PantographException failure) {
      throw site.locate(failure);
    }
  }

  private List<TensorHandle> run(
      List<TensorHandle> inputs, boolean keeps, Function<List<Datum>, Program> program) {
    try {
      for (TensorHandle input : inputs) {
        arguments.add(
            input instanceof ScopedHandle scoped && !keeps ? borrow(scoped) : input.fetch());
      }
      return program.apply(arguments).run(arguments, this);
    } finally {
      borrowed.forEach(loan -> loan.getKey().giveBack(shared.contains(loan.getValue())));
    }
  }

  private HostArray borrow(ScopedHandle handle) {
    HostArray value = handle.borrow();
    borrowed.add(Map.entry(handle, value.storage()));
    return value;
  }

  @Override
  public Datum open(Datum argument) {
    return argument;
  }

  @Override
  public TensorHandle wrap(Datum result, boolean fresh) {
    if (result instanceof HostArray array) {
      if (lifetime != null && (fresh || (computes && !isArgument(array)))) {
        ScopedHandle handle =
            lifetime.own(array, device.name(), fresh ? device::recycle : spent -> {});
        // A later result may have the same memory.
        borrow(handle);
        return handle;
      }
      shared.add(array.storage());
    }
    return new HostHandle(result, device.name());
  }

  private boolean isArgument(HostArray result) {
    return arguments.stream()
        .anyMatch(
            argument -> argument instanceof HostArray array && array.storage() == result.storage());
  }
}
