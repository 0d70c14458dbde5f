package dev.pantograph.graph.internal.value;

/** The two 16-bit floating-point formats, which Java 17 lacks. */
public enum NarrowFloat {
  FLOAT16(10),
  BFLOAT16(7);

  private static final int SIGN = 0x8000;

  private final int fractionBits;
  private final int infinity;
  private final int minExponent;

  NarrowFloat(int fractionBits) {
    this.fractionBits = fractionBits;
    this.infinity = SIGN - (1 << fractionBits);
    this.minExponent = 2 - (1 << (14 - fractionBits));
  }

  double decode(short bits) {
    int magnitude = bits & (SIGN - 1);
    if (magnitude > infinity) {
      return Double.NaN;
    }
    int binade = Math.max((magnitude >> fractionBits) - 1, 0);
    double value =
        magnitude == infinity
            ? Double.POSITIVE_INFINITY
            : Math.scalb(
                (double) (magnitude - (binade << fractionBits)),
                binade + minExponent - fractionBits);
    return bits < 0 ? -value : value;
  }

  /** Rounds to nearest, ties to even. */
  public short encode(double value) {
    if (Double.isNaN(value)) {
      return (short) (infinity | (1 << (fractionBits - 1)));
    }
    int exponent = Math.max(Math.getExponent(value), minExponent);
    // The leading bit of a normal number adds one to the exponent field, as does a carry.
    double steps = Math.rint(Math.scalb(Math.abs(value), fractionBits - exponent));
    int magnitude = (int) Math.min(((exponent - minExponent) << fractionBits) + steps, infinity);
    return (short) (Double.doubleToRawLongBits(value) < 0 ? magnitude | SIGN : magnitude);
  }
}
