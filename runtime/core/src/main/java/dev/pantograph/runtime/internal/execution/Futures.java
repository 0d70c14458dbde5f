package dev.pantograph.runtime.internal.execution;

import dev.pantograph.tracing.internal.classfile.Throwables;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** Reads futures without their wrapping of failures. */
public final class Futures {
  private Futures() {}

  /** Waits for a future, come what may, and throws whatever failed it. */
  public static <T> T join(CompletableFuture<T> future) {
    try {
      return future.join();
    } catch (CompletionException wrapper) {
      throw Throwables.unchecked(Objects.requireNonNullElse(wrapper.getCause(), wrapper));
    }
  }
}
