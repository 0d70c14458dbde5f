package dev.pantograph.compiler.internal.shape;

/**
 * Some size of a function cannot be told from its arguments' sizes, or those are unusual or
 * invalid. The function must be compiled for its exact shapes.
 */
public final class Unpredictable extends RuntimeException {
  private static final long serialVersionUID = 1;

  Unpredictable() {
    super(null, null, false, false);
  }

  public static void unless(boolean condition) {
    if (!condition) {
      throw new Unpredictable();
    }
  }
}
