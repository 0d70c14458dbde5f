package dev.pantograph.tracing.internal.bytecode;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.tracing.internal.classfile.Bytecode;
import dev.pantograph.tracing.internal.classfile.ClassFiles;
import dev.pantograph.tracing.internal.classfile.FieldLink;
import dev.pantograph.tracing.internal.classfile.Members;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.UserCode;
import java.lang.invoke.CallSite;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.objectweb.asm.ConstantDynamic;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;

/** Resolves the names in one class's instructions, with that class's own access. */
final class Linker {
  private final Class<?> caller;

  Linker(Class<?> caller) {
    this.caller = caller;
  }

  /** What an instruction refers to, which is resolved once. */
  static <T> T link(Bytecode code, int at, Class<T> kind, Function<Linker, T> resolve) {
    return code.link(at, kind, owner -> resolve.apply(new Linker(owner)));
  }

  /** From an internal name, or an array's descriptor. */
  Class<?> type(String name) {
    return ClassFiles.load(name, caller, false);
  }

  MethodType methodType(String descriptor) {
    return MethodType.fromMethodDescriptorString(descriptor, caller.getClassLoader());
  }

  /**
   * Runs a class's initializer now, eagerly, so that what it stores is not a part of the trace that
   * happened to need it.
   */
  private Class<?> initialized(String name) {
    Class<?> type = type(name);
    return !ClassFiles.isUsers(type)
        ? type
        : UserCode.with(
            null,
            () ->
                Scope.current()
                    .inside(null, DeviceName.any(), () -> ClassFiles.load(name, caller, true)));
  }

  FieldLink field(FieldInsnNode instruction) {
    Class<?> owner = initialized(instruction.owner);
    Class<?> type = methodType("()" + instruction.desc).returnType();
    boolean isStatic =
        instruction.getOpcode() == Opcodes.GETSTATIC
            || instruction.getOpcode() == Opcodes.PUTSTATIC;
    try {
      MethodHandles.Lookup lookup = ClassFiles.lookupIn(caller);
      return new FieldLink(
          Members.field(owner, instruction.name),
          isStatic
              ? lookup.findStaticVarHandle(owner, instruction.name, type)
              : lookup.findVarHandle(owner, instruction.name, type));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.getMessage(), e);
    }
  }

  Callee method(MethodInsnNode instruction) {
    int kind =
        switch (instruction.getOpcode()) {
          case Opcodes.INVOKESTATIC -> Opcodes.H_INVOKESTATIC;
          case Opcodes.INVOKESPECIAL ->
              instruction.name.equals("<init>")
                  ? Opcodes.H_NEWINVOKESPECIAL
                  : Opcodes.H_INVOKESPECIAL;
          default -> Opcodes.H_INVOKEVIRTUAL;
        };
    return method(kind, instruction.owner, instruction.name, instruction.desc);
  }

  /** {@code kind} is one of the JVM's kinds of method handle. */
  Callee method(int kind, String ownerName, String name, String descriptor) {
    Class<?> owner = initialized(ownerName);
    MethodType type = methodType(descriptor);
    return Callee.linked(kind, owner, name, type, () -> handle(kind, owner, name, type));
  }

  private MethodHandle handle(int kind, Class<?> owner, String name, MethodType type) {
    try {
      try {
        return find(ClassFiles.lookupIn(caller), kind, owner, name, type);
      } catch (IllegalAccessException callerSensitive) {
        // Methods such as System.getLogger refuse a borrowed lookup.
        Linker.class.getModule().addReads(owner.getModule());
        return find(MethodHandles.lookup(), kind, owner, name, type);
      }
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.getMessage(), e);
    }
  }

  private MethodHandle find(
      MethodHandles.Lookup lookup, int kind, Class<?> owner, String name, MethodType type)
      throws ReflectiveOperationException {
    return switch (kind) {
      case Opcodes.H_INVOKESTATIC -> lookup.findStatic(owner, name, type);
      case Opcodes.H_NEWINVOKESPECIAL -> lookup.findConstructor(owner, type);
      case Opcodes.H_INVOKESPECIAL -> lookup.findSpecial(owner, name, type, caller);
      case Opcodes.H_GETFIELD -> lookup.findGetter(owner, name, type.returnType());
      default -> lookup.findVirtual(owner, name, type);
    };
  }

  Callee method(Handle body) {
    return method(body.getTag(), body.getOwner(), body.getName(), body.getDesc());
  }

  Closure.Factory lambda(InvokeDynamicInsnNode instruction) {
    MethodType type = methodType(instruction.desc);
    Stream<Class<?>> markers =
        Stream.of(instruction.bsmArgs)
            .filter(argument -> argument instanceof Type marker && marker.getSort() == Type.OBJECT)
            .map(marker -> type(((Type) marker).getInternalName()));
    return new Closure.Factory(
        type,
        Stream.concat(Stream.of(type.returnType()), markers).toList(),
        caller,
        method((Handle) instruction.bsmArgs[1]));
  }

  /** Any other call site, such as a string concatenation, is bootstrapped as usual. */
  Callee callSite(InvokeDynamicInsnNode instruction, String descriptor) {
    return Callee.of(
        type(instruction.bsm.getOwner()),
        instruction.name,
        ((CallSite)
                bootstrap(
                    instruction.bsm, instruction.name, methodType(descriptor), instruction.bsmArgs))
            .dynamicInvoker());
  }

  Object constant(Object constant) {
    if (constant instanceof String text) {
      return text.intern();
    }
    if (constant instanceof Type type) {
      return type.getSort() == Type.METHOD
          ? methodType(type.getDescriptor())
          : type(type.getInternalName());
    }
    if (constant instanceof Handle member) {
      return handle(
          member.getTag(),
          type(member.getOwner()),
          member.getName(),
          methodType(
              member.getTag() == Opcodes.H_GETFIELD ? "()" + member.getDesc() : member.getDesc()));
    }
    if (constant instanceof ConstantDynamic dynamic) {
      Object[] arguments =
          IntStream.range(0, dynamic.getBootstrapMethodArgumentCount())
              .mapToObj(dynamic::getBootstrapMethodArgument)
              .toArray();
      return bootstrap(
          dynamic.getBootstrapMethod(),
          dynamic.getName(),
          methodType("()" + dynamic.getDescriptor()).returnType(),
          arguments);
    }
    return constant;
  }

  private Object bootstrap(Handle method, String name, Object type, Object[] arguments) {
    try {
      return ((MethodHandle) constant(method))
          .invokeWithArguments(
              Stream.concat(
                      Stream.of(ClassFiles.lookupIn(caller), name, type),
                      Stream.of(arguments).map(this::constant))
                  .toList());
    } catch (Throwable failure) {
      throw new BootstrapMethodError(failure);
    }
  }
}
