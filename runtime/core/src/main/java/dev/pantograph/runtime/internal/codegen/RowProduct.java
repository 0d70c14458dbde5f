package dev.pantograph.runtime.internal.codegen;

/**
 * The heart of a matmul as plain loops, which HotSpot turns into vector code by itself. Its results
 * have a {@link ProductTile}'s bits.
 */
public interface RowProduct {
  /** The most rows of the result that one run gives. */
  int ROWS = 3;

  /**
   * Computes some rows. The parameters that are not named here are a tile's.
   *
   * @param right an array for each row of the right operand
   * @param sums room for each row of the result
   */
  void run(
      Object left,
      Object[] right,
      int depth,
      Object[] sums,
      int height,
      int width,
      Object addend,
      int addendMask,
      Object out,
      int outOffset,
      int outStride);
}
