package dev.pantograph.runtime.internal.codegen;

import java.util.function.DoubleUnaryOperator;

/**
 * Sines and cosines of angles too large for {@link Polynomials} to reduce. Each method takes the
 * angles and the polynomial's results, and corrects those results.
 */
final class LargeAngles {
  /**
   * Up to this, three floats hold enough of π for a remainder that is accurate to its last bits.
   */
  static final double LIMIT = 0x1p17;

  private LargeAngles() {}

  static float[] sin(float[] angles, float[] results) {
    return correct(angles, results, Math::sin);
  }

  static double[] sin(double[] angles, double[] results) {
    return correct(angles, results, Math::sin);
  }

  static float[] cos(float[] angles, float[] results) {
    return correct(angles, results, Math::cos);
  }

  static double[] cos(double[] angles, double[] results) {
    return correct(angles, results, Math::cos);
  }

  private static float[] correct(float[] angles, float[] results, DoubleUnaryOperator function) {
    for (int i = 0; i < angles.length; i++) {
      results[i] =
          Math.abs(angles[i]) > LIMIT ? (float) function.applyAsDouble(angles[i]) : results[i];
    }
    return results;
  }

  private static double[] correct(double[] angles, double[] results, DoubleUnaryOperator function) {
    for (int i = 0; i < angles.length; i++) {
      results[i] = Math.abs(angles[i]) > LIMIT ? function.applyAsDouble(angles[i]) : results[i];
    }
    return results;
  }
}
