package dev.pantograph.runtime.internal.routing;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.device.CompositeDevice;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.DeviceRef;
import dev.pantograph.runtime.internal.placement.DeviceSet;
import dev.pantograph.runtime.internal.placement.Placement;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One op on real devices. It goes straight to its device, unless it needs what only a function has:
 * placement of its own, or a host to drive it.
 */
record EagerOp(Op op) implements Work {
  @Override
  public Graph lower(List<ValueType> types) {
    return Region.of(op, types);
  }

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    return op.infer(inputs);
  }

  @Override
  public List<? extends DeviceRef> locate(
      Binding binding, List<TensorHandle> inputs, Site site, int results) {
    List<@Nullable DeviceRef> locations = binding.router().locate(inputs);
    return needsFunction(binding.router(), locations, site)
        ? binding.router().compiledFor(op).locate(binding, inputs, site, results)
        : Collections.nCopies(results, choose(binding, inputs, locations, site));
  }

  @Override
  public List<TensorHandle> run(Binding binding, List<TensorHandle> inputs, Site site) {
    Router router = binding.router();
    List<@Nullable DeviceRef> locations = router.locate(inputs);
    if (needsFunction(router, locations, site)) {
      try {
        return router.compiledFor(op).run(binding, inputs, site);
      } catch (PantographException failure) {
        throw site.locate(failure);
      }
    }
    Device device = choose(binding, inputs, locations, site);
    if (ScopedCall.suits(device, inputs)) {
      return ScopedCall.ofOp(router, device, op, inputs, site);
    }
    List<Datum> data = Handles.data(inputs, binding.member());
    data.replaceAll(device::receive);
    List<TensorHandle> results = new ArrayList<>(1);
    for (Datum result : device.run(op, data, site)) {
      results.add(Handles.wrap(router, device, result));
    }
    return results;
  }

  private boolean needsFunction(Router router, List<@Nullable DeviceRef> locations, Site site) {
    boolean packed = router.devices().compositeFor(site.device()) != null;
    for (DeviceRef location : locations) {
      packed |= location instanceof CompositeDevice;
    }
    // Compiling a constant would gain nothing, and keep it in the cache.
    return packed
        || op instanceof Collective
        || !op.regions().isEmpty()
        || ((router.options().opsAsFunctions() || router.options().checkNans())
            && !(op instanceof Constant));
  }

  private Device choose(
      Binding binding, List<TensorHandle> inputs, List<@Nullable DeviceRef> locations, Site site) {
    DeviceSet devices = binding.router().devices();
    Device device = devices.choose(op, inputs, locations, site, devices.host());
    for (int i = 0; i < inputs.size() && !(op instanceof Identity); i++) {
      if (locations.get(i) instanceof Device from && from != device) {
        Policies.enforce(
            binding.policy(), new Placement.Copy(inputs.get(i).type(), from, device, op));
      }
    }
    return device;
  }
}
