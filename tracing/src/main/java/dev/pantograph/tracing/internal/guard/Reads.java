package dev.pantograph.tracing.internal.guard;

import static java.util.Objects.requireNonNull;

import dev.pantograph.tracing.internal.classfile.ClassFiles;
import dev.pantograph.tracing.internal.classfile.FieldLink;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.BaseStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one trace read from <em>older</em> objects: those that it reached from its receiver, its
 * arguments or a static field, rather than made. Each read of something that can change leaves a
 * guard.
 */
public final class Reads {
  /**
   * For each older object, what the trace has seen in its members. Null stands for the owner of the
   * statics.
   */
  private final IdentityHashMap<@Nullable Object, Map<Object, Optional<HeldTensor>>> older =
      new IdentityHashMap<>();

  private final List<Guard> guards = new ArrayList<>();
  private final List<Runnable> reports = new ArrayList<>();

  /** The field that each older object was first read from, for messages. */
  private final IdentityHashMap<Object, FieldLink> homes = new IdentityHashMap<>();

  /** The member under which a container's snapshot is noted. */
  private static final Object CONTENTS = new Object();

  /** The member that tells that native code was given the object. */
  private static final Object HANDED_OVER = new Object();

  public Reads(List<@Nullable Object> roots) {
    older.put(null, new HashMap<>());
    roots.forEach(this::markOlder);
  }

  public List<Guard> guards() {
    return List.copyOf(guards);
  }

  /** Notes a call that logs or counts, which has yet to be made. */
  public void report(Runnable call) {
    reports.add(call);
  }

  public List<Runnable> reports() {
    return List.copyOf(reports);
  }

  public boolean isOlder(Object object) {
    return older.containsKey(object);
  }

  public void markOlder(@Nullable Object object) {
    if (object != null && !Snapshots.isValue(object)) {
      older.computeIfAbsent(object, key -> new HashMap<>());
    }
  }

  public void add(Guard guard) {
    guards.add(guard);
  }

  public String describe(Object object) {
    FieldLink home = homes.get(object);
    return home != null
        ? "the " + object.getClass().getSimpleName() + " in " + home
        : "a " + object.getClass().getSimpleName();
  }

  /** Notes something that no guard can watch, so that the trace serves one call only. */
  public void cannotWatch(String subject) {
    guards.add(new Unwatched(subject + " at " + SourceLines.current()));
  }

  /** Guards what a method of an older object has just answered, as if that were a field of it. */
  public @Nullable Object answer(@Nullable Object owner, Query query, @Nullable Object value) {
    Object seen = read(owner, query, value);
    // Native code may have bound another value for a while, as ScopedValue.where does.
    if (seen instanceof HeldTensor held
        && (held.original() != value
            || older.getOrDefault(owner, Map.of()).containsKey(HANDED_OVER))) {
      held.actual();
      return value;
    }
    return seen;
  }

  public void handOver(@Nullable Object argument) {
    if (argument != null && isOlder(argument)) {
      requireNonNull(older.get(argument)).put(HANDED_OVER, Optional.empty());
    }
  }

  /** Whether the trace has changed any older object that it looked at. */
  public boolean sawChange() {
    return guards.stream().anyMatch(guard -> !guard.holds());
  }

  public @Nullable Object field(@Nullable Object owner, FieldLink field) {
    Object value = field.get(owner);
    if (value != null && !Snapshots.isValue(value)) {
      homes.putIfAbsent(value, field);
    }
    if (field.isFinal() && older.containsKey(owner) && !field.type().isPrimitive()) {
      markOlder(value);
    }
    return field.isFinal() ? value : read(owner, field, value);
  }

  public @Nullable Object element(Object array, int index) {
    if (array instanceof Object[] references) {
      return read(array, index, references[index]);
    }
    snapshot(array);
    return Array.get(array, index);
  }

  private @Nullable Object read(@Nullable Object owner, Object member, @Nullable Object value) {
    Map<Object, Optional<HeldTensor>> seen = older.get(owner);
    if (seen == null) {
      return value;
    }
    Optional<HeldTensor> held =
        seen.computeIfAbsent(member, key -> guard(new HeapSlot(owner, member), value));
    return held.isPresent() ? held.get() : value;
  }

  private Optional<HeldTensor> guard(HeapSlot location, @Nullable Object value) {
    TensorHandle tensor = HeldTensor.eager(value);
    if (tensor != null) {
      HeldTensor held = new HeldTensor(location, tensor);
      guards.add(held);
      return Optional.of(held);
    }
    boolean byValue = value == null || Snapshots.isValue(value);
    guards.add(
        byValue
            ? new SameValue(location, value)
            : new SameObject(location, new WeakReference<>(value)));
    if (!byValue) {
      markOlder(value);
    }
    return Optional.empty();
  }

  /**
   * The old value is guarded as if it were read. So a trace is reused only where repeating its
   * write would change nothing.
   */
  public void willWrite(@Nullable Object owner, Object member) {
    Map<Object, Optional<HeldTensor>> seen = older.get(owner);
    if (seen != null) {
      Object old =
          member instanceof FieldLink field
              ? field(owner, field)
              : element(requireNonNull(owner), (Integer) member);
      if (old instanceof HeldTensor held) {
        held.actual();
      }
      seen.replace(member, Optional.empty());
    }
  }

  /** Native code may read any part of an array or a collection that it is given. */
  public void willPass(@Nullable Object argument) {
    if (argument instanceof Object[] parts && !isOlder(parts)) {
      Stream.of(parts).filter(part -> part != null && isOlder(part)).forEach(this::snapshot);
    } else if (argument != null) {
      snapshot(argument);
    }
  }

  /** The same for native code that goes on to the parts, which are then older if the whole is. */
  public void willSearch(Object container) {
    willPass(container);
    if (isOlder(container)) {
      Snapshots.partsOf(container).forEach(this::markOlder);
    }
  }

  /**
   * What an older collection or the like hands out is older too. An array is taken to be a copy,
   * and an iterator to be new.
   */
  public void gotFrom(@Nullable Object receiver, @Nullable Object result) {
    if (receiver != null
        && result != null
        && isOlder(receiver)
        && !ClassFiles.isOwn(receiver.getClass())
        && !result.getClass().isArray()
        && !(result instanceof Iterator<?> || result instanceof BaseStream<?, ?>)) {
      markOlder(result);
    }
  }

  private void snapshot(Object container) {
    Map<Object, Optional<HeldTensor>> seen = older.get(container);
    if (seen == null || seen.putIfAbsent(CONTENTS, Optional.empty()) != null) {
      return;
    }
    @Nullable Object[] contents = Snapshots.contents(container);
    if (contents != null) {
      if (Snapshots.canChange(container)) {
        guards.add(SameElements.of(container, contents));
      }
      Stream.of(contents).forEach(this::markOlder);
      // Native code goes on into nested arrays and collections, but calls users' objects back.
      Stream.of(contents).filter(Objects::nonNull).forEach(this::snapshot);
    } else if (container.getClass().isArray()) {
      Object copy =
          Array.newInstance(container.getClass().getComponentType(), Array.getLength(container));
      System.arraycopy(container, 0, copy, 0, Array.getLength(container));
      guards.add(new SameContents(new WeakReference<>(container), copy));
    }
  }

  /** Each element is a value, or a weak reference to any other object. */
  private record SameElements(
      WeakReference<Object> container, List<@Nullable Object> elements, String subject)
      implements Guard {
    static SameElements of(Object container, @Nullable Object[] contents) {
      return new SameElements(
          new WeakReference<>(container),
          Stream.of(contents)
              .<@Nullable Object>map(
                  element ->
                      element == null || Snapshots.isValue(element)
                          ? element
                          : new WeakReference<>(element))
              .toList(),
          "the contents of a " + container.getClass().getSimpleName());
    }

    @Override
    public boolean holds() {
      Object owner = container.get();
      @Nullable Object[] now = owner == null ? null : Snapshots.contents(owner);
      boolean same = now == null || now.length == elements.size();
      for (int i = 0; now != null && same && i < now.length; i++) {
        same =
            elements.get(i) instanceof WeakReference<?> known
                ? now[i] != null && known.get() == now[i]
                : Objects.equals(elements.get(i), now[i]);
      }
      return same;
    }
  }

  private record Unwatched(String subject) implements Guard {
    @Override
    public boolean holds() {
      return false;
    }

    @Override
    public String whySingleUse() {
      return "Nothing can tell whether "
          + subject
          + " would do the same again. Do that outside, and pass in the result.";
    }
  }

  private record SameValue(HeapSlot location, @Nullable Object value) implements Guard {
    @Override
    public boolean holds() {
      return Objects.equals(location.read(value), value);
    }

    @Override
    public String subject() {
      return location.toString();
    }
  }

  private record SameObject(HeapSlot location, WeakReference<Object> value) implements Guard {
    @Override
    public boolean holds() {
      Object expected = value.get();
      Object now = location.read(this);
      return now == this || (expected != null && now == expected);
    }

    @Override
    public String subject() {
      return location.toString();
    }
  }

  private record SameContents(WeakReference<Object> array, Object copy) implements Guard {
    @Override
    public boolean holds() {
      Object now = array.get();
      return now == null || Objects.deepEquals(now, copy);
    }

    @Override
    public String subject() {
      return "the contents of a " + copy.getClass().getSimpleName();
    }
  }
}
