package dev.pantograph.runtime.internal.routing;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.DeviceDatum;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.runtime.internal.execution.InputRetention;
import dev.pantograph.tracing.internal.dispatch.Lifetime;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.ScopedHandle;
import dev.pantograph.tracing.internal.dispatch.ScopedValue;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One call on one device, which keeps track of who has which memory. That is needed where a tensor
 * scope has some of the inputs or gets the results, and on a GPU, to free the inputs that were
 * copied there.
 */
final class ScopedCall implements Program.Caller<Datum, TensorHandle> {
  private final Router router;
  private final Device device;
  private final @Nullable Lifetime lifetime = Scope.current().lifetime();

  /** Whether a result is new unless it has an input's memory, whatever the program can tell. */
  private final boolean computes;

  private final List<Datum> arguments = new ArrayList<>();

  /**
   * The scoped inputs and results, each with its memory, and the memory that other handles have
   * too.
   */
  private final List<Map.Entry<ScopedValue, Object>> borrowed = new ArrayList<>();

  private final List<Object> shared = new ArrayList<>();

  /** The copies that were made of inputs from elsewhere, which nothing else refers to yet. */
  private final IdentityHashMap<Datum, Datum> copies = new IdentityHashMap<>(2);

  private ScopedCall(Router router, Device device, boolean computes) {
    this.router = router;
    this.device = device;
    this.computes = computes;
  }

  /** For inputs that a device could take by other means too. */
  static boolean suits(Device device, List<TensorHandle> inputs) {
    if (!device.isHost()) {
      return device.reusesMemory() && Handles.areReady(inputs);
    }
    boolean needed = Scope.current().lifetime() != null;
    for (int i = 0; i < inputs.size(); i++) {
      needed |= inputs.get(i) instanceof ScopedHandle;
    }
    return needed && Handles.areOnHost(inputs);
  }

  static List<TensorHandle> ofFunction(
      Router router, Device device, Program program, boolean keeps, List<TensorHandle> inputs) {
    return new ScopedCall(router, device, false).run(inputs, keeps, arguments -> program);
  }

  static List<TensorHandle> ofOp(
      Router router, Device device, Op op, List<TensorHandle> inputs, Site site) {
    boolean keeps = InputRetention.mayKeep(op) || op instanceof ListOp;
    try {
      return new ScopedCall(router, device, !keeps && !op.isStateful() && !(op instanceof Constant))
          .run(inputs, keeps, arguments -> device.programFor(op, arguments, site));
    } catch (PantographException failure) {
      throw site.locate(failure);
    }
  }

  private List<TensorHandle> run(
      List<TensorHandle> inputs, boolean keeps, Function<List<Datum>, Program> program) {
    try {
      for (TensorHandle input : inputs) {
        ScopedValue scoped = input.scoped();
        Datum value = scoped != null && !keeps ? borrow(scoped) : Handles.datum(input);
        arguments.add(device.holds(value) ? value : copies.computeIfAbsent(value, device::receive));
      }
      List<TensorHandle> results = program.apply(arguments).run(arguments, this);
      for (Datum copy : copies.values()) {
        if (!keeps && !shared.contains(copy.storage())) {
          device.recycle(copy);
        }
      }
      return results;
    } finally {
      borrowed.forEach(loan -> loan.getKey().giveBack(shared.contains(loan.getValue())));
    }
  }

  private Datum borrow(ScopedValue scoped) {
    Datum value = scoped.borrow();
    borrowed.add(Map.entry(scoped, value.storage()));
    return value;
  }

  @Override
  public Datum open(Datum argument) {
    return argument;
  }

  /** A small tensor that a GPU leaves on the host has no memory worth reusing. */
  @Override
  public TensorHandle wrap(Datum result, boolean fresh) {
    if (lifetime != null
        && result.type() instanceof TensorType
        && (device.isHost() || result instanceof DeviceDatum)) {
      boolean alone =
          fresh
              || (computes && copies.values().removeIf(copy -> copy.storage() == result.storage()));
      if (alone || (computes && !isArgument(result))) {
        ScopedValue value = lifetime.own(result, alone ? device::recycle : spent -> {});
        // A later result may have the same memory.
        borrow(value);
        return device.isHost()
            ? new ScopedHandle(value, device.name())
            : new ScopedDeviceHandle(router, device, value);
      }
    }
    shared.add(result.storage());
    return Handles.wrap(router, device, result);
  }

  private boolean isArgument(Datum result) {
    return arguments.stream().anyMatch(argument -> argument.storage() == result.storage());
  }
}
