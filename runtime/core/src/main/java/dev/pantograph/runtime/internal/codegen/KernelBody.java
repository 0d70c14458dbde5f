package dev.pantograph.runtime.internal.codegen;

/** The generated code of a {@link Kernel}. */
interface KernelBody {
  /**
   * Does the work items, or the lanes, from {@code from} up to {@code to}.
   *
   * @param arguments where each of the kernel's arrays is in {@code arrays}, and then the bits of
   *     its scalars. A 64-bit one takes two entries, the lower first
   * @param loops those that it calls
   * @throws KernelFailure if it meets a bad operand
   */
  void run(Object[] arrays, int[] arguments, SharedLoop[] loops, int thread, int from, int to);
}
