package dev.pantograph.graph.internal.formula;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Unary;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;

/**
 * Reads images at any positions. A row and a column are floats that broadcast against each other,
 * and a result has the channels as one more axis.
 *
 * @param images {@code [batch, height, width, channels]}
 * @param which for each position, the int64 number of its image
 */
public record Sampler(Expr images, Expr which) {
  public Sampler {
    require(images.rank() == 4, "expected images of four axes, but got %s.", images.type());
  }

  /** The pixel at a whole position, or the nearest one on the edge. */
  public Expr clamped(Expr row, Expr column) {
    Expr flat =
        which.mul(images.size(1)).add(within(row, 1)).mul(images.size(2)).add(within(column, 2));
    return Selections.flattened(images, 3).apply(new Gather(0, 0), flat);
  }

  /** The pixel at a whole position, or {@code fill} beyond the edge. */
  public Expr filled(Expr row, Expr column, Expr fill) {
    return covers(row, column).select(clamped(row, column), fill);
  }

  /** Whether a position lies between the centres of the outer pixels. */
  public Expr covers(Expr row, Expr column) {
    return Layouts.expandDims(covers(row, 1).apply(Binary.AND, covers(column, 2)), -1);
  }

  private Expr covers(Expr position, int axis) {
    return position
        .ge(0)
        .apply(
            Binary.AND,
            position.apply(Compare.LE, images.size(axis).add(-1).cast(position.dtype())));
  }

  private Expr within(Expr position, int axis) {
    return Numerics.clip(position.cast(DType.INT64), position.index(0), images.size(axis).add(-1));
  }

  /** Interpolates along one axis between what {@code read} gives for whole positions. */
  public static Expr linear(Expr position, UnaryOperator<Expr> read) {
    Expr before = position.apply(Unary.FLOOR);
    Expr share = Layouts.expandDims(position.sub(before), -1);
    return read.apply(before)
        .mul(share.like(1).sub(share))
        .add(read.apply(before.add(1)).mul(share));
  }

  /** The same along both axes. */
  public static Expr bilinear(Expr row, Expr column, BinaryOperator<Expr> read) {
    return linear(row, y -> linear(column, x -> read.apply(y, x)));
  }
}
