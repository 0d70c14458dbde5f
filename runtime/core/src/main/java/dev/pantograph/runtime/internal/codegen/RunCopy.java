package dev.pantograph.runtime.internal.codegen;

/**
 * Copies evenly spaced runs of elements. It may read and write on to the end of each run's last
 * vector.
 */
public interface RunCopy {
  void run(
      Object from,
      int start,
      int stride,
      Object to,
      int target,
      int targetStride,
      int runs,
      int length);
}
