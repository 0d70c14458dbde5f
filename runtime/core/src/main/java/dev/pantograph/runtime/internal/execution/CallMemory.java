package dev.pantograph.runtime.internal.execution;

import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.DeviceDatum;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.Program;
import java.lang.ref.WeakReference;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The tensors that one call of a function on several devices has made in the memory of GPUs, which
 * it frees when it ends. It holds them weakly, so the collector may still take those of a long
 * loop's earlier turns.
 */
public final class CallMemory {
  private record Made(Device device, WeakReference<Datum> value) {}

  /**
   * Both go by {@link Datum#storage}. They are null while empty, as they stay in a call on CPUs.
   */
  private @Nullable Map<Object, Made> made;

  private @Nullable Set<Object> kept;

  /** Runs a program, and notes its fresh results. */
  List<Datum> run(Device device, Program program, List<Datum> arguments) {
    if (device.isHost() || !device.reusesMemory()) {
      return program.run(arguments);
    }
    return program.run(
        arguments,
        new Program.Caller<Datum, Datum>() {
          @Override
          public Datum open(Datum argument) {
            return argument;
          }

          @Override
          public Datum wrap(Datum result, boolean fresh) {
            return fresh ? add(device, result) : result;
          }
        });
  }

  /** Like {@link Device#receive}, and notes any copy. */
  Datum receive(Device device, Datum value) {
    return device.holds(value) ? value : add(device, device.receive(value));
  }

  /** Notes a value that nothing else refers to. */
  synchronized Datum add(Device device, Datum fresh) {
    if (fresh instanceof DeviceDatum
        && fresh.type() instanceof TensorType
        && device.reusesMemory()) {
      made = made != null ? made : new WeakHashMap<>();
      made.put(fresh.storage(), new Made(device, new WeakReference<>(fresh)));
    }
    return fresh;
  }

  /** Notes that something may refer to a value's memory after the call. */
  public synchronized void keep(Datum value) {
    if (value instanceof DeviceDatum) {
      claim(value);
      kept = kept != null ? kept : Collections.newSetFromMap(new WeakHashMap<>());
      kept.add(value.storage());
    }
  }

  public synchronized boolean isKept(Datum value) {
    return kept != null && kept.contains(value.storage());
  }

  /** Takes over a value, if the call made it and nothing has kept it. */
  public synchronized boolean claim(Datum value) {
    return value instanceof DeviceDatum && made != null && made.remove(value.storage()) != null;
  }

  /** For a call that has succeeded, once its results are kept. */
  public synchronized void freeTheRest() {
    if (made == null) {
      return;
    }
    for (Made each : made.values()) {
      Datum value = each.value().get();
      if (value != null) {
        each.device().recycle(value);
      }
    }
    made = null;
  }
}
