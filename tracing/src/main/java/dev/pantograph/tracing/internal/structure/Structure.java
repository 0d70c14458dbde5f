package dev.pantograph.tracing.internal.structure;

import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.ForeignType;
import dev.pantograph.tracing.internal.dispatch.ListHandle;
import dev.pantograph.tracing.internal.dispatch.Readers;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import dev.pantograph.tracing.internal.dispatch.VariableHandle;
import dev.pantograph.tracing.internal.frame.RecordShape;
import dev.pantograph.tracing.internal.frame.Symbol;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.RandomAccess;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A value with its tensors taken out. Equal structures behave alike in a trace, so they key the
 * trace cache.
 */
public sealed interface Structure {
  /** The value again, with these tensors in it. */
  @Nullable Object rebuild(Iterator<? extends Tensor> tensors);

  /**
   * Whether a value is seen at a glance to have this structure. Its tensors are then added in
   * order, and nothing else is allocated. It may be false for a value that a {@link Flattener}
   * would find to have it.
   */
  default boolean collect(@Nullable Object value, List<TensorHandle> tensors) {
    return false;
  }

  /** The place of a tensor. */
  enum Hole implements Structure {
    TENSOR,
    LIST;

    @Override
    public Object rebuild(Iterator<? extends Tensor> tensors) {
      return this == LIST ? new ListHandle(tensors.next()) : tensors.next();
    }

    @Override
    public boolean collect(@Nullable Object value, List<TensorHandle> tensors) {
      // Testing for a class is much faster than for an interface.
      return this == TENSOR
          && (value instanceof TensorHandle handle
              ? tensors.add(handle)
              : value instanceof VariableHandle variable
                  && tensors.add(TensorHandle.unread(variable)));
    }

    @Override
    public String toString() {
      return this == LIST ? "TensorList" : "tensor";
    }
  }

  /** The place of another library's array. */
  record Foreign(ForeignType type) implements Structure {
    @Override
    public Object rebuild(Iterator<? extends Tensor> tensors) {
      return type.fromTensor(tensors.next());
    }

    @Override
    public String toString() {
      return "array";
    }
  }

  /** The place of a Java primitive that the graph computes, as a scalar. */
  record Primitive(Class<?> type) implements Structure {
    @Override
    public Object rebuild(Iterator<? extends Tensor> tensors) {
      return Symbol.read(Readers.host(tensors.next()), type);
    }
  }

  /** An immutable value, compared by type and value. */
  record Fixed(@Nullable Object value) implements Structure {
    @Override
    public @Nullable Object rebuild(Iterator<? extends Tensor> tensors) {
      return value;
    }

    @Override
    public boolean collect(@Nullable Object other, List<TensorHandle> tensors) {
      return Objects.equals(value, other);
    }

    @Override
    public String toString() {
      return String.valueOf(value);
    }
  }

  /** Any other object, compared by identity and not kept alive. */
  final class ByIdentity implements Structure {
    private final WeakReference<Object> object;
    private final int hash;
    private final String description;

    ByIdentity(Object object) {
      this.object = new WeakReference<>(object);
      this.hash = System.identityHashCode(object);
      this.description = object.getClass().getName();
    }

    public boolean isCollected() {
      return object.refersTo(null);
    }

    @Override
    public @Nullable Object rebuild(Iterator<? extends Tensor> tensors) {
      return object.get();
    }

    @Override
    public boolean equals(@Nullable Object other) {
      return other == this
          || (other instanceof ByIdentity that
              && !isCollected()
              && that.object.refersTo(object.get()));
    }

    @Override
    public boolean collect(@Nullable Object value, List<TensorHandle> tensors) {
      return value != null && object.refersTo(value);
    }

    @Override
    public int hashCode() {
      return hash;
    }

    @Override
    public String toString() {
      return description + "@" + Integer.toHexString(hash);
    }
  }

  /** A record, array, list or set; {@code kind} is the class to make. */
  record Sequence(Class<?> kind, List<Structure> parts) implements Structure {
    @Override
    public Object rebuild(Iterator<? extends Tensor> tensors) {
      List<@Nullable Object> values = new ArrayList<>(parts.size());
      for (Structure part : parts) {
        values.add(part.rebuild(tensors));
      }
      if (RecordShape.describes(kind)) {
        return RecordShape.of(kind).construct(values);
      }
      if (!kind.isArray()) {
        return kind == Set.class ? new LinkedHashSet<>(values) : values;
      }
      Object array = Array.newInstance(kind.getComponentType(), values.size());
      for (int i = 0; i < values.size(); i++) {
        Array.set(array, i, values.get(i));
      }
      return array;
    }

    @Override
    public boolean collect(@Nullable Object value, List<TensorHandle> tensors) {
      boolean same;
      if (value != null && value.getClass() == kind && !kind.isArray()) {
        List<RecordShape.Component> components = RecordShape.of(kind).components();
        same = true;
        for (int i = 0; same && i < parts.size(); i++) {
          same = parts.get(i).collect(RecordShape.read(value, components.get(i)), tensors);
        }
      } else {
        List<?> elements =
            kind == List.class && value instanceof List<?> list && list instanceof RandomAccess
                ? list
                : value instanceof Object[] array && array.getClass() == kind
                    ? Arrays.asList(array)
                    : null;
        same = elements != null && elements.size() == parts.size();
        for (int i = 0; elements != null && same && i < parts.size(); i++) {
          same = parts.get(i).collect(elements.get(i), tensors);
        }
      }
      return same;
    }

    @Override
    public String toString() {
      return kind.getSimpleName() + parts;
    }
  }

  /** A map, in the order of its keys. */
  record Dictionary(SortedMap<Object, Structure> parts) implements Structure {
    @Override
    public Object rebuild(Iterator<? extends Tensor> tensors) {
      Map<Object, @Nullable Object> map = new TreeMap<>();
      parts.forEach((key, part) -> map.put(key, part.rebuild(tensors)));
      return map;
    }

    // A sorted map's own equals would try to compare keys of different classes.
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Dictionary that
          && List.copyOf(parts.entrySet()).equals(List.copyOf(that.parts.entrySet()));
    }

    @Override
    public int hashCode() {
      return parts.hashCode();
    }

    @Override
    public String toString() {
      return parts.toString();
    }
  }
}
