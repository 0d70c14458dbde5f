package dev.pantograph.onnx.internal.rules;

import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.loops.Lists;
import dev.pantograph.graph.internal.loops.Repeat;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.value.HostArray;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One direction of an RNN, a GRU or an LSTM. The inputs of all steps are multiplied at once, before
 * the loop.
 */
record RecurrentRules(OnnxNode node, int direction, List<UnaryOperator<Expr>> activations) {
  private static final int LENGTHS = 4;
  private static final int FIRST_STATE = 5;
  private static final int PEEPHOLES = 7;

  static void addTo(OnnxRules rules) {
    rules.multipleWide("RNN", node -> layer(node, Activation.TANH));
    rules.multipleWide("GRU", node -> layer(node, Activation.SIGMOID, Activation.TANH));
    rules.multipleWide(
        "LSTM", node -> layer(node, Activation.SIGMOID, Activation.TANH, Activation.TANH));
  }

  /** Every step's output, and then the last states. */
  private static List<Expr> layer(OnnxNode node, Activation... usual) {
    String way = node.choice("direction", "forward", "reverse", "bidirectional");
    int directions = way.equals("bidirectional") ? 2 : 1;
    List<UnaryOperator<Expr>> all =
        activations(
            node,
            Collections.nCopies(directions, List.of(usual)).stream()
                .flatMap(List::stream)
                .toList());
    List<List<Expr>> runs =
        IntStream.range(0, directions)
            .mapToObj(
                i ->
                    new RecurrentRules(
                            node, i, all.subList(i * usual.length, (i + 1) * usual.length))
                        .run(i == 1 || way.equals("reverse")))
            .toList();
    return IntStream.range(0, runs.get(0).size())
        .mapToObj(
            result -> {
              Expr stacked = Layouts.stack(runs.stream().map(run -> run.get(result)).toList(), -3);
              return node.flag("layout", false) ? Layouts.moveAxis(stacked, -2, 0) : stacked;
            })
        .toList();
  }

  /** Those that take coefficients use up the node's in turn. */
  private static List<UnaryOperator<Expr>> activations(OnnxNode node, List<Activation> usual) {
    HostArray names = node.literal("activations").orElse(null);
    require(
        names == null || (names.dtype() == DType.STRING && names.size() >= usual.size()),
        "it needs %d activations.",
        usual.size());
    Function<String, Iterator<Double>> given =
        name ->
            node.literal(name).stream()
                .flatMap(values -> IntStream.range(0, values.size()).mapToObj(values::getDouble))
                .iterator();
    Iterator<Double> alphas = given.apply("activation_alpha");
    Iterator<Double> betas = given.apply("activation_beta");
    double limit = node.real("clip", Double.POSITIVE_INFINITY);
    List<UnaryOperator<Expr>> all = new ArrayList<>();
    for (Activation otherwise : usual) {
      String name = names == null ? otherwise.type : new String(names.getBytes(all.size()), UTF_8);
      Activation activation =
          Stream.of(Activation.values())
              .filter(each -> each.type.equalsIgnoreCase(name))
              .findAny()
              .orElseThrow(
                  () ->
                      unimplemented(
                          "%s is not supported with the activation %s.", node.type(), name));
      double alpha =
          activation.coefficients > 0 && alphas.hasNext() ? alphas.next() : activation.alpha;
      double beta = activation.coefficients > 1 && betas.hasNext() ? betas.next() : activation.beta;
      // The third of an LSTM takes the cell, which is not clipped.
      boolean clips =
          Double.isFinite(limit) && !(node.type().equals("LSTM") && all.size() % 3 == 2);
      all.add(
          x ->
              activation.apply(
                  clips ? Numerics.clip(x, x.like(-limit), x.like(limit)) : x, alpha, beta));
    }
    return all;
  }

  /** This direction's part of an input. */
  private Expr own(Expr x) {
    return x.entry(direction);
  }

  /** With the steps or the directions first, and then the batch. */
  private Expr batchSecond(Expr x) {
    return node.flag("layout", false) ? Layouts.swapAxes(x, 0, 1) : x;
  }

  private List<Expr> run(boolean backward) {
    Expr x = batchSecond(node.input(0));
    Expr weights = own(node.input(2));
    List<Expr> biases =
        node.optional(3)
            .map(both -> Layouts.split(own(both), 0, 2))
            .orElse(Collections.nCopies(2, x.like(0).broadcastTo(weights.size(0).reshape(1))));
    Expr projected = x.apply(new MatMul(false, true), own(node.input(1))).add(biases.get(0));
    Expr steps = x.size(0);
    Expr zeros =
        x.like(0).broadcastTo(Sizes.vector(x.emitter(), List.of(x.size(1), weights.size(1))));
    Optional<Expr> lengths =
        node.optional(LENGTHS).map(given -> Layouts.expandDims(given.cast(DType.INT64), 1));
    List<Expr> initial =
        new ArrayList<>(
            List.of(
                x.index(0),
                zeros.broadcastTo(
                    Sizes.vector(x.emitter(), List.of(steps, x.size(1), weights.size(1))))));
    IntStream.range(0, node.type().equals("LSTM") ? 2 : 1)
        .forEach(
            i ->
                initial.add(
                    node.optional(FIRST_STATE + i)
                        .map(state -> own(batchSecond(state)))
                        .orElse(zeros)));
    Optional<List<Expr>> peepholes =
        node.optional(PEEPHOLES).map(all -> Layouts.split(own(all), 0, 3));
    Expr lastStep = steps.add(-1);
    List<Expr> last =
        Repeat.whileHolds(
            initial,
            state -> state.get(0).apply(Compare.LT, steps),
            state -> {
              Expr turn = state.get(0);
              Expr step = backward ? turn.neg().add(lastStep) : turn;
              List<Expr> before = state.subList(2, state.size());
              List<Expr> after =
                  cell(
                      Lists.row(projected, step),
                      before,
                      Repeat.beside(turn, weights),
                      Repeat.beside(turn, biases.get(1)),
                      peepholes);
              // Past its length, a sequence keeps its state and gives zeros.
              BinaryOperator<Expr> ifWithin =
                  (value, otherwise) ->
                      lengths
                          .map(each -> step.apply(Compare.LT, each).select(value, otherwise))
                          .orElse(value);
              return Stream.concat(
                      Stream.of(
                          turn.add(1),
                          state
                              .get(1)
                              .apply(
                                  Scatter.SCATTER_REPLACE,
                                  step.reshape(1),
                                  Layouts.expandDims(ifWithin.apply(after.get(0), x.like(0)), 0))),
                      IntStream.range(0, after.size())
                          .mapToObj(i -> ifWithin.apply(after.get(i), before.get(i))))
                  .toList();
            });
    return last.subList(1, last.size());
  }

  /** The states after one step. */
  private List<Expr> cell(
      Expr input, List<Expr> states, Expr weights, Expr bias, Optional<List<Expr>> peepholes) {
    Expr hidden = states.get(0);
    Expr recurrent = hidden.apply(new MatMul(false, true), weights).add(bias);
    if (node.type().equals("RNN")) {
      return List.of(activations.get(0).apply(input.add(recurrent)));
    }
    if (node.type().equals("LSTM")) {
      return memory(Layouts.split(input.add(recurrent), 1, 4), states.get(1), peepholes);
    }
    List<Expr> given = Layouts.split(input, 1, 3);
    List<Expr> carried = Layouts.split(recurrent, 1, 3);
    Expr update = activations.get(0).apply(given.get(0).add(carried.get(0)));
    Expr reset = activations.get(0).apply(given.get(1).add(carried.get(1)));
    Expr kept =
        node.flag("linear_before_reset", false)
            ? reset.mul(carried.get(2))
            : reset
                .mul(hidden)
                .apply(new MatMul(false, true), Layouts.split(weights, 0, 3).get(2))
                .add(Layouts.split(bias, 0, 3).get(2));
    return List.of(
        update
            .neg()
            .add(1)
            .mul(activations.get(1).apply(given.get(2).add(kept)))
            .add(update.mul(hidden)));
  }

  /** An LSTM's gates are in the order input, output, forget and candidate. */
  private List<Expr> memory(List<Expr> gates, Expr before, Optional<List<Expr>> peepholes) {
    BiFunction<Integer, Expr, Expr> gate =
        (i, cell) ->
            activations
                .get(0)
                .apply(
                    peepholes
                        .map(each -> gates.get(i).add(cell.mul(each.get(i))))
                        .orElse(gates.get(i)));
    Expr admitted = gate.apply(0, before);
    Expr retained =
        node.flag("input_forget", false) ? admitted.neg().add(1) : gate.apply(2, before);
    Expr after = retained.mul(before).add(admitted.mul(activations.get(1).apply(gates.get(3))));
    return List.of(gate.apply(1, after).mul(activations.get(2).apply(after)), after);
  }
}
