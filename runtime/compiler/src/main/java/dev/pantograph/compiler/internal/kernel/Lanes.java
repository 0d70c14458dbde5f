package dev.pantograph.compiler.internal.kernel;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.ArrayBytes;

/**
 * What schedules and generated code agree on about lanes. The order in which those are combined
 * depends on neither the hardware nor whether vectors are in use.
 */
public final class Lanes {
  /** Vector code takes lanes in multiples of this many bytes. The rest go to a plain loop. */
  public static final int GRAIN_BYTES = 64;

  /**
   * An accumulation keeps this many bytes of partial results, adds each lane to the one at its
   * position, and at the end adds the upper half to the lower until one is left. Its room holds a
   * stripe, and a grain for each row.
   */
  public static final int STRIPE_BYTES = 2 * GRAIN_BYTES;

  /**
   * Past this many calls of the Vector API in one loop, JDK 17's C2 puts off inlining them, and
   * then boxes some.
   */
  public static final int BUDGET = 50;

  /**
   * Where that begins depends on the type profiles that all users of the API share. Arithmetic
   * survives it, but masks and conversions do not, so those must come within this many calls.
   */
  public static final int DELICATE_BUDGET = 42;

  /**
   * An accumulation's share of that: its partial results take registers, and finishing it takes
   * calls.
   */
  public static final int FOLD_COST = 12;

  /** The calls that stand for {@link Instruction#MULTIPLY_HIGH}. */
  public static final int MULTIPLY_HIGH_COST = 12;

  private Lanes() {}

  /** The partial results of an accumulation. */
  public static int stripes(DType dtype) {
    return STRIPE_BYTES / ArrayBytes.width(dtype);
  }

  /** The lanes in a grain. */
  public static int grain(DType dtype) {
    return GRAIN_BYTES / ArrayBytes.width(dtype);
  }
}
