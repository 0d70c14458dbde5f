package dev.pantograph.runtime.internal.routing;

import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.tracing.internal.dispatch.HostHandle;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;

/**
 * Takes handles to a program on a CPU, and its results back. It has nothing to copy, and so makes
 * no list of values.
 */
record HostCalls(Device device) implements Program.Caller<TensorHandle, TensorHandle> {
  @Override
  public Datum open(TensorHandle argument) {
    return argument.fetch();
  }

  @Override
  public TensorHandle wrap(Datum result, boolean fresh) {
    return new HostHandle(result, device.name());
  }
}
