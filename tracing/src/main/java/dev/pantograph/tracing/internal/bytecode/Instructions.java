package dev.pantograph.tracing.internal.bytecode;

import static java.util.Objects.requireNonNull;
import static org.objectweb.asm.Opcodes.ACONST_NULL;
import static org.objectweb.asm.Opcodes.ALOAD;
import static org.objectweb.asm.Opcodes.ARETURN;
import static org.objectweb.asm.Opcodes.ASTORE;
import static org.objectweb.asm.Opcodes.ATHROW;
import static org.objectweb.asm.Opcodes.BIPUSH;
import static org.objectweb.asm.Opcodes.DCMPG;
import static org.objectweb.asm.Opcodes.DCONST_0;
import static org.objectweb.asm.Opcodes.DCONST_1;
import static org.objectweb.asm.Opcodes.DLOAD;
import static org.objectweb.asm.Opcodes.DRETURN;
import static org.objectweb.asm.Opcodes.DSTORE;
import static org.objectweb.asm.Opcodes.DUP;
import static org.objectweb.asm.Opcodes.DUP2;
import static org.objectweb.asm.Opcodes.DUP2_X1;
import static org.objectweb.asm.Opcodes.DUP2_X2;
import static org.objectweb.asm.Opcodes.DUP_X1;
import static org.objectweb.asm.Opcodes.DUP_X2;
import static org.objectweb.asm.Opcodes.FCONST_0;
import static org.objectweb.asm.Opcodes.FCONST_1;
import static org.objectweb.asm.Opcodes.FCONST_2;
import static org.objectweb.asm.Opcodes.FLOAD;
import static org.objectweb.asm.Opcodes.FRETURN;
import static org.objectweb.asm.Opcodes.FSTORE;
import static org.objectweb.asm.Opcodes.GOTO;
import static org.objectweb.asm.Opcodes.IADD;
import static org.objectweb.asm.Opcodes.ICONST_0;
import static org.objectweb.asm.Opcodes.ICONST_1;
import static org.objectweb.asm.Opcodes.ICONST_2;
import static org.objectweb.asm.Opcodes.ICONST_3;
import static org.objectweb.asm.Opcodes.ICONST_4;
import static org.objectweb.asm.Opcodes.ICONST_5;
import static org.objectweb.asm.Opcodes.ICONST_M1;
import static org.objectweb.asm.Opcodes.IFNONNULL;
import static org.objectweb.asm.Opcodes.IFNULL;
import static org.objectweb.asm.Opcodes.IF_ACMPEQ;
import static org.objectweb.asm.Opcodes.IF_ACMPNE;
import static org.objectweb.asm.Opcodes.IINC;
import static org.objectweb.asm.Opcodes.ILOAD;
import static org.objectweb.asm.Opcodes.INVOKEDYNAMIC;
import static org.objectweb.asm.Opcodes.INVOKEINTERFACE;
import static org.objectweb.asm.Opcodes.INVOKESPECIAL;
import static org.objectweb.asm.Opcodes.INVOKESTATIC;
import static org.objectweb.asm.Opcodes.INVOKEVIRTUAL;
import static org.objectweb.asm.Opcodes.IRETURN;
import static org.objectweb.asm.Opcodes.ISTORE;
import static org.objectweb.asm.Opcodes.LCONST_0;
import static org.objectweb.asm.Opcodes.LCONST_1;
import static org.objectweb.asm.Opcodes.LDC;
import static org.objectweb.asm.Opcodes.LLOAD;
import static org.objectweb.asm.Opcodes.LOOKUPSWITCH;
import static org.objectweb.asm.Opcodes.LRETURN;
import static org.objectweb.asm.Opcodes.LSTORE;
import static org.objectweb.asm.Opcodes.MONITORENTER;
import static org.objectweb.asm.Opcodes.MONITOREXIT;
import static org.objectweb.asm.Opcodes.NOP;
import static org.objectweb.asm.Opcodes.POP;
import static org.objectweb.asm.Opcodes.POP2;
import static org.objectweb.asm.Opcodes.RETURN;
import static org.objectweb.asm.Opcodes.SIPUSH;
import static org.objectweb.asm.Opcodes.SWAP;
import static org.objectweb.asm.Opcodes.TABLESWITCH;

import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.classfile.Cases;
import dev.pantograph.tracing.internal.dispatch.Aliases;
import dev.pantograph.tracing.internal.dispatch.SymbolicHandle;
import dev.pantograph.tracing.internal.frame.Frame;
import dev.pantograph.tracing.internal.frame.Heap;
import dev.pantograph.tracing.internal.frame.Paths;
import dev.pantograph.tracing.internal.frame.Primitives;
import dev.pantograph.tracing.internal.frame.Refusals;
import dev.pantograph.tracing.internal.frame.Symbol;
import dev.pantograph.tracing.internal.frame.SymbolArithmetic;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.IincInsnNode;
import org.objectweb.asm.tree.IntInsnNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.VarInsnNode;

/** What each instruction does to a frame. */
final class Instructions {
  private final Heap heap;
  private final HeapInstructions objects;
  private final Calls calls;

  Instructions(BytecodeInterpreter interpreter) {
    this.heap = interpreter.heap();
    this.objects = new HeapInstructions(interpreter.reads(), heap);
    this.calls = new Calls(interpreter);
  }

  Calls calls() {
    return calls;
  }

  /** Gives null if the frame simply goes on, and otherwise the paths that take its place. */
  @Nullable Paths execute(Frame frame, AbstractInsnNode instruction) throws Throwable {
    int opcode = instruction.getOpcode();
    switch (opcode) {
      case -1, NOP -> {} // Labels and line numbers have no opcode.
      case ACONST_NULL -> frame.push(null);
      case ICONST_M1, ICONST_0, ICONST_1, ICONST_2, ICONST_3, ICONST_4, ICONST_5 ->
          frame.push(opcode - ICONST_0);
      case LCONST_0, LCONST_1 -> frame.push(opcode - LCONST_0, long.class);
      case FCONST_0, FCONST_1, FCONST_2 -> frame.push(opcode - FCONST_0, float.class);
      case DCONST_0, DCONST_1 -> frame.push(opcode - DCONST_0, double.class);
      case BIPUSH, SIPUSH -> frame.push(((IntInsnNode) instruction).operand);
      case LDC -> {
        Object constant =
            Linker.link(
                frame.code,
                frame.at,
                Object.class,
                linker -> linker.constant(((LdcInsnNode) instruction).cst));
        frame.push(constant, constant instanceof Long || constant instanceof Double ? 2 : 1);
      }
      case ILOAD, FLOAD, ALOAD -> frame.push(frame.locals[((VarInsnNode) instruction).var]);
      case LLOAD, DLOAD -> frame.push(frame.locals[((VarInsnNode) instruction).var], 2);
      case ISTORE, FSTORE, ASTORE -> frame.locals[((VarInsnNode) instruction).var] = frame.pop();
      case LSTORE, DSTORE -> frame.locals[((VarInsnNode) instruction).var] = frame.pop(2);
      case IINC -> {
        IincInsnNode increment = (IincInsnNode) instruction;
        Object value = requireNonNull(frame.locals[increment.var]);
        frame.locals[increment.var] =
            value instanceof Integer known
                ? (Object) (known + increment.incr)
                : SymbolArithmetic.apply(IADD, value, increment.incr);
      }
      case POP, POP2 -> frame.pop(1 + opcode - POP);
      case DUP, DUP_X1, DUP_X2, DUP2, DUP2_X1, DUP2_X2 ->
          frame.duplicate(1 + (opcode - DUP) / 3, (opcode - DUP) % 3);
      case SWAP -> {
        Object upper = frame.pop();
        Object lower = frame.pop();
        frame.push(upper);
        frame.push(lower);
      }
      case TABLESWITCH, LOOKUPSWITCH -> {
        return choose(frame, requireNonNull(Cases.of(instruction)));
      }
      case IRETURN, FRETURN, ARETURN -> frame.leave(frame.pop(), false);
      case LRETURN, DRETURN -> frame.leave(frame.pop(2), false);
      case RETURN -> frame.leave(null, false);
      case ATHROW -> throw (Throwable) frame.popObject();
      case MONITORENTER -> { // The walker takes the lock from the stack.
        frame.push(frame.popObject());
        frame.monitors++;
      }
      case MONITOREXIT -> {
        frame.pop();
        frame.monitors--;
      }
      case INVOKEVIRTUAL, INVOKESPECIAL, INVOKESTATIC, INVOKEINTERFACE -> {
        return calls.execute(frame, (MethodInsnNode) instruction);
      }
      case INVOKEDYNAMIC -> {
        return calls.execute(frame, (InvokeDynamicInsnNode) instruction);
      }
      default -> {
        if (instruction instanceof JumpInsnNode jump) {
          return jump(frame, jump);
        }
        if (opcode >= IADD && opcode <= DCMPG) {
          Primitives.execute(opcode, frame);
        } else {
          objects.execute(frame, instruction);
        }
      }
    }
    return null;
  }

  private @Nullable Paths jump(Frame frame, JumpInsnNode jump) {
    int opcode = jump.getOpcode();
    Object taken =
        switch (opcode) {
          case GOTO -> true;
          case IFNULL, IFNONNULL -> (frame.pop() == null) == (opcode == IFNULL);
          case IF_ACMPEQ, IF_ACMPNE -> areSame(frame.pop(), frame.pop()) == (opcode == IF_ACMPEQ);
          default -> Primitives.jumps(opcode, frame);
        };
    int target = frame.code.indexOf(jump.label);
    if (taken instanceof Tensor condition && target != frame.next) {
      // javac jumps when the test fails, so the negation is what the user wrote.
      return new Paths(
          List.of(
              new Paths.Path(frame, SymbolicHandle.negation(condition)),
              new Paths.Path(frame.copyAt(target), condition)));
    }
    frame.next = taken.equals(true) ? target : frame.next;
    return null;
  }

  private boolean areSame(@Nullable Object a, @Nullable Object b) {
    if (a != b && a != null && b != null && (heap.isMerged(a) || heap.isMerged(b))) {
      throw Refusals.of(
          "== cannot tell which object a branch or loop on a tensor has chosen. Keep a boolean"
              + " beside it.");
    }
    return (a instanceof Tensor x && b instanceof Tensor y)
        ? Aliases.current().areSame(x, y)
        : a == b;
  }

  private static @Nullable Paths choose(Frame frame, Cases cases) {
    Object key = frame.popPrimitive(1);
    if (key instanceof Integer known) {
      frame.jump(cases.target(known));
      return null;
    }
    Map<LabelNode, Tensor> flags = new LinkedHashMap<>();
    cases.keys().stream()
        .filter(each -> cases.target(each) != cases.otherwise())
        .forEach(each -> flags.merge(cases.target(each), Symbol.number(key).eq(each), Tensor::or));
    return Paths.of(
        Stream.concat(flags.keySet().stream(), Stream.of(cases.otherwise()))
            .map(label -> frame.copyAt(frame.code.indexOf(label)))
            .toList(),
        List.copyOf(flags.values()));
  }
}
