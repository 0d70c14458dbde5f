package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.graph.internal.value.NarrowFloat;

/**
 * Conversions of 16-bit floats for generated code. They work on bits, and give what {@link
 * NarrowFloat} does.
 */
final class NarrowFloats {
  /** The fraction bits that a float32 has beyond a float16's. */
  private static final int EXTRA_BITS = 13;

  /** The difference of the two exponents' biases, where a float32 has its exponent. */
  private static final int REBIAS = (127 - 15) << 23;

  private static final int INFINITY = 0x7C00;
  private static final int MIN_NORMAL = 0x400;

  private NarrowFloats() {}

  static float fromBfloat16(short bits) {
    return Float.intBitsToFloat(bits << Short.SIZE);
  }

  static short toBfloat16(float value) {
    return Float.isNaN(value)
        ? NarrowFloat.BFLOAT16.encode(value)
        : (short) rounded(Float.floatToRawIntBits(value), Short.SIZE);
  }

  static short toBfloat16(double value) {
    return toBfloat16(roundedToOdd(value));
  }

  static float fromFloat16(short bits) {
    int magnitude = bits & Short.MAX_VALUE;
    int wide =
        magnitude < MIN_NORMAL
            ? Float.floatToRawIntBits(magnitude * 0x1p-24f)
            : (magnitude << EXTRA_BITS) + (magnitude < INFINITY ? REBIAS : 2 * REBIAS);
    return Float.intBitsToFloat(wide | (bits & Integer.MIN_VALUE));
  }

  static short toFloat16(float value) {
    float size = Math.abs(value);
    if (!(size < 0x1p16f)) {
      return NarrowFloat.FLOAT16.encode(value);
    }
    // Adding a half rounds a subnormal to its steps, and leaves their count in the low bits.
    int magnitude =
        size < 0x1p-14f
            ? Float.floatToRawIntBits(size + 0.5f) & Short.MAX_VALUE
            : rounded(Float.floatToRawIntBits(size) - REBIAS, EXTRA_BITS);
    return (short) (magnitude | ((Float.floatToRawIntBits(value) >> Short.SIZE) & Short.MIN_VALUE));
  }

  static short toFloat16(double value) {
    return toFloat16(roundedToOdd(value));
  }

  /**
   * A float whose last bit is set if it is not exact, so that rounding it again errs no further.
   */
  private static float roundedToOdd(double value) {
    float nearest = (float) value;
    int bits = Float.floatToRawIntBits(nearest);
    return nearest == value || Double.isNaN(value)
        ? nearest
        : Float.intBitsToFloat((Math.abs(nearest) > Math.abs(value) ? bits - 1 : bits) | 1);
  }

  /** Drops low bits, to the nearest and with ties to even. */
  private static int rounded(int bits, int dropped) {
    return (bits + (1 << (dropped - 1)) - 1 + ((bits >>> dropped) & 1)) >>> dropped;
  }
}
