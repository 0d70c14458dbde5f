package dev.pantograph.tracing.internal.bytecode;

import static java.util.Objects.requireNonNull;

import dev.pantograph.tracing.internal.classfile.Bytecode;
import dev.pantograph.tracing.internal.classfile.Cases;
import dev.pantograph.tracing.internal.frame.Cursor;
import dev.pantograph.tracing.internal.frame.Frame;
import dev.pantograph.tracing.internal.frame.Paths;
import dev.pantograph.tracing.internal.frame.Primitives;
import dev.pantograph.tracing.internal.frame.Symbol;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;

/**
 * The invoke instructions. Users' code is interpreted, and so can pass symbols and end on several
 * paths; all else is a {@link NativeCalls native call}.
 */
final class Calls {
  /** How an interpreted call has ended. */
  record Outcomes(Paths paths, Class<?> type) {
    @Nullable Object resultOf(Frame returned) {
      return Primitives.fromSlot(returned.outcome(), type);
    }
  }

  private final BytecodeInterpreter interpreter;
  private final NativeCalls natives;

  Calls(BytecodeInterpreter interpreter) {
    this.interpreter = interpreter;
    this.natives = new NativeCalls(interpreter.reads(), interpreter.heap());
  }

  @Nullable Paths execute(Frame frame, MethodInsnNode instruction) throws Throwable {
    Callee callee =
        Linker.link(frame.code, frame.at, Callee.class, linker -> linker.method(instruction));
    @Nullable Object[] arguments = frame.pop(callee.type().parameterList());
    boolean intercepted =
        arguments.length == 1
            && callee.hasReceiver()
            && Cursor.intercept(frame, instruction.name, arguments[0], interpreter.reads());
    return intercepted ? null : finish(frame, callee, invoke(callee, arguments));
  }

  @Nullable Paths execute(Frame frame, InvokeDynamicInsnNode instruction) throws Throwable {
    if (Cases.isPatternSite(instruction)) {
      PatternSwitch.execute(frame, instruction);
      return null;
    }
    if (Closure.isLambda(instruction)) {
      Closure.Factory factory =
          Linker.link(
              frame.code, frame.at, Closure.Factory.class, linker -> linker.lambda(instruction));
      frame.push(factory.make(frame.pop(factory.type().parameterList())));
      return null;
    }
    Callee site =
        Linker.link(
            frame.code,
            frame.at,
            Callee.class,
            linker -> linker.callSite(instruction, instruction.desc));
    @Nullable Object[] arguments = frame.pop(site.type().parameterList());

    if (instruction.name.startsWith("makeConcat")
        && frame.code.flow().isDoomed(frame.at)
        && Stream.of(arguments).anyMatch(Symbol.class::isInstance)) {
      // An assertion's message is fixed while tracing.
      Arrays.setAll(
          arguments, i -> arguments[i] instanceof Symbol ? "(a tensor's value)" : arguments[i]);
      site =
          new Linker(frame.code.owner)
              .callSite(
                  instruction,
                  site.type().generic().changeReturnType(String.class).toMethodDescriptorString());
    }
    return finish(frame, site, invoke(site, arguments));
  }

  /** Gives {@link Outcomes} if the callee is interpreted, and otherwise its result. */
  @Nullable Object invoke(Callee callee, @Nullable Object[] arguments) throws Throwable {
    Object receiver =
        callee.hasReceiver()
            ? requireNonNull(arguments[0], () -> "cannot call " + callee.name() + " on null")
            : null;
    Method method = callee.method();
    Closure closure =
        receiver != null && method != null && Modifier.isAbstract(method.getModifiers())
            ? Closure.behind(receiver)
            : null;
    if (closure != null) {
      return invoke(
          closure.body(),
          closure.arguments(
              interpreter.reads(), Arrays.copyOfRange(arguments, 1, arguments.length)));
    }
    if (Reports.covers(callee, arguments, interpreter.reads())) {
      return Reports.make(callee, arguments, interpreter.reads());
    }
    Bytecode code = callee.codeFor(receiver);
    return code != null
        ? new Outcomes(
            interpreter.execute(code, callee.type(), arguments), callee.type().returnType())
        : natives.call(callee, arguments);
  }

  @Nullable Object concrete(@Nullable Object value, Class<?> type, String use) {
    return natives.concrete(value, type, use);
  }

  private @Nullable Paths finish(Frame frame, Callee callee, @Nullable Object result) {
    if (!(result instanceof Outcomes outcomes)) {
      if (callee.isConstructor()) {
        frame.replace(frame.popObject(), requireNonNull(result));
      } else {
        frame.push(result, callee.type().returnType());
      }
      return null;
    }
    if (outcomes.paths().isCertain()) {
      return resume(frame, callee, outcomes, outcomes.paths().first()) ? null : Paths.NONE;
    }
    List<Paths.Path> paths = new ArrayList<>();
    for (Paths.Path path : outcomes.paths().all()) {
      Frame copy = frame.copyAt(frame.next);
      if (path.frame().hasThrown()) {
        interpreter.throwing().pass(copy, (Throwable) requireNonNull(path.frame().outcome()));
      } else {
        resume(copy, callee, outcomes, path.frame());
      }
      paths.add(new Paths.Path(copy, path.flag()));
    }
    return new Paths(paths);
  }

  /** False if the path has ended in an assertion. */
  private boolean resume(Frame frame, Callee callee, Outcomes outcomes, Frame ended) {
    if (ended.hasThrown()) {
      return interpreter.throwing().raise(frame, (Throwable) requireNonNull(ended.outcome()));
    }
    frame.push(outcomes.resultOf(ended), callee.type().returnType());
    return true;
  }
}
