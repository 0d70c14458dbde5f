package dev.pantograph.graph.internal.formula;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.value.Integers;
import java.util.List;
import java.util.stream.LongStream;

/** Shifts of integers, as products and quotients. A count is clamped to the bits that there are. */
public final class Shifts {
  private Shifts() {}

  public static Expr left(Expr x, Expr count) {
    return x.mul(powerOfTwo(x, count, highestBit(x)));
  }

  /** A signed integer keeps its sign. */
  public static Expr right(Expr x, Expr count) {
    int highest = highestBit(x);
    if (Integers.isUnsigned(x.dtype())) {
      return x.apply(Binary.FLOOR_DIV, powerOfTwo(x, count, highest));
    }
    // The highest power is negative, and so is taken in two steps.
    return x.apply(Binary.FLOOR_DIV, powerOfTwo(x, count, highest - 1))
        .apply(Binary.FLOOR_DIV, count.ge(highest).select(x.like(2), x.like(1)));
  }

  /** How many bits are set, as uint8. */
  public static Expr population(Expr x) {
    Expr bits = Layouts.expandDims(x, -1).apply(Binary.AND, powers(x, highestBit(x)));
    return bits.apply(Compare.NE, x.like(0))
        .cast(DType.INT32)
        .reduce(Reduction.SUM, List.of(x.rank()), false)
        .cast(DType.UINT8);
  }

  private static int highestBit(Expr x) {
    require(x.dtype().isInteger(), "a shift of %s: it takes integers.", x.type());
    return Integers.bits(x.dtype()) - 1;
  }

  private static Expr powers(Expr like, int highest) {
    return like.indices(LongStream.rangeClosed(0, highest).map(bit -> 1L << bit).toArray())
        .cast(like.dtype());
  }

  private static Expr powerOfTwo(Expr like, Expr count, int highest) {
    return powers(like, highest)
        .apply(
            new Gather(0, 0),
            Numerics.clip(count, count.like(0), count.like(highest)).cast(DType.INT32));
  }
}
