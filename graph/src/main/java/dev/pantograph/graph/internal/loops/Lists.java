package dev.pantograph.graph.internal.loops;

import static dev.pantograph.graph.internal.Errors.invalidArgument;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ListType;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;
import java.util.function.UnaryOperator;

/** Tensor lists, several elements at a time. */
public final class Lists {
  private Lists() {}

  /** An op for a list, which declares nothing that the list does not know. */
  public static ListOp on(Expr list, ListOp.Kind kind) {
    if (list.type() instanceof ListType type) {
      return new ListOp(kind, type.element());
    }
    throw invalidArgument("expected a tensor list, but got %s.", list.type());
  }

  public static Expr empty(Emitter emitter, ValueType element) {
    return Numerics.emptyList(emitter.wrap(HostArray.scalar(DType.INT32, -1)), element);
  }

  public static Expr length(Expr list) {
    return list.apply(on(list, ListOp.Kind.LENGTH));
  }

  public static Expr get(Expr list, Expr index) {
    return Repeat.beside(index, list).apply(on(list, ListOp.Kind.GET), index.cast(DType.INT32));
  }

  public static Expr push(Expr list, Expr element) {
    return list.apply(on(list, ListOp.Kind.PUSH), element);
  }

  public static Expr stack(Expr list) {
    return list.apply(on(list, ListOp.Kind.STACK));
  }

  /** A list of what {@code element} gives for each int32 from 0 to before {@code count}. */
  public static Expr tabulate(Expr count, ValueType type, UnaryOperator<Expr> element) {
    return Repeat.times(
        count, empty(count.emitter(), type), (list, i) -> push(list, element.apply(i)));
  }

  /** Stacks the elements at some indices. {@code get} reads one. */
  public static Expr gather(Expr list, ListOp get, Expr indices) {
    Expr stacked =
        stack(
            tabulate(
                indices.size(0),
                get.element(),
                i -> Repeat.beside(i, list).apply(get, row(indices, i).cast(DType.INT32))));
    return stacked.shape().hasRank() ? Layouts.withLength(stacked, indices.size(0)) : stacked;
  }

  /** Puts rows at their indices. {@code kind} says whether the list may grow. */
  public static Expr scatter(Expr list, ListOp.Kind kind, Expr indices, Expr rows) {
    Layouts.check(indices.size(0).eq(rows.size(0)), "a list needs an index for each row.");
    return Repeat.times(
        indices.size(0),
        list,
        (each, i) -> each.apply(on(each, kind), row(indices, i).cast(DType.INT32), row(rows, i)));
  }

  /** Cuts a tensor along an axis into parts of these lengths. */
  public static Expr split(Expr x, int axis, Expr lengths) {
    Expr sizes = lengths.cast(DType.INT64);
    Layouts.check(
        sizes.reduce(Reduction.SUM, List.of(0), false).eq(x.size(axis)),
        "the parts do not add up to the size of " + x.type() + ".");
    Expr starts = sizes.apply(new Cumulative(false, 0, true, false));
    return tabulate(
        sizes.size(0),
        opened(x.operand().tensorType(), axis),
        i -> Layouts.slice(Repeat.beside(i, x), axis, row(starts, i), row(sizes, i)));
  }

  /** The size of each element along an axis. */
  public static Expr lengths(Expr list, int axis) {
    return stack(tabulate(length(list), TensorType.of(DType.INT64), i -> get(list, i).size(axis)));
  }

  /** Joins the elements, of which there must be one, along an axis. It copies each once. */
  public static Expr concat(Expr list, int axis) {
    Expr sizes = lengths(list, axis);
    Expr starts = sizes.apply(new Cumulative(false, 0, true, false));
    Expr first = get(list, sizes.index(0));
    List<Expr> whole = Sizes.of(Layouts.moveAxis(first, axis, 0));
    whole.set(0, sizes.reduce(Reduction.SUM, List.of(0), false));
    Expr blank =
        Numerics.zero(list.emitter(), first.dtype())
            .broadcastTo(Sizes.vector(list.emitter(), whole));
    return Layouts.moveAxis(
        Repeat.times(
            length(list),
            blank,
            (joined, i) -> {
              Expr part = Layouts.moveAxis(get(list, i), axis, 0);
              return joined.apply(
                  Scatter.SCATTER_REPLACE,
                  Layouts.positions(part.size(0)).add(row(starts, i)),
                  part);
            }),
        0,
        axis);
  }

  private static TensorType opened(TensorType type, int axis) {
    return TensorType.of(
        type.dtype(),
        ShapeRules.splice(type.shape().toArray(), axis, axis + 1, Shape.UNKNOWN_SIZE));
  }

  /** A row of a tensor, by an index that may belong to a loop. */
  public static Expr row(Expr x, Expr index) {
    return Repeat.beside(index, x).apply(new Gather(0, 0), index);
  }
}
