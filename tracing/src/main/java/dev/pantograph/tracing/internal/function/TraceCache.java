package dev.pantograph.tracing.internal.function;

import static java.util.Objects.requireNonNull;

import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import dev.pantograph.tracing.internal.guard.Guard;
import dev.pantograph.tracing.internal.structure.Structure;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The traces of one function, the least recently used of which are dropped. Finding one takes no
 * lock; making one does, so threads that start together share a single trace.
 *
 * @param <T> what the runtime keeps with each trace
 */
public final class TraceCache<T> {
  public static final int CAPACITY = 64;

  private static final int TRACES_BEFORE_WARNING = 10;

  /** A trace and its attachment. */
  public static final class Entry<T> {
    private final TracedGraph trace;
    private final T attachment;

    private final List<Structure.ByIdentity> objects;
    private final Arguments.Key key;

    /** Written without a lock: a lost update only makes eviction less exact. */
    private int lastUsed;

    private Entry(TracedGraph trace, T attachment, Arguments arguments) {
      this.trace = trace;
      this.attachment = attachment;

      this.objects = arguments.objects();
      this.key = arguments.key();
    }

    /**
     * The graph's inputs, if these values are seen at a glance to suit the trace; otherwise null.
     */
    public @Nullable List<TensorHandle> inputsFor(@Nullable Object[] values) {
      return trace.inputs(key, values);
    }

    public TracedGraph trace() {
      return trace;
    }

    public T attachment() {
      return attachment;
    }
  }

  private final Traceable function;
  private final Function<TracedGraph, T> attach;
  private final Consumer<T> release;

  /** Traces of one key differ in their guards. The lists are replaced, never changed. */
  private final Map<Arguments.Key, List<Entry<T>>> entries = new ConcurrentHashMap<>();

  /** The entry that was found last. Most calls are like the one before. */
  private volatile @Nullable Entry<T> recent;

  private volatile int traceCount;
  private Arguments.@Nullable Key latest;

  /** What the last trace changed, if it could therefore not be kept. */
  private @Nullable Guard changed;

  /**
   * Its attachment, by its function's name. Such traces tend to give the same graph, which is then
   * compiled once.
   */
  private Map.@Nullable Entry<String, T> lastSingleUse;

  private final Deque<String> reasons = new ArrayDeque<>();

  public TraceCache(Traceable function, Function<TracedGraph, T> attach, Consumer<T> release) {
    this.function = function;
    this.attach = attach;
    this.release = release;
  }

  public int traceCount() {
    return traceCount;
  }

  /** Why each of the recent traces but the first was needed, oldest first. */
  public synchronized List<String> retraceReasons() {
    return List.copyOf(reasons);
  }

  public @Nullable Entry<T> recent() {
    return recent;
  }

  /** The trace for these arguments, if there is one whose guards hold. */
  public @Nullable Entry<T> find(Arguments arguments) {
    for (Entry<T> entry : entries.getOrDefault(arguments.key(), List.of())) {
      if (entry.trace.brokenGuard() == null && entry.trace.fitsAliases(arguments)) {
        if (entry.lastUsed != traceCount) {
          entry.lastUsed = traceCount;
        }
        if (recent != entry && entry.key.names().isEmpty()) {
          recent = entry;
        }
        return entry;
      }
    }
    return null;
  }

  /** Why these arguments need a trace. */
  public synchronized String reasonToTrace(Arguments arguments) {
    return latest == null ? "It has no trace yet." : whatChanged(arguments);
  }

  /** Makes the trace for these arguments, unless another thread just has. */
  public synchronized Entry<T> trace(Arguments arguments, boolean forCall) {
    Arguments.Key key = arguments.key();
    Entry<T> entry = find(arguments);
    if (entry != null) {
      return entry;
    }
    String reason = latest == null ? null : whatChanged(arguments);
    TracedGraph trace =
        Scope.current().keepingAll(() -> TracedGraph.trace(function, arguments, forCall));
    if (reason != null) {
      report(reason);
    }
    entry =
        new Entry<>(
            trace, trace.isSingleUse() ? attachOnce(trace) : attach.apply(trace), arguments);
    entry.lastUsed = traceCount + 1;
    traceCount = entry.lastUsed;
    recent = null;
    latest = key;
    changed = trace.isSingleUse() ? trace.brokenGuard() : null;
    if (trace.isSingleUse()) {

      return entry;
    }
    evict();
    entries.put(
        key,
        Stream.concat(Stream.of(entry), entries.getOrDefault(key, List.of()).stream()).toList());
    return entry;
  }

  /** An attachment works after its release, for whoever still has it. */
  private T attachOnce(TracedGraph trace) {
    String name = trace.function().name();
    if (lastSingleUse == null || !lastSingleUse.getKey().equals(name)) {
      lastSingleUse = Map.entry(name, attach.apply(trace));
      release.accept(lastSingleUse.getValue());
    }
    return lastSingleUse.getValue();
  }

  private void report(String reason) {
    reasons.add(reason);
    if (reasons.size() > CAPACITY) {
      reasons.remove();
    }
    System.getLogger("dev.pantograph")
        .log(
            traceCount + 1 == TRACES_BEFORE_WARNING
                ? System.Logger.Level.WARNING
                : System.Logger.Level.DEBUG,
            function.name() + " has been traced " + (traceCount + 1) + " times. " + reason);
  }

  /** Makes room for one more trace, and drops those whose arguments no longer exist. */
  private void evict() {
    if (entries.isEmpty()) {
      return;
    }
    // Calls go on marking entries without a lock, so the order is by a copy of the marks.
    List<Entry<T>> all =
        entries.values().stream()
            .flatMap(List::stream)
            .map(entry -> Map.entry(entry.lastUsed, entry))
            .sorted(Map.Entry.comparingByKey())
            .map(Map.Entry::getValue)
            .toList();
    for (int i = 0; i < all.size(); i++) {
      Entry<T> entry = all.get(i);
      if (i <= all.size() - CAPACITY
          || entry.objects.stream().anyMatch(Structure.ByIdentity::isCollected)) {
        entries.replaceAll(
            (key, variants) -> variants.stream().filter(variant -> variant != entry).toList());
        release.accept(entry.attachment);
      }
    }
    entries.values().removeIf(List::isEmpty);
  }

  private String whatChanged(Arguments arguments) {
    Arguments.Key now = arguments.key();
    Optional<Guard> broken =
        entries.getOrDefault(now, List.of()).stream()
            .map(entry -> entry.trace.brokenGuard())
            .filter(Objects::nonNull)
            .findFirst();
    if (changed != null && now.equals(latest)) {
      return changed.whySingleUse();
    }
    if (broken.isPresent()) {
      return "It reads "
          + broken.get().subject()
          + ", which changed. Keep a value that varies in a Variable, or pass it as a tensor.";
    }
    if (entries.containsKey(now)) {
      return "It depends on which tensor or variable one of its inputs is, or whether that is on a"
          + " parallel device, and the answer changed.";
    }
    Arguments.Key before = requireNonNull(latest);
    for (int i = 0; i < now.structures().size(); i++) {
      if (!now.structures().get(i).equals(before.structures().get(i))) {
        return "Its argument %s went from %s to %s. Pass a number that varies as a tensor."
            .formatted(
                label(function.parameters().get(i).name(), i),
                before.structures().get(i),
                now.structures().get(i));
      }
    }
    for (int i = 0; i < now.types().size(); i++) {
      if (!now.types().get(i).equals(before.types().get(i))) {
        return "Its input %s went from %s to %s. Declare the sizes that vary as -1 with @Spec."
            .formatted(label(arguments.nameOf(i), i), before.types().get(i), now.types().get(i));
      }
    }
    return "The names of its inputs changed.";
  }

  private static String label(String name, int position) {
    return name.isEmpty() ? Integer.toString(position) : "'" + name + "'";
  }
}
