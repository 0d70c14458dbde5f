package dev.pantograph.compiler.internal.rewrite;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Reshape;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.op.Transpose;
import dev.pantograph.graph.internal.value.HostArray;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntBinaryOperator;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A way to compute a part of a node's result from parts of its inputs.
 *
 * @param made the part of the result, which may be larger than the one that was wanted
 * @param needed the parts of the first inputs. Any others are needed whole
 * @param formula takes all of the inputs
 */
record Crop(Box made, List<Box> needed, Function<List<Expr>, Expr> formula) {
  /** Stands for the axis of the result that an input's axis becomes, where there is none. */
  private static final int CONSUMED = -1;

  /** Null if a node needs its inputs whole, as does any that can fail on an element. */
  static @Nullable Crop of(Node node, Box wanted) {
    Op op = node.op();
    int rank = wanted.spans().size();
    if (op instanceof Elementwise
        && !(op instanceof Binary binary && binary.mayFail(node.result().tensorType().dtype()))) {
      return byAxes(node, wanted, (input, axis) -> axis + rank - rankOf(node, input));
    }
    if (op instanceof Transpose transpose) {
      return byAxes(node, wanted, (input, axis) -> transpose.order().indexOf(axis));
    }
    if (op instanceof Reduce reduce) {
      return byAxes(node, wanted, (input, axis) -> reducedAxis(reduce, axis));
    }
    if (op instanceof MatMul product) {
      return byAxes(
          node,
          wanted,
          (input, axis) -> productAxis(product, input, axis + rank - rankOf(node, input), rank));
    }
    if (op instanceof Convolution convolution
        && convolution.result() == Convolution.Result.RESPONSE) {
      return ConvolutionCrop.of(convolution, node, wanted);
    }
    if (op instanceof Gather gather && gather.batchDims() == 0) {
      return gather(gather.axis(), node, wanted);
    }
    return op instanceof Slice
        ? slice(node, wanted)
        : op instanceof Reshape ? reshape(node, wanted) : null;
  }

  static Shape shapeOf(Value value) {
    return value.tensorType().shape();
  }

  private static int rankOf(Node node, int input) {
    return shapeOf(node.input(input)).rank();
  }

  private static int reducedAxis(Reduce op, int axis) {
    if (op.axes().contains(axis)) {
      return CONSUMED;
    }
    return op.keepDims()
        ? axis
        : axis - (int) op.axes().stream().filter(each -> each < axis).count();
  }

  /** {@code axis} is counted as if the operand had the result's rank. */
  private static int productAxis(MatMul op, int input, int axis, int rank) {
    int own = rank - 2 + input;
    boolean transposed = input == 0 ? op.transposeLeft() : op.transposeRight();
    return axis < rank - 2 ? axis : (axis == own) != transposed ? own : CONSUMED;
  }

  /**
   * The node's own op, where {@code becomes} tells which axis of the result each axis of each input
   * becomes.
   */
  private static @Nullable Crop byAxes(Node node, Box wanted, IntBinaryOperator becomes) {
    long[] result = shapeOf(node.result()).toArray();
    List<Box> needed = new ArrayList<>();
    for (int input = 0; input < node.inputs().size(); input++) {
      long[] dims = shapeOf(node.input(input)).toArray();
      Box box = Box.whole(Shape.of(dims));
      for (int axis = 0; axis < dims.length; axis++) {
        int target = becomes.applyAsInt(input, axis);
        if (target != CONSUMED && dims[axis] != 1) {
          if (dims[axis] != result[target]) {
            return null; // Whether it is broadcast is known only at run time.
          }
          box = box.with(axis, wanted.span(target));
        }
      }
      needed.add(box);
    }
    return new Crop(wanted, needed, in -> in.get(0).emitter().apply(node.op(), in).get(0));
  }

  private static @Nullable Crop gather(int axis, Node node, Box wanted) {
    Span picks = Span.of(node.input(1));
    Shape source = shapeOf(node.input(0));
    if (picks == null || !source.isKnown(axis) || !picks.liesWithin(source.dim(axis))) {
      return null;
    }
    if (rankOf(node, 1) == 1) {
      return new Crop(
          wanted, List.of(wanted.with(axis, picks.select(wanted.span(axis)))), in -> in.get(0));
    }
    List<Span> spans = new ArrayList<>(wanted.spans());
    spans.add(axis, picks);
    return new Crop(wanted, List.of(new Box(spans)), in -> Layouts.squeeze(in.get(0), axis));
  }

  /** An axis of unknown size is still sliced as it was. */
  private static @Nullable Crop slice(Node node, Box wanted) {
    Shape source = shapeOf(node.input(0));
    Shape result = shapeOf(node.result());
    HostArray begin = node.input(1).constant();
    if (begin == null) {
      return null;
    }
    Box needed = Box.whole(source);
    for (int axis = 0; axis < source.rank(); axis++) {
      if (source.isKnown(axis) != result.isKnown(axis)) {
        return null;
      }
      if (source.isKnown(axis)) {
        needed =
            needed.with(
                axis, new Span(begin.getLong(axis), 1, result.dim(axis)).select(wanted.span(axis)));
      }
    }
    return new Crop(
        wanted,
        List.of(needed),
        in ->
            Layouts.slice(
                in.get(0),
                entries(in.get(1), source, axis -> 0),
                entries(in.get(2), source, axis -> wanted.span(axis).count())));
  }

  /**
   * From the last axis on, it pairs the runs of axes that have equally many elements on both sides.
   */
  private static Crop reshape(Node node, Box wanted) {
    long[] from = shapeOf(node.input(0)).toArray();
    Shape result = shapeOf(node.result());
    long[] to = result.toArray();
    Box needed = Box.whole(Shape.of(from));
    Box made = Box.whole(result);
    int fromEnd = from.length;
    int toEnd = to.length;
    for (int i = fromEnd - 1, j = toEnd - 1; i >= 0 && j >= 0 && from[i] > 0 && to[j] > 0; ) {
      long[] fromRun = Arrays.copyOfRange(from, i, fromEnd);
      long[] toRun = Arrays.copyOfRange(to, j, toEnd);
      int order = Long.compare(Shape.of(fromRun).elementCount(), Shape.of(toRun).elementCount());
      if (order == 0) {
        Span flat = new Box(wanted.spans().subList(j, toEnd)).flattened(toRun);
        Box run = flat == null ? null : Box.unflattened(flat, fromRun);
        for (int axis = i; run != null && axis < fromEnd; axis++) {
          needed = needed.with(axis, run.span(axis - i));
        }
        for (int axis = j; run != null && axis < toEnd; axis++) {
          made = made.with(axis, wanted.span(axis));
        }
        fromEnd = i;
        toEnd = j;
      }
      i -= order <= 0 ? 1 : 0;
      j -= order >= 0 ? 1 : 0;
    }
    Box part = made;
    return new Crop(
        part,
        List.of(needed),
        in ->
            Layouts.reshape(
                in.get(0), entries(in.get(1), result, axis -> part.span(axis).count())));
  }

  /** A vector's entries, with others in place of those for the known axes of a shape. */
  static List<Expr> entries(Expr vector, Shape shape, IntToLongFunction replacement) {
    return IntStream.range(0, shape.rank())
        .mapToObj(
            axis ->
                shape.isKnown(axis)
                    ? vector.index(replacement.applyAsLong(axis))
                    : vector.entry(axis).cast(DType.INT64))
        .toList();
  }
}
