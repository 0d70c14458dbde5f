package dev.pantograph.graph.internal.formula;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Some axes of a tensor, which may be known only when the graph runs. If their number is known, so
 * is the rank of any result.
 *
 * @param vector int64, and none negative
 */
public record Axes(Expr vector, int rank) {
  public static Axes of(Expr given, int rank) {
    Expr axes = given.reshape(-1).cast(DType.INT64);
    require(
        axes.shape().toArray()[0] <= rank,
        "%s are too many axes for a tensor of %d.",
        axes.type(),
        rank);
    HostArray known = axes.operand().constant();
    if (known != null) {
      long[] each =
          LongStream.of(known.toLongs()).map(axis -> ShapeRules.axis(axis, rank)).toArray();
      require(
          LongStream.of(each).distinct().count() == each.length,
          "the axes %s name one twice.",
          known);
      return new Axes(axes.indices(each), rank);
    }
    return new Axes(Selections.checked(axes, axes.index(rank)), rank);
  }

  /** The first so many of a tensor's axes. */
  public static Axes leading(Expr x, long count) {
    return of(Layouts.positions(x.index(count)), x.rank());
  }

  public int count() {
    return (int) vector.shape().dim(0);
  }

  /** In ascending order, if they are known now. */
  public Optional<List<Integer>> known() {
    return Optional.ofNullable(vector.operand().constant())
        .map(axes -> ShapeRules.axes(axes.toLongs(), rank));
  }

  /** For each axis of the tensor, whether it is one of these. */
  public Expr mask() {
    return Layouts.expandDims(Layouts.positions(vector.index(rank)), 1)
        .eq(vector)
        .reduce(Reduction.ANY, List.of(1), false);
  }

  /** For each axis of the tensor, its value among those for these axes, or else its default. */
  public List<Expr> spread(List<Expr> values, IntFunction<Expr> otherwise) {
    require(values.size() == count(), "there are %d values for %d axes.", values.size(), count());
    List<Expr> all = new ArrayList<>(IntStream.range(0, rank).mapToObj(otherwise).toList());
    for (int i = 0; i < values.size(); i++) {
      Expr named = vector.entry(i);
      Long known = named.known();
      for (int axis = 0; axis < rank; axis++) {
        all.set(
            axis,
            known == null
                ? named.eq(axis).select(values.get(i), all.get(axis))
                : known == axis ? values.get(i) : all.get(axis));
      }
    }
    return all;
  }

  /** Drops these axes, which have size 1. */
  public Expr squeeze(Expr x) {
    return known()
        .map(
            axes ->
                axes.isEmpty()
                    ? x
                    : Layouts.squeeze(x, axes.stream().mapToLong(axis -> axis).toArray()))
        .orElseGet(
            () -> {
              Expr others =
                  Layouts.slice(
                      Selections.argsort(mask().cast(DType.INT32), false),
                      0,
                      x.index(0),
                      x.index(rank).sub(vector.size(0)));
              return x.reshape(x.sizes().apply(new Gather(0, 0), others));
            });
  }

  /** Gives x these axes, with size 1. */
  public Expr expand(Expr x) {
    return known()
        .map(axes -> Layouts.expandDims(x, axes))
        .orElseGet(
            () -> {
              Expr sources =
                  mask()
                      .apply(Unary.NOT)
                      .cast(DType.INT64)
                      .apply(new Cumulative(false, 0, true, false));
              return x.reshape(
                  mask()
                      .select(
                          x.index(1), Sizes.join(x.sizes(), 1).apply(new Gather(0, 0), sources)));
            });
  }

  /**
   * Applies a reduction that keeps its axes. If those are not known, each axis becomes two, of
   * which the second is reduced and one has size 1.
   */
  public Expr reduce(Expr x, BiFunction<Expr, List<Integer>, Expr> reduction) {
    return known()
        .map(axes -> reduction.apply(x, axes))
        .orElseGet(
            () -> {
              Expr kept = mask().select(x.index(1), x.sizes());
              Expr paired =
                  x.reshape(
                      Layouts.stack(List.of(kept, mask().select(x.sizes(), x.index(1))), 1)
                          .reshape(-1));
              return reduction
                  .apply(paired, IntStream.range(0, rank).mapToObj(axis -> 2 * axis + 1).toList())
                  .reshape(kept);
            });
  }
}
