package dev.pantograph.graph.internal.op;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static java.util.stream.Collectors.joining;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;

/**
 * {@code (condition, details...) -> ()}: fails, showing the details, unless the boolean scalar
 * holds.
 */
public enum Check implements Op {
  CHECK;

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    Inputs in = new Inputs(this, inputs, 1);
    in.scalar(0, Domain.BOOLEAN);
    for (int i = 1; i < inputs.size(); i++) {
      in.tensor(i);
    }
    return List.of();
  }

  @Override
  public boolean isStateful() {
    return true;
  }

  @Override
  public <R> R accept(Visitor<R> visitor) {
    return visitor.check(this);
  }

  public static PantographException failure(List<HostArray> details) {
    return invalidArgument(
        "assertion failed: %s", details.stream().map(HostArray::toText).collect(joining(" ")));
  }
}
