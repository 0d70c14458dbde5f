package dev.pantograph.tracing.internal.dispatch;

import static dev.pantograph.graph.internal.Errors.invalidArgument;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.tracing.Tensor;
import java.util.List;

/**
 * Tensors whose values are written out in code. One that is made while tracing is a constant of
 * that trace.
 */
public final class Literals {
  private Literals() {}

  public static Tensor of(HostArray value) {
    Scope scope = Scope.current();
    if (scope.trace() != null || scope.device().equals(DeviceName.any())) {
      return new HostHandle(value, scope.trace());
    }
    return Dispatch.applyAll(
            null, List.of(), (emitter, none) -> emitter.apply(new Constant(value), none))
        .get(0);
  }

  /**
   * A Java number that stands beside a tensor. It belongs to no context, so even a raw trace takes
   * it.
   */
  public static Tensor bare(HostArray value) {
    return new BareHandle(value);
  }

  /** A Java integer in a dtype, which must be able to hold it. */
  public static Tensor of(DType dtype, long value) {
    if (Precision.isNarrow(dtype)) {
      return of(dtype, (double) value);
    }
    boolean fits =
        dtype.isFloating()
            || (dtype.isInteger()
                && HostArray.scalar(dtype, value).getLong(0) == value
                && (dtype != DType.UINT64 || value >= 0));
    if (!fits) {
      throw misfit(dtype, value);
    }
    return bare(HostArray.scalar(dtype, value));
  }

  /** A Java floating-point number in a dtype. An integer dtype takes it only if it is whole. */
  public static Tensor of(DType dtype, double value) {
    if (dtype.isFloating()) {
      HostArray number = HostArray.scalar(dtype, value);
      return Precision.isNarrow(dtype) && number.getDouble(0) != value
          ? new WideNumber(dtype, bare(HostArray.scalar(DType.FLOAT32, value)))
          : bare(number);
    }
    if (value != Math.rint(value) || Math.abs(value) >= 0x1p63) {
      throw misfit(dtype, value);
    }
    return of(dtype, (long) value);
  }

  /** A size, given as a Java integer or already as a tensor. */
  public static Tensor size(Object size) {
    if (size instanceof Integer || size instanceof Long) {
      return of(DType.INT64, ((Number) size).longValue());
    }
    if (size instanceof Tensor tensor) {
      return tensor;
    }
    throw SourceLines.locate(
        invalidArgument("a size must be an int, a long or a tensor, not %s.", size));
  }

  private static PantographException misfit(DType dtype, Number value) {
    return SourceLines.locate(
        invalidArgument(
            "the number %s cannot take the tensor's dtype, %s. Cast the tensor first.",
            value, dtype));
  }
}
