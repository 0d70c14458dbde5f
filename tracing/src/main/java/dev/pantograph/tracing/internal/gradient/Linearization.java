package dev.pantograph.tracing.internal.gradient;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.build.GraphBuilder;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A region split in two: a forward graph that also returns its <em>residuals</em>, the intermediate
 * values that the gradient needs, and a backward pass that can be emitted wherever those are at
 * hand.
 */
final class Linearization {
  private final Tape tape = new Tape();
  private final List<Value> parameters = new ArrayList<>();
  private final List<Operand> results;
  private final List<Operand> residuals = new ArrayList<>();
  private final Graph forward;

  /**
   * Parameters before {@code firstInvariant} differ between runs of the region, so they too must be
   * saved if needed.
   */
  Linearization(Graph region, IntPredicate watched, int firstInvariant) {
    GraphBuilder builder = new GraphBuilder();
    for (Value declared : region.parameters()) {
      Value parameter = builder.addParameter(Value.parameterFor(declared));
      if (watched.test(parameters.size())) {
        tape.watch(parameter);
      }
      parameters.add(parameter);
    }
    Emitter recording = tape.recording(builder);
    results = Expr.operands(recording.inline(region, recording.wrap(parameters)));
    List<Value> invariants = parameters.subList(firstInvariant, parameters.size());
    probe(tape, parameters, results).stream()
        .filter(needed -> !invariants.contains(needed) && !isLiteral(needed))
        .forEach(residuals::add);
    forward = builder.finish(Stream.concat(results.stream(), residuals.stream()).toList()).graph();
  }

  /** The forward values that any backward pass could use: those that the fullest one captures. */
  private static List<Operand> probe(Tape tape, List<Value> parameters, List<Operand> results) {
    List<Operand> seeded = results.stream().filter(tape::watches).distinct().toList();
    return Region.build(
            Operand.typesOf(seeded),
            (emitter, cotangents) -> {
              Map<Operand, Expr> seeds = new HashMap<>();
              IntStream.range(0, seeded.size())
                  .forEach(i -> seeds.put(seeded.get(i), cotangents.get(i)));
              Map<Operand, Expr> gradients = tape.backward(emitter, seeds, parameters);
              Stream<Expr> zeros =
                  Stream.concat(
                          parameters.stream().filter(tape::watches),
                          tape.optionalOutputs().stream())
                      .map(value -> Numerics.zerosLike(emitter.wrap(value)));
              return Stream.concat(gradients.values().stream(), zeros).toList();
            })
        .captures();
  }

  private static boolean isLiteral(Operand operand) {
    return operand instanceof Value value && value.node() != null && value.constant() != null;
  }

  /** Gives the region's results, then the residuals. */
  Graph forward() {
    return forward;
  }

  List<ValueType> residualTypes() {
    return Operand.typesOf(residuals);
  }

  /** Whether a result depends on a watched parameter. */
  boolean isWatched(int result) {
    return tape.watches(results.get(result));
  }

  boolean isWatchedParameter(int parameter) {
    return tape.watches(parameters.get(parameter));
  }

  /**
   * Prepares a backward pass, given the arguments of the invariant parameters and the residuals of
   * one forward run.
   */
  Pass pass(Emitter emitter, List<Expr> invariants, List<Expr> saved) {
    Map<Operand, Operand> actual = new HashMap<>();
    for (int i = 0; i < invariants.size(); i++) {
      actual.put(
          parameters.get(parameters.size() - invariants.size() + i), invariants.get(i).operand());
    }
    for (int i = 0; i < saved.size(); i++) {
      actual.put(residuals.get(i), saved.get(i).operand());
    }
    return new Pass(
        (op, inputs, site) ->
            emitter.emit(
                op,
                inputs.stream()
                    .map(
                        input ->
                            isLiteral(input)
                                ? requireNonNull(input.constant())
                                : actual.getOrDefault(input, input))
                    .toList(),
                site));
  }

  /** The positions of the parameters that get a gradient when these results are seeded. */
  Set<Integer> reachedFrom(Set<Integer> seeded) {
    GraphBuilder scratch = new GraphBuilder();
    Map<Integer, Expr> seeds = new HashMap<>();
    seeded.forEach(
        result ->
            seeds.put(result, scratch.wrap(scratch.addParameter(results.get(result).type()))));
    return new Pass(scratch).gradients(seeds).keySet();
  }

  /** One backward pass. Its emitter replaces each forward value by the operand that holds it. */
  final class Pass {
    private final Emitter emitter;

    private Pass(Emitter emitter) {
      this.emitter = emitter;
    }

    /** From cotangents by result to cotangents by parameter. */
    SortedMap<Integer, Expr> gradients(Map<Integer, Expr> upstream) {
      SortedMap<Integer, Expr> gradients = new TreeMap<>();
      sums(upstream, Map.of())
          .forEach((i, sum) -> gradients.put(i, sum.finish(parameters.get(i).type())));
      return gradients;
    }

    /** The same, but not yet finished. The sums of some parameters start from {@code totals}. */
    SortedMap<Integer, Cotangent> sums(Map<Integer, Expr> upstream, Map<Integer, Expr> totals) {
      Map<Operand, Expr> starts = new HashMap<>();
      totals.forEach((i, total) -> starts.put(parameters.get(i), emitter.wrap(total.operand())));
      Map<Operand, Expr> seeds = new HashMap<>();
      upstream.forEach(
          (result, cotangent) ->
              seeds.merge(results.get(result), emitter.wrap(cotangent.operand()), Numerics::add));
      Map<Operand, Cotangent> found = tape.sums(emitter, seeds, parameters, starts);
      SortedMap<Integer, Cotangent> sums = new TreeMap<>();
      IntStream.range(0, parameters.size())
          .filter(i -> found.containsKey(parameters.get(i)))
          .forEach(i -> sums.put(i, found.get(parameters.get(i))));
      return sums;
    }

    Expr zerosFor(int parameter) {
      return Numerics.zerosLike(emitter.wrap(parameters.get(parameter)));
    }
  }

  /** The cotangents that are present, by position. */
  static SortedMap<Integer, Expr> present(List<@Nullable Expr> cotangents) {
    SortedMap<Integer, Expr> present = new TreeMap<>();
    for (int i = 0; i < cotangents.size(); i++) {
      Expr cotangent = cotangents.get(i);
      if (cotangent != null) {
        present.put(i, cotangent);
      }
    }
    return present;
  }
}
