package dev.pantograph.runtime.internal.routing;

import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.execution.Member;
import dev.pantograph.tracing.internal.dispatch.GroupHandle;
import dev.pantograph.tracing.internal.dispatch.HostHandle;
import dev.pantograph.tracing.internal.dispatch.ScopedHandle;
import dev.pantograph.tracing.internal.dispatch.ScopedValue;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Between handles and the values that devices compute with. */
final class Handles {
  private Handles() {}

  /** What a handle stands for, once that is ready. */
  static TensorHandle settle(TensorHandle handle) {
    TensorHandle actual = handle.actual();
    return actual instanceof PendingHandle pending ? pending.await() : actual;
  }

  static List<ValueType> exactTypes(List<? extends Operand> operands) {
    return operands.stream()
        .map(
            operand -> operand instanceof TensorHandle handle ? handle.exactType() : operand.type())
        .toList();
  }

  /** The values, where they lie. A packed handle gives one for each of its components. */
  static List<Datum> data(List<TensorHandle> operands, @Nullable Member member) {
    List<Datum> data = new ArrayList<>(operands.size());
    for (TensorHandle operand : operands) {
      addData(operand, member, data);
    }
    return data;
  }

  static void addData(TensorHandle operand, @Nullable Member member, List<Datum> data) {
    TensorHandle ready = settle(operand);
    if (ready instanceof PackedHandle packed) {
      for (int i = 0; i < packed.components.size(); i++) {
        addData(packed.components.get(i), member, data);
      }
    } else if (ready instanceof GroupHandle group && member != null) {
      data.add(member.valueOf(group));
    } else {
      data.add(datum(ready));
    }
  }

  /** One value where it lies, for the caller to keep. */
  static Datum datum(TensorHandle ready) {
    ScopedValue scoped = ready.scoped();
    return scoped != null
        ? scoped.pin()
        : ready instanceof DeviceHandle resident ? resident.datum : ready.fetch();
  }

  static TensorHandle wrap(Router router, Device device, Datum datum) {
    return device.isHost()
        ? new HostHandle(datum, device.name())
        : new DeviceHandle(router, device, datum);
  }

  /** Whether each has its value on the Java heap now. */
  static boolean areOnHost(List<TensorHandle> handles) {
    for (int i = 0; i < handles.size(); i++) {
      if (!(handles.get(i) instanceof HostHandle || handles.get(i) instanceof ScopedHandle)) {
        return false;
      }
    }
    return true;
  }

  /** The same, and no tensor scope owns it. */
  static boolean areUnscopedOnHost(List<TensorHandle> handles) {
    for (int i = 0; i < handles.size(); i++) {
      if (!(handles.get(i) instanceof HostHandle)) {
        return false;
      }
    }
    return true;
  }

  /** Whether each has one value now, on any device. */
  static boolean areReady(List<TensorHandle> handles) {
    for (int i = 0; i < handles.size(); i++) {
      if (!handles.get(i).hasValue()) {
        return false;
      }
    }
    return true;
  }
}
