package dev.pantograph.tracing.internal.bytecode;

import static java.util.Objects.requireNonNull;

import dev.pantograph.tracing.internal.classfile.ClassFiles;
import dev.pantograph.tracing.internal.dispatch.ForeignType;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.Trace;
import dev.pantograph.tracing.internal.guard.Query;
import dev.pantograph.tracing.internal.guard.Reads;
import dev.pantograph.tracing.internal.guard.Snapshots;
import java.lang.annotation.Annotation;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.time.Clock;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Native calls whose outcome depends on state that no snapshot shows: that of a {@code
 * ScopedValue}, a proxy, a file, or a lambda inside one of the JDK's. A getter is guarded by asking
 * it again. After anything else, the trace serves one call only.
 */
final class OpaqueCalls {
  private static final Pattern GETTER =
      Pattern.compile(
          "(get(?!And)|is|has|to|orElse).*|.*Value|size|length|exists|lastModified|join|resultNow|format|millis|instant|threadId|availableProcessors");

  /** The JDK's static methods that tell of the thread or the process. */
  private static final Pattern AMBIENT =
      Pattern.compile(
          "currentThread|getDefault|systemDefault(Zone)?|systemUTC|getProperties|getRuntime");

  private OpaqueCalls() {}

  /** Makes any native call, and guards it if it is one of these. */
  static @Nullable Object call(Callee callee, @Nullable Object[] arguments, Reads reads)
      throws Throwable {
    Object receiver = callee.hasReceiver() ? arguments[0] : null;
    List<@Nullable Object> rest =
        Arrays.asList(arguments).subList(receiver == null ? 0 : 1, arguments.length);
    rest.forEach(reads::handOver);
    if (Impurities.readsOutside(callee, rest)
        || rest.stream().anyMatch(argument -> hidesCode(argument, reads))) {
      reads.cannotWatch(callee.toString());
    }
    boolean opaque = receiver == null ? isAmbient(callee) : asksState(callee, receiver, reads);
    Trace trace = requireNonNull(Scope.current().trace());
    int opsBefore = trace.opCount();
    Object result;
    try {
      result = callee.invokeNatively(arguments);
    } catch (Throwable failure) {
      if (opaque) {
        reads.cannotWatch(callee.toString());
      }
      throw failure;
    }
    boolean traces = trace.opCount() != opsBefore;
    if (opaque && !traces && isRepeatable(callee, receiver, rest)) {
      return reads.answer(receiver, new Query(callee, new ArrayList<>(rest)), result);
    }
    // A call that gives nothing back is output, such as a print, which happens once.
    boolean answers = callee.type().returnType() != void.class && result != receiver;
    if (opaque
        ? traces || answers || callee.name().startsWith("set") || hidesCode(receiver, reads)
        : traces && isUnreadable(callee, receiver)) {
      reads.cannotWatch(callee.toString());
    }
    return result;
  }

  private static boolean isAmbient(Callee callee) {
    return callee.type().parameterCount() == 0
        && isJdk(callee.owner())
        && AMBIENT.matcher(callee.name()).matches();
  }

  private static boolean asksState(Callee callee, Object receiver, Reads reads) {
    Method method = callee.method();
    // What a user's class inherits from the JDK works through its other methods, which NativeReads
    // has guarded.
    boolean inherited =
        method != null
            && (method.getDeclaringClass() == Object.class
                || (ClassFiles.isUsers(receiver.getClass())
                    && method.isDefault()
                    && isJdk(method.getDeclaringClass())));
    return !inherited && (isReflection(callee) || (reads.isOlder(receiver) && isOpaque(receiver)));
  }

  private static boolean isReflection(Callee callee) {
    Class<?> owner = callee.owner();
    return owner == Field.class
        ? callee.type().parameterCount() > 1
            && callee.name().matches("[gs]et(Boolean|Byte|Char|Short|Int|Long|Float|Double)?")
        : owner == VarHandle.class
            || ((owner == Method.class || owner == MethodHandle.class)
                && callee.name().startsWith("invoke"));
  }

  /** Whether an object has state that neither a snapshot nor the interpreter sees. */
  static boolean isOpaque(Object object) {
    Class<?> type = object.getClass();
    if (Proxy.isProxyClass(type)) {
      return !(object instanceof Annotation)
          && !ClassFiles.isOwn(Proxy.getInvocationHandler(object).getClass());
    }
    if (ClassFiles.isOwn(type)) {
      return ForeignType.of(type) != null;
    }
    if (type.isHidden()) {
      return isJdk(type) ? capturesObjects(type) : Lambdas.candidates(type).isEmpty();
    }
    return !type.isArray()
        && (object instanceof Clock || !Snapshots.isImmutable(object))
        && Snapshots.contents(object) == null;
  }

  /**
   * Whether it is an older lambda of the JDK's, such as {@code andThen} makes, which may hold
   * users' own.
   */
  private static boolean hidesCode(@Nullable Object object, Reads reads) {
    return object != null
        && reads.isOlder(object)
        && object.getClass().isHidden()
        && isJdk(object.getClass())
        && capturesObjects(object.getClass());
  }

  private static boolean capturesObjects(Class<?> lambda) {
    return Stream.of(lambda.getDeclaredFields())
        .anyMatch(
            field -> !Modifier.isStatic(field.getModifiers()) && !field.getType().isPrimitive());
  }

  /** Of users' code that cannot be read, only a test is trusted to change nothing. */
  private static boolean isRepeatable(
      Callee callee, @Nullable Object receiver, List<@Nullable Object> arguments) {
    if (receiver == null) {
      return true;
    }
    Class<?> type = receiver.getClass();
    boolean runsUnknownCode =
        ClassFiles.isUsers(type) || type.isHidden() || Proxy.isProxyClass(type);
    return callee.type().returnType() != void.class
        && !isReflection(callee)
        && (runsUnknownCode
            ? callee.name().startsWith("is")
            : GETTER.matcher(callee.name()).matches())
        && arguments.stream()
            .allMatch(
                argument ->
                    argument == null
                        || Snapshots.isValue(argument)
                        || argument instanceof Enum<?>
                        || argument.getClass().getName().equals("java.util.logging.Level"));
  }

  /** Whether it is a static method of a user's whose class file cannot be had. */
  private static boolean isUnreadable(Callee callee, @Nullable Object receiver) {
    return receiver == null && ClassFiles.isUsers(callee.owner()) && callee.declaredCode() == null;
  }

  private static boolean isJdk(Class<?> type) {
    return !ClassFiles.isUsers(type) && !ClassFiles.isOwn(type);
  }
}
