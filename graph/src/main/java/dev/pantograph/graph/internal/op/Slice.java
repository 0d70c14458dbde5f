package dev.pantograph.graph.internal.op;

import static dev.pantograph.graph.internal.Errors.invalidArgument;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;

/** {@code (x, begin, sizes) -> y}: a box within x. A slice with steps is a {@link Gather}. */
public enum Slice implements Op {
  SLICE;

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    Inputs in = new Inputs(this, inputs, 1);
    long[] dims = in.dims(0);
    long[] begin = in.perAxis(1, dims.length);
    long[] sizes = in.perAxis(2, dims.length);
    for (int axis = 0; axis < dims.length; axis++) {
      // An unknown start puts off the check, since the slice may be in a loop that never runs.
      if (dims[axis] >= 0
          && begin[axis] >= 0
          && Math.max(sizes[axis], 0) > dims[axis] - begin[axis]) {
        throw outOfRange(in.tensor(0), axis, begin[axis], sizes[axis]);
      }
    }
    return List.of(in.tensor(0).with(Shape.of(sizes)));
  }

  @Override
  public <R> R accept(Visitor<R> visitor) {
    return visitor.slice(this);
  }

  public static PantographException outOfRange(TensorType x, int axis, long begin, long size) {
    return invalidArgument(
        "slice of %s: %d elements from index %d are out of range for axis %d.",
        x, size, begin, axis);
  }
}
