package dev.pantograph.runtime.internal.context;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.importing.ExportableKernel;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.proto.AttrValue;
import dev.pantograph.runtime.CustomOp;
import dev.pantograph.tracing.internal.dispatch.Literals;
import dev.pantograph.tracing.internal.dispatch.Readers;
import dev.pantograph.tracing.internal.dispatch.Scope;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** A user's op with one node's attributes. */
record UserKernel(String type, CustomOp op, Map<String, AttrValue> attributes)
    implements ExportableKernel {
  static ImportRule rule(CustomOp op) {
    return ImportRule.flat(
        ImportRule.atLeast(0),
        op.outputNames().isEmpty() ? List.of(ImportRule.ANY_NAME) : List.copyOf(op.outputNames()),
        false,
        node ->
            node.emitter()
                .apply(
                    new Opaque(node.type(), new UserKernel(node.type(), op, node.attributes())),
                    node.inputs()));
  }

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    List<TensorSpec> results =
        op.infer(
            inputs.stream()
                .map(input -> TensorSpec.of(input.tensorType().dtype(), input.tensorType().shape()))
                .toList(),
            attributes);
    require(
        op.outputNames().size() < 2 || op.outputNames().size() == results.size(),
        "%s names %d results, but infers %d.",
        type,
        op.outputNames().size(),
        results.size());
    return results.stream().<ValueType>map(TensorType::of).toList();
  }

  @Override
  public List<Datum> run(List<Datum> inputs) {
    List<Datum> results =
        Scope.current()
            .inside(
                null,
                DeviceName.any(),
                () ->
                    op
                        .compute(
                            inputs.stream().map(input -> Literals.of((HostArray) input)).toList(),
                            attributes)
                        .stream()
                        .<Datum>map(Readers::host)
                        .toList());
    List<ValueType> promised = infer(inputs);
    require(
        results.size() == promised.size()
            && IntStream.range(0, results.size())
                .allMatch(i -> promised.get(i).isCompatibleWith(results.get(i).type())),
        "%s gave %s, but infers %s.",
        type,
        Operand.typesOf(results),
        promised);
    return results;
  }

  @Override
  public String outputName(String opType, int result) {
    return op.outputNames().size() < 2
        ? op.outputNames().stream().findAny().orElse("output") + ":" + result
        : op.outputNames().get(result) + ":0";
  }

  @Override
  public boolean runsInTensorFlow() {
    return false;
  }
}
