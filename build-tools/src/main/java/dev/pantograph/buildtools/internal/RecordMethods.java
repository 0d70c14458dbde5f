package dev.pantograph.buildtools.internal;

import java.io.IOException;
import java.lang.invoke.MethodType;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Label;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.commons.GeneratorAdapter;
import org.objectweb.asm.commons.Method;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.RecordComponentNode;

/**
 * Gives records plain bytecode for {@code equals} and {@code hashCode}. javac leaves each to an
 * {@code invokedynamic}, which takes milliseconds to link. The compiler's maps are keyed by dozens
 * of records, so a first call would spend up to a tenth of its time on that. The classes behave the
 * same without this step.
 */
public final class RecordMethods {
  private static final Type OBJECT = Type.getType(Object.class);
  private static final Type OBJECTS = Type.getType(Objects.class);

  private final Type record;
  private final List<RecordComponentNode> components;
  private final GeneratorAdapter code;

  private RecordMethods(ClassNode owner, MethodNode emptied) {
    record = Type.getObjectType(owner.name);
    components = Objects.requireNonNullElse(owner.recordComponents, List.of());
    code = new GeneratorAdapter(emptied, emptied.access, emptied.name, emptied.desc);
  }

  /** Rewrites the class files under a folder. Those that need no change are not touched. */
  public static void main(String[] arguments) throws IOException {
    try (Stream<Path> files = Files.walk(Path.of(arguments[0]))) {
      for (Path file : files.filter(each -> each.toString().endsWith(".class")).toList()) {
        byte[] compiled = Files.readAllBytes(file);
        byte[] rewritten = rewrite(compiled);
        if (!Arrays.equals(compiled, rewritten)) {
          Files.write(file, rewritten);
        }
      }
    }
  }

  private static byte[] rewrite(byte[] classFile) {
    ClassReader reader = new ClassReader(classFile);
    if (!"java/lang/Record".equals(reader.getSuperName())) {
      return classFile;
    }
    ClassNode owner = new ClassNode();
    reader.accept(owner, 0);
    List<MethodNode> implicit = owner.methods.stream().filter(RecordMethods::isImplicit).toList();
    if (implicit.isEmpty()) {
      return classFile;
    }
    for (MethodNode method : implicit) {
      method.instructions.clear();
      method.localVariables.clear();
      RecordMethods body = new RecordMethods(owner, method);
      if (method.name.equals("equals")) {
        body.writeEquals();
      } else {
        body.writeHashCode();
      }
    }
    ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
    owner.accept(writer);
    return writer.toByteArray();
  }

  private static boolean isImplicit(MethodNode method) {
    return (method.name.equals("equals") || method.name.equals("hashCode"))
        && Stream.of(method.instructions.toArray())
            .anyMatch(
                instruction ->
                    instruction instanceof InvokeDynamicInsnNode call
                        && call.bsm.getOwner().equals("java/lang/runtime/ObjectMethods"));
  }

  private void writeEquals() {
    Label differs = code.newLabel();
    code.loadArg(0);
    code.instanceOf(record);
    code.ifZCmp(GeneratorAdapter.EQ, differs);
    for (RecordComponentNode component : components) {
      Type type = Type.getType(component.descriptor);
      code.loadThis();
      code.getField(record, component.name, type);
      code.loadArg(0);
      code.checkCast(record);
      code.getField(record, component.name, type);
      if (isReference(type)) {
        call(OBJECTS, "equals", Type.BOOLEAN_TYPE, OBJECT, OBJECT);
        code.ifZCmp(GeneratorAdapter.EQ, differs);
      } else {
        call(boxOf(type), "compare", Type.INT_TYPE, type, type);
        code.ifZCmp(GeneratorAdapter.NE, differs);
      }
    }
    code.push(true);
    code.returnValue();
    code.mark(differs);
    code.visitFrame(Opcodes.F_NEW, 0, new Object[0], 0, new Object[0]);
    code.push(false);
    code.returnValue();
  }

  /** The JDK's formula, so that maps keep their order. */
  private void writeHashCode() {
    code.push(0);
    for (RecordComponentNode component : components) {
      Type type = Type.getType(component.descriptor);
      code.push(31);
      code.math(GeneratorAdapter.MUL, Type.INT_TYPE);
      code.loadThis();
      code.getField(record, component.name, type);
      if (isReference(type)) {
        call(OBJECTS, "hashCode", Type.INT_TYPE, OBJECT);
      } else {
        call(boxOf(type), "hashCode", Type.INT_TYPE, type);
      }
      code.math(GeneratorAdapter.ADD, Type.INT_TYPE);
    }
    code.returnValue();
  }

  private void call(Type owner, String name, Type result, Type... parameters) {
    code.invokeStatic(owner, new Method(name, result, parameters));
  }

  private static boolean isReference(Type type) {
    return type.getSort() == Type.OBJECT || type.getSort() == Type.ARRAY;
  }

  private static Type boxOf(Type primitive) {
    return Type.getType(
        MethodType.fromMethodDescriptorString("()" + primitive, null).wrap().returnType());
  }
}
