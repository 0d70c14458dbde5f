package dev.pantograph.runtime;

import dev.pantograph.runtime.internal.routing.OpQueue;
import dev.pantograph.runtime.internal.routing.Router;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs a thread's eager ops and calls, either at once or, if it is asynchronous, in order in the
 * background. An asynchronous one returns tensors that may not be ready; reading one waits for it.
 * Wrong dtypes, ranks and devices fail at the call. Any other failure drops the ops that are
 * queued, and fails their tensors and all later ops until {@link #clearError}.
 */
public final class OpExecutor implements AutoCloseable {
  private final Router router;
  private final @Nullable OpQueue queue;

  OpExecutor(Router router, @Nullable OpQueue queue) {
    this.router = router;
    this.queue = queue;
  }

  /** Whether ops run in the background. */
  public boolean isAsync() {
    return queue != null;
  }

  /** Runs {@code body} with this executor, and its context, bound to the thread. */
  public <R> R call(Supplier<R> body) {
    router.checkOpen();
    return router.binding().with(queue).bind(body);
  }

  /** The void form of {@link #call}. */
  public void run(Runnable body) {
    call(Scoped.returning(body));
  }

  /**
   * Waits for the ops that were dispatched before now, and throws the error if there is one. The
   * error stays set.
   */
  public void await() {
    if (queue != null) {
      queue.await();
      queue.throwError();
    }
  }

  /** Takes ops again after an error. The tensors of the ops that failed or were dropped keep it. */
  public void clearError() {
    if (queue != null) {
      queue.takeError();
    }
  }

  /**
   * Waits for the queued ops, and refuses later ones. It may come before or after the closing of
   * the context.
   */
  @Override
  public void close() {
    if (queue != null) {
      queue.close();
    }
  }
}
