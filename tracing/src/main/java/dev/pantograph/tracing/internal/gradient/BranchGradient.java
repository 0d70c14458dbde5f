package dev.pantograph.tracing.internal.gradient;

import dev.pantograph.graph.internal.build.ControlFlow;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.value.Operand;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The gradient of a conditional is a conditional, so the side not taken cannot poison it. Each
 * forward branch also returns its own residuals, and placeholders for those of the others.
 */
final class BranchGradient implements RegionGradient {
  private final Expr selector;
  private final List<Expr> arguments;
  private final List<Linearization> branches;
  private final List<Expr> outputs;
  private final List<List<Expr>> saved = new ArrayList<>();

  BranchGradient(List<Graph> regions, List<Expr> inputs, Predicate<Operand> watched) {
    selector = inputs.get(0);
    arguments = inputs.subList(1, inputs.size());
    branches =
        regions.stream()
            .map(
                region ->
                    new Linearization(region, i -> watched.test(inputs.get(1 + i).operand()), 0))
            .toList();
    int count = regions.get(0).results().size();
    List<Expr> all =
        ControlFlow.conditional(
            selector, branches.stream().map(branch -> forward(branch, count)).toList());
    outputs = all.subList(0, count);
    int next = count;
    for (Linearization branch : branches) {
      saved.add(all.subList(next, next + branch.residualTypes().size()));
      next += branch.residualTypes().size();
    }
  }

  private Region forward(Linearization taken, int count) {
    return Region.build(
        List.of(),
        (emitter, none) -> {
          List<Expr> own = emitter.inline(taken.forward(), arguments);
          List<Expr> all = new ArrayList<>(own.subList(0, count));
          for (Linearization branch : branches) {
            if (branch == taken) {
              all.addAll(own.subList(count, own.size()));
            } else {
              branch.residualTypes().forEach(type -> all.add(Numerics.placeholder(emitter, type)));
            }
          }
          return all;
        });
  }

  @Override
  public List<Operand> outputs() {
    return Expr.operands(outputs);
  }

  @Override
  public boolean accumulates(int input) {
    return input > 0;
  }

  @Override
  public List<@Nullable Expr> apply(
      Emitter emitter,
      List<@Nullable Expr> upstream,
      IntPredicate wanted,
      Map<Integer, Expr> totals) {
    Map<Integer, Expr> starts = new HashMap<>();
    totals.forEach((input, total) -> starts.put(input - 1, total));
    SortedMap<Integer, Expr> seeds = Linearization.present(upstream);
    List<Integer> reached =
        branches.stream()
            .flatMap(branch -> branch.reachedFrom(seeds.keySet()).stream())
            .filter(i -> wanted.test(1 + i))
            .distinct()
            .sorted()
            .toList();
    List<Region> regions =
        IntStream.range(0, branches.size())
            .mapToObj(
                b ->
                    Region.build(
                        List.of(),
                        (inner, none) -> {
                          Linearization.Pass pass =
                              branches.get(b).pass(inner, arguments, saved.get(b));
                          Map<Integer, Cotangent> sums = pass.sums(seeds, starts);
                          return reached.stream()
                              .map(i -> result(pass, sums.get(i), i, starts.containsKey(i)))
                              .toList();
                        }))
            .toList();
    List<Expr> results = ControlFlow.conditional(emitter.wrap(selector.operand()), regions);
    List<@Nullable Expr> gradients =
        new ArrayList<>(Collections.nCopies(1 + arguments.size(), null));
    IntStream.range(0, reached.size())
        .forEach(i -> gradients.set(1 + reached.get(i), results.get(i)));
    return gradients;
  }

  /** A total stays as wide as it is. */
  private Expr result(
      Linearization.Pass pass, @Nullable Cotangent sum, int argument, boolean isTotal) {
    return sum == null
        ? pass.zerosFor(argument)
        : isTotal ? sum.total() : sum.finish(arguments.get(argument).type());
  }
}
