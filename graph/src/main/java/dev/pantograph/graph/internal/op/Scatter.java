package dev.pantograph.graph.internal.op;

import static dev.pantograph.graph.internal.Errors.invalidArgument;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;

/**
 * {@code (base, indices, updates) -> y}: the base, with each row of {@code updates} applied to the
 * row that its index names. The indices are a vector, and one that is out of range is an error.
 */
public enum Scatter implements Op {
  /** Of several updates to one row, the last wins. */
  SCATTER_REPLACE,
  /** A row and its updates are summed in their order. A 16-bit float is rounded once. */
  SCATTER_ADD;

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    Inputs in = new Inputs("scatter", inputs);
    in.sameDType(0, 2);
    in.tensor(1, Domain.INTEGER);
    in.expect(in.dims(1).length == 1, "the indices must be a vector.");
    long[] base = in.dims(0, 0);
    in.expect(
        in.tensor(2).shape().isCompatibleWith(Shape.of(ShapeRules.splice(base, 0, 1, in.dims(1)))),
        "the updates must have a row of shape %s for each index.",
        Shape.of(ShapeRules.splice(base, 0, 1)));
    return List.of(in.tensor(0, this == SCATTER_ADD ? Domain.NUMERIC : Domain.ANY));
  }

  @Override
  public <R> R accept(Visitor<R> visitor) {
    return visitor.scatter(this);
  }

  public static PantographException outOfRange(TensorType base, long index) {
    return invalidArgument("scatter of %s: index %d is out of range for axis 0.", base, index);
  }
}
