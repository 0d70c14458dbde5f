package dev.pantograph.tracing.internal.dispatch;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.ThreadState;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.tracing.Tensor;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that a thread's ops depend on besides their inputs. Each change lasts for one call, and is
 * then undone.
 */
public final class Scope {
  private static final ThreadState<Scope> CURRENT = new ThreadState<>(Scope::new);

  private @Nullable Trace trace;
  private @Nullable Dispatcher dispatcher;
  private DeviceName device = DeviceName.any();

  /** The open tapes, outermost first. */
  private List<Recording> tapes = List.of();

  /** The innermost tensor scope. */
  @Nullable Lifetime lifetime;

  /**
   * The tapes that are open, even if they do not record just now, and the calls of {@link
   * #keepingAll}.
   */
  private int keepers;

  private boolean eager;

  private Scope() {}

  public static Scope current() {
    return CURRENT.get();
  }

  public @Nullable Trace trace() {
    return trace;
  }

  /** The trace that an op on these inputs joins; null if it is to run now. */
  public @Nullable Trace traceFor(List<? extends Tensor> inputs) {
    for (int i = 0; trace == null && i < inputs.size(); i++) {
      if (TensorHandle.unread(inputs.get(i)) instanceof SymbolicHandle symbolic) {
        symbolic.trace().checkOpenToAll(symbolic);
        return symbolic.trace();
      }
    }
    return trace;
  }

  /**
   * Whether a traced method is to run its own code, since that is being traced or must run eagerly.
   */
  public boolean runsMethodsAsWritten() {
    return trace != null || eager;
  }

  /** Runs {@code body} with traced methods as they are written. */
  public <R extends @Nullable Object> R eagerly(Supplier<R> body) {
    boolean outer = eager;
    eager = true;
    try {
      return body.get();
    } finally {
      eager = outer;
    }
  }

  public DeviceName device() {
    return device;
  }

  public Dispatcher dispatcher() {
    return dispatcher != null ? dispatcher : UnboundDispatcher.INSTANCE;
  }

  public boolean watchesAny(List<? extends Operand> operands) {
    return !tapes.isEmpty()
        && tapes.stream().anyMatch(open -> operands.stream().anyMatch(open.tape()::watches));
  }

  public boolean isRecording() {
    return !tapes.isEmpty();
  }

  List<Recording> tapes() {
    return tapes;
  }

  /** The functions that a raw op may call. */
  public Library.Source functionsFor(@Nullable Trace target) {
    return new Library.Source() {
      @Override
      public @Nullable Definition find(String name) {
        Definition own = target == null ? null : target.findFunction(name);
        return own != null ? own : dispatcher().find(name);
      }

      @Override
      public @Nullable ImportRule findOp(String type) {
        return dispatcher().findOp(type);
      }
    };
  }

  public <R> R onDevice(DeviceName inner, Supplier<R> body) {
    DeviceName outer = device;
    device = outer.overriddenBy(inner);
    try {
      return body.get();
    } finally {
      device = outer;
    }
  }

  public <R> R using(Dispatcher inner, Supplier<R> body) {
    Dispatcher outer = dispatcher;
    dispatcher = inner;
    try {
      return body.get();
    } finally {
      dispatcher = outer;
    }
  }

  /** Sends ops to a trace, or if it is null, runs them eagerly. */
  public <R> R bound(@Nullable Trace inner, Supplier<R> body) {
    Trace outer = trace;
    trace = inner;
    try {
      return body.get();
    } finally {
      trace = outer;
    }
  }

  /**
   * The same for the body of a function or region, which the open tapes will meet later as a single
   * op.
   */
  public <R> R inside(@Nullable Trace inner, DeviceName innerDevice, Supplier<R> body) {
    List<Recording> outerTapes = tapes;
    DeviceName outerDevice = device;
    tapes = List.of();
    device = innerDevice;
    try {
      return bound(inner, body);
    } finally {
      tapes = outerTapes;
      device = outerDevice;
    }
  }

  /** What is to own a new result; null if nothing is. */
  public @Nullable Lifetime lifetime() {
    return keepsAll() ? null : lifetime;
  }

  /** Whether something may hold on to the inputs and results of any op. */
  public boolean keepsAll() {
    return keepers > 0;
  }

  /** Runs work that holds on to tensors, which therefore belong to no tensor scope. */
  public <R> R keepingAll(Supplier<R> body) {
    keepers++;
    try {
      return body.get();
    } finally {
      keepers--;
    }
  }

  void countTape(boolean opened) {
    keepers += opened ? 1 : -1;
  }

  void startRecording(Recording tape) {
    tapes = Stream.concat(tapes.stream(), Stream.of(tape)).toList();
  }

  void stopRecording(Recording tape) {
    tapes = tapes.stream().filter(open -> open != tape).toList();
  }

  /** Runs {@code body} outside one tape and every device scope. */
  <R> R unplacedWithout(Recording tape, Supplier<R> body) {
    List<Recording> others = tapes.stream().filter(open -> open != tape).toList();
    return inside(
        trace,
        DeviceName.any(),
        () -> {
          tapes = others;
          return body.get();
        });
  }
}
