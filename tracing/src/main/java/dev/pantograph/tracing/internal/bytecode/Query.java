package dev.pantograph.tracing.internal.bytecode;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A native call that changes nothing, so that a guard can make it again. The arguments come after
 * any receiver.
 */
record Query(Callee callee, List<@Nullable Object> arguments) {
  /** The answer now, or the failure in its place. */
  @Nullable Object ask(@Nullable Object receiver) {
    try {
      return callee.invokeNatively(
          Stream.concat(Stream.ofNullable(receiver), arguments.stream()).toArray());
    } catch (Throwable failure) {
      return failure;
    }
  }

  @Override
  public String toString() {
    return callee.toString();
  }
}
