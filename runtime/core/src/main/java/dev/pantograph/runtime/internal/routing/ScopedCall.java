package dev.pantograph.runtime.internal.routing;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.DeviceDatum;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.InputRetention;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.ScopedHandle;
import dev.pantograph.tracing.internal.dispatch.ScopedValue;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.Function;

/**
 * One call on one device, which keeps track of who has which memory. That is needed where a tensor
 * scope has some of the inputs or gets the results, and on a GPU, to free the inputs that were
 * copied there.
 */
final class ScopedCall implements Program.Caller<Datum, TensorHandle> {
  private final Router router;
  private final Device device;
  private final ScopeLedger ledger;

  /** Whether a result is new unless it has an input's memory, whatever the program can tell. */
  private final boolean computes;

  private final List<Datum> arguments = new ArrayList<>();

  /** The memory that handles of no scope have too. */
  private final List<Object> shared = new ArrayList<>();

  /** The copies that were made of inputs from elsewhere, which nothing else refers to yet. */
  private final IdentityHashMap<Datum, Datum> copies = new IdentityHashMap<>(2);

  private ScopedCall(Router router, Device device, boolean computes) {
    this.router = router;
    this.device = device;
    this.computes = computes;
    ledger = new ScopeLedger(router);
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
    if (op == Identity.COPY
        && inputs.get(0) instanceof ScopedDeviceHandle same
        && same.location == device
        && same.scoped().endsWith(Scope.current().lifetime())) {
      // Packing and unpacking make such copies, which would otherwise pin the memory.
      return List.of(new ScopedDeviceHandle(router, device, same.scoped()));
    }
    boolean keeps = InputRetention.mayKeep(op);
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
        Datum value = scoped != null && !keeps ? ledger.borrow(scoped) : Handles.datum(input);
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
      ledger.giveBack(value -> shared.contains(value.storage()));
    }
  }

  @Override
  public Datum open(Datum argument) {
    return argument;
  }

  /** A small tensor that a GPU leaves on the host has no memory worth reusing. */
  @Override
  public TensorHandle wrap(Datum result, boolean fresh) {
    if (ledger.isInScope()
        && result.type() instanceof TensorType
        && (device.isHost() || result instanceof DeviceDatum)) {
      boolean alone =
          fresh
              || (computes && copies.values().removeIf(copy -> copy.storage() == result.storage()));
      if (alone || (computes && !isArgument(result))) {
        return ledger.own(device, result, alone ? device::recycle : spent -> {});
      }
    }
    shared.add(result.storage());
    return Handles.wrap(router, device, result);
  }

  private boolean isArgument(Datum result) {
    return arguments.stream().anyMatch(argument -> argument.storage() == result.storage());
  }
}
