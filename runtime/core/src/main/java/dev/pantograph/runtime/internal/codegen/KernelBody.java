package dev.pantograph.runtime.internal.codegen;

/** The generated code of a {@link Kernel}. */
public interface KernelBody {
  /** Does the work items from {@code from} up to {@code to}. False if the kernel fails. */
  boolean run(Object[] arrays, int[] sizes, int from, int to);
}
