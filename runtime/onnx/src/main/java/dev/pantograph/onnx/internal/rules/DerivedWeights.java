package dev.pantograph.onnx.internal.rules;

import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.onnx.internal.model.Operation;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * What nodes compute from weights alone, such as a filter in another layout. Each is computed once
 * for a model, whatever it is compiled for, and is then a constant that products can keep packed.
 */
final class DerivedWeights {
  private record Derived(List<HostArray> sources, HostArray value) {}

  private final IdentityHashMap<Operation, Derived> known = new IdentityHashMap<>();

  /** Applies a formula, of which a node may have one. */
  Expr apply(Operation node, List<Expr> inputs, Function<List<Expr>, Expr> formula) {
    List<HostArray> sources =
        inputs.stream().map(input -> input.operand().constant()).filter(Objects::nonNull).toList();
    if (sources.size() < inputs.size() || sources.get(0).size() <= Operand.MAX_INTEGERS) {
      return formula.apply(inputs);
    }
    synchronized (this) {
      Derived derived = known.get(node);
      if (derived == null || !areSame(derived.sources(), sources)) {
        derived =
            new Derived(
                sources, (HostArray) formula.apply(Interpreter.EMITTER.wrap(sources)).operand());
        known.put(node, derived);
      }
      return inputs.get(0).constant(derived.value());
    }
  }

  private static boolean areSame(List<HostArray> some, List<HostArray> others) {
    return some.size() == others.size()
        && IntStream.range(0, some.size()).allMatch(i -> some.get(i).contentEquals(others.get(i)));
  }
}
