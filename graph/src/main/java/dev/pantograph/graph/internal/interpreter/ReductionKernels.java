package dev.pantograph.graph.internal.interpreter;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.ArgReduce;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Ops that combine many elements into one. Floats accumulate as doubles. */
final class ReductionKernels {
  private ReductionKernels() {}

  static void reduce(Reduce op, HostArray x, HostArray out) {
    List<Integer> order = new ArrayList<>(ShapeRules.axisRange(0, x.shape().rank()));
    order.removeAll(op.axes());
    order.addAll(op.axes());
    HostArray rows = LayoutKernels.transpose(x, order);
    int length = out.size() == 0 ? 0 : x.size() / out.size();
    if (length == 1) {
      // As in TensorFlow, a lone element meets no identity, so -0.0 keeps its sign.
      ElementwiseKernels.cast(rows, out);
      return;
    }
    for (int row = 0; row < out.size(); row++) {
      Total total = new Total(op.kind(), x.dtype());
      for (int i = 0; i < length; i++) {
        total.add(rows, row * length + i);
      }
      total.store(out, row);
    }
  }

  static void argReduce(ArgReduce op, HostArray x, HostArray out) {
    int length = (int) x.shape().dim(op.axis());
    int stride = LayoutKernels.strides(x.shape())[op.axis()];
    Compare better = op.largest() ? Compare.GT : Compare.LT;
    for (int line = 0; line < out.size(); line++) {
      int first = firstOf(line, length, stride);
      int best = first;
      for (int at = first; at < first + length * stride; at += stride) {
        boolean replacesNan =
            ElementwiseKernels.holds(Compare.NE, x, best, x, best)
                && ElementwiseKernels.holds(Compare.EQ, x, at, x, at);
        if (replacesNan || ElementwiseKernels.holds(better, x, at, x, best)) {
          best = at;
        }
      }
      out.setLong(line, (best - first) / stride);
    }
  }

  static void cumulative(Cumulative op, HostArray x, HostArray out) {
    int length = (int) x.shape().dim(op.axis());
    int stride = LayoutKernels.strides(x.shape())[op.axis()];
    for (int line = 0; line * length < x.size(); line++) {
      Total total = new Total(op.product() ? Reduction.PROD : Reduction.SUM, x.dtype());
      for (int i = 0; i < length; i++) {
        int at = firstOf(line, length, stride) + (op.reverse() ? length - 1 - i : i) * stride;
        if (op.exclusive()) {
          total.store(out, at);
          total.add(x, at);
        } else {
          total.add(x, at);
          total.store(out, at);
        }
      }
    }
  }

  static void order(HostArray x, HostArray out) {
    int length = (int) x.shape().dim(-1);
    long[] keys = new long[length];
    for (int first = 0; first < x.size(); first += length) {
      for (int i = 0; i < length; i++) {
        keys[i] = ~sortKey(x, first + i);
      }
      // Ranks are small enough to share a long with their positions, and so to sort without boxes.
      long[] sorted = keys.clone();
      Arrays.sort(sorted);
      Arrays.setAll(keys, i -> (long) Arrays.binarySearch(sorted, keys[i]) << Integer.SIZE | i);
      Arrays.sort(keys);
      for (int i = 0; i < length; i++) {
        out.setLong(first + i, keys[i] & Integer.MAX_VALUE);
      }
    }
  }

  /** A long that is in the same order as the element. Adding zero makes the two zeros equal. */
  private static long sortKey(HostArray x, int index) {
    if (!x.dtype().isFloating()) {
      return x.getLong(index) ^ (x.dtype() == DType.UINT64 ? Long.MIN_VALUE : 0);
    }
    long bits = Double.doubleToLongBits(x.getDouble(index) + 0.0);
    return bits < 0 ? bits ^ Long.MAX_VALUE : bits;
  }

  /** The index of the first element of a line along some axis. */
  private static int firstOf(int line, int length, int stride) {
    return line / stride * length * stride + line % stride;
  }
}
