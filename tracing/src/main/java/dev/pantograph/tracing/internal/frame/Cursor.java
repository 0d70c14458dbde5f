package dev.pantograph.tracing.internal.frame;

import static java.util.Objects.requireNonNull;
import static org.objectweb.asm.Opcodes.ALOAD;
import static org.objectweb.asm.Opcodes.IADD;

import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.classfile.ClassFiles;
import dev.pantograph.tracing.internal.guard.Reads;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.RandomAccess;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.VarInsnNode;

/**
 * The iterator of a for-each loop, as a value: advancing gives another cursor. So paths can differ
 * in how far they are, and a loop op can carry it.
 *
 * @param source a tensor or a list
 * @param index an Integer or a symbol
 */
public record Cursor(Object source, Object index) {
  /**
   * Does a call to {@code iterator}, {@code hasNext} or {@code next}, if it is one for a cursor.
   * The receiver has been popped.
   */
  public static boolean intercept(
      Frame frame, String method, @Nullable Object receiver, Reads reads) {
    if (receiver instanceof Cursor cursor) {
      frame.push(method.equals("hasNext") ? cursor.hasNext() : cursor.next(frame));
      return true;
    }
    boolean iterable =
        receiver instanceof Tensor
            || (receiver instanceof Collection<?> && !ClassFiles.isUsers(receiver.getClass()));
    if (!iterable
        || !method.equals("iterator")
        || !staysInItsLocal(frame.code.instructions[frame.at])) {
      return false;
    }
    reads.willPass(receiver);
    frame.push(
        new Cursor(
            receiver instanceof Variable variable
                ? variable.read()
                : receiver instanceof Collection<?> items && !(items instanceof RandomAccess)
                    ? new ArrayList<>(items)
                    : requireNonNull(receiver),
            0));
    return true;
  }

  /** Whether a call's result is stored, and then only ever asked for its next element. */
  private static boolean staysInItsLocal(AbstractInsnNode call) {
    if (!(call.getNext() instanceof VarInsnNode store)) {
      return false;
    }
    for (AbstractInsnNode next = store.getNext(); next != null; next = next.getNext()) {
      if (next instanceof VarInsnNode access && access.var == store.var) {
        if (access.getOpcode() != ALOAD) {
          return true;
        }
        if (!(access.getNext() instanceof MethodInsnNode use
            && (use.name.equals("hasNext") || use.name.equals("next"))
            && use.owner.equals("java/util/Iterator"))) {
          return false;
        }
      }
    }
    return true;
  }

  private Object hasNext() {
    if (source instanceof List<?> items) {
      return position() < items.size() ? 1 : 0;
    }
    return new Symbol(((Tensor) source).size(0).gt(Symbol.number(index)));
  }

  private @Nullable Object next(Frame frame) {
    Object element =
        source instanceof List<?> items
            ? items.get(position())
            : Ops.gather((Tensor) source, Symbol.number(index));
    frame.replace(
        this,
        new Cursor(
            source,
            index instanceof Integer known
                ? (Object) (known + 1)
                : SymbolArithmetic.apply(IADD, index, 1)));
    return element;
  }

  private int position() {
    return (Integer)
        (index instanceof Symbol symbol
            ? symbol.require(int.class, "a loop over a Java collection")
            : index);
  }
}
