package dev.pantograph.graph.internal.build;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Pack;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Call;
import dev.pantograph.graph.internal.op.Conditional;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ResourceType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Makes a write to a packed variable one write for each component that it reaches. TensorFlow would
 * write a single component.
 */
public final class PackedWrites implements Emitter {
  private final Emitter next;
  private final Map<Operand, Pack> packs;

  private PackedWrites(Emitter next, Map<Operand, Pack> packs) {
    this.next = next;
    this.packs = packs;
  }

  /** {@code packed} has the parameters that are packed, by position. */
  public static Graph spellOut(Graph graph, Map<Integer, Pack> packed) {
    return packed.isEmpty()
        ? graph
        : Region.build(
                Operand.typesOf(graph.parameters()),
                (emitter, parameters) -> {
                  Map<Operand, Pack> packs = new HashMap<>();
                  packed.forEach(
                      (position, pack) -> packs.put(parameters.get(position).operand(), pack));
                  return new PackedWrites(emitter, packs).inline(graph, parameters);
                })
            .graph();
  }

  @Override
  public List<? extends Operand> emit(Op op, List<? extends Operand> inputs, Site site) {
    if (inputs.stream()
        .noneMatch(input -> input.type() instanceof ResourceType && packs.containsKey(input))) {
      return next.emit(op, inputs, site);
    }
    Site device = Site.NONE.on(site.device());
    if (op instanceof Call call && call.gradient() == null) {
      return Expr.operands(at(device).inline(call.callee(), wrap(inputs)));
    }
    if (op instanceof Conditional || op instanceof While) {
      return ControlFlow.rewrite(
          next.at(site), op, inputs, inner -> new PackedWrites(inner, packs).at(device));
    }
    List<DeviceName> reached =
        op instanceof VariableOp write && write.isAssignment()
            ? requireNonNull(packs.get(inputs.get(0))).reachedBy(site.device())
            : List.of();
    reached.forEach(component -> next.emit(op, inputs, site.on(component)));
    // A request that reaches no component stays, and fails when the function is placed.
    return reached.isEmpty() ? next.emit(op, inputs, site) : List.of();
  }
}
