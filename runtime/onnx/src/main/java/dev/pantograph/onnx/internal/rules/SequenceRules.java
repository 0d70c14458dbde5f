package dev.pantograph.onnx.internal.rules;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Indexing;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Selections;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.loops.Lists;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * Rules for sequences, which are tensor lists, and for optionals that are known to be there or not.
 */
final class SequenceRules {
  private SequenceRules() {}

  static void addTo(OnnxRules rules) {
    rules.single(
        "SequenceEmpty",
        node ->
            Lists.empty(
                node.emitter(),
                new TensorType(node.dtype("dtype", DType.FLOAT32), Shape.unknown())));
    rules.single("SequenceConstruct", node -> listOf(node.inputs()));
    rules.unary("SequenceLength", list -> Lists.length(list).cast(DType.INT64));
    rules.binary(
        "SequenceAt",
        (list, index) ->
            Lists.get(list, Selections.fromFront(index.reshape(), Lists.length(list))));
    rules.single(
        "SequenceInsert",
        node -> {
          Expr longer = Lists.push(node.input(0), node.input(1));
          Expr last = Lists.length(node.input(0));
          return node.optional(2)
              .map(index -> position(index, last, last))
              .map(
                  at ->
                      rearranged(
                          longer,
                          last.add(1),
                          i ->
                              i.eq(at)
                                  .select(last, i.sub(i.apply(Compare.GT, at).cast(DType.INT32)))))
              .orElse(longer);
        });
    rules.single(
        "SequenceErase",
        node -> {
          Expr length = Lists.length(node.input(0));
          Expr at = position(node.optional(1).orElse(length.like(-1)), length, length.add(-1));
          return rearranged(
              node.input(0), length.add(-1), i -> i.add(i.apply(Compare.GE, at).cast(DType.INT32)));
        });
    rules.single(
        "SplitToSequence",
        node -> {
          Expr x = node.input(0);
          int axis = node.axis(0);
          if (node.optional(1).isEmpty()) {
            Expr rows =
                Layouts.moveAxis(
                    node.flag("keepdims", true) ? Layouts.expandDims(x, axis + 1) : x, axis, 0);
            return rows.apply(
                new ListOp(ListOp.Kind.UNSTACK, new TensorType(x.dtype(), Shape.unknown())));
          }
          Expr sizes = node.input(1).cast(DType.INT64);
          return Lists.split(
              x,
              axis,
              sizes.rank() > 0
                  ? sizes
                  : x.size(axis).sub(Indexing.range(x.index(0), x.size(axis), sizes)).min(sizes));
        });
    rules.single(
        "ConcatFromSequence",
        node -> {
          Expr stacked = Lists.stack(node.input(0));
          return node.flag("new_axis", false)
              ? Layouts.moveAxis(stacked, 0, node.integer("axis"))
              : Lists.concat(
                  node.input(0), ShapeRules.axis(node.integer("axis"), stacked.rank() - 1));
        });
    rules.unary("OptionalGetElement", x -> x);
    rules.single(
        "OptionalHasElement",
        node ->
            node.emitter()
                .wrap(HostArray.scalar(DType.BOOL, node.optional(0).isPresent() ? 1 : 0)));
  }

  private static Expr listOf(List<Expr> elements) {
    return elements.stream()
        .reduce(Lists.empty(elements.get(0).emitter(), elements.get(0).type()), Lists::push);
  }

  /** An int32 from 0 to {@code last}. A negative one counts back from {@code length}. */
  private static Expr position(Expr index, Expr length, Expr last) {
    Expr at = Selections.fromFront(index.reshape().cast(DType.INT32), length);
    Layouts.check(
        at.ge(0).apply(Binary.AND, at.apply(Compare.LE, last)),
        "the position is out of range for the sequence.");
    return at;
  }

  private static Expr rearranged(Expr list, Expr length, UnaryOperator<Expr> source) {
    return Lists.tabulate(
        length, Lists.on(list, ListOp.Kind.GET).element(), i -> Lists.get(list, source.apply(i)));
  }
}
