package dev.pantograph.onnx.internal.rules;

import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Composite;
import dev.pantograph.graph.internal.op.Concat;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Pad;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.op.Transpose;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * ONNX's images have their channels first, and our convolutions have them last. This emitter moves
 * the transposition after a convolution past the ops that follow, until it meets the one before the
 * next convolution, and both vanish.
 */
record ChannelsLast(Emitter next) implements Emitter {
  static Expr toLast(Expr x) {
    return Layouts.moveAxis(x, 1, -1);
  }

  static Expr toFirst(Expr x) {
    return Layouts.moveAxis(x, -1, 1);
  }

  @Override
  public List<? extends Operand> emit(Op op, List<? extends Operand> inputs, Site site) {
    if (inputs.stream().allMatch(input -> transposition(input) == null)) {
      return next.emit(op, inputs, site);
    }
    // Errors speak of the layout that the model has.
    List<ValueType> types = op.infer(inputs);
    Node inner = transposition(inputs.get(0));
    if (op instanceof Transpose outer && inner != null) {
      List<Integer> order =
          outer.order().stream().map(((Transpose) inner.op()).order()::get).toList();
      return order.equals(ShapeRules.axisRange(0, order.size()))
          ? inner.inputs()
          : next.emit(new Transpose(order), inner.inputs(), site);
    }
    Expr moved =
        types.size() == 1
                && types.get(0) instanceof TensorType type
                && type.shape().hasRank()
                && inputs.stream().anyMatch(input -> isTurned(input, type.shape().rank()))
            ? inLastLayout(op, at(site).wrap(inputs), type.shape().rank(), site)
            : null;
    return moved == null ? next.emit(op, inputs, site) : List.of(toFirst(moved).operand());
  }

  private static @Nullable Node transposition(Operand operand) {
    Node maker = operand instanceof Value value ? value.node() : null;
    return maker != null && maker.op() instanceof Transpose ? maker : null;
  }

  /** For each axis with the channels first, where it is with them last. */
  private static List<Integer> places(int rank) {
    return IntStream.range(0, rank)
        .mapToObj(axis -> axis == 0 ? 0 : axis == 1 ? rank - 1 : axis - 1)
        .toList();
  }

  private static boolean isTurned(Operand operand, int rank) {
    Node maker = transposition(operand);
    return rank > 2 && maker != null && maker.op().equals(new Transpose(places(rank)));
  }

  /** Null if the op must see the channels first. */
  private @Nullable Expr inLastLayout(Op op, List<Expr> in, int rank, Site site) {
    List<Integer> places = places(rank);
    UnaryOperator<Expr> turned =
        x ->
            x.rank() == 0
                ? x
                : toLast(Layouts.expandDims(x, ShapeRules.axisRange(0, rank - x.rank())));
    BiFunction<Op, Stream<Expr>, Expr> emitted =
        (other, operands) ->
            at(site).wrap(next.emit(other, Expr.operands(operands.toList()), site).get(0));
    if (op instanceof Elementwise
        || (op instanceof Composite && op != Composite.SOFTMAX && op != Composite.LOG_SOFTMAX)) {
      return emitted.apply(op, in.stream().map(turned));
    }
    if (op instanceof Concat concat) {
      return emitted.apply(new Concat(places.get(concat.axis())), in.stream().map(turned));
    }
    if (!isTurned(in.get(0).operand(), rank)) {
      return null;
    }
    Stream<Expr> image = Stream.of(toLast(in.get(0)));
    if (op instanceof Pad || op instanceof Slice) {
      Expr order = in.get(0).indices(IntStream.range(0, rank).mapToLong(places::indexOf).toArray());
      return emitted.apply(
          op,
          Stream.concat(
              image,
              in.stream()
                  .skip(1)
                  .map(each -> each.rank() == 0 ? each : each.apply(new Gather(0, 0), order))));
    }
    if (op instanceof Gather gather && gather.batchDims() == 0) {
      return emitted.apply(
          new Gather(places.get(gather.axis()), 0), Stream.concat(image, Stream.of(in.get(1))));
    }
    return op instanceof Reduce reduce
        ? emitted.apply(
            new Reduce(
                reduce.kind(), reduce.axes().stream().map(places::get).sorted().toList(), true),
            image)
        : null;
  }
}
