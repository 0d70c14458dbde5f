package dev.pantograph.tracing.internal.classfile;

import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The JVM's rules for finding members, done by reflection. */
public final class Members {
  private Members() {}

  /** A class, its superclasses, and then all their interfaces. */
  public static List<Class<?>> hierarchy(Class<?> type) {
    List<Class<?>> all = new ArrayList<>();
    for (Class<?> next = type; next != null; next = next.getSuperclass()) {
      all.add(next);
    }
    for (int i = 0; i < all.size(); i++) {
      for (Class<?> each : all.get(i).getInterfaces()) {
        if (!all.contains(each)) {
          all.add(each);
        }
      }
    }
    return all;
  }

  /** Whether a parameter takes a value, perhaps unboxed and widened. */
  public static boolean accepts(Class<?> parameter, @Nullable Object value) {
    if (value == null || !parameter.isPrimitive()) {
      return value == null ? !parameter.isPrimitive() : parameter.isInstance(value);
    }
    try {
      Array.set(
          Array.newInstance(parameter, 1), 0, value); // This applies the language's own rules.
      return true;
    } catch (IllegalArgumentException e) {
      return false;
    }
  }

  /** Reads a field that has been made accessible. */
  public static @Nullable Object read(Field field, @Nullable Object owner) {
    try {
      return field.get(owner);
    } catch (IllegalAccessException e) {
      throw new LinkageError("the field was made accessible", e);
    }
  }

  public static Field field(Class<?> owner, String name) throws NoSuchFieldException {
    return hierarchy(owner).stream()
        .flatMap(type -> Stream.of(type.getDeclaredFields()))
        .filter(field -> field.getName().equals(name))
        .findFirst()
        .orElseThrow(() -> new NoSuchFieldException(name));
  }

  /** The method of an interface that a method implements; itself if there is none. */
  public static Method inInterface(Method method) {
    MethodType type = MethodType.methodType(method.getReturnType(), method.getParameterTypes());
    return Stream.of(method.getDeclaringClass().getInterfaces())
        .map(each -> resolve(each, method.getName(), type))
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(method);
  }

  /** The method that a name in {@code owner} refers to; null if reflection does not list it. */
  public static @Nullable Method resolve(Class<?> owner, String name, MethodType type) {
    return find(owner, name, type, method -> true);
  }

  /** The method that runs when {@code resolved} is called on an instance of {@code receiver}. */
  public static @Nullable Method select(Class<?> receiver, Method resolved) {
    if (Modifier.isPrivate(resolved.getModifiers())) {
      return resolved;
    }
    return find(
        receiver,
        resolved.getName(),
        MethodType.methodType(resolved.getReturnType(), resolved.getParameterTypes()),
        method -> overrides(method, resolved));
  }

  private static boolean overrides(Method method, Method resolved) {
    boolean visible =
        (resolved.getModifiers() & (Modifier.PUBLIC | Modifier.PROTECTED)) != 0
            || method.getDeclaringClass().getPackage() == resolved.getDeclaringClass().getPackage();
    return visible && (method.getModifiers() & (Modifier.PRIVATE | Modifier.STATIC)) == 0;
  }

  private static @Nullable Method find(
      Class<?> owner, String name, MethodType type, Predicate<Method> eligible) {
    Predicate<Method> matches =
        eligible.and(
            method ->
                method.getName().equals(name)
                    && method.getReturnType() == type.returnType()
                    && Arrays.equals(method.getParameterTypes(), type.parameterArray()));
    try {
      for (Class<?> next = owner; next != null; next = next.getSuperclass()) {
        Optional<Method> declared =
            Stream.of(next.getDeclaredMethods()).filter(matches).findFirst();
        if (declared.isPresent()) {
          return declared.get();
        }
      }
      // Of the interfaces' methods, this lists only the most specific.
      return Stream.of(owner.getMethods())
          .filter(matches)
          .max(Comparator.comparing(Method::isDefault))
          .orElse(null);
    } catch (NoClassDefFoundError optionalDependency) {
      return null;
    }
  }
}
