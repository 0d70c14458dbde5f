package dev.pantograph.runtime.internal.routing;

import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.device.CompositeDevice;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.DeviceRef;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.dispatch.SymbolicHandle;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.List;

/** Makes one handle of several. */
public final class Packing {
  private Packing() {}

  /** The first custom device among the parts does it, if there is one. */
  public static Tensor pack(Router router, List<? extends Tensor> parts) {
    ValueType type = commonType(parts);
    List<TensorHandle> handles = parts.stream().map(TensorHandle::unread).toList();
    for (DeviceRef location : router.locate(handles)) {
      if (location instanceof CustomDeviceAdapter<?> custom) {
        return custom.pack(parts);
      }
    }
    require(
        handles.stream().noneMatch(SymbolicHandle.class::isInstance),
        "cannot pack what a trace computes. Pack before the call.");
    require(
        handles.stream().allMatch(handle -> handle.exactType().equals(type)),
        "cannot pack %s: their shapes differ.",
        Handles.exactTypes(handles));
    PackedHandle packed = new PackedHandle(router, compositeOf(router, handles), handles);
    if (type instanceof TensorType) {
      Dispatch.record(
          parts,
          List.of(packed),
          cotangents -> {
            throw unimplemented(
                "packing has no gradient. Use a ParallelDevice, or pass the tensors one by one.");
          });
    }
    return packed.asUserSees();
  }

  static CompositeDevice compositeOf(Router router, List<TensorHandle> components) {
    List<Device> devices =
        router.locate(components).stream()
            .filter(Device.class::isInstance)
            .map(Device.class::cast)
            .distinct()
            .toList();
    require(
        devices.size() == components.size(),
        "the components of a packed tensor must be on different devices of this context, but they"
            + " are on %s.",
        components.stream().map(TensorHandle::device).toList());
    return router.devices().compositeOf(devices);
  }

  /** What the parts have in common, which must be at least their kind and dtype. */
  static ValueType commonType(List<? extends Tensor> parts) {
    require(!parts.isEmpty(), "there must be at least one tensor to pack.");
    List<ValueType> types = Handles.exactTypes(parts.stream().map(TensorHandle::unread).toList());
    require(
        parts.stream()
            .allMatch(
                part ->
                    part.dtype() == parts.get(0).dtype()
                        && (part instanceof Variable) == (parts.get(0) instanceof Variable)),
        "cannot pack %s. They must have one dtype, and be all tensors or all variables.",
        types);
    return types.stream().reduce(ValueType::join).orElseThrow();
  }
}
