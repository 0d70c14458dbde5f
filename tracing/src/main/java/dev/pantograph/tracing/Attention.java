package dev.pantograph.tracing;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Attention whose memory grows linearly with the steps. Many queries are taken a block at a time,
 * and the gradient computes each block's weights again.
 */
final class Attention {
  /** So many queries are taken at once, and their weights are kept for the gradient. */
  private static final int MAX_WHOLE = 256;

  private static final int BLOCK = 64;

  /** Some queries, and their int32 positions among all. */
  private record Block(Tensor queries, Tensor positions) {}

  private final Tensor query;
  private final Tensor key;
  private final Tensor value;
  private final DType dtype;

  Attention(Tensor query, Tensor key, Tensor value) {
    dtype = query.dtype();
    String given =
        "attention of query %s%s, key %s%s and value %s%s"
            .formatted(
                dtype, query.shape(), key.dtype(), key.shape(), value.dtype(), value.shape());
    SourceLines.require(
        dtype.isFloating() && key.dtype() == dtype && value.dtype() == dtype,
        "%s: they need one floating-point dtype. Cast them.",
        given);
    SourceLines.require(
        query.shape().rank() >= 2
            && key.shape().rank() == query.shape().rank()
            && value.shape().rank() == query.shape().rank(),
        "%s: give each the axes [batch, heads, steps, width].",
        given);
    SourceLines.require(
        !ShapeRules.knownToDiffer(sizeOf(query, -1), sizeOf(key, -1)),
        "%s: the query and the key must have the same width.",
        given);
    SourceLines.require(
        !ShapeRules.knownToDiffer(sizeOf(key, -2), sizeOf(value, -2)),
        "%s: the key and the value must have the same number of steps.",
        given);
    SourceLines.require(
        batchOf(query, key, value) != null, "%s: their batches and heads must broadcast.", given);
    Tensor wide = Dispatch.apply(query, Precision::widened);
    this.query = wide.div(Ops.sqrt(query.size(-1).cast(wide.dtype())));
    this.key = Dispatch.apply(key, Precision::widened);
    this.value = Dispatch.apply(value, Precision::widened);
  }

  private static long sizeOf(Tensor x, int axis) {
    return x.shape().isKnown(axis) ? x.shape().dim(axis) : Shape.UNKNOWN_SIZE;
  }

  /** Null if the axes before the last two do not broadcast. */
  private static @Nullable Shape batchOf(Tensor... operands) {
    Shape batch = Shape.of();
    for (Tensor x : operands) {
      batch =
          batch == null
              ? null
              : ShapeRules.broadcast(
                  batch, Shape.of(Arrays.copyOf(x.shape().toArray(), x.shape().rank() - 2)));
    }
    return batch;
  }

  Tensor unmasked() {
    return attend(null);
  }

  Tensor causal() {
    return attend(
        positions ->
            positions
                .expandDims(1)
                .add(key.size(-2).sub(query.size(-2)))
                .ge(Ops.range(key.size(-2))));
  }

  Tensor masked(Tensor mask) {
    Shape scores =
        Shape.of(
            ShapeRules.splice(
                new long[] {sizeOf(query, -2), sizeOf(key, -2)},
                0,
                0,
                requireNonNull(batchOf(query, key, value)).toArray()));
    Shape both = ShapeRules.broadcast(mask.shape(), scores);
    SourceLines.require(
        mask.dtype() == DType.BOOL && both != null && both.isCompatibleWith(scores),
        "an attention's mask must be booleans that broadcast to [batch, heads, queries, keys],"
            + " which is %s, but it is %s%s.",
        scores,
        mask.dtype(),
        mask.shape());
    Tensor matrices =
        Dispatch.apply(
            mask, x -> Layouts.expandDims(x, ShapeRules.axisRange(0, Math.max(0, 2 - x.rank()))));
    if (isWhole() || sizeOf(matrices, -2) == 1) {
      return attend(positions -> matrices);
    }
    Tensor rows = matrices.size(-2);
    Ops.check(
        rows.eq(1).or(rows.eq(query.size(-2))),
        "an attention's mask needs one row, or one for each query.");
    return attend(positions -> Ops.gather(matrices, Ops.minimum(positions, rows.sub(1)), -2));
  }

  private boolean isWhole() {
    return query.shape().isKnown(-2) && query.shape().dim(-2) <= MAX_WHOLE;
  }

  /** {@code visible} tells which keys the queries at some positions see. */
  private Tensor attend(@Nullable UnaryOperator<Tensor> visible) {
    Tensor steps = query.size(-2);
    if (isWhole()) {
      return attend(new Block(query, Ops.range(steps)), visible).cast(dtype);
    }
    // The last block is filled up with repeats of the last query.
    Tensor count = steps.add(BLOCK - 1).floorDiv(BLOCK);
    Tensor positions = Ops.minimum(Ops.range(count.mul(BLOCK)), steps.sub(1)).reshape(count, BLOCK);
    Tensor queries =
        Dispatch.apply(Ops.gather(query, positions, -2), x -> Layouts.moveAxis(x, -3, 0));
    Fn<Block, Tensor> once = Transforms.remat(block -> attend(block, visible));
    Tensor blocks =
        Ops.scan(
                (Step<List<Tensor>, Block> step) ->
                    new Step<>(step.carry(), once.apply(step.value())),
                List.<Tensor>of(),
                new Block(queries, positions))
            .value();
    return Dispatch.apply(
            blocks,
            query,
            (x, all) ->
                Layouts.slice(
                    Layouts.merge(Layouts.moveAxis(x, 0, -3), all.rank() - 2),
                    all.rank() - 2,
                    x.index(0),
                    all.size(-2)))
        .cast(dtype);
  }

  /** A query that sees no key gets zeros. */
  private Tensor attend(Block block, @Nullable UnaryOperator<Tensor> visible) {
    Tensor scores =
        Dispatch.apply(block.queries(), key, (q, k) -> q.apply(new MatMul(false, true), k));
    if (visible == null) {
      return Ops.softmax(scores).matmul(value);
    }
    Tensor mask = visible.apply(block.positions());
    Tensor seesAny = mask.any(-1, true);
    Tensor hidden = Ops.where(seesAny, Double.NEGATIVE_INFINITY, Ops.zeros(scores.dtype()));
    return Ops.where(seesAny, Ops.softmax(Ops.where(mask, scores, hidden)).matmul(value), 0);
  }
}
