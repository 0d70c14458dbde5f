package dev.pantograph.runtime.internal.context;

import static dev.pantograph.graph.internal.Errors.notFound;
import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.runtime.CustomOp;
import dev.pantograph.runtime.internal.routing.Router;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A context's functions by name. Each addition is counted, and the last removal deletes. Looking up
 * takes no lock.
 */
public final class Registry implements Library.Source {
  /**
   * A function, and for each addition of it, the other functions that came with it and go with it.
   */
  private record Entry(RegisteredFunction function, Deque<List<String>> additions) {}

  /**
   * A trace's hold on its functions, which ends when the trace is evicted or its owner is
   * collected.
   */
  final class Lease extends WeakReference<Object> {
    private final RegisteredFunction function;

    private Lease(Object owner, RegisteredFunction function) {
      super(owner, abandoned);
      this.function = function;
    }

    RegisteredFunction function() {
      return function;
    }
  }

  private final Router router;
  private final Map<String, Entry> entries = new ConcurrentHashMap<>();
  private final Map<String, ImportRule> ops = new ConcurrentHashMap<>();
  private final Set<Lease> leases = new HashSet<>();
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
    List<Definition> callees = functions.subList(1, functions.size());
    callees.forEach(callee -> add(callee, List.of()));
    add(functions.get(0), callees.stream().map(Definition::name).toList());
  }

  /**
   * Registers a trace. It goes on working even if its name is removed, since it is linked to its
   * own callees.
   */
  synchronized Lease lease(Object owner, List<Definition> functions, AtomicInteger compileCount) {
    releaseAbandoned();
    addWithCallees(functions);

    Lease lease =
        new Lease(
            owner,
            new RegisteredFunction(
                functions.get(0),
                Library.Source.of(functions, this::findOp),
                router,
                compileCount));
    leases.add(lease);
    return lease;
  }

  synchronized void release(Lease lease) {
    if (leases.remove(lease)) {
      removeIfPresent(lease.function().definition().name());
    }
  }

  private void releaseAbandoned() {
    for (Reference<?> lease = abandoned.poll(); lease != null; lease = abandoned.poll()) {
      release((Lease) lease);
    }
  }

  private void checkAddable(List<Definition> functions) {
    Map<String, Definition> seen = new HashMap<>();
    for (Definition function : functions) {
      Definition known =
          seen.containsKey(function.name()) ? seen.get(function.name()) : find(function.name());
      require(
          known == null || known.proto().equals(function.proto()),
          "a different function is already registered as '%s'. Remove it first, or rename this"
              + " one.",
          function.name());
      seen.put(function.name(), function);
    }
  }

  private void add(Definition function, List<String> companions) {
    entries
        .computeIfAbsent(
            function.name(),
            name ->
                new Entry(
                    new RegisteredFunction(function, this, router, new AtomicInteger()),
                    new ArrayDeque<>()))
        .additions()
        .push(companions);
  }

  public synchronized void remove(String name) {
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
    Entry entry = entries.get(name);
    if (entry == null) {
      throw notFound(
          "no function is called '%s'. There are: %s.", name, names().stream().limit(20).toList());
    }
    return entry.function();
  }

  /** In alphabetical order. */
  public synchronized List<String> names() {
    releaseAbandoned();
    return entries.keySet().stream().sorted().toList();
  }

  private Stream<RegisteredFunction> functions() {
    return Stream.concat(
        entries.values().stream().map(Entry::function), leases.stream().map(Lease::function));
  }

  /** For each function that has any. */
  synchronized Map<String, Integer> kernelCounts() {
    releaseAbandoned();
    return functions()
        .filter(function -> function.kernelCount() > 0)
        .collect(
            Collectors.toMap(
                function -> function.definition().name(),
                RegisteredFunction::kernelCount,
                Integer::sum));
  }

  synchronized void clearKernels() {
    functions().forEach(RegisteredFunction::evict);
  }
}
