package dev.pantograph.runtime.internal.routing;

import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.tracing.internal.dispatch.HostHandle;
import dev.pantograph.tracing.internal.dispatch.Lifetime;
import dev.pantograph.tracing.internal.dispatch.ScopedHandle;
import dev.pantograph.tracing.internal.dispatch.ScopedValue;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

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

  /** For one call, whose fresh results are to end with a lifetime if there is one. */
  Program.Caller<TensorHandle, TensorHandle> within(@Nullable Lifetime lifetime) {
    return lifetime == null ? this : new InScope(this, lifetime, new ArrayList<>(1));
  }

  private record InScope(HostCalls calls, Lifetime lifetime, List<ScopedValue> owned)
      implements Program.Caller<TensorHandle, TensorHandle> {
    @Override
    public Datum open(TensorHandle argument) {
      return calls.open(argument);
    }

    @Override
    public TensorHandle wrap(Datum result, boolean fresh) {
      if (fresh && result.type() instanceof TensorType) {
        ScopedValue value = lifetime.own(result, calls.device()::recycle);
        owned.add(value);
        return new ScopedHandle(value, calls.device().name());
      }
      owned.forEach(earlier -> earlier.pinIfSharedWith(result));
      return calls.wrap(result, fresh);
    }
  }
}
