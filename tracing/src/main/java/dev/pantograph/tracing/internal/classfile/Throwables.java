package dev.pantograph.tracing.internal.classfile;

/** Lets whatever a user's method throws pass through the tracer unchanged. */
public final class Throwables {
  private Throwables() {}

  /** Never returns; the result type is for {@code throw} at the call site. */
  public static RuntimeException unchecked(Throwable failure) {
    return Throwables.<RuntimeException>sneak(failure);
  }

  @SuppressWarnings("unchecked")
  private static <T extends Throwable> RuntimeException sneak(Throwable failure) throws T {
    throw (T) failure;
  }
}
