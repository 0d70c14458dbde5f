package dev.pantograph.compiler.internal.kernel;

/** Ops below the level of the graph. */
public enum Instruction {
  /** {@code a * b + c}, rounded once. */
  MULTIPLY_ADD,
  /** The upper half of the product of two unsigned int32s, of which the second is a literal. */
  MULTIPLY_HIGH,
  /** Between a float and the integer of the same bits. */
  REINTERPRET,
  /** The second operand of a shift is a literal. Zeros come in. */
  SHIFT_LEFT,
  SHIFT_RIGHT,
  /** Of an int32 that is not negative by one that is positive, rounded down. */
  QUOTIENT,
  /** Of two int64s that are taken as unsigned. The divisor is not zero. */
  UNSIGNED_DIV,
  UNSIGNED_MOD,
  /** The float32 that equals the nearest 16-bit float. */
  ROUND_FLOAT16,
  ROUND_BFLOAT16,
  /** {@code (test, x, y) -> test ? Math.sin(x) : y}. It is slow where the test holds. */
  SIN_WHERE,
  COS_WHERE;

  /**
   * Up to this angle, three floats hold enough of π for a remainder that is accurate to its last
   * bits.
   */
  public static final double LARGE_ANGLE = 0x1p17;
}
