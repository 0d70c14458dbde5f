package dev.pantograph.runtime.internal.routing;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.device.DeviceRef;
import dev.pantograph.tracing.internal.dispatch.HostHandle;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Work that involves a custom device.
 *
 * @param target where it runs; null for a copy off a custom device to a real one
 */
record CustomWork(Work work, @Nullable CustomDeviceAdapter<?> target) implements Work {
  /** The work itself if no custom device has a part in it. */
  static Work route(Router router, Work work, List<TensorHandle> inputs, Site site) {
    CustomDeviceAdapter<?> holder = null;
    boolean onVariable = false;
    for (int i = 0; i < inputs.size(); i++) {
      TensorHandle input = inputs.get(i);
      if (!(input instanceof HostHandle)
          && router.locate(input) instanceof CustomDeviceAdapter<?> custom) {
        if (holder != null && holder != custom) {
          throw invalidArgument(
              "an op cannot have inputs on two custom devices, %s and %s.",
              holder.name(), custom.name());
        }
        holder = custom;
        onVariable |= input.type() instanceof ResourceType && work instanceof EagerOp;
      }
    }
    if (holder != null && (onVariable || site.device().matches(holder.name()))) {
      return new CustomWork(work, holder);
    }
    CustomDeviceAdapter<?> asked = router.customFor(site.device());
    DeviceName near = site.near();
    asked =
        asked == null && near != null && site.device().matches(near)
            ? router.customFor(near)
            : asked;
    if (asked == null && holder == null) {
      return work;
    }
    if (asked == null && !isCopy(work)) {
      throw invalidArgument(
          "an op on %s cannot take an input that is on the custom device %s. Copy or unpack it"
              + " first.",
          site.device(), requireNonNull(holder).name());
    }
    return new CustomWork(work, asked);
  }

  /** Whether a user's device may hold on to the inputs. */
  boolean keepsInputs() {
    return target == null || !target.followsScopes();
  }

  private static boolean isCopy(Work work) {
    return work instanceof EagerOp eager && eager.op() == Identity.COPY;
  }

  @Override
  public Graph lower(List<ValueType> types) {
    return work.lower(types);
  }

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    return work.infer(inputs);
  }

  @Override
  public List<? extends DeviceRef> locate(
      Binding binding, List<TensorHandle> inputs, Site site, int results) {
    return target != null
        ? Collections.nCopies(results, target)
        : List.of(
            binding.router().devices().resolve(site.device(), binding.router().devices().host()));
  }

  @Override
  public List<TensorHandle> run(Binding binding, List<TensorHandle> inputs, Site site) {
    if (target != null && !(isCopy(work) && binding.router().locate(inputs.get(0)) != target)) {
      return target.execute(binding, work, inputs, site);
    }
    TensorHandle input = inputs.get(0);
    TensorHandle source =
        Handles.settle(input) instanceof CustomHandle<?> custom ? custom.copyOff() : input;
    return target != null
        ? List.of(target.copyOn(binding, source))
        : binding.inside(binding.member()).dispatch(work, List.of(source), site);
  }
}
