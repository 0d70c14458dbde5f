package dev.pantograph.runtime.internal.cpu;

import org.jspecify.annotations.Nullable;

/** One tier's way to pack a block of a product's right operand, and to multiply some rows by it. */
interface Multiplier {
  /** The height of the next piece of the result, of which so many rows are left. */
  int height(int rows);

  /** Packs one stretch of some columns into a thread's panels, from {@code target} on. */
  void packRight(
      Object source,
      int matrix,
      int firstRow,
      int depth,
      int firstColumn,
      int width,
      Panels panels,
      int target);

  /**
   * Multiplies a panel of the left operand by a stretch. It writes that to the result from {@code
   * corner} on, or combines it with what is there.
   *
   * @param packed what holds the stretch from {@code first} on; null for the thread's own panels
   * @param rows as for {@link #height}
   */
  void multiply(
      Panels panels,
      Object left,
      @Nullable Object packed,
      int first,
      int depth,
      boolean adds,
      Object out,
      int corner,
      int rows,
      int width);
}
