package dev.pantograph.runtime.internal.routing;

import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.runtime.internal.device.CompositeDevice;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.DeviceRef;
import dev.pantograph.runtime.internal.execution.Member;
import dev.pantograph.runtime.internal.execution.Run;
import dev.pantograph.runtime.internal.execution.Schedule;
import dev.pantograph.tracing.internal.dispatch.Lifetime;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.ScopedValue;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One call of a function that may span several devices. It frees what passed between the parts in
 * the memory of GPUs, and leaves its results there to the thread's tensor scope.
 */
final class ScheduledCall {
  private final Router router;
  private final @Nullable Member member;
  private final Run run;
  private final @Nullable Lifetime lifetime = Scope.current().lifetime();

  /** The scoped values that are inputs or results. */
  private final List<Map.Entry<ScopedValue, Datum>> borrowed = new ArrayList<>();

  ScheduledCall(Router router, @Nullable Member member) {
    this.router = router;
    this.member = member;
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
      for (Map.Entry<ScopedValue, Datum> loan : borrowed) {
        loan.getKey().giveBack(!succeeded || run.memory().isKept(loan.getValue()));
      }
    }
  }

  private List<Datum> open(List<TensorHandle> inputs) {
    List<Datum> arguments = new ArrayList<>(inputs.size());
    for (TensorHandle input : inputs) {
      if (input instanceof ScopedDeviceHandle resident) {
        arguments.add(borrow(resident.scoped()));
      } else {
        Handles.addData(input, member, arguments);
      }
    }
    return arguments;
  }

  private Datum borrow(ScopedValue scoped) {
    Datum value = scoped.borrow();
    borrowed.add(Map.entry(scoped, value));
    return value;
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
    if (lifetime != null && run.memory().claim(result)) {
      ScopedValue value = lifetime.own(result, device::recycle);
      // A later result may have the same memory.
      borrow(value);
      return new ScopedDeviceHandle(router, device, value);
    }
    run.memory().keep(result);
    return Handles.wrap(router, device, result);
  }
}
