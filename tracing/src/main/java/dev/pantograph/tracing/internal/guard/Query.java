package dev.pantograph.tracing.internal.guard;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A native call that changes nothing, so that a guard can make it again. The arguments come after
 * any receiver.
 */
public record Query(Target callee, List<@Nullable Object> arguments) {
  /** A method, which compares equal to itself at every call. */
  public interface Target {
    @Nullable Object invokeNatively(@Nullable Object[] arguments) throws Throwable;
  }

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
