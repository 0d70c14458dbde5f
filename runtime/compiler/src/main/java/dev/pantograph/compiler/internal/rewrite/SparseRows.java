package dev.pantograph.compiler.internal.rewrite;

import dev.pantograph.compiler.internal.shape.Steadiness;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Broadcast;
import dev.pantograph.graph.internal.op.Pad;
import dev.pantograph.graph.internal.op.Reshape;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Segment;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A tensor that is zero but for some rows.
 *
 * @param sizes those of the tensor, in a shape whose first axis has the rows
 */
record SparseRows(Expr sizes, Expr indices, Expr values) {
  /** Null unless a value is known to be such a tensor. */
  static @Nullable SparseRows of(Emitter emitter, Operand term, Steadiness steadiness) {
    Node node = source(term);
    if (node == null || !steadiness.fixes(node.results().get(0).type())) {
      return null;
    }
    List<Expr> inputs = emitter.wrap(node.inputs());
    if (node.op() == Scatter.SCATTER_ADD
        && isZeros(node.input(0))
        && inputs.get(1).shape().equals(Shape.of(1))) {
      return new SparseRows(inputs.get(0).sizes(), inputs.get(1), inputs.get(2));
    }
    if (node.op() == Segment.SEGMENT_SUM) {
      return steadiness.fixes(node.input(0).type())
          ? ofSegments(emitter.wrap(node.result()), inputs.get(0), inputs.get(1))
          : null;
    }
    return node.op() == Pad.PAD ? ofPadding(emitter, node) : null;
  }

  /** A row that a negative id drops becomes zeros for the first row. */
  private static @Nullable SparseRows ofSegments(Expr sums, Expr rows, Expr ids) {
    if (!sums.type().isStatic()
        || !ids.shape().hasRank()
        || ids.rank() != 1
        || sums.shape().dim(0) <= Math.max(0, ids.shape().dim(0))) {
      return null;
    }
    Expr kept = ids.ge(0);
    for (int axis = 1; axis < rows.rank(); axis++) {
      kept = Layouts.expandDims(kept, axis);
    }
    return new SparseRows(sums.sizes(), ids.max(ids.like(0)), kept.select(rows, rows.like(0)));
  }

  private static @Nullable SparseRows ofPadding(Emitter emitter, Node pad) {
    Expr row = emitter.wrap(pad.input(0));
    long[] before = pad.input(2).integers();
    long[] after = pad.input(3).integers();
    if (before == null || after == null || before.length == 0) {
      return null;
    }
    boolean padsOneRow =
        isZeros(pad.input(1))
            && row.shape().dim(0) == 1
            && Math.min(before[0], after[0]) >= 0
            && IntStream.range(1, before.length).allMatch(i -> before[i] == 0 && after[i] == 0);
    return padsOneRow
        ? new SparseRows(emitter.wrap(pad.result()).sizes(), row.indices(before[0]), row)
        : null;
  }

  /** None of the total's elements may be -0, the one number that adding +0 would change. */
  Expr addedTo(Expr total) {
    return total.reshape(sizes).apply(Scatter.SCATTER_ADD, indices, values).reshape(total.sizes());
  }

  /** The node that computed a value's elements. */
  private static @Nullable Node source(Operand operand) {
    Node node = operand instanceof Value value ? value.node() : null;
    return node != null && node.op() instanceof Reshape ? source(node.input(0)) : node;
  }

  static boolean isZeros(Operand operand) {
    HostArray constant = operand.constant();
    Node node = operand instanceof Value value ? value.node() : null;
    return constant != null
        ? constant.dtype().isFloating() && constant.contentEquals(HostArray.zeros(constant.type()))
        : node != null
            && (node.op() instanceof Broadcast || node.op() instanceof Reshape)
            && isZeros(node.input(0));
  }
}
