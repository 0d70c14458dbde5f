package dev.pantograph.onnx.internal.rules;

import static dev.pantograph.graph.internal.Errors.notFound;

import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.onnx.internal.model.Block;
import dev.pantograph.onnx.internal.model.Model;
import dev.pantograph.onnx.internal.model.Operation;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * Checks, before anything is emitted, that a model has only ops with rules, and that its functions
 * expand to a bounded size.
 */
final class Support {
  private final Model model;
  private final Set<String> missing = new TreeSet<>();

  /** How many nodes each function stands for. */
  private final Map<String, Long> sizes = new HashMap<>();

  private Support(Model model) {
    this.model = model;
  }

  static void check(Model model) {
    Support support = new Support(model);
    support.sizeOf(model.graph(), 0);
    if (!support.missing.isEmpty()) {
      throw notFound(
          "the model needs ONNX ops that are not supported: %s.%s",
          String.join(", ", support.missing),
          support.missing.stream().anyMatch(HostRules::isOptional)
              ? " Ops on strings and random ops need dev.pantograph:pantograph-savedmodel."
              : "");
    }
  }

  private long sizeOf(Block block, int depth) {
    if (depth > Limits.MAX_DEPTH) {
      throw Errors.of(
          Code.RESOURCE_EXHAUSTED,
          "the model's functions call themselves, or nest more than %d deep.",
          Limits.MAX_DEPTH);
    }
    long size = 0;
    for (Operation operation : block.operations()) {
      size +=
          1
              + sizeOfCallee(operation, depth)
              + operation.blocks().mapToLong(inner -> sizeOf(inner, depth + 1)).sum();
      if (size > Limits.MAX_NODES) {
        throw Limits.tooManyNodes("the model");
      }
    }
    return size;
  }

  private long sizeOfCallee(Operation operation, int depth) {
    Model.LocalFunction function = model.functions().get(operation.type());
    if (function == null) {
      if (OnnxRules.find(operation.type()) == null) {
        missing.add(operation.type());
      } else if (operation.attributes().containsKey("broadcast")
          || (operation.type().equals("Scan") && operation.opset() < 9)) {
        missing.add(operation.type() + " of opset " + operation.opset());
      }
      return 0;
    }
    Long known = sizes.get(operation.type());
    long size = known != null ? known : sizeOf(function.body(), depth + 1);
    sizes.put(operation.type(), size);
    return size;
  }
}
