package dev.pantograph.tracing;

import dev.pantograph.graph.PantographException;
import dev.pantograph.tracing.internal.dispatch.Lifetime;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import dev.pantograph.tracing.internal.structure.Flattener;

/**
 * Gives the memory of results back for reuse, without waiting for the garbage collector. Writing
 * into memory that is still in cache can be several times as fast as writing into a new array. Code
 * without scopes is just as correct.
 *
 * <pre>{@code
 * try (TensorScope scope = TensorScope.open()) {
 *   Tensor y = model.predict(x);
 *   answer = y.toFloatArray();
 *   best = scope.keep(y.argmax(1));
 * }
 * }</pre>
 *
 * <p>A scope owns the results that its thread computes on one CPU or on GPUs while it is the
 * innermost one. Once it has closed, using one of them fails with FAILED_PRECONDITION on any
 * thread. Whatever a variable, a tape, a trace, a list, a queued op or a loaded model holds stays
 * as it is.
 */
public final class TensorScope implements AutoCloseable {
  private final Lifetime lifetime = Lifetime.begin();

  private TensorScope() {}

  /** Opens a scope on this thread, within any that is open there. */
  public static TensorScope open() {
    return new TensorScope();
  }

  /**
   * Moves a tensor to the enclosing scope, or if there is none, leaves it to the garbage collector.
   * A record, list, map or array has that done to all of its tensors.
   *
   * @return the same value
   */
  public <T> T keep(T value) {
    try {
      Flattener parts = new Flattener();
      parts.flatten(value);
      lifetime.keep(parts.tensors());
      return value;
    } catch (PantographException failure) {
      throw SourceLines.locate(failure);
    }
  }

  /**
   * Ends the results that were not kept, and closes any scope that is still open within this one.
   * Closing twice does nothing.
   */
  @Override
  public void close() {
    lifetime.end();
  }
}
