package dev.pantograph.tracing.internal.frame;

import static java.util.Objects.requireNonNull;

import dev.pantograph.tracing.internal.classfile.Bytecode;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.tree.LabelNode;

/**
 * The locals and operand stack of one interpreted call. As in the JVM, a long or a double takes two
 * slots, so the instructions that shuffle the stack need no types; and a boolean, byte, char or
 * short is held as an Integer. Any primitive may also be a {@link Symbol}.
 */
public final class Frame {
  public final Bytecode code;
  public final @Nullable Frame caller;
  public final @Nullable Object[] locals;

  /** The instruction that is running, and the one that will run after it. */
  public int at;

  public int next;

  /** How many {@code synchronized} blocks it is in. */
  public int monitors;

  private final @Nullable Object[] stack;
  private int depth;

  public Frame(Bytecode code, @Nullable Frame caller) {
    this.code = code;
    this.caller = caller;
    this.locals = new Object[code.method.maxLocals];
    this.stack = new Object[Math.max(1, code.method.maxStack)];
  }

  /** The same frame, for another path that goes on at {@code position}. */
  public Frame copyAt(int position) {
    Frame copy = new Frame(code, caller);
    System.arraycopy(locals, 0, copy.locals, 0, locals.length);
    System.arraycopy(stack, 0, copy.stack, 0, depth);
    copy.depth = depth;
    copy.monitors = monitors;
    copy.at = at;
    copy.next = position;
    return copy;
  }

  /**
   * Returning and throwing are two more positions, past the last instruction, with the outcome
   * alone on the stack.
   */
  public void leave(@Nullable Object outcome, boolean thrown) {
    restart(code.instructions.length + (thrown ? 1 : 0), outcome);
  }

  public void restart(int position, @Nullable Object value) {
    depth = 0;
    push(value);
    next = position;
  }

  public boolean isRunning() {
    return next < code.instructions.length;
  }

  public boolean hasThrown() {
    return next > code.instructions.length;
  }

  public @Nullable Object outcome() {
    return stack[0];
  }

  public boolean hasOperands() {
    return depth > 0;
  }

  /**
   * The slots that can still be read: live locals, and then the stack, whose numbers follow theirs.
   */
  public int[] liveSlots() {
    return IntStream.concat(
            code.flow().liveAt(next).stream(),
            IntStream.range(locals.length, locals.length + depth))
        .toArray();
  }

  public @Nullable Object slot(int slot) {
    return slot < locals.length ? locals[slot] : stack[slot - locals.length];
  }

  public void setSlot(int slot, @Nullable Object value) {
    (slot < locals.length ? locals : stack)[slot < locals.length ? slot : slot - locals.length] =
        value;
  }

  public static int slots(Class<?> type) {
    return type == void.class ? 0 : type == long.class || type == double.class ? 2 : 1;
  }

  public void push(@Nullable Object value) {
    stack[depth++] = value;
  }

  public void push(@Nullable Object value, int slots) {
    for (int i = 0; i < slots; i++) {
      push(i == 0 ? value : null);
    }
  }

  /** Pushes an ordinary boxed value, as a method or a field of this type gives it. */
  public void push(@Nullable Object value, Class<?> type) {
    push(Primitives.toSlot(value, type), slots(type));
  }

  public @Nullable Object pop() {
    return pop(1);
  }

  public @Nullable Object pop(int slots) {
    depth -= slots;
    return stack[depth];
  }

  /** Pops an ordinary boxed value, as a method or a field of this type takes it. */
  public @Nullable Object pop(Class<?> type) {
    return Primitives.fromSlot(pop(slots(type)), type);
  }

  public @Nullable Object[] pop(List<Class<?>> types) {
    @Nullable Object[] values = new Object[types.size()];
    for (int i = values.length - 1; i >= 0; i--) {
      values[i] = pop(types.get(i));
    }
    return values;
  }

  /** Pops a reference that is about to be used. */
  public Object popObject() {
    return requireNonNull(pop());
  }

  /** A number or a symbol. */
  public Object popPrimitive(int slots) {
    return requireNonNull(pop(slots));
  }

  /** An int whose value is needed now, for {@code use}. */
  public int popInt(String use) {
    Object value = popPrimitive(1);
    return (Integer) (value instanceof Symbol symbol ? symbol.require(int.class, use) : value);
  }

  /** Copies the top {@code count} slots to below the {@code under} slots beneath them. */
  public void duplicate(int count, int under) {
    System.arraycopy(stack, depth - count - under, stack, depth - under, count + under);
    System.arraycopy(stack, depth, stack, depth - count - under, count);
    depth += count;
  }

  public void replace(Object old, Object replacement) {
    for (Object[] slots : List.of(stack, locals)) {
      Arrays.setAll(slots, i -> slots[i] == old ? replacement : slots[i]);
    }
  }

  public void jump(LabelNode label) {
    next = code.indexOf(label);
  }
}
