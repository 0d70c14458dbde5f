package dev.pantograph.graph.internal.interpreter;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.value.HostArray;

/** A running result. Floats accumulate as doubles. */
final class Total {
  private final Binary op;
  private final DType dtype;
  private double real;
  private long integer;

  /** It starts as the reduction of nothing. */
  Total(Reduction kind, DType dtype) {
    this(kind, kind.identity(dtype), 0);
  }

  /** It starts as an element of an array. */
  Total(Reduction kind, HostArray start, int index) {
    this.op = kind.combiner();
    this.dtype = start.dtype();
    if (dtype.isFloating()) {
      real = start.getDouble(index);
    } else {
      integer = start.getLong(index);
    }
  }

  void add(HostArray x, int index) {
    if (dtype.isFloating()) {
      real = ScalarMath.apply(op, real, x.getDouble(index));
    } else {
      integer = ScalarMath.apply(op, integer, x.getLong(index), dtype);
    }
  }

  void store(HostArray out, int index) {
    if (dtype.isFloating()) {
      out.setDouble(index, real);
    } else {
      out.setLong(index, integer);
    }
  }
}
