package dev.pantograph.tracing.internal.bytecode;

import dev.pantograph.tracing.internal.classfile.Bytecode;
import dev.pantograph.tracing.internal.classfile.ClassFiles;
import dev.pantograph.tracing.internal.classfile.Members;
import dev.pantograph.tracing.internal.classfile.Throwables;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.guard.Query;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.Opcodes;

/**
 * Something to call: interpreted if the thread is tracing and the code is a user's, and natively
 * otherwise.
 */
public final class Callee implements Query.Target {
  private final int kind;
  private final Class<?> owner;
  private final String name;
  private final MethodType type;
  private final @Nullable Method resolved;
  private final Supplier<MethodHandle> linkage;
  private volatile @Nullable MethodHandle handle;

  private final ClassValue<Optional<Bytecode>> selected =
      new ClassValue<>() {
        @Override
        protected Optional<Bytecode> computeValue(Class<?> receiver) {
          return Optional.ofNullable(resolved)
              .map(
                  method ->
                      Proxy.isProxyClass(receiver)
                          ? method
                          : Members.select(
                              ClassFiles.isTracedSubclass(receiver)
                                  ? receiver.getSuperclass()
                                  : receiver,
                              method))
              .map(ClassFiles::codeOf);
        }
      };

  private Callee(
      int kind,
      Class<?> owner,
      String name,
      MethodType type,
      @Nullable Method resolved,
      Supplier<MethodHandle> linkage) {
    this.kind = kind;
    this.owner = owner;
    this.name = name;
    this.type = type;
    this.resolved = resolved;
    this.linkage = linkage;
  }

  static Callee linked(
      int kind, Class<?> owner, String name, MethodType declared, Supplier<MethodHandle> linkage) {
    if (kind == Opcodes.H_NEWINVOKESPECIAL) {
      return new Callee(kind, owner, name, declared.changeReturnType(owner), null, linkage);
    }
    return new Callee(
        kind,
        owner,
        name,
        kind == Opcodes.H_INVOKESTATIC ? declared : declared.insertParameterTypes(0, owner),
        Members.resolve(owner, name, declared),
        linkage);
  }

  static Callee of(Class<?> owner, String name, MethodHandle handle) {
    return new Callee(Opcodes.H_INVOKESTATIC, owner, name, handle.type(), null, () -> handle);
  }

  /** This very method, never an override of it. */
  public static Callee exactly(Method method) {
    Class<?> owner = method.getDeclaringClass();
    int kind =
        Modifier.isStatic(method.getModifiers()) ? Opcodes.H_INVOKESTATIC : Opcodes.H_INVOKESPECIAL;
    String descriptor =
        MethodType.methodType(method.getReturnType(), method.getParameterTypes())
            .toMethodDescriptorString();
    return new Linker(owner)
        .method(
            kind == Opcodes.H_INVOKESPECIAL && !ClassFiles.isUsers(owner)
                ? Opcodes.H_INVOKEVIRTUAL
                : kind,
            owner.getName(),
            method.getName(),
            descriptor);
  }

  /** With the receiver, if there is one, as the first parameter. */
  public MethodType type() {
    return type;
  }

  /** The method as the call names it, if reflection lists it. */
  public @Nullable Method method() {
    return resolved;
  }

  boolean isConstructor() {
    return kind == Opcodes.H_NEWINVOKESPECIAL;
  }

  boolean isDefault() {
    return resolved != null && resolved.isDefault();
  }

  boolean hasReceiver() {
    return kind != Opcodes.H_INVOKESTATIC && !isConstructor();
  }

  Class<?> owner() {
    return owner;
  }

  String name() {
    return name;
  }

  /** Calls it, and lets through whatever it throws. */
  public @Nullable Object call(@Nullable Object[] arguments) {
    BytecodeInterpreter interpreter = BytecodeInterpreter.active();
    try {
      return interpreter == null || Scope.current().trace() == null
          ? invokeNatively(arguments)
          : interpreter.call(this, arguments);
    } catch (Throwable failure) {
      throw Throwables.unchecked(failure);
    }
  }

  @Override
  public @Nullable Object invokeNatively(@Nullable Object[] arguments) throws Throwable {
    return handle().invokeWithArguments(arguments);
  }

  /** The user's code that the call names, whether or not it is overridden. */
  @Nullable Bytecode declaredCode() {
    return isConstructor()
        ? ClassFiles.codeOf(owner, name, type.changeReturnType(void.class))
        : resolved == null ? null : ClassFiles.codeOf(resolved);
  }

  @Override
  public String toString() {
    return name.startsWith("makeConcat")
        ? "joining strings"
        : (isConstructor() ? "new " + owner.getSimpleName() : owner.getSimpleName() + "." + name)
            + "()";
  }

  /** The code to interpret; null if the call is native. */
  @Nullable Bytecode codeFor(@Nullable Object receiver) {
    if (resolved == null) {
      return null;
    }
    if (receiver == null || kind == Opcodes.H_INVOKESPECIAL) {
      return ClassFiles.codeOf(resolved);
    }
    boolean foreignProxy =
        Proxy.isProxyClass(receiver.getClass()) && Closure.behind(receiver) == null;
    return ClassFiles.isUsers(receiver.getClass()) && !foreignProxy
        ? selected.get(receiver.getClass()).orElse(null)
        : null;
  }

  private MethodHandle handle() {
    MethodHandle known = handle;
    if (known == null) {
      known = linkage.get().asFixedArity();
      handle = known;
    }
    return known;
  }
}
