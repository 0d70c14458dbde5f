package dev.pantograph.runtime.internal.context;

import dev.pantograph.tracing.internal.classfile.ClassFiles;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.commons.GeneratorAdapter;

/**
 * Defines a subclass beside a user's class. It names only the JDK's types, so it links under any
 * class loader, and stands for:
 *
 * <pre>{@code
 * final class Model$$Traced extends Model {
 *   private final List<BiFunction<Object, Object[], Object>> stubs;
 *   Model$$Traced(List stubs, int size) { this.stubs = stubs; super(size); }
 *   public Tensor predict(Tensor x) { return (Tensor) stubs.get(0).apply(this, new Object[] {x}); }
 * }
 * }</pre>
 */
final class SubclassEmitter {
  static final String STUBS = "stubs";

  private static final Type LIST = Type.getType(List.class);
  private static final AtomicInteger COUNT = new AtomicInteger();

  private final ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
  private final Type parent;
  private final Type self;

  private SubclassEmitter(Class<?> type) {
    parent = Type.getType(type);
    self =
        Type.getObjectType(
            parent.getInternalName() + ClassFiles.SUBCLASS_SUFFIX + COUNT.incrementAndGet());
    writer.visit(
        Opcodes.V17,
        Opcodes.ACC_FINAL | Opcodes.ACC_SUPER | Opcodes.ACC_SYNTHETIC,
        self.getInternalName(),
        null,
        parent.getInternalName(),
        null);
    writer
        .visitField(
            Opcodes.ACC_PRIVATE | Opcodes.ACC_FINAL, STUBS, LIST.getDescriptor(), null, null)
        .visitEnd();
  }

  static Class<?> define(Class<?> type, List<Method> methods) {
    MethodHandles.Lookup lookup = ClassFiles.lookupIn(type);
    // A nestmate can call private constructors, but can be defined only from within the same
    // module.
    boolean nestmate = lookup.hasFullPrivilegeAccess();
    SubclassEmitter emitter = new SubclassEmitter(type);
    Stream.of(type.getDeclaredConstructors())
        .filter(constructor -> nestmate || !Modifier.isPrivate(constructor.getModifiers()))
        .forEach(emitter::emitConstructor);
    IntStream.range(0, methods.size()).forEach(i -> emitter.emitOverride(methods.get(i), i));
    byte[] bytes = emitter.writer.toByteArray();
    try {
      return nestmate
          ? lookup
              .defineHiddenClass(bytes, false, MethodHandles.Lookup.ClassOption.NESTMATE)
              .lookupClass()
          : lookup.defineClass(bytes);
    } catch (IllegalAccessException e) {
      throw new LinkageError("a private lookup may define classes", e);
    }
  }

  private GeneratorAdapter start(int access, String name, String descriptor) {
    return new GeneratorAdapter(
        writer.visitMethod(access, name, descriptor, null, null), access, name, descriptor);
  }

  private void emitConstructor(Constructor<?> constructor) {
    String descriptor = Type.getConstructorDescriptor(constructor);
    GeneratorAdapter code =
        start(0, "<init>", "(" + LIST.getDescriptor() + descriptor.substring(1));
    code.loadThis();
    code.loadArg(0);
    code.putField(self, STUBS, LIST);
    code.loadThis();
    if (constructor.getParameterCount() > 0) {
      code.loadArgs(1, constructor.getParameterCount());
    }
    code.visitMethodInsn(
        Opcodes.INVOKESPECIAL, parent.getInternalName(), "<init>", descriptor, false);
    code.returnValue();
    code.endMethod();
  }

  private void emitOverride(Method method, int index) {
    GeneratorAdapter code =
        start(
            method.getModifiers() & (Modifier.PUBLIC | Modifier.PROTECTED),
            method.getName(),
            Type.getMethodDescriptor(method));
    code.loadThis();
    code.getField(self, STUBS, LIST);
    code.push(index);
    code.visitMethodInsn(
        Opcodes.INVOKEINTERFACE, LIST.getInternalName(), "get", "(I)Ljava/lang/Object;", true);
    code.checkCast(Type.getType(BiFunction.class));
    code.loadThis();
    code.loadArgArray();
    code.visitMethodInsn(
        Opcodes.INVOKEINTERFACE,
        Type.getInternalName(BiFunction.class),
        "apply",
        MethodType.genericMethodType(2).toMethodDescriptorString(),
        true);
    code.unbox(Type.getReturnType(method));
    code.returnValue();
    code.endMethod();
  }
}
