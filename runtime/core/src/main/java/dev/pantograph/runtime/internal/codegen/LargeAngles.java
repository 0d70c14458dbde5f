package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.compiler.internal.kernel.Instruction;
import java.util.function.DoubleUnaryOperator;

/**
 * Sines and cosines of angles too large for a polynomial to reduce. Each method takes the angles
 * and the polynomial's results, and corrects those results.
 */
final class LargeAngles {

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
          Math.abs(angles[i]) > Instruction.LARGE_ANGLE
              ? (float) function.applyAsDouble(angles[i])
              : results[i];
    }
    return results;
  }

  private static double[] correct(double[] angles, double[] results, DoubleUnaryOperator function) {
    for (int i = 0; i < angles.length; i++) {
      results[i] =
          Math.abs(angles[i]) > Instruction.LARGE_ANGLE
              ? function.applyAsDouble(angles[i])
              : results[i];
    }
    return results;
  }
}
