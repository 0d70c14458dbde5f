package dev.pantograph.graph.internal.formula;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Collective;
import java.util.List;
import java.util.stream.Stream;

/** Collectives as formulas. {@code group} is the group's size, its key and the instance key. */
public final class Exchanges {
  private Exchanges() {}

  public static Expr reduce(Collective.Kind kind, Expr x, List<Expr> group) {
    return exchange(kind, x, group);
  }

  public static Expr mean(Expr x, List<Expr> group) {
    require(
        x.dtype().isFloating(),
        "a mean of %s: it takes floating-point numbers. Cast first.",
        x.type());
    return Precision.roundedOnce(
        x, wide -> exchange(Collective.Kind.SUM, wide, group).div(group.get(0).cast(wide.dtype())));
  }

  /** A scalar gives a vector, with an element from each member. */
  public static Expr gather(Expr x, List<Expr> group) {
    return exchange(Collective.Kind.GATHER, x.rank() == 0 ? x.reshape(1) : x, group);
  }

  public static Expr broadcast(Expr x, List<Expr> group, Expr isSource) {
    return exchange(
        Collective.Kind.BROADCAST, x, Stream.concat(group.stream(), Stream.of(isSource)).toList());
  }

  private static Expr exchange(Collective.Kind kind, Expr x, List<Expr> rest) {
    return x.apply(new Collective(kind, 0), rest.toArray(Expr[]::new));
  }
}
