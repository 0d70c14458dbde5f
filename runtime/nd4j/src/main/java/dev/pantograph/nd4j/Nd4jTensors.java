package dev.pantograph.nd4j;

import dev.pantograph.nd4j.internal.ArrayType;
import dev.pantograph.tracing.Tensor;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Converts between ND4J's arrays and tensors. Each conversion is a copy, so neither side sees the
 * other's later changes.
 *
 * <p>A traced method may also take and return {@code INDArray}s. Within the trace they are
 * stand-ins, which these methods convert at no cost.
 */
public final class Nd4jTensors {
  private Nd4jTensors() {}

  /** Takes any view, in either order. */
  public static Tensor toTensor(INDArray array) {
    return ArrayType.INSTANCE.toTensor(array);
  }

  /** The array is in C order, and outlives any workspace that is open. */
  public static INDArray toArray(Tensor tensor) {
    return ArrayType.INSTANCE.fromTensor(tensor);
  }
}
