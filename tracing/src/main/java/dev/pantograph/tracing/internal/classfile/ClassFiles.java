package dev.pantograph.tracing.internal.classfile;

import static dev.pantograph.graph.internal.Errors.failedPrecondition;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Constructor;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Parameter;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;

/** Finds the bytecode of users' classes, and gets access to their members. */
public final class ClassFiles {
  public static final String SUBCLASS_SUFFIX = "$$Traced";
  private static final int MAJOR_VERSION_OFFSET = 6;

  private static final ClassValue<Boolean> OWN =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          return OWN_PACKAGES.stream().anyMatch(type.getName()::startsWith);
        }
      };

  private static final List<String> OWN_PACKAGES =
      List.of(
          "dev.pantograph.graph.",
          "dev.pantograph.tracing.",
          "dev.pantograph.compiler.",
          "dev.pantograph.runtime.",
          "dev.pantograph.gpu.",
          "dev.pantograph.proto.",
          "dev.pantograph.cli.",
          "dev.pantograph.opencl.",
          "dev.pantograph.savedmodel.",
          "dev.pantograph.onnx.",
          "dev.pantograph.spring.",
          "dev.pantograph.nd4j.",
          "dev.pantograph.cluster.",
          "dev.pantograph.spark.",
          "dev.pantograph.draw.",
          "org.nd4j.",
          "org.bytedeco.",
          "com.google.protobuf.");

  /** By name and descriptor. Empty for a class whose methods must run natively. */
  private static final ClassValue<Map<String, Bytecode>> METHODS =
      new ClassValue<>() {
        @Override
        protected Map<String, Bytecode> computeValue(Class<?> type) {
          // Test runners and loggers replace System.out, and printing must stay the plain effect
          // that it is.
          boolean prints =
              PrintStream.class.isAssignableFrom(type) || PrintWriter.class.isAssignableFrom(type);
          return isUsers(type) && isOpen(type) && !prints ? read(type) : Map.of();
        }
      };

  private ClassFiles() {}

  /** Whether a class is neither the JDK's nor Pantograph's. */
  public static boolean isUsers(Class<?> type) {
    ClassLoader loader = type.getClassLoader();
    return loader != null && loader != ClassLoader.getPlatformClassLoader() && !isOwn(type);
  }

  /** The class that another refers to by an internal name, or by an array's descriptor. */
  public static Class<?> load(String name, Class<?> caller, boolean initialize) {
    String binaryName = name.replace('/', '.');
    try {
      return Class.forName(binaryName, initialize, caller.getClassLoader());
    } catch (ClassNotFoundException e) {
      throw new LinkageError(binaryName + ", which " + caller.getName() + " uses, is missing", e);
    }
  }

  public static boolean isOwn(Class<?> type) {
    return OWN.get(type);
  }

  /** The code of a method, or null if it must run natively. */
  public static @Nullable Bytecode codeOf(Method method) {
    return METHODS
        .get(method.getDeclaringClass())
        .get(method.getName() + Type.getMethodDescriptor(method));
  }

  public static @Nullable Bytecode codeOf(Class<?> owner, String name, MethodType type) {
    return METHODS.get(owner).get(name + type.toMethodDescriptorString());
  }

  public static Collection<Bytecode> methodsOf(Class<?> type) {
    return METHODS.get(type).values();
  }

  /**
   * Whether a constructor does nothing but store its arguments, which Kotlin first checks for null.
   */
  public static boolean onlyStores(Constructor<?> constructor) {
    Bytecode code =
        codeOf(
            constructor.getDeclaringClass(),
            "<init>",
            MethodType.methodType(void.class, constructor.getParameterTypes()));
    if (code == null) {
      return false;
    }
    long checks =
        Stream.of(code.instructions)
            .filter(
                instruction ->
                    instruction instanceof MethodInsnNode call
                        && call.name.equals("checkNotNullParameter"))
            .count();
    // It loads this and calls super; takes three instructions for each check and each component;
    // and returns.
    return Stream.of(code.instructions).filter(instruction -> instruction.getOpcode() >= 0).count()
        == 3 + 3 * (checks + constructor.getParameterCount());
  }

  /** Whether a class is one that {@code instantiate} made, and so only forwards to its parent. */
  public static boolean isTracedSubclass(Class<?> type) {
    return type.isSynthetic() && type.getName().contains(SUBCLASS_SUFFIX);
  }

  /**
   * The names of a method's parameters, as far as the class file has them; empty strings otherwise.
   */
  public static List<String> parameterNames(Method method) {
    Bytecode code = codeOf(method);
    Parameter[] parameters = method.getParameters();
    return IntStream.range(0, parameters.length)
        .mapToObj(
            i ->
                parameters[i].isNamePresent()
                    ? parameters[i].getName()
                    : code == null ? "" : code.parameterName(i))
        .toList();
  }

  /** A lookup that can do what the class itself can. */
  public static MethodHandles.Lookup lookupIn(Class<?> type) {
    ClassFiles.class.getModule().addReads(type.getModule());
    try {
      return MethodHandles.privateLookupIn(type, MethodHandles.lookup());
    } catch (IllegalAccessException e) {
      throw closed(type);
    }
  }

  public static <M extends AccessibleObject & Member> M accessible(M member) {
    if (!member.trySetAccessible()) {
      throw closed(member.getDeclaringClass());
    }
    return member;
  }

  public static boolean isOpen(Class<?> type) {
    return type.getModule().isOpen(type.getPackageName(), ClassFiles.class.getModule());
  }

  private static PantographException closed(Class<?> type) {
    return failedPrecondition(
        "cannot reach into %s. Add 'opens %s;' to %s.",
        type.getName(), type.getPackageName(), type.getModule());
  }

  private static Map<String, Bytecode> read(Class<?> type) {
    ClassNode node = new ClassNode();
    try (InputStream in = type.getResourceAsStream("/" + Type.getInternalName(type) + ".class")) {
      if (in == null) {
        return Map.of();
      } // A generated class: a lambda, a proxy or a subclass of ours.
      // ASM refuses a version that it has not heard of, though methods seldom change between them.
      byte[] bytes = in.readAllBytes();
      ByteBuffer.wrap(bytes).putShort(MAJOR_VERSION_OFFSET, (short) Opcodes.V17);
      new ClassReader(bytes).accept(node, ClassReader.SKIP_FRAMES);
    } catch (IOException | IllegalArgumentException | IndexOutOfBoundsException e) {
      throw new PantographException(
          Code.UNIMPLEMENTED,
          "the class file of "
              + type.getName()
              + " cannot be read, so its methods cannot be traced. Compile it for an earlier Java.",
          e);
    }
    Map<String, Bytecode> methods = new HashMap<>();
    for (MethodNode method : node.methods) {
      if (method.instructions.size() > 0) {
        methods.put(method.name + method.desc, new Bytecode(type, node.sourceFile, method));
      }
    }
    return methods;
  }
}
