package dev.pantograph.graph.internal.build;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Call;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.value.Operand;
import java.util.List;
import java.util.function.UnaryOperator;

/** Emits one component's share of an op on a parallel device, with all that is in its regions. */
record OnComponent(Emitter next, DeviceName parallel, DeviceName component, int rank)
    implements Emitter {

  @Override
  public List<? extends Operand> emit(Op op, List<? extends Operand> inputs, Site site) {
    Site here = site.device().matches(parallel) ? site.on(component) : site;
    UnaryOperator<Emitter> inner = emitter -> new OnComponent(emitter, parallel, component, rank);
    if (op instanceof Call call) {
      Graph gradient = call.gradient();
      UnaryOperator<Graph> placed =
          graph ->
              Region.like(
                      graph.parameters(), (emitter, in) -> inner.apply(emitter).inline(graph, in))
                  .graph();
      return next.emit(
          new Call(placed.apply(call.callee()), gradient == null ? null : placed.apply(gradient)),
          inputs,
          here);
    }
    if (op instanceof Collective collective) {
      return next.emit(
          new Collective(collective.kind(), collective.timeoutSeconds(), rank), inputs, here);
    }
    return op.regions().isEmpty()
        ? next.emit(op, inputs, here)
        : ControlFlow.rewrite(next.at(here), op, inputs, inner);
  }
}
