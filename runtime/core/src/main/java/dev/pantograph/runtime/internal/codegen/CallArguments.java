package dev.pantograph.runtime.internal.codegen;

/**
 * A thread's array for the arguments that a kernel passes to its loops. Loops call nothing, so one
 * is enough.
 */
final class CallArguments {
  private static final ThreadLocal<int[]> CURRENT = ThreadLocal.withInitial(() -> new int[0]);

  private CallArguments() {}

  /** Generated code calls this. */
  static int[] get(int length) {
    int[] array = CURRENT.get();
    if (array.length < length) {
      array = new int[length];
      CURRENT.set(array);
    }
    return array;
  }
}
