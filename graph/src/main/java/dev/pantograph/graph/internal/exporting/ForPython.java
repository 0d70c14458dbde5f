package dev.pantograph.graph.internal.exporting;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.build.ControlFlow;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.build.TurnBound;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.importing.HostKernel;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Call;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.AttrValue;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Rebuilds a graph as TensorFlow's Python needs it, to place and differentiate it by its own rules.
 */
record ForPython(Emitter next) implements Emitter {
  static Graph rebuild(Graph graph) {
    return Region.like(
            graph.parameters(), (emitter, in) -> new ForPython(emitter).inline(graph, in))
        .graph();
  }

  @Override
  public List<? extends Operand> emit(Op op, List<? extends Operand> inputs, Site site) {
    Emitter here = next.at(site.on(DeviceName.any()));
    if (op instanceof While loop) {
      return counted(loop, here.wrap(inputs));
    }
    if (op instanceof Call call) {
      return call(call, here.wrap(inputs), here);
    }
    return op.regions().isEmpty()
        ? here.emit(op, inputs, Site.NONE)
        : ControlFlow.rewrite(here, op, inputs, ForPython::new);
  }

  /**
   * Python takes a loop's first two values for the turns so far, and the most that there can be.
   */
  private static List<Operand> counted(While loop, List<Expr> inputs) {
    Emitter emitter = inputs.get(0).emitter();
    List<Expr> initial =
        new ArrayList<>(
            List.of(
                Numerics.zero(emitter, DType.INT32), new TurnBound(loop, inputs, false).turns()));
    initial.addAll(inputs.subList(0, loop.stateSize()));
    Function<List<Expr>, List<Expr>> arguments =
        state ->
            Stream.concat(state.stream().skip(2), inputs.stream().skip(loop.stateSize())).toList();
    List<Expr> finals =
        ControlFlow.loop(
            emitter,
            initial,
            types ->
                Region.build(
                    types,
                    (inner, state) ->
                        new ForPython(inner).inline(loop.condition(), arguments.apply(state))),
            types ->
                Region.build(
                    types,
                    (inner, state) ->
                        Stream.concat(
                                Stream.of(state.get(0).add(1), state.get(1)),
                                new ForPython(inner)
                                    .inline(loop.body(), arguments.apply(state)).stream())
                            .toList()));
    return Expr.operands(finals.subList(2, finals.size()));
  }

  /** Python cannot be told of a custom gradient, and had better fail than give another. */
  private static List<Operand> call(Call call, List<Expr> inputs, Emitter emitter) {
    Graph gradient = call.gradient();
    if (gradient == null) {
      return Expr.operands(new ForPython(emitter).inline(call.callee(), inputs));
    }
    boolean custom = call.callee().nodes().stream().allMatch(node -> node.op() == Identity.COPY);
    return Expr.operands(
        emitter.apply(new Call(rebuild(call.callee()), gradient), inputs).stream()
            .map(result -> custom ? withoutGradient(result) : result)
            .toList());
  }

  private static Expr withoutGradient(Expr x) {
    Map<String, AttrValue> attributes =
        Map.of(
            "T",
            Protos.attribute(x.dtype()),
            "message",
            Protos.attribute("It has a custom gradient, which only Pantograph knows."));
    return x.apply(
        new Opaque(
            "PreventGradient", new HostKernel(attributes, List.of(x.type()), false, same -> same)));
  }
}
