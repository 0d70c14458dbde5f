package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.runtime.internal.device.Frame;
import java.lang.ref.SoftReference;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.WeakHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The packed forms of constants, and of the versions of variables. Each lasts as long as what it
 * was made from. A value is packed when a second call meets it, so a variable that every call
 * assigns costs no memory here.
 */
final class PackedWeights {
  /** The share of the largest heap that they may take. */
  private static final int HEAP_SHARE = 4;

  /** {@code firstCall} stands for the call that met the value first. */
  private record Form(Object firstCall, SoftReference<@Nullable Object> panels) {}

  /** By where the matrices lie in the value. The collector may take any of them back. */
  private final Map<HostArray, Map<List<Integer>, Form>> forms = new WeakHashMap<>();

  /** Null if the caller should pack for itself. */
  @Nullable Object find(
      HostArray value, List<Integer> layout, int size, Frame frame, Consumer<Object> pack) {
    Map<List<Integer>, Form> known;
    Form form;
    synchronized (this) {
      known = forms.computeIfAbsent(value, key -> new HashMap<>());
      form = known.get(layout);
      if (form == null) {
        known.put(layout, new Form(frame.call(), new SoftReference<>(null)));
        return null;
      }
      Object panels = form.panels().get();
      if (panels != null
          || form.firstCall() == frame.call()
          || !hasRoom((long) size * ArrayBytes.width(value.dtype()))) {
        return panels;
      }
    }
    Object panels = HostArray.allocate(value.dtype(), size);
    pack.accept(panels);
    synchronized (this) {
      known.put(layout, new Form(form.firstCall(), new SoftReference<>(panels)));
    }
    return panels;
  }

  /** They take no memory that the heap is short of. */
  private boolean hasRoom(long bytes) {
    Runtime runtime = Runtime.getRuntime();
    long free = runtime.maxMemory() - runtime.totalMemory() + runtime.freeMemory();
    return bytes <= free / HEAP_SHARE && bytes + bytesHeld() <= runtime.maxMemory() / HEAP_SHARE;
  }

  synchronized long bytesHeld() {
    return forms.entrySet().stream()
        .mapToLong(
            entry ->
                ArrayBytes.width(entry.getKey().dtype())
                    * entry.getValue().values().stream()
                        .map(form -> form.panels().get())
                        .filter(Objects::nonNull)
                        .mapToLong(java.lang.reflect.Array::getLength)
                        .sum())
        .sum();
  }

  synchronized void clear() {
    forms.clear();
  }
}
