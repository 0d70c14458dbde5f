package dev.pantograph.tracing.internal.dispatch;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The user's code, while a thread runs it instruction by instruction. */
public abstract class UserCode {
  private static final ThreadLocal<@Nullable UserCode> ACTIVE = new ThreadLocal<>();

  /** Null if the thread runs only native code. */
  public static @Nullable UserCode active() {
    return ACTIVE.get();
  }

  public static <R> R with(@Nullable UserCode code, Supplier<R> body) {
    UserCode outer = ACTIVE.get();
    ACTIVE.set(code);
    try {
      return body.get();
    } finally {
      ACTIVE.set(outer);
    }
  }

  /** The innermost interpreted call, if there is one. */
  public abstract @Nullable StackTraceElement currentFrame();

  /**
   * Notes a failure that left a region, which traced code must not take for one that always
   * happens.
   */
  public abstract void leftRegion(Throwable failure);
}
