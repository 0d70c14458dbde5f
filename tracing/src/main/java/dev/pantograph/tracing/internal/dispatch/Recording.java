package dev.pantograph.tracing.internal.dispatch;

import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.gradient.Tape;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A user's tape, and the context whose devices its ops ran on. */
public final class Recording {
  private final Scope scope = Scope.current();
  private final @Nullable Trace trace = scope.trace();
  private final Tape tape;
  private @Nullable Dispatcher context;
  private boolean stopped;

  private Recording(boolean watchesVariables) {
    tape =
        new Tape(
            watchesVariables,
            trace == null ? UnaryOperator.identity() : trace.aliases()::representative);
  }

  /** Starts recording this thread's ops. */
  public static Recording start(boolean watchesVariables) {
    Recording recording = new Recording(watchesVariables);
    recording.scope.startRecording(recording);
    recording.scope.countTape(true);
    return recording;
  }

  /** Whether the thread is in a branch or loop that began after the tape did. */
  public boolean isOutside() {
    return Scope.current().trace() != trace;
  }

  /**
   * The cotangent of each source; null if the targets do not depend on it. With no seeds, they are
   * ones.
   */
  public List<@Nullable Tensor> pullBack(
      List<Tensor> targets, List<Tensor> seeds, List<? extends Tensor> sources) {
    if (isOutside()
        && targets.stream()
            .anyMatch(
                target ->
                    target instanceof SymbolicHandle symbolic
                        && (trace == null || !trace.isWithin(symbolic.trace())))) {
      throw SourceLines.locate(
          unimplemented(
              "a tape does not see into a branch or loop on a tensor until that has ended. Take the"
                  + " gradient after it, or open the tape inside it."));
    }
    sources.forEach(Aliases.current()::identityOf);
    BitSet reached = new BitSet();
    Iterator<Tensor> gradients =
        differentiate(
                () ->
                    Dispatch.applyAll(
                        Stream.concat(targets.stream(), seeds.stream()).toList(),
                        in -> {
                          Map<Operand, Expr> start = new HashMap<>();
                          for (int i = 0; i < targets.size(); i++) {
                            Expr seed =
                                seeds.isEmpty()
                                    ? in.get(i).filledWith(1)
                                    : in.get(targets.size() + i);
                            require(
                                seed.type().isCompatibleWith(in.get(i).type()),
                                "the seed is %s, but the target is %s.",
                                seed.type(),
                                in.get(i).type());
                            start.merge(in.get(i).operand(), seed, Numerics::add);
                          }
                          Map<Operand, Expr> found =
                              in.isEmpty()
                                  ? Map.of()
                                  : tape.backward(
                                      in.get(0).emitter(),
                                      start,
                                      sources.stream().map(TensorHandle::unread).toList());
                          List<Expr> present = new ArrayList<>();
                          for (int i = 0; i < sources.size(); i++) {
                            Expr cotangent = found.get(TensorHandle.unread(sources.get(i)));
                            if (cotangent != null) {
                              reached.set(i);
                              present.add(cotangent);
                            }
                          }
                          return present;
                        }))
            .iterator();
    return IntStream.range(0, sources.size())
        .<@Nullable Tensor>mapToObj(i -> reached.get(i) ? gradients.next() : null)
        .toList();
  }

  public Tape tape() {
    return tape;
  }

  void ranIn(Dispatcher dispatcher) {
    context = dispatcher == UnboundDispatcher.INSTANCE ? context : dispatcher;
  }

  /**
   * Runs a backward pass, which this tape does not record, and whose ops go where the forward ops
   * went.
   */
  private <R> R differentiate(Supplier<R> pass) {
    Scope here = Scope.current();
    Dispatcher dispatcher =
        context == null ? here.dispatcher() : context.entered(here.dispatcher());
    return here.using(dispatcher, () -> here.unplacedWithout(this, pass));
  }

  /** A branch cannot stop a tape from outside, since the other branches may still need it. */
  public void stop() {
    scope.stopRecording(this);
    if (!stopped) {
      stopped = true;
      scope.countTape(false);
    }
  }
}
