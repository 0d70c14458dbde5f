package dev.pantograph.tracing.internal.bytecode;

import static java.util.Objects.requireNonNull;

import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.internal.classfile.ClassFiles;
import dev.pantograph.tracing.internal.classfile.Members;
import dev.pantograph.tracing.internal.frame.Primitives;
import dev.pantograph.tracing.internal.guard.Reads;
import java.io.Serializable;
import java.lang.invoke.MethodType;
import java.lang.invoke.SerializedLambda;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;

/**
 * A lambda as its body and the values that it captured. A lambda that interpreted code makes is a
 * proxy for one of these, so that its body is interpreted too, even when the JDK or Pantograph
 * calls it.
 */
public final class Closure implements InvocationHandler {
  private static final Method APPLY =
      requireNonNull(Members.resolve(Function.class, "apply", MethodType.genericMethodType(1)));

  private final Callee body;
  private final @Nullable Object[] captured;

  /**
   * Whether it was made outside the interpreter, so that what it captured may be older than the
   * trace.
   */
  private final boolean foreign;

  private Closure(Callee body, @Nullable Object[] captured) {
    this(body, captured, true);
  }

  private Closure(Callee body, @Nullable Object[] captured, boolean foreign) {
    this.body = body;
    this.captured = captured;
    this.foreign = foreign;
  }

  /** Applies a function: interpreted, if the thread is tracing. */
  @SuppressWarnings({"unchecked", "NullAway"}) // The body is the function's own.
  public static <A, R> R apply(Function<A, R> function, A argument) {
    return BytecodeInterpreter.active() == null || ClassFiles.isOwn(function.getClass())
        ? function.apply(argument)
        : (R)
            (function instanceof Fn<A, R> traceable ? of(traceable) : virtual(APPLY, function))
                .call(argument);
  }

  /** The closure that an object stands for, if it is a lambda whose body can be found. */
  static @Nullable Closure behind(Object lambda) {
    if (Proxy.isProxyClass(lambda.getClass())) {
      return Proxy.getInvocationHandler(lambda) instanceof Closure closure ? closure : null;
    }
    List<Callee> bodies = Lambdas.candidates(lambda.getClass());
    return bodies.size() == 1
        ? new Closure(bodies.get(0), Lambdas.captured(lambda).toArray())
        : !bodies.isEmpty() && lambda instanceof Serializable ? revealed(lambda) : null;
  }

  /**
   * An argument for native code, which is interpreted when that calls it, if it is a lambda from
   * outside.
   */
  static @Nullable Object interpreted(@Nullable Object argument, Class<?> parameter) {
    Closure closure =
        argument != null && parameter.isInterface() && argument.getClass().isHidden()
            ? behind(argument)
            : null;
    return closure == null
        ? argument
        : closure.asProxy(
            List.of(requireNonNull(argument).getClass().getInterfaces()), argument.getClass());
  }

  private Object asProxy(List<Class<?>> interfaces, Class<?> caller) {
    Class<?> main = interfaces.get(0);
    return Proxy.newProxyInstance(
        (Modifier.isPublic(main.getModifiers()) ? caller : main).getClassLoader(),
        interfaces.toArray(Class<?>[]::new),
        this);
  }

  static boolean isLambda(InvokeDynamicInsnNode instruction) {
    return instruction.bsm.getOwner().equals("java/lang/invoke/LambdaMetafactory");
  }

  /** A method, bound to its receiver unless it is static. */
  public static Closure of(Method method, @Nullable Object receiver) {
    return new Closure(
        Callee.exactly(method),
        Modifier.isStatic(method.getModifiers()) ? new Object[0] : new Object[] {receiver});
  }

  /** A method that takes any receiver as its first argument. */
  public static Closure unbound(Method method) {
    return new Closure(Callee.exactly(method), new Object[0]);
  }

  /** A method, or whichever overrides it for a receiver. */
  public static Closure virtual(Method method, Object receiver) {
    Class<?> owner = method.getDeclaringClass();
    return new Closure(
        new Linker(ClassFiles.isUsers(owner) ? owner : Closure.class)
            .method(
                Opcodes.H_INVOKEVIRTUAL,
                owner.getName(),
                method.getName(),
                Type.getMethodDescriptor(method)),
        new Object[] {receiver});
  }

  /** The body of a lambda, or else the function's {@code apply}. */
  public static Closure of(Fn<?, ?> function) {
    if (Proxy.isProxyClass(function.getClass())
        && Proxy.getInvocationHandler(function) instanceof Closure closure) {
      return closure;
    }
    Closure lambda = revealed(function);
    if (lambda == null) {
      Method apply =
          Stream.of(function.getClass().getMethods())
              .filter(method -> method.getName().equals("apply") && method.getParameterCount() == 1)
              .min(Comparator.comparing(Method::isBridge))
              .orElseThrow();
      return of(apply, function);
    }
    return lambda;
  }

  /** Null unless it is a lambda that can be serialized, which reveals its body. */
  private static @Nullable Closure revealed(Object function) {
    SerializedLambda lambda = serialize(function);
    if (lambda == null) {
      return null;
    }
    Linker linker = new Linker(new Linker(function.getClass()).type(lambda.getCapturingClass()));
    Callee body =
        linker.method(
            lambda.getImplMethodKind(),
            lambda.getImplClass(),
            lambda.getImplMethodName(),
            lambda.getImplMethodSignature());
    return new Closure(
        body,
        IntStream.range(0, lambda.getCapturedArgCount())
            .mapToObj(lambda::getCapturedArg)
            .toArray());
  }

  private static @Nullable SerializedLambda serialize(Object function) {
    try {
      return function.getClass().isHidden()
          ? (SerializedLambda)
              ClassFiles.accessible(function.getClass().getDeclaredMethod("writeReplace"))
                  .invoke(function)
          : null;
    } catch (ReflectiveOperationException notALambda) {
      return null;
    }
  }

  /** A lambda expression. {@code type} takes the captured values. */
  record Factory(MethodType type, List<Class<?>> interfaces, Class<?> caller, Callee body) {
    Object make(@Nullable Object[] captured) {
      return new Closure(body, captured, false).asProxy(interfaces, caller);
    }
  }

  public Callee body() {
    return body;
  }

  public List<@Nullable Object> captured() {
    return Arrays.asList(captured);
  }

  public @Nullable Object call(@Nullable Object... arguments) {
    BytecodeInterpreter interpreter = BytecodeInterpreter.active();
    return body.call(arguments(interpreter == null ? null : interpreter.reads(), arguments));
  }

  /** All that the body takes. */
  @Nullable Object[] arguments(@Nullable Reads reads, @Nullable Object[] arguments) {
    if (reads != null && foreign) {
      captured().forEach(reads::markOlder);
    }
    @Nullable Object[] all = Arrays.copyOf(captured, captured.length + arguments.length);
    System.arraycopy(arguments, 0, all, captured.length, arguments.length);
    return all;
  }

  @Override
  public @Nullable Object invoke(Object proxy, Method method, Object @Nullable [] given)
      throws Throwable {
    Object[] arguments = given == null ? new Object[0] : given;
    if (method.getDeclaringClass() == Object.class) {
      return switch (method.getName()) {
        case "equals" -> proxy == arguments[0];
        case "hashCode" -> System.identityHashCode(proxy);
        default -> "lambda@" + Integer.toHexString(System.identityHashCode(proxy));
      };
    }
    if (method.isDefault()) {
      return ClassFiles.isUsers(method.getDeclaringClass())
          ? of(method, proxy).call(arguments)
          : InvocationHandler.invokeDefault(proxy, method, arguments);
    }
    // The interface may return a wider primitive than the body does.
    return Primitives.fromSlot(
        Primitives.toSlot(call(arguments), method.getReturnType()), method.getReturnType());
  }
}
