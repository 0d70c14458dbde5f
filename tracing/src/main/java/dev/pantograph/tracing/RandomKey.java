package dev.pantograph.tracing;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.ArgReduce;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.RandomDraw;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import java.util.List;

/**
 * A position in a Philox stream. Drawing does not change it, so the same key gives the same
 * numbers: {@link #split} it for fresh ones. Its state is a tensor, so passing another key to a
 * traced method causes no new trace.
 *
 * @param state int64[3]: the two halves of the counter, then the Philox key
 */
public record RandomKey(Tensor state) {
  /** Wraps the {@code state()} of another key. */
  public RandomKey {
    require(
        state.dtype() == DType.INT64 && state.shape().isCompatibleWith(Shape.of(3)),
        "a key's state is int64[3], not %s%s.",
        state.dtype(),
        state.shape());
  }

  /** The same seed always gives the same key. */
  public static RandomKey of(long seed) {
    return new RandomKey(Tensor.of(new long[] {0, 0, seed}));
  }

  /** Keys that are independent of each other, and of this key's own draws. */
  public List<RandomKey> split(int count) {
    // Flipping the top bit of the counter moves to a part of the stream that no draw reaches.
    RandomKey apart =
        new RandomKey(
            Dispatch.apply(state, x -> x.apply(Binary.XOR, x.indices(0, Long.MIN_VALUE, 0))));
    return Ops.unstack(apart.bits(DType.INT64, count, 3), 0).stream().map(RandomKey::new).toList();
  }

  /**
   * A key for an integer scalar. Those of different integers are independent of each other, of this
   * key's own draws, and of the keys that it {@link #split splits} into.
   */
  public RandomKey foldIn(Tensor index) {
    // As in split, a high bit of the counter leads to a part of the stream that nothing else uses.
    RandomKey apart =
        new RandomKey(Dispatch.apply(state, x -> x.apply(Binary.XOR, x.indices(0, 1L << 62, 0))));
    RandomKey own =
        new RandomKey(
            Dispatch.apply(
                apart.bits(DType.INT64, 3),
                index,
                (base, i) -> base.apply(Binary.XOR, Sizes.scalar(i).mul(base.indices(0, 1, 0)))));
    return new RandomKey(own.bits(DType.INT64, 3));
  }

  /** Float32 numbers in [0, 1). */
  public Tensor uniform(long... sizes) {
    return uniform(DType.FLOAT32, sizes);
  }

  /** Float32 or float64. */
  public Tensor uniform(DType dtype, long... sizes) {
    return draw(RandomDraw.Distribution.UNIFORM, dtype, sizes);
  }

  /** The leading sizes come from an integer scalar or vector. */
  public Tensor uniform(DType dtype, Tensor leading, long... rest) {
    return draw(RandomDraw.Distribution.UNIFORM, dtype, leading, rest);
  }

  /** Float32 numbers with mean 0 and variance 1. */
  public Tensor normal(long... sizes) {
    return normal(DType.FLOAT32, sizes);
  }

  /** Numbers with mean 0 and variance 1, in a floating-point dtype. */
  public Tensor normal(DType dtype, long... sizes) {
    return draw(RandomDraw.Distribution.NORMAL, dtype, sizes);
  }

  /** The leading sizes come from an integer scalar or vector. */
  public Tensor normal(DType dtype, Tensor leading, long... rest) {
    return draw(RandomDraw.Distribution.NORMAL, dtype, leading, rest);
  }

  /** Int32, int64 or uint64 numbers whose bits are all random. */
  public Tensor bits(DType dtype, long... sizes) {
    return draw(RandomDraw.Distribution.BITS, dtype, sizes);
  }

  /** Int32 numbers from 0 up to, but not including, {@code bound}. */
  public Tensor integers(int bound, long... sizes) {
    require(bound > 0, "the bound must be positive, not %d.", bound);
    return bits(DType.INT64, sizes)
        .floorMod(bound)
        .cast(DType.INT32); // From 64 bits, the bias is under 2^-33.
  }

  /**
   * For each line along the last axis, an int32 class that is drawn with the probabilities {@code
   * softmax(logits)}. A class whose logit is minus infinity is never drawn, and a line with no
   * other is an error.
   */
  public Tensor categorical(Tensor logits) {
    return Dispatch.apply(state, logits, RandomKey::categorical);
  }

  /** The largest of the logits, once each has been given Gumbel noise. */
  private static Expr categorical(Expr state, Expr logits) {
    require(
        logits.dtype().isFloating() && logits.rank() > 0,
        "categorical of %s: it takes floating-point logits, with the classes along the last axis.",
        logits.type());
    Expr wide = Precision.widened(logits).apply(Identity.STOP_GRADIENT);
    Expr largest = wide.reduceLast(Reduction.MAX);
    Layouts.check(
        largest.gt(Double.NEGATIVE_INFINITY).reshape(-1).reduce(Reduction.ALL, List.of(0), false),
        "categorical: a line of logits has a NaN, or no class that can be drawn.");
    // Half a step above each uniform number keeps the noise finite.
    Expr uniform =
        draw(new RandomDraw(RandomDraw.Distribution.UNIFORM, wide.dtype()), state, wide.sizes())
            .add(wide.dtype() == DType.FLOAT64 ? 0x1p-53 : 0x1p-24);
    return wide.eq(largest)
        .select(wide.like(0), wide.sub(largest))
        .sub(uniform.apply(Unary.LOG).neg().apply(Unary.LOG))
        .apply(new ArgReduce(true, wide.rank() - 1))
        .cast(DType.INT32);
  }

  /** The int32 numbers from 0 up to, but not including, {@code size}, in a random order. */
  public Tensor permutation(int size) {
    SourceLines.require(size >= 0, "the size of a permutation must be at least 0, not %d.", size);
    return Ops.argsort(bits(DType.INT64, size), 0);
  }

  private Tensor draw(RandomDraw.Distribution distribution, DType dtype, long[] sizes) {
    return Dispatch.apply(
        state, x -> draw(new RandomDraw(distribution, dtype), x, x.indices(sizes)));
  }

  private Tensor draw(
      RandomDraw.Distribution distribution, DType dtype, Tensor leading, long[] rest) {
    return Dispatch.apply(
        state,
        leading,
        (x, first) -> draw(new RandomDraw(distribution, dtype), x, Sizes.join(first, rest)));
  }

  private static Expr draw(RandomDraw op, Expr state, Expr sizes) {
    List<Expr> counterAndKey = Layouts.split(state, 0, List.of(state.index(2), state.index(1)));
    return sizes.apply(
        op, counterAndKey.get(1).cast(DType.UINT64), counterAndKey.get(0).cast(DType.UINT64));
  }
}
