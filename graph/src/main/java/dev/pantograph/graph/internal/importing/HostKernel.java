package dev.pantograph.graph.internal.importing;

import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.proto.AttrValue;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/**
 * An opaque op that exports as the node that it was imported from.
 *
 * @param types what is known of the results before it runs
 * @param body from the inputs to the results
 */
public record HostKernel(
    Map<String, AttrValue> attributes,
    List<ValueType> types,
    boolean isStateful,
    UnaryOperator<List<Datum>> body)
    implements ExportableKernel {
  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    return types;
  }

  @Override
  public List<Datum> run(List<Datum> inputs) {
    return body.apply(inputs);
  }

  @Override
  public boolean isDifferentiable() {
    return false;
  }

  /** State is kept on the heap. */
  @Override
  public boolean runsInTensorFlow() {
    return !isStateful;
  }
}
