package dev.pantograph.compiler.internal.rewrite;

import dev.pantograph.compiler.internal.shape.Steadiness;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Broadcast;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Pad;
import dev.pantograph.graph.internal.op.Reshape;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Segment;
import dev.pantograph.graph.internal.op.Transpose;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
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
    if (node.op() == Scatter.SCATTER_ADD) {
      return isZeros(node.input(0)) && areFew(node, 1, 2, steadiness)
          ? new SparseRows(inputs.get(0).sizes(), inputs.get(1), inputs.get(2))
          : null;
    }
    if (node.op() == Segment.SEGMENT_SUM) {
      return node.result().type().isStatic()
              && node.result().tensorType().shape().dim(0) > 0
              && areFew(node, 1, 0, steadiness)
          ? ofSegments(emitter.wrap(node.result()), inputs.get(0), inputs.get(1))
          : null;
    }
    if (node.op() instanceof Transpose transpose) {
      Node maker = node.input(0).node();
      boolean direct =
          maker != null && !(maker.op() instanceof Reshape) && !(maker.op() instanceof Transpose);
      SparseRows rows =
          direct && node.result().type().isStatic() ? of(emitter, node.input(0), steadiness) : null;
      return rows == null ? null : rows.transposed(transpose, inputs.get(0).shape());
    }
    return node.op() == Pad.PAD ? ofPadding(emitter, node) : null;
  }

  /** Whether the inputs at two positions, the indices and their values, may leave some rows out. */
  private static boolean areFew(Node node, int indices, int values, Steadiness steadiness) {
    Shape listed = node.input(indices).tensorType().shape();
    Shape all = node.result().tensorType().shape();
    return listed.equals(Shape.of(1))
        || (listed.hasRank()
            && listed.rank() == 1
            && steadiness.fixes(node.input(indices).type())
            && steadiness.fixes(node.input(values).type())
            && all.dim(0) > Math.max(0, listed.dim(0)));
  }

  /** Each row becomes one for each index of the axes that are moved in front of it. */
  private @Nullable SparseRows transposed(Transpose transpose, Shape shape) {
    int axis = transpose.order().indexOf(0);
    if (axis < 0 || shape.elementCount() == 0 || !values.type().isStatic()) {
      return null;
    }
    long[] dims = transpose.order().stream().mapToLong(shape::dim).toArray();
    long rows = shape.dim(0);
    long lines = LongStream.of(dims).limit(axis).reduce(1, Math::multiplyExact);
    long width = shape.elementCount() / lines / rows;
    // An index that is out of range must fail, and not reach into the next line.
    Expr checked =
        indices.indices(LongStream.range(0, rows).toArray()).apply(new Gather(0, 0), indices);
    Expr starts = indices.indices(LongStream.range(0, lines).map(line -> line * rows).toArray());
    return new SparseRows(
        indices.indices(lines * rows, width),
        starts.reshape(lines, 1).add(checked).reshape(-1),
        values.apply(transpose).reshape(-1, width));
  }

  /** A row that a negative id drops becomes zeros for the first row. */
  private static SparseRows ofSegments(Expr sums, Expr rows, Expr ids) {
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
