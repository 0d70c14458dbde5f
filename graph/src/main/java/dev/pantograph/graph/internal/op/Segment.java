package dev.pantograph.graph.internal.op;

import static dev.pantograph.graph.internal.Errors.invalidArgument;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.Arrays;
import java.util.List;

/**
 * {@code (rows, ids, [count]) -> y}: for each of {@code count} segments, the reduction of the rows
 * with its id. The ids cover the leading axes of {@code rows}. A negative id drops its row.
 */
public enum Segment implements Op {
  SEGMENT_SUM(Reduction.SUM),
  SEGMENT_MAX(Reduction.MAX),
  SEGMENT_MIN(Reduction.MIN);

  private final Reduction kind;

  Segment(Reduction kind) {
    this.kind = kind;
  }

  public Reduction kind() {
    return kind;
  }

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    Inputs in = new Inputs(this, inputs, 2);
    long[] rows = in.dims(0);
    int indexed = in.dims(1).length;
    in.expect(
        indexed <= rows.length
            && in.tensor(1, Domain.INTEGER)
                .shape()
                .isCompatibleWith(Shape.of(Arrays.copyOf(rows, indexed))),
        "the indices must match the leading axes.");
    return List.of(
        in.tensor(0, Domain.NUMERIC)
            .with(Shape.of(ShapeRules.splice(rows, 0, indexed, in.perAxis(2, 1)))));
  }

  @Override
  public <R> R accept(Visitor<R> visitor) {
    return visitor.segment(this);
  }

  public static PantographException outOfRange(long index, long rows) {
    return invalidArgument("index %d is out of range for %d rows.", index, rows);
  }
}
