package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.graph.DType;
import java.lang.invoke.MethodHandles;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Label;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.commons.GeneratorAdapter;
import org.objectweb.asm.commons.Method;

/**
 * A class in the making, which implements a one-method interface. It is hidden, so it is unloaded
 * once it is unused.
 */
final class GeneratedClass<T> {
  private static final int MAX_INLINED_BYTES = 325;

  private final Class<T> contract;
  private final Type self;
  private final ClassWriter writer;
  private final GeneratorAdapter initializer;

  /** The names of its static fields and methods. */
  private final Set<String> members;

  /** The body of the interface's method, or of a {@link #callPart part} of that. */
  final GeneratorAdapter code;

  GeneratedClass(String name, Class<T> contract) {
    this.contract = contract;
    self = Type.getObjectType(getClass().getPackageName().replace('.', '/') + "/" + name);
    members = new HashSet<>();
    writer = new ClassWriter(ClassWriter.COMPUTE_FRAMES);
    writer.visit(
        Opcodes.V17,
        Opcodes.ACC_FINAL | Opcodes.ACC_SUPER,
        self.getInternalName(),
        null,
        "java/lang/Object",
        new String[] {Type.getInternalName(contract)});
    Method noArguments = Method.getMethod("void <init>()");
    GeneratorAdapter constructor =
        new GeneratorAdapter(Opcodes.ACC_PUBLIC, noArguments, null, null, writer);
    constructor.loadThis();
    constructor.invokeConstructor(Type.getType(Object.class), noArguments);
    end(constructor);
    initializer =
        new GeneratorAdapter(
            Opcodes.ACC_STATIC, Method.getMethod("void <clinit>()"), null, null, writer);
    code =
        new GeneratorAdapter(
            Opcodes.ACC_PUBLIC, Method.getMethod(contract.getMethods()[0]), null, null, writer);
  }

  private GeneratedClass(GeneratedClass<T> whole, Method part) {
    contract = whole.contract;
    self = whole.self;
    writer = whole.writer;
    initializer = whole.initializer;
    members = whole.members;
    code = new GeneratorAdapter(Opcodes.ACC_STATIC, part, null, null, writer);
  }

  /**
   * Calls a new static method, which C2 compiles by itself. Its arguments are on the stack, and
   * {@code body} emits it.
   */
  void callPart(List<Type> parameters, Consumer<GeneratedClass<T>> body) {
    Method method =
        new Method("part" + members.size(), Type.VOID_TYPE, parameters.toArray(Type[]::new));
    members.add(method.getName());
    GeneratedClass<T> part = new GeneratedClass<>(this, method);
    body.accept(part);
    part.forbidInlining();
    end(part.code);
    code.invokeStatic(self, method);
  }

  static Type typeOf(DType dtype) {
    return switch (dtype) {
      case BOOL -> Type.BOOLEAN_TYPE;
      case INT32, UINT32 -> Type.INT_TYPE;
      case INT8, UINT8 -> Type.BYTE_TYPE;
      case INT16, UINT16, FLOAT16, BFLOAT16 -> Type.SHORT_TYPE;
      case INT64, UINT64 -> Type.LONG_TYPE;
      case FLOAT32 -> Type.FLOAT_TYPE;
      case FLOAT64 -> Type.DOUBLE_TYPE;
      case STRING -> throw new IllegalArgumentException("a kernel has no strings");
    };
  }

  static Type arrayOf(DType dtype) {
    return Type.getType("[" + typeOf(dtype).getDescriptor());
  }

  /**
   * Pushes a static final field, which the JIT treats as a constant. {@code value} emits what
   * initializes it.
   */
  void pushConstant(String name, Type type, Consumer<GeneratorAdapter> value) {
    if (members.add(name)) {
      writer
          .visitField(
              Opcodes.ACC_STATIC | Opcodes.ACC_FINAL, name, type.getDescriptor(), null, null)
          .visitEnd();
      value.accept(initializer);
      initializer.putStatic(self, name, type);
    }
    code.getStatic(self, name, type);
  }

  /** A new local variable with an argument that is an array of some dtype. */
  int arrayArgument(int position, DType dtype) {
    code.loadArg(position);
    code.checkCast(arrayOf(dtype));
    return save(arrayOf(dtype));
  }

  /** A new local variable with the int 0. */
  int counter() {
    code.push(0);
    return save(Type.INT_TYPE);
  }

  /**
   * Pads the method until C2 will not inline it. Several in one caller would exhaust what C2
   * inlines of the Vector API.
   */
  void forbidInlining() {
    for (int length = code.mark().getOffset(); length <= MAX_INLINED_BYTES; length++) {
      code.visitInsn(Opcodes.NOP);
    }
  }

  /** Pops into a new local variable. */
  int save(Type type) {
    int local = code.newLocal(type);
    code.storeLocal(local);
    return local;
  }

  /** Pops into each of so many new local variables. */
  List<Integer> saveCopies(Type type, int count) {
    List<Integer> locals = new ArrayList<>(List.of(save(type)));
    while (locals.size() < count) {
      code.loadLocal(locals.get(0));
      locals.add(save(type));
    }
    return locals;
  }

  /**
   * Emits {@code for (; counter < limit; counter += step) body}, in the shape that C2 knows as a
   * counted loop.
   */
  void loop(int counter, Runnable limit, int step, Runnable body) {
    Label test = code.mark();
    Label end = code.newLabel();
    code.loadLocal(counter);
    limit.run();
    code.ifICmp(GeneratorAdapter.GE, end);
    body.run();
    code.iinc(counter, step);
    code.goTo(test);
    code.mark(end);
  }

  T instantiate() {
    end(code);
    end(initializer);
    writer.visitEnd();
    try {
      return contract.cast(
          MethodHandles.lookup()
              .defineHiddenClass(writer.toByteArray(), true)
              .lookupClass()
              .getConstructor()
              .newInstance());
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("cannot load a generated kernel", e);
    }
  }

  private static void end(GeneratorAdapter method) {
    method.returnValue();
    method.endMethod();
  }
}
