package dev.pantograph.onnx.internal.rules;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.onnx.internal.model.Block;
import dev.pantograph.onnx.internal.model.Model;
import dev.pantograph.onnx.internal.model.Operation;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Emits a model's graph, for one set of input types. */
final class Translator {
  /** A loop's body is emitted more than once, which multiplies in nested loops. */
  private static final int MAX_STEPS = 4 * Limits.MAX_NODES;

  private final Model model;
  private final DerivedWeights derived;
  private int steps;

  /**
   * What the nodes of a block can name.
   *
   * @param attributes those of the function that the block is in
   */
  record Names(Map<String, Operand> values, Map<String, Operation.Attribute> attributes) {}

  Translator(Model model, DerivedWeights derived) {
    this.model = model;
    this.derived = derived;
  }

  DerivedWeights derived() {
    return derived;
  }

  List<Expr> run(Emitter emitter, List<Expr> inputs) {
    return emitter.wrap(
        Expr.operands(inline(emitter, model.graph(), inputs, new Names(Map.of(), Map.of()))));
  }

  /** An argument that is null is left out. */
  List<Expr> inline(
      Emitter outer, Block block, List<? extends @Nullable Expr> arguments, Names around) {
    Emitter emitter = new ChannelsLast(outer);
    Map<String, Operand> values = new HashMap<>(block.constants());
    block.captures().forEach(name -> values.put(name, around.values().get(name)));
    require(
        arguments.size() <= block.inputs().size(),
        "a graph of %d inputs is given %d.",
        block.inputs().size(),
        arguments.size());
    for (int i = 0; i < arguments.size(); i++) {
      Expr argument = arguments.get(i);
      if (argument != null) {
        values.put(block.inputs().get(i), argument.operand());
      }
    }
    Names names = new Names(values, around.attributes());
    for (Operation operation : block.operations()) {
      try {
        List<Expr> results =
            emit(
                emitter.at(new Site("", DeviceName.any(), operation.describe())), operation, names);
        for (int i = 0; i < operation.outputs().size(); i++) {
          if (!operation.outputs().get(i).isEmpty()) {
            require(i < results.size(), "it has no output %d.", i);
            values.put(operation.outputs().get(i), results.get(i).operand());
          }
        }
      } catch (PantographException failure) {
        boolean rankless =
            failure.code() == Code.INVALID_ARGUMENT
                && operation.inputs().stream()
                    .map(values::get)
                    .anyMatch(
                        value ->
                            value != null
                                && value.type() instanceof TensorType type
                                && !type.shape().hasRank());
        throw Errors.at(
            operation.describe(),
            rankless
                ? Errors.unimplemented(
                    "%s is not supported on a tensor whose rank is not known.", operation.type())
                : failure);
      }
    }
    return block.outputs().stream()
        .map(
            name ->
                emitter.wrap(
                    Optional.ofNullable(values.get(name))
                        .orElseThrow(() -> invalidArgument("the output '%s' has no value.", name))))
        .toList();
  }

  private List<Expr> emit(Emitter emitter, Operation operation, Names names) {
    if (++steps > MAX_STEPS) {
      throw Limits.tooManyNodes("the model");
    }
    Cancellation.current().poll();
    List<@Nullable Expr> inputs = new ArrayList<>();
    for (String name : operation.inputs()) {
      Operand value = name.isEmpty() ? null : names.values().get(name);
      inputs.add(value == null ? null : emitter.wrap(value));
    }
    Model.LocalFunction function = model.functions().get(operation.type());
    Map<String, Operation.Attribute> attributes =
        new HashMap<>(function == null ? Map.of() : function.defaults());
    operation
        .attributes()
        .forEach(
            (name, value) ->
                Optional.ofNullable(
                        value instanceof Operation.Reference reference
                            ? names.attributes().get(reference.name())
                            : value)
                    .ifPresent(given -> attributes.put(name, given)));
    return function != null
        ? inline(emitter, function.body(), inputs, new Names(Map.of(), attributes))
        : requireNonNull(OnnxRules.find(operation.type()))
            .apply(new OnnxNode(this, emitter, operation, attributes, inputs, names));
  }
}
