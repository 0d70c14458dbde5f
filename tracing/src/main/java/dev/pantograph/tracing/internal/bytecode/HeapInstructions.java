package dev.pantograph.tracing.internal.bytecode;

import static dev.pantograph.graph.internal.Errors.unimplemented;
import static org.objectweb.asm.Opcodes.*;
import static org.objectweb.asm.Opcodes.AALOAD;
import static org.objectweb.asm.Opcodes.AASTORE;
import static org.objectweb.asm.Opcodes.ANEWARRAY;
import static org.objectweb.asm.Opcodes.ARRAYLENGTH;
import static org.objectweb.asm.Opcodes.BALOAD;
import static org.objectweb.asm.Opcodes.BASTORE;
import static org.objectweb.asm.Opcodes.CALOAD;
import static org.objectweb.asm.Opcodes.CASTORE;
import static org.objectweb.asm.Opcodes.CHECKCAST;
import static org.objectweb.asm.Opcodes.DALOAD;
import static org.objectweb.asm.Opcodes.DASTORE;
import static org.objectweb.asm.Opcodes.FALOAD;
import static org.objectweb.asm.Opcodes.FASTORE;
import static org.objectweb.asm.Opcodes.GETFIELD;
import static org.objectweb.asm.Opcodes.GETSTATIC;
import static org.objectweb.asm.Opcodes.IALOAD;
import static org.objectweb.asm.Opcodes.IASTORE;
import static org.objectweb.asm.Opcodes.INSTANCEOF;
import static org.objectweb.asm.Opcodes.LALOAD;
import static org.objectweb.asm.Opcodes.LASTORE;
import static org.objectweb.asm.Opcodes.MULTIANEWARRAY;
import static org.objectweb.asm.Opcodes.NEW;
import static org.objectweb.asm.Opcodes.NEWARRAY;
import static org.objectweb.asm.Opcodes.PUTFIELD;
import static org.objectweb.asm.Opcodes.PUTSTATIC;
import static org.objectweb.asm.Opcodes.SALOAD;
import static org.objectweb.asm.Opcodes.SASTORE;
import static org.objectweb.asm.Opcodes.T_BOOLEAN;

import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.classfile.FieldLink;
import dev.pantograph.tracing.internal.dispatch.Aliases;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import dev.pantograph.tracing.internal.dispatch.SymbolicHandle;
import dev.pantograph.tracing.internal.frame.Frame;
import dev.pantograph.tracing.internal.frame.Heap;
import dev.pantograph.tracing.internal.frame.Primitives;
import dev.pantograph.tracing.internal.frame.Symbol;
import dev.pantograph.tracing.internal.guard.HeldTensor;
import dev.pantograph.tracing.internal.guard.Reads;
import java.lang.reflect.Array;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.IntInsnNode;
import org.objectweb.asm.tree.MultiANewArrayInsnNode;
import org.objectweb.asm.tree.TypeInsnNode;

/** The instructions on objects, fields and arrays. */
final class HeapInstructions {
  /** In the order of NEWARRAY's operand, which starts at T_BOOLEAN. */
  private static final List<Class<?>> ELEMENTS =
      List.of(
          boolean.class,
          char.class,
          float.class,
          double.class,
          byte.class,
          short.class,
          int.class,
          long.class);

  private static final String LENGTH = "the length of a Java array";
  private static final String INDEX = "an index into a Java array";

  private final Reads reads;
  private final Heap heap;

  HeapInstructions(Reads reads, Heap heap) {
    this.reads = reads;
    this.heap = heap;
  }

  void execute(Frame frame, AbstractInsnNode instruction) throws Throwable {
    int opcode = instruction.getOpcode();
    switch (opcode) {
      // A stand-in, until the constructor has run.
      case NEW -> frame.push(new Object());
      case NEWARRAY ->
          frame.push(
              heap.born(
                  Array.newInstance(
                      ELEMENTS.get(((IntInsnNode) instruction).operand - T_BOOLEAN),
                      frame.popInt(LENGTH))));
      case ANEWARRAY ->
          frame.push(
              heap.born(
                  Array.newInstance(
                      type(frame, ((TypeInsnNode) instruction).desc), frame.popInt(LENGTH))));
      case MULTIANEWARRAY -> newArrays(frame, (MultiANewArrayInsnNode) instruction);
      case ARRAYLENGTH -> frame.push(Array.getLength(frame.popObject()));
      case IALOAD, LALOAD, FALOAD, DALOAD, AALOAD, BALOAD, CALOAD, SALOAD -> {
        int index = frame.popInt(INDEX);
        Object array = checkIndex(frame.popObject(), index);
        Symbol symbol = heap.symbolAt(array, index);
        frame.push(
            symbol != null ? symbol : reads.element(array, index),
            array.getClass().getComponentType());
      }
      case IASTORE, LASTORE, FASTORE, DASTORE, AASTORE, BASTORE, CASTORE, SASTORE -> {
        Object value = frame.pop(opcode == LASTORE || opcode == DASTORE ? 2 : 1);
        int index = frame.popInt(INDEX);
        store(checkIndex(frame.popObject(), index), index, value);
      }
      case GETSTATIC, GETFIELD -> {
        FieldLink field = field(frame, instruction);
        Object owner = opcode == GETFIELD ? frame.popObject() : null;
        Symbol symbol = owner == null ? null : heap.symbolAt(owner, field.name());
        frame.push(symbol != null ? symbol : reads.field(owner, field), field.type());
      }
      case PUTSTATIC, PUTFIELD -> {
        FieldLink field = field(frame, instruction);
        Object value = frame.pop(field.type());
        Object owner = opcode == PUTFIELD ? frame.popObject() : null;
        heap.checkWritable(owner, "writing " + field);
        reads.willWrite(owner, field);
        if (value instanceof Tensor || owner == null || reads.isOlder(owner)) {
          Leftovers.note(value, "assigned to " + field, reads);
        }
        field.set(
            owner,
            value instanceof Symbol symbol
                ? symbol.require(field.type(), field.toString())
                : stored(owner, value));
      }
      case CHECKCAST -> {
        Object value = frame.pop();
        frame.push(
            value instanceof Symbol
                ? value
                : type(frame, ((TypeInsnNode) instruction).desc).cast(value));
      }
      case INSTANCEOF -> {
        Object value = frame.pop();
        frame.push(
            type(frame, ((TypeInsnNode) instruction).desc)
                .isInstance(
                    value instanceof Symbol symbol
                        ? Heap.zero(symbol.primitiveFor(Object.class))
                        : value),
            boolean.class);
      }
      default ->
          throw SourceLines.locate(
              unimplemented(
                  "the instruction with opcode %d cannot be traced. Recompile the class for Java 7"
                      + " or later.",
                  opcode));
    }
  }

  private void store(Object array, int index, @Nullable Object value) {
    Class<?> type = array.getClass().getComponentType();
    heap.checkWritable(array, "writing an array");
    reads.willWrite(array, index);
    if (reads.isOlder(array)) {
      Leftovers.note(value, "stored in " + reads.describe(array), reads);
    }
    Symbol symbol = value instanceof Symbol given && !reads.isOlder(array) ? given : null;
    heap.setSymbol(array, index, symbol);
    Object plain =
        symbol != null
            ? Heap.zero(type)
            : value instanceof Symbol given
                ? given.require(type, "an array from outside the trace")
                : stored(array, value);
    if (array instanceof Object[] references) {
      references[index] = plain;
    } else {
      Array.set(array, index, Primitives.fromSlot(plain, type));
    }
  }

  /** An older object outlasts the trace, so it gets a real tensor wherever there is one. */
  private @Nullable Object stored(@Nullable Object owner, @Nullable Object value) {
    if (owner != null && !reads.isOlder(owner)) {
      return value;
    }
    if (value instanceof Variable variable) {
      return Aliases.current().pin(variable);
    }
    return value instanceof SymbolicHandle symbolic
        ? symbolic.evaluatedIfConstant()
        : HeldTensor.unwrap(value);
  }

  private static Object checkIndex(Object array, int index) {
    if (index < 0 || index >= Array.getLength(array)) {
      throw new ArrayIndexOutOfBoundsException(
          "Index " + index + " out of bounds for length " + Array.getLength(array));
    }
    return array;
  }

  private void newArrays(Frame frame, MultiANewArrayInsnNode instruction) {
    Class<?> element = type(frame, instruction.desc);
    int[] sizes = new int[instruction.dims];
    for (int i = sizes.length - 1; i >= 0; i--) {
      sizes[i] = frame.popInt(LENGTH);
      element = element.getComponentType();
    }
    frame.push(born(Array.newInstance(element, sizes)));
  }

  private Object born(Object array) {
    if (array instanceof Object[] rows) {
      Stream.of(rows).filter(Objects::nonNull).forEach(this::born);
    }
    return heap.born(array);
  }

  private static Class<?> type(Frame frame, String name) {
    return Linker.link(frame.code, frame.at, Class.class, linker -> linker.type(name));
  }

  private static FieldLink field(Frame frame, AbstractInsnNode instruction) {
    return Linker.link(
        frame.code, frame.at, FieldLink.class, linker -> linker.field((FieldInsnNode) instruction));
  }
}
