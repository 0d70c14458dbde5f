package dev.pantograph.tracing.internal.control;

import static java.util.Objects.requireNonNull;

import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TensorList;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.classfile.ClassFiles;
import dev.pantograph.tracing.internal.frame.Cursor;
import dev.pantograph.tracing.internal.frame.Heap;
import dev.pantograph.tracing.internal.frame.Primitives;
import dev.pantograph.tracing.internal.frame.RecordShape;
import dev.pantograph.tracing.internal.frame.Symbol;
import dev.pantograph.tracing.internal.guard.Reads;
import dev.pantograph.tracing.internal.guard.Snapshots;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.RandomAccess;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One walk over a frame's values, which separates their <em>leaves</em> from their
 * <em>skeleton</em>. Leaves are what a graph can carry: tensors, tensor lists and primitives.
 * Frames with equal skeletons can be merged.
 */
public final class FrameFlattener {
  /** Deeper than this, a container is taken to be cyclic. */
  private static final int MAX_DEPTH = 32;

  private record Same(Object object) {
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Same that && object == that.object;
    }

    @Override
    public int hashCode() {
      return System.identityHashCode(object);
    }

    @Override
    public String toString() {
      return "a " + (object instanceof Variable ? "Variable" : object.getClass().getSimpleName());
    }
  }

  final List<@Nullable Object> skeleton = new ArrayList<>();

  /** The mutable containers that were met or made. */
  public final List<Object> containers = new ArrayList<>();

  private final Heap heap;
  private final Reads reads;
  private final boolean lenient;
  private final UnaryOperator<Object> change;

  /**
   * Makes a walk that passes each leaf through {@code change}.
   *
   * @param lenient whether a variable counts as its value, and tensors of any rank as alike
   */
  public FrameFlattener(Heap heap, Reads reads, boolean lenient, UnaryOperator<Object> change) {
    this.heap = heap;
    this.reads = reads;
    this.lenient = lenient;
    this.change = change;
  }

  /** The value with its leaves changed; the same object if none is. */
  public @Nullable Object walk(@Nullable Object slot) {
    return walk(slot, true, 0);
  }

  private @Nullable Object walk(@Nullable Object value, boolean holdsSymbols, int depth) {
    if (value instanceof Symbol
        || (holdsSymbols
            && (value instanceof Integer
                || value instanceof Long
                || value instanceof Float
                || value instanceof Double))) {
      return leaf(value, Symbol.dtypeOf(value));
    }
    if (value instanceof Tensor tensor && (lenient || !(value instanceof Variable))) {
      return leaf(
          value,
          "a tensor of "
              + tensor.dtype()
              + (lenient || !tensor.shape().hasRank() ? "" : " and rank " + tensor.shape().rank()));
    }
    if (value instanceof TensorList) {
      return leaf(value, "a TensorList");
    }
    if (value instanceof Cursor cursor) {
      Object source =
          cursor.source() instanceof Tensor
              ? walk(cursor.source(), false, depth)
              : opaque(cursor.source());
      return new Cursor(requireNonNull(source), requireNonNull(walk(cursor.index(), true, depth)));
    }
    if (value == null || depth > MAX_DEPTH || reads.isOlder(value)) {
      return opaque(value);
    }
    return RecordShape.isRecord(value) && ClassFiles.isOpen(value.getClass())
        ? record(value, depth + 1)
        : container(value, depth + 1);
  }

  private Object leaf(Object value, Object kind) {
    skeleton.add(kind);
    return change.apply(value);
  }

  /** Each pass over a loop's body makes its exceptions anew, so those go by what they say. */
  private @Nullable Object opaque(@Nullable Object value) {
    skeleton.add(
        value == null || Snapshots.isValue(value)
            ? value
            : value instanceof Throwable ? value.toString() : new Same(value));
    return value;
  }

  private Object record(Object record, int depth) {
    RecordShape shape = RecordShape.of(record.getClass());
    skeleton.add(record.getClass());
    List<@Nullable Object> before = new ArrayList<>();
    List<@Nullable Object> after = new ArrayList<>();
    for (RecordShape.Component component : shape.components()) {
      Class<?> type = component.field().getType();
      Symbol symbol = heap.symbolAt(record, component.name());
      Object part = symbol != null ? symbol : RecordShape.read(record, component);
      boolean carried = type.isPrimitive() && shape.onlyStores();
      Object slot = carried ? Primitives.toSlot(part, type) : part;
      Object changed = walk(slot, carried, depth);
      before.add(part);
      after.add(changed == slot ? part : Primitives.fromSlot(changed, type));
    }
    return areSame(before, after) ? record : merged(heap.newRecord(record.getClass(), after));
  }

  private Object container(Object value, int depth) {
    boolean standard = !ClassFiles.isUsers(value.getClass()) && heap.symbolsIn(value).isEmpty();
    List<?> before =
        !standard
            ? null
            : value instanceof Object[] array
                ? Arrays.asList(array)
                : value instanceof List<?> list && list instanceof RandomAccess
                    ? list
                    : value instanceof Map<?, ?> map ? new ArrayList<>(map.values()) : null;
    if (before == null) {
      return requireNonNull(opaque(value));
    }
    containers.add(value);
    skeleton.add(
        value instanceof Map<?, ?> map
            ? "a map of " + map.keySet()
            : (value instanceof List<?> ? "a list" : value.getClass().getSimpleName())
                + " of "
                + before.size());
    List<@Nullable Object> after = new ArrayList<>();
    before.forEach(part -> after.add(walk(part, false, depth)));
    if (areSame(before, after)) {
      return value;
    }
    Object copy =
        value instanceof Object[] array
            ? after.toArray(array.clone())
            : value instanceof Map<?, ?> map ? withValues(map, after.iterator()) : after;
    containers.add(copy);
    return merged(copy);
  }

  private static <K> Map<K, @Nullable Object> withValues(
      Map<K, ?> map, Iterator<@Nullable Object> values) {
    Map<K, @Nullable Object> copy =
        map instanceof SortedMap<K, ?> sorted
            ? new TreeMap<>(sorted.comparator())
            : new LinkedHashMap<>();
    map.keySet().forEach(key -> copy.put(key, values.next()));
    return copy;
  }

  private Object merged(Object value) {
    heap.markMerged(value);
    return value;
  }

  private static boolean areSame(List<?> before, List<?> after) {
    return IntStream.range(0, before.size()).allMatch(i -> before.get(i) == after.get(i));
  }
}
