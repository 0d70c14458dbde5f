package dev.pantograph.onnx.internal.rules;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.build.ControlFlow;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.loops.Lists;
import dev.pantograph.graph.internal.loops.Repeat;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Rules for branches and loops. */
final class FlowRules {
  private FlowRules() {}

  static void addTo(OnnxRules rules) {
    rules.multiple(
        "If",
        node -> {
          Expr condition = node.input(0).reshape();
          Long known = condition.known();
          if (known != null) {
            return node.inline(
                known != 0 ? "then_branch" : "else_branch", node.emitter(), List.of());
          }
          return ControlFlow.conditional(
              condition,
              Stream.of("then_branch", "else_branch")
                  .map(
                      name ->
                          Region.build(
                              List.of(), (emitter, none) -> node.inline(name, emitter, none)))
                  .toList());
        });
    rules.multiple("Loop", FlowRules::loop);
    rules.multiple("Scan", FlowRules::scan);
  }

  /**
   * The body takes the turn, the condition and the state, and gives the condition, the state and a
   * row of each further output.
   */
  private static List<Expr> loop(OnnxNode node) {
    Expr always = node.emitter().wrap(HostArray.scalar(DType.BOOL, 1));
    Optional<Expr> most = node.optional(0).map(count -> count.reshape());
    List<Expr> initial =
        Stream.concat(
                Stream.of(node.optional(1).orElse(always).reshape()), node.inputsFrom(2).stream())
            .toList();
    List<Expr> results =
        collecting(
            node.emitter(),
            initial,
            (turn, state) -> {
              Expr holds = node.optional(1).isPresent() ? state.get(0) : always;
              return most.map(count -> turn.apply(Compare.LT, count).apply(Binary.AND, holds))
                  .orElse(holds);
            },
            (turn, state) -> {
              List<Expr> next =
                  new ArrayList<>(
                      node.inline(
                          "body",
                          turn.emitter(),
                          Stream.concat(Stream.of(turn), state.stream()).toList()));
              require(!next.isEmpty(), "its body gives no condition.");
              next.set(0, next.get(0).reshape());
              return next;
            });
    return results.subList(1, results.size());
  }

  /**
   * The body takes the state and a row of each further input, and gives the state and a row of each
   * further output.
   */
  private static List<Expr> scan(OnnxNode node) {
    List<Expr> inputs = node.inputs();
    long scanned = node.integer("num_scan_inputs");
    require(
        scanned > 0 && scanned <= inputs.size(),
        "it cannot scan %d of its %d inputs.",
        scanned,
        inputs.size());
    int kept = inputs.size() - (int) scanned;
    long[] axes = node.perAxis("scan_input_axes", (int) scanned, 0);
    long[] backward = node.perAxis("scan_input_directions", (int) scanned, 0);
    List<Expr> tables =
        IntStream.range(0, axes.length)
            .mapToObj(
                i -> reversedIf(backward[i], Layouts.moveAxis(inputs.get(kept + i), axes[i], 0)))
            .toList();
    Expr count = tables.get(0).size(0);
    List<Expr> results =
        new ArrayList<>(
            collecting(
                node.emitter(),
                inputs.subList(0, kept),
                (turn, state) -> turn.apply(Compare.LT, count),
                (turn, state) ->
                    node.inline(
                        "body",
                        turn.emitter(),
                        Stream.concat(
                                state.stream(),
                                tables.stream().map(table -> Lists.row(table, turn)))
                            .toList())));
    int rows = results.size() - kept;
    for (int i = 0; i < rows; i++) {
      results.set(
          kept + i,
          Layouts.moveAxis(
              reversedIf(
                  node.perAxis("scan_output_directions", rows, 0)[i],
                  Layouts.withLength(results.get(kept + i), count)),
              0,
              node.perAxis("scan_output_axes", rows, 0)[i]));
    }
    return results;
  }

  private static Expr reversedIf(long flag, Expr x) {
    return flag == 0 ? x : Layouts.reverse(x, 0);
  }

  /**
   * A loop whose body gives the next state and then some rows. It gives the last state, and then
   * each row of all turns.
   */
  private static List<Expr> collecting(
      Emitter emitter,
      List<Expr> initial,
      BiFunction<Expr, List<Expr>, Expr> condition,
      BiFunction<Expr, List<Expr>, List<Expr>> body) {
    int end = 1 + initial.size();
    List<Expr> state = new ArrayList<>(initial);
    state.add(0, emitter.wrap(HostArray.scalar(DType.INT64, 0)));
    List<ValueType> types =
        Region.build(
                Operand.typesOf(Expr.operands(state)),
                (inner, in) -> body.apply(in.get(0), in.subList(1, end)))
            .resultTypes();
    require(
        types.size() >= initial.size(),
        "its body takes a state of %d values, but gives %d.",
        initial.size(),
        types.size());
    types.stream().skip(initial.size()).forEach(row -> state.add(Lists.empty(emitter, row)));
    List<Expr> last =
        Repeat.whileHolds(
            state,
            in -> condition.apply(in.get(0), in.subList(1, end)),
            in -> {
              List<Expr> next = new ArrayList<>(body.apply(in.get(0), in.subList(1, end)));
              next.add(0, in.get(0).add(1));
              IntStream.range(end, next.size())
                  .forEach(i -> next.set(i, Lists.push(in.get(i), next.get(i))));
              return next;
            });
    return IntStream.range(1, last.size())
        .mapToObj(i -> i < end ? last.get(i) : Lists.stack(last.get(i)))
        .toList();
  }
}
