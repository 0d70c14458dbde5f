package dev.pantograph.tracing.internal.bytecode;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.PantographException;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.classfile.Throwables;
import dev.pantograph.tracing.internal.dispatch.Trace;
import dev.pantograph.tracing.internal.frame.Frame;
import dev.pantograph.tracing.internal.frame.Heap;
import dev.pantograph.tracing.internal.frame.Paths;
import dev.pantograph.tracing.internal.frame.Refusals;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where failures go. One that a tensor decides on, and that nothing catches, becomes an assertion.
 */
final class Throws {
  /** A call that may throw anything. */
  interface Call {
    @Nullable Object run() throws Throwable;
  }

  private final Set<Throwable> uncatchable = Collections.newSetFromMap(new IdentityHashMap<>());

  /**
   * The control under which native code last called interpreted code. A throw under that very
   * control is certain, as far as that code can tell.
   */
  private @Nullable Trace entryControl;

  private @Nullable Throwable lastAsserted;

  void markUncatchable(Throwable failure) {
    uncatchable.add(failure);
  }

  /**
   * Whether a failure says that the trace is no good. Eager code might not meet it, so a handler
   * that recovers would give another result.
   */
  private boolean endsTheTrace(Throwable failure) {
    return failure instanceof PantographException
        || failure instanceof VirtualMachineError
        || failure instanceof LinkageError
        || uncatchable.contains(failure);
  }

  @Nullable Object fromNativeCode(Call call) throws Throwable {
    Trace outer = entryControl;
    entryControl = Heap.control();
    try {
      return call.run();
    } finally {
      entryControl = outer;
    }
  }

  /**
   * Sends a frame to its handler, or out of its method. False if the path has ended in an assertion
   * instead.
   */
  boolean raise(Frame frame, Throwable failure) {
    int handler = frame.code.handlerFor(frame.at, failure);
    boolean conditional = Heap.control() != entryControl;
    if (endsTheTrace(failure)
        && (Heap.control() != null || handler < 0 || !frame.code.flow().isDoomed(handler))) {
      throw Throwables.unchecked(failure);
    }
    if (handler < 0 && conditional && handlers(frame.caller, failure).findAny().isEmpty()) {
      lastAsserted = failure;
      Ops.check(Tensor.scalar(false), failure.toString());
      return false;
    }
    pass(frame, failure);
    return true;
  }

  /** The same for one of several paths, which must not end before it is in a branch of its own. */
  void pass(Frame frame, Throwable failure) {
    int handler = frame.code.handlerFor(frame.at, failure);
    if (handler >= 0) {
      frame.restart(handler, failure);
    } else {
      frame.leave(failure, true);
    }
  }

  /** For each handler that callers have for a failure, whether it can recover. */
  private static Stream<Boolean> handlers(@Nullable Frame caller, Throwable failure) {
    return Stream.iterate(caller, Objects::nonNull, frame -> frame.caller)
        .flatMap(
            frame ->
                IntStream.of(frame.code.handlerFor(frame.at, failure))
                    .filter(handler -> handler >= 0)
                    .mapToObj(handler -> !frame.code.flow().isDoomed(handler)));
  }

  /**
   * The paths of a call from native code that return. The others become assertions, or if there are
   * none but those, an exception.
   */
  Paths settle(Paths paths, @Nullable Frame caller) throws Throwable {
    List<Paths.Path> returned = paths.where(frame -> !frame.hasThrown());
    if (returned.isEmpty()) {
      Throwable failure =
          requireNonNull(
              paths.all().isEmpty() ? lastAsserted : (Throwable) paths.first().outcome());
      if (!paths.isCertain()) {
        markUncatchable(failure);
      }
      throw failure;
    }
    for (Paths.Path path : paths.where(Frame::hasThrown)) {
      Throwable failure = (Throwable) requireNonNull(path.frame().outcome());
      if (handlers(caller, failure).anyMatch(recovers -> recovers)) {
        throw Refusals.of(
            "a tensor decides whether a lambda throws %s, which is caught outside the library call"
                + " that runs it. Catch it inside the lambda.",
            failure);
      }
      Ops.check(path.condition().not(), failure.toString());
    }
    return new Paths(returned);
  }
}
