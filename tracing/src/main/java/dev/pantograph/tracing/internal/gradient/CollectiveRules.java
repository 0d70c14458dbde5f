package dev.pantograph.tracing.internal.gradient;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Reduction;
import java.util.List;

/** Gradients of collectives. What is differentiated is the sum of all the members' targets. */
final class CollectiveRules {
  /**
   * Moves a gradient's instance keys clear of the forward ops', which count up from the group's
   * first.
   */
  private static final int KEY_STEP = 1 << 16;

  private final Collective forward;
  private final List<Expr> inputs;
  private int exchanges;

  CollectiveRules(Collective forward, List<Expr> inputs) {
    this.forward = forward;
    this.inputs = inputs;
  }

  Expr gradient(Expr result, Expr upstream) {
    Expr x = inputs.get(0);
    return switch (forward.kind()) {
      case SUM, ALL_TO_ALL -> exchange(forward.kind(), upstream);
      case GATHER -> sumOfParts(upstream, x);
      case BROADCAST -> inputs.get(4).select(exchange(Collective.Kind.SUM, upstream), x.like(0));
      case PROD, MIN, MAX -> {
        Reduce overMembers =
            new Reduce(requireNonNull(forward.kind().reduction()), List.of(0), false);
        Expr all = exchange(Collective.Kind.GATHER, Layouts.expandDims(x, 0));
        yield sumOfParts(
            requireNonNull(ReductionRules.reduce(overMembers, all, result, upstream)), x);
      }
    };
  }

  /**
   * Each member holds a part like x for every member, and gets the sum of those that are meant for
   * it.
   */
  private Expr sumOfParts(Expr parts, Expr x) {
    List<Expr> sizes = Sizes.of(x);
    sizes.add(0, Sizes.scalar(inputs.get(1)));
    return exchange(Collective.Kind.ALL_TO_ALL, Layouts.reshape(parts, sizes))
        .reduce(Reduction.SUM, List.of(0), false);
  }

  private Expr exchange(Collective.Kind kind, Expr x) {
    return x.apply(
        new Collective(kind, forward.timeoutSeconds(), forward.rank()),
        inputs.get(1),
        inputs.get(2),
        inputs.get(3).add(++exchanges * KEY_STEP));
  }
}
