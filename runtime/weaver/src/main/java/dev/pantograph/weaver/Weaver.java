package dev.pantograph.weaver;

import java.io.IOException;
import java.lang.invoke.CallSite;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.stream.Stream;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Label;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.commons.GeneratorAdapter;
import org.objectweb.asm.commons.Method;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;

/**
 * Changes compiled classes so that each {@code @Traced} method starts by calling its compiled form,
 * unless it is being traced. Its own code stays where it is, for tracing and for debuggers. Weaving
 * a class again changes nothing.
 */
public final class Weaver {
  private static final String TRACED = "Ldev/pantograph/tracing/Traced;";
  private static final Type CALLS = Type.getObjectType("dev/pantograph/runtime/WovenCalls");
  private static final Handle LINK =
      new Handle(
          Opcodes.H_INVOKESTATIC,
          CALLS.getInternalName(),
          "link",
          MethodType.methodType(
                  CallSite.class,
                  MethodHandles.Lookup.class,
                  String.class,
                  MethodType.class,
                  int.class)
              .toMethodDescriptorString(),
          false);

  private Weaver() {}

  /** Weaves, in place, the class files under each folder that an argument names. */
  public static void main(String[] folders) throws IOException {
    if (folders.length == 0) {
      throw new IllegalArgumentException("Name the folders of classes to weave.");
    }
    for (String folder : folders) {
      try (Stream<Path> files = Files.walk(Path.of(folder))) {
        for (Path file : files.filter(each -> each.toString().endsWith(".class")).toList()) {
          weave(file);
        }
      }
    }
  }

  private static void weave(Path file) throws IOException {
    ClassNode type = new ClassNode();
    try {
      new ClassReader(Files.readAllBytes(file)).accept(type, 0);
    } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
      throw new IOException(
          file + " is damaged, or is for a newer Java than this weaver knows.", e);
    }
    List<MethodNode> methods = type.methods.stream().filter(Weaver::needsWeaving).toList();
    if (!methods.isEmpty()) {
      methods.forEach(method -> method.instructions.insert(prologue(type, method)));
      ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
      type.accept(writer);
      Files.move(
          Files.write(file.resolveSibling(file.getFileName() + ".partial"), writer.toByteArray()),
          file,
          StandardCopyOption.ATOMIC_MOVE,
          StandardCopyOption.REPLACE_EXISTING);
    }
  }

  /** A bridge has the annotations of the method that it leads to. */
  private static boolean needsWeaving(MethodNode method) {
    return method.visibleAnnotations != null
        && method.visibleAnnotations.stream().anyMatch(annotation -> annotation.desc.equals(TRACED))
        && (method.access & (Opcodes.ACC_ABSTRACT | Opcodes.ACC_NATIVE | Opcodes.ACC_BRIDGE)) == 0
        && !(method.instructions.getFirst() instanceof MethodInsnNode call
            && call.owner.equals(CALLS.getInternalName()));
  }

  /** {@code if (WovenCalls.compiles()) return compiled(this, arguments);} */
  private static InsnList prologue(ClassNode type, MethodNode method) {
    MethodNode prologue = new MethodNode();
    GeneratorAdapter code = new GeneratorAdapter(prologue, method.access, method.name, method.desc);
    boolean hasReceiver = (method.access & Opcodes.ACC_STATIC) == 0;
    Label asWritten = code.newLabel();
    code.invokeStatic(CALLS, Method.getMethod("boolean compiles()"));
    code.ifZCmp(GeneratorAdapter.EQ, asWritten);
    if (hasReceiver) {
      code.loadThis();
    }
    code.loadArgs();
    code.invokeDynamic(
        method.name,
        hasReceiver ? "(L" + type.name + ";" + method.desc.substring(1) : method.desc,
        LINK,
        hasReceiver ? 1 : 0);
    code.returnValue();
    code.mark(asWritten);
    prologue.visitFrame(Opcodes.F_SAME, 0, null, 0, null);
    // The method's first instruction may have a frame too, and one place cannot have two.
    prologue.visitInsn(Opcodes.NOP);
    return prologue.instructions;
  }
}
