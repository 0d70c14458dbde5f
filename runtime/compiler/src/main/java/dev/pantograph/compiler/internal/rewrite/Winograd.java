package dev.pantograph.compiler.internal.rewrite;

import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Pad;
import dev.pantograph.graph.internal.op.Slice;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Winograd's convolution of 3 by 3 filters. It gets each 2 by 2 patch of the response from 16
 * products of matrices in place of 36, and rounds differently.
 */
final class Winograd {
  /** With fewer, the transforms take longer than the multiplications that they save. */
  private static final int MIN_CHANNELS = 48;

  private static final int MIN_PATCHES = 48;

  private Winograd() {}

  /** A {@link Simplifier.Rule} for an image that needs no padding. */
  static @Nullable Expr rewrite(Op op, List<Expr> inputs) {
    Convolution.Window plain = new Convolution.Window(1, 1, false, 0, 0);
    if (!op.equals(new Convolution(Convolution.Result.RESPONSE, plain, plain, 1))
        || !inputs.stream().allMatch(input -> input.type().isStatic())) {
      return null;
    }
    Expr image = inputs.get(0);
    long[] in = image.shape().toArray();
    long[] filter = inputs.get(1).shape().toArray();
    long down = (in[1] - 1) / 2;
    long across = (in[2] - 1) / 2;
    if (!image.dtype().isFloating()
        || Precision.isNarrow(image.dtype())
        || filter[0] != 3
        || filter[1] != 3
        || Math.min(filter[2], filter[3]) < MIN_CHANNELS
        || in[0] * down * across < MIN_PATCHES) {
      return null;
    }
    Expr even =
        image.apply(
            Pad.PAD,
            image.like(0),
            image.indices(0, 0, 0, 0),
            image.indices(0, in[1] % 2, in[2] % 2, 0));
    List<Expr> patches =
        alongBoth(
            grid(
                4,
                (row, column) -> everySecond(everySecond(even, 1, row, down), 2, column, across)),
            Winograd::ofImage);
    List<Expr> weights =
        alongBoth(
            grid(3, (row, column) -> inputs.get(1).entry(row).entry(column)), Winograd::ofFilter);
    Expr products =
        Layouts.stack(patches, 0)
            .reshape(patches.size(), -1, filter[2])
            .apply(new MatMul(false, false), Layouts.stack(weights, 0));
    List<Expr> cells =
        alongBoth(
            grid(
                4,
                (row, column) ->
                    products.entry(4 * row + column).reshape(in[0], down, across, filter[3])),
            Winograd::ofResponse);
    Expr response =
        Layouts.stack(
                List.of(
                    Layouts.stack(cells.subList(0, 2), 3), Layouts.stack(cells.subList(2, 4), 3)),
                2)
            .reshape(in[0], 2 * down, 2 * across, filter[3]);
    return response.apply(
        Slice.SLICE,
        image.indices(0, 0, 0, 0),
        image.indices(in[0], in[1] - 2, in[2] - 2, filter[3]));
  }

  private static Expr everySecond(Expr x, int axis, long first, long count) {
    return x.apply(
        new Gather(axis, 0),
        x.indices(LongStream.range(0, count).map(i -> first + 2 * i).toArray()));
  }

  private static List<List<Expr>> grid(int side, BiFunction<Integer, Integer, Expr> cell) {
    return IntStream.range(0, side)
        .mapToObj(
            row -> IntStream.range(0, side).mapToObj(column -> cell.apply(row, column)).toList())
        .toList();
  }

  /** Transforms the columns of a grid and then its rows, and gives its cells row by row. */
  private static List<Expr> alongBoth(List<List<Expr>> grid, UnaryOperator<List<Expr>> transform) {
    return transposed(transposed(grid).stream().map(transform).toList()).stream()
        .map(transform)
        .flatMap(List::stream)
        .toList();
  }

  private static List<List<Expr>> transposed(List<List<Expr>> grid) {
    return IntStream.range(0, grid.get(0).size())
        .mapToObj(column -> grid.stream().map(row -> row.get(column)).toList())
        .toList();
  }

  private static List<Expr> ofImage(List<Expr> d) {
    return List.of(
        d.get(0).sub(d.get(2)),
        d.get(1).add(d.get(2)),
        d.get(2).sub(d.get(1)),
        d.get(1).sub(d.get(3)));
  }

  private static List<Expr> ofFilter(List<Expr> g) {
    Expr ends = g.get(0).add(g.get(2));
    return List.of(g.get(0), ends.add(g.get(1)).mul(0.5), ends.sub(g.get(1)).mul(0.5), g.get(2));
  }

  private static List<Expr> ofResponse(List<Expr> m) {
    return List.of(m.get(0).add(m.get(1)).add(m.get(2)), m.get(1).sub(m.get(2)).sub(m.get(3)));
  }
}
