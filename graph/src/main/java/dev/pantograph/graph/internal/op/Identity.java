package dev.pantograph.graph.internal.op;

import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;

/** {@code (x) -> x}, for a value of any type. */
public enum Identity implements Op {
  /** Puts the value on the node's device. */
  COPY,
  STOP_GRADIENT,
  /** What is computed from the result is not shared with what is computed from the input. */
  BARRIER;

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    return List.of(inputs.get(0).type());
  }

  @Override
  public <R> R accept(Visitor<R> visitor) {
    return visitor.identity(this);
  }
}
