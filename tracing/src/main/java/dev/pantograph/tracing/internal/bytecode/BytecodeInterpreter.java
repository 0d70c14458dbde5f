package dev.pantograph.tracing.internal.bytecode;

import static java.util.Objects.requireNonNull;

import dev.pantograph.tracing.internal.classfile.Bytecode;
import dev.pantograph.tracing.internal.control.FrameFlattener;
import dev.pantograph.tracing.internal.control.Stepper;
import dev.pantograph.tracing.internal.control.Walker;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import dev.pantograph.tracing.internal.dispatch.UserCode;
import dev.pantograph.tracing.internal.frame.Frame;
import dev.pantograph.tracing.internal.frame.Heap;
import dev.pantograph.tracing.internal.frame.Paths;
import dev.pantograph.tracing.internal.frame.Primitives;
import dev.pantograph.tracing.internal.frame.Symbol;
import dev.pantograph.tracing.internal.guard.Reads;
import java.lang.invoke.MethodType;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.Opcodes;

/**
 * Runs users' methods and lambdas instruction by instruction while they are traced; the JDK,
 * Pantograph and constructors run natively. So a trace knows the line of each op and what it read
 * from older objects, and can follow both sides of a jump that a tensor decides. Unlike a rewritten
 * copy of a method, this can call {@code super} and private members.
 */
public final class BytecodeInterpreter extends UserCode implements Stepper {

  private final Reads reads;
  private final Heap heap = new Heap();
  private final Instructions instructions;
  private final Throws throwing = new Throws();
  private @Nullable Frame top;
  private boolean warned;

  private BytecodeInterpreter(Reads reads) {
    this.reads = reads;
    this.instructions = new Instructions(this);
  }

  /**
   * Makes the {@link Callee}s that {@code body} calls on this thread run interpreted, noting what
   * they read.
   */
  public static <R> R interpreting(Reads reads, Supplier<R> body) {
    return with(new BytecodeInterpreter(reads), body);
  }

  public static @Nullable BytecodeInterpreter active() {
    return (BytecodeInterpreter) UserCode.active();
  }

  @Override
  public @Nullable StackTraceElement currentFrame() {
    return top == null ? null : top.code.frameAt(top.at);
  }

  /** The symbol that a record's component or an array's element really holds, if any. */
  public @Nullable Symbol symbolAt(Object owner, Object member) {
    return heap.symbolAt(owner, member);
  }

  /**
   * Refuses changes to the lists, maps and arrays of an argument, since the trace has only copies
   * of them.
   */
  public void protect(@Nullable Object argument) {
    FrameFlattener flattener = flattener(false, leaf -> leaf);
    flattener.walk(argument);
    Stream.concat(
            flattener.containers.stream(),
            Stream.ofNullable(argument)
                .filter(whole -> whole.getClass().isArray() || whole instanceof Set<?>))
        .forEach(
            container ->
                heap.freeze(container, "is an argument of the traced function, which gets a copy"));
  }

  @Override
  public void leftRegion(Throwable failure) {
    throwing.markUncatchable(failure);
  }

  public Reads reads() {
    return reads;
  }

  @Override
  public Heap heap() {
    return heap;
  }

  Throws throwing() {
    return throwing;
  }

  @Override
  public FrameFlattener flattener(boolean lenient, UnaryOperator<Object> change) {
    return new FrameFlattener(heap, reads, lenient, change);
  }

  @Override
  public void warnOnce(String message) {
    if (!warned) {
      System.getLogger("dev.pantograph")
          .log(System.Logger.Level.WARNING, SourceLines.current() + ": " + message);
    }
    warned = true;
  }

  @Override
  public @Nullable Paths step(Frame frame) {
    top = frame;
    frame.at = frame.next++;
    try {
      return instructions.execute(frame, frame.code.instructions[frame.at]);
    } catch (Throwable failure) {
      top = frame;
      StackTraces.showInterpretedFrames(failure, frame);
      return throwing.raise(frame, failure) ? null : Paths.NONE;
    }
  }

  /**
   * Runs a method, and gives the frames that have returned or thrown. The arguments, with the
   * receiver first, are boxed as reflection boxes them.
   */
  Paths execute(Bytecode code, MethodType type, @Nullable Object[] arguments) {
    Frame frame = new Frame(code, top);
    for (int i = 0, slot = 0; i < arguments.length; slot += Frame.slots(type.parameterType(i++))) {
      frame.locals[slot] = Primitives.toSlot(arguments[i], type.parameterType(i));
    }
    Object lock =
        !code.is(Opcodes.ACC_SYNCHRONIZED)
            ? frame
            : code.is(Opcodes.ACC_STATIC) ? code.owner : requireNonNull(arguments[0]);
    try {
      synchronized (lock) {
        return new Walker(this, code.flow()).run(Paths.of(frame), Frame::isRunning);
      }
    } finally {
      top = frame.caller;
    }
  }

  /** Makes a call on behalf of native code, which can take only one outcome. */
  @Nullable Object call(Callee callee, @Nullable Object[] arguments) throws Throwable {
    Object outcome = throwing.fromNativeCode(() -> instructions.calls().invoke(callee, arguments));
    if (!(outcome instanceof Calls.Outcomes outcomes)) {
      return outcome;
    }
    Frame caller = top;
    Paths returned = throwing.settle(outcomes.paths(), caller);
    top = returned.first();
    try {
      Object result = outcomes.resultOf(new Walker(this, top.code.flow()).unite(returned));
      // With no caller, the result is that of the traced function, which may hold symbols.
      return caller == null
          ? result
          : instructions
              .calls()
              .concrete(result, callee.type().returnType(), "native code that calls this");
    } finally {
      top = caller;
    }
  }
}
