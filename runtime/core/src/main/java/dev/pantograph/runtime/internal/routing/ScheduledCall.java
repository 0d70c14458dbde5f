package dev.pantograph.runtime.internal.routing;

import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.runtime.internal.device.CompositeDevice;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.DeviceRef;
import dev.pantograph.runtime.internal.execution.Member;
import dev.pantograph.runtime.internal.execution.Run;
import dev.pantograph.runtime.internal.execution.Schedule;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One call of a function that may span several devices. It frees what passed between the parts in
 * the memory of GPUs, and leaves its results there to the thread's tensor scope.
 */
final class ScheduledCall {
  private final Router router;
  private final @Nullable Member member;
  private final Run run;
  private final ScopeLedger ledger;

  ScheduledCall(Router router, @Nullable Member member) {
    this.router = router;
    this.member = member;
    ledger = new ScopeLedger(router);
    run = new Run(router.services(), member);
  }

  List<TensorHandle> run(Schedule schedule, List<TensorHandle> inputs, List<DeviceRef> locations) {
    boolean succeeded = false;
    try {
      Iterator<Datum> values = schedule.run(open(inputs), run).iterator();
      List<TensorHandle> results = new ArrayList<>(locations.size());
      for (DeviceRef location : locations) {
        results.add(wrap(location, values));
      }
      run.memory().freeTheRest();
      succeeded = true;
      return Collections.unmodifiableList(results);
    } finally {
      ledger.giveBack(succeeded ? run.memory()::isKept : value -> true);
    }
  }

  private List<Datum> open(List<TensorHandle> inputs) {
    List<Datum> arguments = new ArrayList<>(inputs.size());
    for (TensorHandle input : inputs) {
      if (input instanceof ScopedDeviceHandle resident) {
        arguments.add(ledger.borrow(resident.scoped()));
      } else {
        Handles.addData(input, member, arguments);
      }
    }
    return arguments;
  }

  private TensorHandle wrap(DeviceRef location, Iterator<Datum> values) {
    if (location instanceof CompositeDevice composite) {
      return new PackedHandle(
          router,
          composite,
          composite.devices().stream().map(device -> wrap(device, values)).toList());
    }
    Device device = (Device) location;
    Datum result = run.receive(device, values.next());
    if (ledger.isInScope() && run.memory().claim(result)) {
      return ledger.own(device, result, device::recycle);
    }
    run.memory().keep(result);
    return Handles.wrap(router, device, result);
  }
}
