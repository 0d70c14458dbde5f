package dev.pantograph.tracing.internal.guard;

import dev.pantograph.tracing.internal.classfile.ClassFiles;
import dev.pantograph.tracing.internal.classfile.Members;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.nio.Buffer;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.Collection;
import java.util.Comparator;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the JDK's objects hold, as far as it can be seen from outside. */
public final class Snapshots {
  private static final Set<Class<?>> VALUES =
      Set.of(
          Boolean.class,
          Byte.class,
          Character.class,
          Short.class,
          Integer.class,
          Long.class,
          Float.class,
          Double.class,
          String.class);

  private Snapshots() {}

  /** Whether an object is compared by value. */
  public static boolean isValue(Object object) {
    return VALUES.contains(object.getClass());
  }

  /** Whether none of an object's native methods can change it in a way that matters to a trace. */
  public static boolean isImmutable(Object object) {
    Class<?> type = object.getClass();
    return isValue(object)
        || ClassFiles.isOwn(type)
        || type.isHidden()
        || Proxy.isProxyClass(type)
        || type.getName()
            .matches("java\\.(time|math)\\..*|java\\.util\\.(Optional.*|regex\\.Pattern|Locale)")
        || object instanceof Path
        || object instanceof Charset
        || object instanceof Enum<?>
        || object instanceof Record
        || object instanceof Class<?>
        || object instanceof Throwable
        || object instanceof Comparator<?>;
  }

  static boolean canChange(Object container) {
    return !container.getClass().getName().startsWith("java.util.ImmutableCollections");
  }

  /** The objects in a container, or a value that sums up its state; null for any other object. */
  public static @Nullable Object @Nullable [] contents(Object object) {
    if (object instanceof Object[] array) {
      return array;
    }
    if (ClassFiles.isUsers(object.getClass())
        && !(object instanceof Collection<?> || object instanceof Map<?, ?>)) {
      return null;
    }
    if (object instanceof Collection<?> items) {
      return items.toArray();
    }
    if (object instanceof Map<?, ?> map) {
      return map.entrySet().stream()
          .flatMap(entry -> Stream.of(entry.getKey(), entry.getValue()))
          .toArray();
    }
    if (object instanceof AtomicReference<?> reference) {
      return new Object[] {reference.get()};
    }
    if (object instanceof ThreadLocal<?> local) {
      return new Object[] {local.get()};
    }
    if (object instanceof Buffer buffer) {
      // A hash covers only what lies between the position and the limit.
      return new Object[] {
        buffer.duplicate().clear().hashCode(), buffer.position(), buffer.limit()
      };
    }
    boolean printsItsState =
        object.getClass().getPackageName().equals("java.util.concurrent.atomic")
            || object instanceof StringBuilder
            || object instanceof StringBuffer
            || object instanceof BitSet;
    return printsItsState ? new Object[] {object.toString()} : null;
  }

  /**
   * What a container of the JDK's holds, or the fields of a user's object, as far as they can be
   * read.
   */
  public static Stream<Object> partsOf(Object object) {
    Stream<?> parts =
        object instanceof Optional<?> optional
            ? optional.stream()
            : ClassFiles.isUsers(object.getClass()) && !object.getClass().isArray()
                ? fieldsOf(object)
                : Stream.ofNullable(Snapshots.contents(object)).flatMap(Stream::of);
    return parts.filter(Objects::nonNull).map(Object.class::cast);
  }

  private static Stream<@Nullable Object> fieldsOf(Object object) {
    return Stream.<Class<?>>iterate(object.getClass(), ClassFiles::isUsers, Class::getSuperclass)
        .flatMap(type -> Stream.of(type.getDeclaredFields()))
        .filter(
            field ->
                !Modifier.isStatic(field.getModifiers())
                    && !field.getType().isPrimitive()
                    && field.trySetAccessible())
        .map(field -> Members.read(field, object));
  }
}
