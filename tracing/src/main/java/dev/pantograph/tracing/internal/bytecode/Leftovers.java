package dev.pantograph.tracing.internal.bytecode;

import dev.pantograph.tracing.internal.dispatch.ListHandle;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import dev.pantograph.tracing.internal.dispatch.SymbolicHandle;
import dev.pantograph.tracing.internal.guard.Reads;
import dev.pantograph.tracing.internal.guard.Snapshots;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Notes where traced code stores its tensors. One that stays there has no value, and the error for
 * using it names the place.
 */
final class Leftovers {
  private final Reads reads;
  private final String place;
  private final Set<Object> visited = Collections.newSetFromMap(new IdentityHashMap<>());

  private Leftovers(Reads reads, String place) {
    this.reads = reads;
    this.place = place;
  }

  /** Marks the traced tensors that a value is, or holds in objects that the trace made. */
  static void note(@Nullable Object value, String how, Reads reads) {
    if (value != null && !Snapshots.isValue(value)) {
      new Leftovers(reads, how + " at " + SourceLines.current()).visit(value);
    }
  }

  private void visit(Object root) {
    for (Deque<Object> pending = new ArrayDeque<>(List.of(root)); !pending.isEmpty(); ) {
      Object value = pending.pop();
      if (value instanceof SymbolicHandle tensor) {
        tensor.stored(place);
      } else if (!Snapshots.isValue(value) && !reads.isOlder(value) && visited.add(value)) {
        (value instanceof ListHandle list
                ? Stream.ofNullable(list.handle())
                : Snapshots.partsOf(value))
            .forEach(pending::push);
      }
    }
  }
}
