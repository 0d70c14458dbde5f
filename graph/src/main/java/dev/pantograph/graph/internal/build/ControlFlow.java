package dev.pantograph.graph.internal.build;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.op.Call;
import dev.pantograph.graph.internal.op.Case;
import dev.pantograph.graph.internal.op.Conditional;
import dev.pantograph.graph.internal.op.If;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Assembles regions into conditionals and loops. */
public final class ControlFlow {
  private ControlFlow() {}

  /** An op with other regions, which take and give what its own do. */
  public static Op mapRegions(Op op, UnaryOperator<Graph> change) {
    List<Graph> regions = op.regions().stream().map(change).toList();
    if (regions.equals(op.regions())) {
      return op;
    }
    return op instanceof If
        ? new If(regions.get(0), regions.get(1))
        : op instanceof Case
            ? new Case(regions)
            : op instanceof While
                ? new While(regions.get(0), regions.get(1))
                : op instanceof Call ? new Call(regions.get(0)) : op;
  }

  /**
   * Emits a branch or a loop anew, with the ops of its regions sent through an emitter that {@code
   * pass} puts in front of theirs. That meets the op's own operands in place of the regions'
   * parameters.
   */
  public static List<Operand> rewrite(
      Emitter next, Op op, List<? extends Operand> inputs, UnaryOperator<Emitter> pass) {
    int own = op instanceof While loop ? loop.stateSize() : 1;
    List<Expr> first = next.wrap(inputs.subList(0, own));
    BiFunction<Graph, List<ValueType>, Region> region =
        (graph, state) -> inlined(graph, state, inputs.subList(own, inputs.size()), pass);
    return Expr.operands(
        op instanceof While loop
            ? loop(
                next,
                first,
                state -> region.apply(loop.condition(), state),
                state -> region.apply(loop.body(), state))
            : conditional(
                first.get(0),
                op.regions().stream().map(branch -> region.apply(branch, List.of())).toList()));
  }

  /**
   * A graph through such a pass, with given operands for the parameters after those that it keeps.
   */
  static Region inlined(
      Graph graph,
      List<ValueType> kept,
      List<? extends Operand> rest,
      UnaryOperator<Emitter> pass) {
    return Region.build(
        kept,
        (emitter, parameters) ->
            pass.apply(emitter)
                .inline(
                    graph,
                    Stream.concat(parameters.stream(), emitter.wrap(rest).stream()).toList()));
  }

  /** Emits an {@link If} or a {@link Case}. The branches have no parameters but their captures. */
  public static List<Expr> conditional(Expr selector, List<Region> branches) {
    List<Operand> captures = capturesOf(branches);
    List<Graph> graphs = branches.stream().map(branch -> branch.taking(captures)).toList();
    return emit(
        selector.emitter(),
        Conditional.of(selector.operand().tensorType(), graphs),
        List.of(selector),
        captures);
  }

  /**
   * Emits a {@link While}. Each function builds its region for given types of the state; the body
   * is built again until those types cover its own results.
   */
  public static List<Expr> loop(
      Emitter emitter,
      List<Expr> initial,
      Function<List<ValueType>, Region> condition,
      Function<List<ValueType>, Region> body) {
    List<ValueType> state = Operand.typesOf(Expr.operands(initial));
    while (true) {
      Region step = body.apply(state);
      List<ValueType> next = step.resultTypes();
      require(
          next.size() == state.size(),
          "a loop's body takes %d values but gives %d.",
          state.size(),
          next.size());
      List<ValueType> wider = new ArrayList<>();
      for (int i = 0; i < state.size(); i++) {
        wider.add(state.get(i).join(next.get(i)));
      }
      if (wider.equals(state)) {
        return loop(emitter, initial, condition.apply(state), step);
      }
      state = wider;
    }
  }

  /** The same for regions whose parameters are known to cover every iteration. */
  public static List<Expr> loop(Emitter emitter, List<Expr> initial, Region test, Region step) {
    require(test.resultTypes().size() == 1, "a loop's condition must give one value.");
    List<Operand> captures = capturesOf(List.of(step, test));
    return emit(
        emitter, new While(test.taking(captures), step.taking(captures)), initial, captures);
  }

  private static List<Operand> capturesOf(List<Region> regions) {
    // Operands compare by identity.
    return regions.stream().flatMap(region -> region.captures().stream()).distinct().toList();
  }

  private static List<Expr> emit(Emitter emitter, Op op, List<Expr> first, List<Operand> captures) {
    List<Expr> inputs = new ArrayList<>(first);
    inputs.addAll(emitter.wrap(captures));
    return emitter.apply(op, inputs);
  }
}
