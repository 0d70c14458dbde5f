package dev.pantograph.runtime.internal.context;

import static dev.pantograph.graph.internal.Errors.notFound;
import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.runtime.CustomOp;
import dev.pantograph.runtime.internal.routing.Router;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * A context's functions by name. Each addition is counted, and the last removal deletes. Looking up
 * takes no lock, unless there are new traces to name.
 */
public final class Registry implements Library.Source {
  /**
   * A function, and for each addition of it, the other functions that came with it and go with it.
   */
  private record Entry(RegisteredFunction function, Deque<List<String>> additions) {}

  private final Router router;
  private final Map<String, Entry> entries = new ConcurrentHashMap<>();
  private final Map<String, ImportRule> ops = new ConcurrentHashMap<>();
  private final Set<Lease> leases = new HashSet<>();

  /** The leases whose functions nobody has asked for yet, which is when they are exported. */
  private final Set<Lease> unlisted = ConcurrentHashMap.newKeySet();

  /** The leases that an addition of their function stands for. */
  private final Set<Lease> listed = new HashSet<>();

  private final ReferenceQueue<Object> abandoned = new ReferenceQueue<>();

  Registry(Router router) {
    this.router = router;
  }

  /** Adds all the functions, or none. */
  public synchronized void addAll(List<Definition> functions) {
    checkAddable(functions);
    functions.forEach(function -> add(function, List.of()));
  }

  /** Adds a function and those that it refers to. Removing it removes them too. */
  public synchronized void addWithCallees(List<Definition> functions) {
    checkAddable(functions);
    addTogether(functions);
  }

  private void addTogether(List<Definition> functions) {
    List<Definition> callees = functions.subList(1, functions.size());
    callees.forEach(callee -> add(callee, List.of()));
    add(functions.get(0), callees.stream().map(Definition::name).toList());
  }

  /** Registers a trace. */
  synchronized Lease lease(Object owner, ExportedFunction function, AtomicInteger compileCount) {
    releaseAbandoned();
    Lease lease = new Lease(owner, abandoned, function, this::findOp, router, compileCount);
    leases.add(lease);
    unlisted.add(lease);
    return lease;
  }

  /** Gives the traces their names. One whose name another function has taken gets none. */
  private void listTraces() {
    if (unlisted.isEmpty()) {
      return;
    }
    synchronized (this) {
      releaseAbandoned();
      for (Lease lease : List.copyOf(unlisted)) {
        List<Definition> functions = lease.function().definitions();
        if (firstClash(functions) == null) {
          addTogether(functions);
          listed.add(lease);
        }
        unlisted.remove(lease);
      }
    }
  }

  synchronized void release(Lease lease) {
    leases.remove(lease);
    unlisted.remove(lease);
    if (listed.remove(lease)) {
      removeIfPresent(lease.function().name());
    }
  }

  private void releaseAbandoned() {
    for (Reference<?> lease = abandoned.poll(); lease != null; lease = abandoned.poll()) {
      release((Lease) lease);
    }
  }

  private void checkAddable(List<Definition> functions) {
    listTraces();
    String clash = firstClash(functions);
    require(
        clash == null,
        "a different function is already registered as '%s'. Remove it first, or rename this one.",
        clash);
  }

  private @Nullable String firstClash(List<Definition> functions) {
    Map<String, Definition> seen = new HashMap<>();
    for (Definition function : functions) {
      Definition known = seen.getOrDefault(function.name(), added(function.name()));
      if (known != null && !known.proto().equals(function.proto())) {
        return function.name();
      }
      seen.put(function.name(), function);
    }
    return null;
  }

  private void add(Definition function, List<String> companions) {
    entries
        .computeIfAbsent(
            function.name(),
            name -> new Entry(new RegisteredFunction(function, this, router), new ArrayDeque<>()))
        .additions()
        .push(companions);
  }

  public synchronized void remove(String name) {
    listTraces();
    require(entries.containsKey(name), "cannot remove '%s': no function has that name.", name);
    removeIfPresent(name);
  }

  private void removeIfPresent(String name) {
    Entry entry = entries.get(name);
    if (entry == null) {
      return;
    }
    List<String> companions = entry.additions().pop();
    if (entry.additions().isEmpty()) {
      entries.remove(name);
      entries.values().stream()
          .map(Entry::function)
          .filter(caller -> caller.calls(name))
          .forEach(RegisteredFunction::evict);
    }
    companions.forEach(this::removeIfPresent);
  }

  @Override
  public @Nullable Definition find(String name) {
    listTraces();
    return added(name);
  }

  private @Nullable Definition added(String name) {
    Entry entry = entries.get(name);
    return entry == null ? null : entry.function().definition();
  }

  public void addOp(String type, CustomOp op) {
    if (ImportRules.find(type) != null || ops.putIfAbsent(type, UserKernel.rule(op)) != null) {
      throw Errors.of(Code.ALREADY_EXISTS, "there is already an op called %s.", type);
    }
  }

  @Override
  public @Nullable ImportRule findOp(String type) {
    return ops.get(type);
  }

  RegisteredFunction get(String name) {
    listTraces();
    Entry entry = entries.get(name);
    if (entry == null) {
      throw notFound(
          "no function is called '%s'. There are: %s.", name, names().stream().limit(20).toList());
    }
    return entry.function();
  }

  /** In alphabetical order. */
  public synchronized List<String> names() {
    listTraces();
    releaseAbandoned();
    return entries.keySet().stream().sorted().toList();
  }

  /** For each function that has any. */
  synchronized Map<String, Integer> kernelCounts() {
    releaseAbandoned();
    Map<String, Integer> counts = new HashMap<>();
    entries.forEach((name, entry) -> counts.put(name, entry.function().kernelCount()));
    leases.forEach(
        lease -> counts.merge(lease.function().name(), lease.compiled().size(), Integer::sum));
    counts.values().removeIf(count -> count == 0);
    return counts;
  }

  synchronized void clearKernels() {
    entries.values().forEach(entry -> entry.function().evict());
    leases.forEach(lease -> lease.compiled().clear());
  }
}
