package dev.pantograph.graph.internal.build;

import static dev.pantograph.graph.internal.Errors.failedPrecondition;

import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Call;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.HostVariable;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;

/**
 * Turns a graph's last parameters into constants. A variable among them is replaced by the value
 * that it has now.
 */
public final class Freezer implements Emitter {
  private final Emitter next;

  private Freezer(Emitter next) {
    this.next = next;
  }

  /** A variable's stand-in, which goes no further than this emitter. */
  private record Frozen(ResourceType type, HostArray value) implements Operand {}

  public static Graph freeze(Graph graph, List<ValueType> kept, List<Datum> values) {
    List<Operand> fixed =
        values.stream()
            .<Operand>map(
                value ->
                    value instanceof HostVariable variable
                        ? new Frozen(variable.type(), variable.read())
                        : value)
            .toList();
    return ControlFlow.inlined(graph, kept, fixed, Freezer::new).graph();
  }

  @Override
  public List<? extends Operand> emit(Op op, List<? extends Operand> inputs, Site site) {
    if (inputs.stream().noneMatch(Frozen.class::isInstance)) {
      return next.emit(op, inputs, site);
    }
    if (op == VariableOp.READ) {
      return List.of(((Frozen) inputs.get(0)).value());
    }

    if (op instanceof Call call) {
      return Expr.operands(at(site).inline(call.callee(), wrap(inputs)));
    }
    if (!op.regions().isEmpty()) {
      return ControlFlow.rewrite(next.at(site), op, inputs, Freezer::new);
    }
    throw site.locate(
        failedPrecondition(
            "a function that writes a variable, or draws from an Rng, cannot be frozen."));
  }
}
