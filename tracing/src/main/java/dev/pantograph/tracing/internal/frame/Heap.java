package dev.pantograph.tracing.internal.frame;

import static java.util.Objects.requireNonNull;

import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.Trace;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What tracing knows of Java objects besides their contents. A branch or loop on a tensor runs once
 * while it is traced, however often it will run later. So it may change only the objects that it
 * made itself.
 */
public final class Heap {
  /** The branch or loop body in which each object was made, if there was one. */
  private final IdentityHashMap<Object, Trace> births = new IdentityHashMap<>();

  /**
   * Objects that stand for others, or that others stand for, and why. A change would reach only one
   * of them.
   */
  private final IdentityHashMap<Object, String> frozen = new IdentityHashMap<>();

  /**
   * The symbols in records and arrays, by component name or index. The object itself has zeros in
   * their places.
   */
  private final IdentityHashMap<Object, Map<Object, Symbol>> symbols = new IdentityHashMap<>();

  /** Tensors and records that stand for whichever of several a path brought. */
  private final Set<Object> merged = Collections.newSetFromMap(new IdentityHashMap<>());

  /** The innermost branch or loop body that is being traced. */
  public static @Nullable Trace control() {
    Trace trace = Scope.current().trace();
    return trace == null ? null : trace.control();
  }

  public <T> T born(T object) {
    Trace control = control();
    if (control != null) {
      births.putIfAbsent(object, control);
    }
    return object;
  }

  public void freeze(Object object, String reason) {
    frozen.put(object, reason);
  }

  /** {@code object} is null for the owner of the statics. */
  public boolean isWritable(@Nullable Object object) {
    return !frozen.containsKey(object) && (control() == null || births.get(object) == control());
  }

  public void checkWritable(@Nullable Object object, String change) {
    if (frozen.containsKey(object)) {
      throw Refusals.of(
          "%s changes a %s that %s. Make a changed copy instead.",
          change, requireNonNull(object).getClass().getSimpleName(), frozen.get(object));
    }
    if (!isWritable(object)) {
      throw Refusals.of(
          "%s is a Java side effect under a branch or loop on a tensor, so it would happen once,"
              + " while tracing. Keep the value in a local, a TensorList or a Variable; to print,"
              + " use Ops.print.",
          change);
    }
  }

  public void markMerged(Object value) {
    merged.add(value);
  }

  public boolean isMerged(@Nullable Object value) {
    return value instanceof Symbol || merged.contains(value);
  }

  public @Nullable Symbol symbolAt(Object owner, Object member) {
    return symbolsIn(owner).get(member);
  }

  public Map<Object, Symbol> symbolsIn(@Nullable Object owner) {
    return symbols.isEmpty() ? Map.of() : symbols.getOrDefault(owner, Map.of());
  }

  public void setSymbol(Object owner, Object member, @Nullable Symbol symbol) {
    if (symbol != null) {
      symbols.computeIfAbsent(owner, key -> new HashMap<>()).put(member, symbol);
    } else if (!symbolsIn(owner).isEmpty()) {
      symbolsIn(owner).remove(member);
    }
  }

  /** Makes a record, some of whose components may be symbols. */
  public Object newRecord(Class<?> type, List<@Nullable Object> values) {
    RecordShape shape = RecordShape.of(type);
    List<@Nullable Object> plain = new ArrayList<>(values);
    Map<Object, Symbol> held = new HashMap<>();
    for (int i = 0; i < plain.size(); i++) {
      if (plain.get(i) instanceof Symbol symbol) {
        held.put(shape.components().get(i).name(), symbol);
        plain.set(i, zero(shape.components().get(i).field().getType()));
      }
    }
    Object record = shape.construct(plain);
    held.forEach((name, symbol) -> setSymbol(record, name, symbol));
    return record;
  }

  public static @Nullable Object zero(Class<?> type) {
    return Array.get(Array.newInstance(type, 1), 0);
  }
}
