package dev.pantograph.tracing.internal.structure;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.tracing.Optimizer;
import dev.pantograph.tracing.Rng;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.bytecode.BytecodeInterpreter;
import dev.pantograph.tracing.internal.classfile.ClassFiles;
import dev.pantograph.tracing.internal.classfile.FieldLink;
import dev.pantograph.tracing.internal.classfile.Members;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import dev.pantograph.tracing.internal.dispatch.VariableHandle;
import dev.pantograph.tracing.internal.guard.HeldTensor;
import java.lang.reflect.Modifier;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.Spliterator;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the variables that objects hold, each under the first path that leads to it. Paths are part
 * of a checkpoint's format.
 */
public final class VariableFinder {
  /**
   * What a search found.
   *
   * @param variables by their first paths
   * @param aliases what else tells which variable is which: for each further path to an object that
   *     holds any, its first path; for an optimizer's state, the path of the variable that it
   *     serves; and for a place in an unordered set, a hash of what is there
   */
  public record Found(Map<String, Variable> variables, Map<String, String> aliases) {}

  /**
   * A way to an object. {@code unordered} if its last step is a position in a set that keeps no
   * order.
   */
  private record Step(String path, Object object, boolean unordered) {}

  public static final String SERVED = "/.SERVES";
  public static final String HASH = "/.HASH";

  private static final Map<Class<?>, Function<Object, Object>> HOLDERS = new ConcurrentHashMap<>();

  private final Map<String, Variable> variables = new LinkedHashMap<>();
  private final IdentityHashMap<Object, String> paths = new IdentityHashMap<>();
  private final List<Step> repeats = new ArrayList<>();
  private final List<Step> unordered = new ArrayList<>();

  private VariableFinder() {}

  /** Lets another module say which variables the objects of one of its classes hold. */
  public static <T> void register(Class<T> type, Function<T, Map<String, Variable>> variables) {
    HOLDERS.put(type, object -> variables.apply(type.cast(object)));
  }

  /** Each path starts with the position of its root. */
  public static Found find(List<Object> roots) {
    VariableFinder finder = new VariableFinder();
    // Breadth first, so that a variable goes by its shortest path.
    for (Deque<Step> pending = new ArrayDeque<>(steps("", roots)); !pending.isEmpty(); ) {
      pending.addAll(finder.visit(pending.remove()));
    }
    return new Found(finder.variables, finder.aliases());
  }

  private static Object identityOf(Object object) {
    return object instanceof Variable variable ? TensorHandle.unread(variable) : object;
  }

  private List<Step> visit(Step step) {
    boolean first = paths.putIfAbsent(identityOf(step.object()), step.path()) == null;
    if (first == step.unordered()) {
      (first ? unordered : repeats).add(step);
    }
    if (first && step.object() instanceof Variable variable) {
      require(
          variables.put(step.path(), variable) == null,
          "two variables have the path %s.",
          step.path());
    }
    return first && !(step.object() instanceof Variable)
        ? steps(step.path() + "/", step.object())
        : List.of();
  }

  private Map<String, String> aliases() {
    NavigableSet<String> stored = new TreeSet<>(variables.keySet());
    Predicate<String> holdsVariables =
        path ->
            stored.contains(path)
                || Objects.requireNonNullElse(stored.ceiling(path + "/"), "")
                    .startsWith(path + "/");
    Map<String, String> aliases = new TreeMap<>();
    BiConsumer<String, @Nullable Object> link =
        (alias, object) -> {
          String path = object == null ? null : paths.get(identityOf(object));
          if (path != null && holdsVariables.test(path)) {
            aliases.put(alias, path);
          }
        };
    repeats.forEach(step -> link.accept(step.path(), step.object()));
    variables.forEach(
        (path, variable) -> link.accept(path + SERVED, ((VariableHandle) variable).served()));
    unordered.stream()
        .filter(step -> holdsVariables.test(step.path()))
        .forEach(
            step -> aliases.put(step.path() + HASH, Integer.toHexString(step.object().hashCode())));
    return aliases;
  }

  private static List<Step> steps(String prefix, Object parent) {
    boolean unordered =
        parent instanceof Set<?> set
            && set.size() > 1
            && !set.spliterator().hasCharacteristics(Spliterator.ORDERED);
    return children(parent).stream()
        .sorted(Map.Entry.comparingByKey())
        .map(child -> new Step(prefix + child.getKey(), child.getValue(), unordered))
        .toList();
  }

  /** What stands for an object in a search. */
  private static Object holderOf(Object parent) {
    if (parent instanceof Optimizer optimizer) {
      return optimizer.state();
    }
    if (parent instanceof Rng rng) {
      return List.of(rng.state());
    }
    if (parent instanceof Optional<?> optional) {
      return optional.stream().toList();
    }
    return HOLDERS.getOrDefault(parent.getClass(), Function.identity()).apply(parent);
  }

  private static List<Map.Entry<String, Object>> children(Object parent) {
    Object holder = holderOf(parent);
    // A trace must be made again if the objects come to hold other variables.
    BytecodeInterpreter tracer = BytecodeInterpreter.active();
    if (tracer != null) {
      tracer.reads().willSearch(holder);
    }
    List<Map.Entry<String, Object>> children = new ArrayList<>();
    BiConsumer<Object, @Nullable Object> add =
        (name, child) -> {
          if (child != null) {
            children.add(Map.entry(String.valueOf(name), child));
          }
        };
    if (holder instanceof Map<?, ?> map) {
      map.forEach(add);
    } else if (holder instanceof Collection<?> || holder instanceof Object[]) {
      Object[] all = holder instanceof Collection<?> items ? items.toArray() : (Object[]) holder;
      IntStream.range(0, all.length).forEach(i -> add.accept(i, all[i]));
    } else {
      Members.hierarchy(holder.getClass()).stream()
          .filter(type -> ClassFiles.isUsers(type) && !type.isSynthetic())
          .flatMap(type -> Stream.of(type.getDeclaredFields()))
          .filter(
              field ->
                  (field.getModifiers() & (Modifier.STATIC | Modifier.TRANSIENT)) == 0
                      && !field.isSynthetic()
                      && !field.getType().isPrimitive())
          .forEach(
              field ->
                  add.accept(
                      children.stream().anyMatch(child -> child.getKey().equals(field.getName()))
                          ? field.getDeclaringClass().getSimpleName() + "." + field.getName()
                          : field.getName(),
                      tracer == null
                          ? Members.read(ClassFiles.accessible(field), holder)
                          : HeldTensor.unwrap(tracer.reads().field(holder, FieldLink.of(field)))));
    }
    return children;
  }
}
