package dev.pantograph.runtime.internal.context;

import static dev.pantograph.graph.internal.Errors.notFound;
import static dev.pantograph.graph.internal.Errors.require;
import static java.util.stream.Collectors.joining;

import dev.pantograph.runtime.TracedFunction;
import dev.pantograph.tracing.Traced;
import dev.pantograph.tracing.internal.classfile.Members;
import dev.pantograph.tracing.internal.function.Traceable;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the methods of users' classes that are to be traced. */
public final class TracedMethods {
  private TracedMethods() {}

  /** The methods that an instance of a class has, with overridden ones left out. */
  private static List<Method> visible(Class<?> type) {
    Map<String, Method> bySignature = new LinkedHashMap<>();
    for (Class<?> owner : Members.hierarchy(type)) {
      // A bridge may differ from its method only in the result, and must not hide the method.
      Map<String, Method> declared = new TreeMap<>();
      for (Method method : owner.getDeclaredMethods()) {
        if (!method.isBridge() || !declared.containsKey(signature(method))) {
          declared.put(signature(method), method);
        }
      }
      for (Method method : declared.values()) {
        bySignature.putIfAbsent(signature(method), method);
      }
    }
    return bySignature.values().stream().filter(method -> !method.isSynthetic()).toList();
  }

  private static String signature(Method method) {
    return method.getName() + Arrays.toString(method.getParameterTypes());
  }

  /**
   * The methods that are annotated, or that override one that is. Throws if a subclass cannot
   * override one.
   */
  static List<Method> annotated(Class<?> type) {
    Set<String> marked = marked(type);
    List<Method> methods =
        visible(type).stream().filter(method -> marked.contains(signature(method))).toList();
    for (Method method : methods) {
      String obstacle =
          Modifier.toString(
              method.getModifiers() & (Modifier.FINAL | Modifier.PRIVATE | Modifier.STATIC));
      if ((method.getModifiers() & (Modifier.PUBLIC | Modifier.PROTECTED)) == 0
          && method.getDeclaringClass().getPackage() != type.getPackage()) {
        obstacle += " package-private in another package";
      }
      require(
          obstacle.isEmpty(),
          "the @Traced method %s.%s is %s, so instantiate cannot override it. Change that, or use"
              + " context.function.",
          method.getDeclaringClass().getSimpleName(),
          method.getName(),
          obstacle.strip());
    }
    return methods;
  }

  /**
   * The method that runs for one of an interface, if either is annotated. A bridge stands for the
   * one method that it can lead to.
   */
  static @Nullable Method tracedImplementation(Class<?> type, Method declared) {
    List<Method> fitting =
        visible(type).stream()
            .filter(
                method ->
                    method.getName().equals(declared.getName())
                        && method.getParameterCount() == declared.getParameterCount()
                        && IntStream.range(0, method.getParameterCount())
                            .allMatch(
                                i ->
                                    declared.getParameterTypes()[i].isAssignableFrom(
                                        method.getParameterTypes()[i])))
            .toList();
    Method method =
        fitting.stream()
            .filter(each -> signature(each).equals(signature(declared)))
            .findAny()
            .orElse(fitting.size() == 1 ? fitting.get(0) : declared);
    // A container's subclass or proxy overrides the method without its annotation.
    return declared.isAnnotationPresent(Traced.class) || marked(type).contains(signature(method))
        ? method
        : null;
  }

  private static Set<String> marked(Class<?> type) {
    Set<String> signatures = new HashSet<>();
    for (Class<?> owner : Members.hierarchy(type)) {
      for (Method method : owner.getDeclaredMethods()) {
        if (owner != Object.class && method.isAnnotationPresent(Traced.class)) {
          signatures.add(signature(method));
        }
      }
    }
    return signatures;
  }

  /** The function for a method of an object, or for a static method of a class. */
  public static TracedFunction function(
      Engine engine, Object target, String name, Class<?>[] parameterTypes) {
    boolean isStatic = target instanceof Class<?>;
    Class<?> type = target instanceof Class<?> owner ? owner : TracedSubclass.userClassOf(target);
    List<Method> named =
        visible(type).stream()
            .filter(
                method ->
                    method.getName().equals(name)
                        && (!isStatic || Modifier.isStatic(method.getModifiers())))
            .toList();
    List<Method> found =
        named.stream()
            .filter(method -> Arrays.equals(method.getParameterTypes(), parameterTypes))
            .toList();
    if (parameterTypes.length == 0) {
      List<Method> traced =
          named.stream().filter(method -> method.isAnnotationPresent(Traced.class)).toList();
      found = traced.size() == 1 ? traced : found.isEmpty() ? named : found;
    }
    if (found.isEmpty()) {
      throw notFound(
          "%s has no %smethod %s%s.",
          type.getName(),
          isStatic ? "static " : "",
          name,
          parameterTypes.length == 0
              ? ""
              : Stream.of(parameterTypes)
                  .map(Class::getSimpleName)
                  .collect(joining(", ", "(", ")")));
    }
    require(
        found.size() == 1,
        "%s has several methods called %s. Give the parameter types of the one to trace.",
        type.getName(),
        name);
    CachedFunction own = TracedSubclass.functionOf(target, found.get(0));
    return own != null && own.runsOn(engine)
        ? own
        : new CachedFunction(engine, Traceable.of(found.get(0), target));
  }
}
