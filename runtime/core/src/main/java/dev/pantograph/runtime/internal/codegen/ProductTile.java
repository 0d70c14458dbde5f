package dev.pantograph.runtime.internal.codegen;

/** The generated heart of a matmul: the product of two packed panels, as a tile of the result. */
public interface ProductTile {
  /**
   * The longest inner axis that panels hold. Each stretch this long is summed on its own, in both
   * tiers.
   */
  int DEPTH = 512;

  /**
   * Computes one tile.
   *
   * @param left the tile's rows, in a {@link LeftOrder}
   * @param right from {@code rightOffset}, {@code depth} rows as wide as the tile. There must be
   *     room for one more, since C2 checks the bounds of whole turns of the loop
   * @param addend what the product is added to: {@code out} itself, or a row of zeros
   * @param addendMask all ones or all zeros, in those two cases. It turns an index of the result
   *     into one of the addend, with no branch
   * @param firstStep 0, except in the warm-up
   */
  void run(
      Object left,
      Object right,
      int rightOffset,
      int depth,
      Object addend,
      int addendMask,
      Object out,
      int outOffset,
      int outStride,
      int firstStep);
}
