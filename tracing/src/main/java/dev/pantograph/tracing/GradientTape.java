package dev.pantograph.tracing;

import static dev.pantograph.graph.internal.Errors.failedPrecondition;

import dev.pantograph.tracing.internal.dispatch.Recording;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import dev.pantograph.tracing.internal.gradient.Tape;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Records the ops that its thread runs on watched tensors, to differentiate them. It works the same
 * eagerly and inside a trace. Floating-point variables are watched without asking. Tapes nest,
 * which gives higher derivatives.
 *
 * <pre>{@code
 * try (GradientTape tape = GradientTape.open()) {
 *   optimizer.apply(tape.gradients(loss(batch), variables));
 * }
 * }</pre>
 */
public final class GradientTape implements AutoCloseable {
  private final Recording recording = Recording.start(true);
  private final Tape tape = recording.tape();
  private final boolean persistent;
  private boolean spent;

  private GradientTape(boolean persistent) {
    this.persistent = persistent;
  }

  /** Starts a tape that gives gradients once. */
  public static GradientTape open() {
    return new GradientTape(false);
  }

  /** Starts a tape that gives gradients any number of times, and so keeps what it recorded. */
  public static GradientTape openPersistent() {
    return new GradientTape(true);
  }

  /** Records ops on these tensors from now on. One that is not floating-point is ignored. */
  public void watch(Tensor... tensors) {
    for (Tensor tensor : tensors) {
      tape.watch(TensorHandle.unread(tensor));
    }
  }

  /**
   * The gradient of the sum of {@code target} with respect to one source. Throws if it has none.
   */
  public Tensor gradient(Tensor target, Tensor source) {
    return gradients(target, source).get(source);
  }

  /** The gradients of the sum of {@code target}. */
  public Gradients gradients(Tensor target, Tensor... sources) {
    return gradients(target, List.of(sources));
  }

  /** The gradients of the sum of {@code target}. The tape may be open or closed. */
  public Gradients gradients(Tensor target, List<? extends Tensor> sources) {
    return compute(target, sources, null);
  }

  /**
   * The gradients of the sum of {@code target * seed}. The seed has the target's dtype and shape.
   */
  public Gradients gradients(Tensor target, List<? extends Tensor> sources, Tensor seed) {
    return compute(target, sources, seed);
  }

  private Gradients compute(Tensor target, List<? extends Tensor> sources, @Nullable Tensor seed) {
    if (spent) {
      throw SourceLines.locate(
          failedPrecondition(
              "this tape has given its gradients. To ask twice, use"
                  + " GradientTape.openPersistent()."));
    }
    List<@Nullable Tensor> gradients =
        recording.pullBack(
            List.of(target instanceof Variable variable ? variable.read() : target),
            Stream.ofNullable(seed).toList(),
            sources);
    if (!persistent && !recording.isOutside()) {
      spent = true;
      close();
      tape.clear();
    }
    return Gradients.bySource(sources, gradients);
  }

  /** Stops recording. */
  @Override
  public void close() {
    recording.stop();
  }
}
