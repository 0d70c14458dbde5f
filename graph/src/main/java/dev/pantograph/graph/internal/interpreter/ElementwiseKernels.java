package dev.pantograph.graph.internal.interpreter;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.HostArray;
import java.util.Arrays;

/**
 * Elementwise ops on arrays of one shape. Floats are computed as doubles and integers as longs,
 * then narrowed once.
 */
final class ElementwiseKernels {
  private ElementwiseKernels() {}

  static void unary(Unary op, HostArray x, HostArray out) {
    boolean floating = x.dtype().isFloating();
    for (int i = 0, n = out.size(); i < n; i++) {
      if (floating) {
        out.setDouble(i, ScalarMath.apply(op, x.getDouble(i)));
      } else {
        out.setLong(i, ScalarMath.apply(op, x.getLong(i), x.dtype()));
      }
    }
  }

  static void binary(Binary op, HostArray x, HostArray y, HostArray out) {
    boolean floating = x.dtype().isFloating();
    for (int i = 0, n = out.size(); i < n; i++) {
      if (floating) {
        out.setDouble(i, ScalarMath.apply(op, x.getDouble(i), y.getDouble(i)));
      } else {
        out.setLong(i, ScalarMath.apply(op, x.getLong(i), y.getLong(i), x.dtype()));
      }
    }
  }

  static void compare(Compare op, HostArray x, HostArray y, HostArray out) {
    for (int i = 0, n = out.size(); i < n; i++) {
      out.setLong(i, holds(op, x, i, y, i) ? 1 : 0);
    }
  }

  /** {@code x[i] op y[j]}. */
  static boolean holds(Compare op, HostArray x, int i, HostArray y, int j) {
    return switch (x.dtype()) {
      case FLOAT16, BFLOAT16, FLOAT32, FLOAT64 -> holds(op, x.getDouble(i), y.getDouble(j));
      case BOOL, INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64 ->
          holds(op, Long.compare(x.getLong(i), y.getLong(j)), 0);
      case UINT64 -> holds(op, Long.compareUnsigned(x.getLong(i), y.getLong(j)), 0);
      case STRING -> holds(op, Arrays.compareUnsigned(x.getBytes(i), y.getBytes(j)), 0);
    };
  }

  private static boolean holds(Compare op, double a, double b) {
    return switch (op) {
      case EQ -> a == b;
      case NE -> a != b;
      case LT -> a < b;
      case LE -> a <= b;
      case GT -> a > b;
      case GE -> a >= b;
    };
  }

  static void select(HostArray condition, HostArray x, HostArray y, HostArray out) {
    for (int i = 0, n = out.size(); i < n; i++) {
      System.arraycopy((condition.getLong(i) != 0 ? x : y).storage(), i, out.storage(), i, 1);
    }
  }

  static void cast(HostArray x, HostArray out) {
    boolean asDouble =
        x.dtype().isFloating() || (x.dtype() == DType.UINT64 && out.dtype().isFloating());
    for (int i = 0, n = out.size(); i < n; i++) {
      if (asDouble) {
        out.setDouble(i, x.getDouble(i));
      } else {
        out.setLong(i, x.getLong(i));
      }
    }
  }

  static void range(HostArray start, HostArray step, HostArray out) {
    for (int i = 0, n = out.size(); i < n; i++) {
      if (out.dtype().isFloating()) {
        out.setDouble(i, i * step.getDouble(0));
        out.setDouble(i, start.getDouble(0) + out.getDouble(i));
      } else {
        out.setLong(i, start.getLong(0) + i * step.getLong(0));
      }
    }
  }
}
