package dev.pantograph.onnx.internal.rules;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.formula.Axes;
import dev.pantograph.graph.internal.formula.Indexing;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.formula.Subscript;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Pad;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Rules for ops that cut, join and pad. */
final class CuttingRules {
  private CuttingRules() {}

  static void addTo(OnnxRules rules) {
    rules.single("Concat", node -> Layouts.concat(node.inputs(), node.integer("axis")));
    rules.multiple("Split", CuttingRules::split);
    rules.single("Slice", CuttingRules::slice);
    rules.single("Pad", CuttingRules::pad);
    rules.single(
        "CenterCropPad",
        node -> {
          Expr x = node.input(0);
          Axes axes =
              node.literal("axes")
                  .map(given -> Axes.of(x.constant(given), x.rank()))
                  .orElse(Axes.leading(x, x.rank()));
          List<Expr> sizes = axes.spread(Sizes.entries(node.input(1)), x::size);
          List<Expr> added =
              IntStream.range(0, x.rank())
                  .mapToObj(axis -> sizes.get(axis).sub(x.size(axis)))
                  .toList();
          List<Expr> before =
              added.stream().map(both -> both.apply(Binary.TRUNCATE_DIV, x.index(2))).toList();
          return filled(
              x,
              before,
              IntStream.range(0, x.rank())
                  .mapToObj(axis -> added.get(axis).sub(before.get(axis)))
                  .toList(),
              Numerics.zero(x.emitter(), x.dtype()));
        });
    rules.single(
        "ReverseSequence",
        node ->
            Layouts.reverseWithin(
                node.input(0),
                node.input(1),
                ShapeRules.axis(node.integer("time_axis", 0), node.input(0).rank()),
                ShapeRules.axis(node.integer("batch_axis", 1), node.input(0).rank())));
  }

  /** Without sizes, all parts but the last are equal, and that may be smaller. */
  private static List<Expr> split(OnnxNode node) {
    Expr x = node.input(0);
    int axis = node.axis(0);
    int count = node.operation().outputs().size();
    require(count > 0, "it has no outputs.");
    Optional<Expr> given = node.operand(1, "split").filter(sizes -> sizes.shape().dim(0) > 0);
    Expr each = x.size(axis).add(count - 1).apply(Binary.FLOOR_DIV, x.index(count));
    return Layouts.split(
        x,
        axis,
        IntStream.range(0, count)
            .mapToObj(
                i -> given.map(sizes -> sizes.entry(i)).orElse(i < count - 1 ? each : x.index(-1)))
            .toList());
  }

  private static Expr slice(OnnxNode node) {
    Expr x = node.input(0);
    List<Expr> given = Sizes.entries(node.required(1, "starts"));
    Axes axes =
        node.operand(3, "axes")
            .map(each -> Axes.of(each, x.rank()))
            .orElseGet(() -> Axes.leading(x, given.size()));
    List<Expr> starts = axes.spread(given, axis -> x.index(0));
    List<Expr> stops =
        axes.spread(Sizes.entries(node.required(2, "ends")), axis -> x.index(Long.MAX_VALUE));
    List<Expr> steps =
        axes.spread(
            node.optional(4)
                .map(Sizes::entries)
                .orElse(Collections.nCopies(given.size(), x.index(1))),
            axis -> x.index(1));
    return Indexing.get(
        x,
        IntStream.range(0, x.rank())
            .<Subscript>mapToObj(axis -> span(starts.get(axis), stops.get(axis), steps.get(axis)))
            .toList());
  }

  /**
   * A bound that only stands for the end is left out, so that no arithmetic on sizes meets a vast
   * number.
   */
  private static Subscript span(Expr start, Expr stop, Expr step) {
    int direction = Long.signum(Objects.requireNonNullElse(step.known(), 0L));
    BiPredicate<Expr, Integer> isPast =
        (bound, side) ->
            (double) Objects.requireNonNullElse(bound.known(), 0L) * side > Limits.MAX_LENGTH;
    boolean fromStart =
        isPast.test(start, -direction) || (direction > 0 && Objects.equals(start.known(), 0L));
    return new Subscript.Span(
        fromStart ? null : start, isPast.test(stop, direction) ? null : stop, step);
  }

  private static Expr pad(OnnxNode node) {
    Expr x = node.input(0);
    List<Expr> widths = Sizes.entries(node.required(1, "pads"));
    Axes axes =
        node.optional(3).map(each -> Axes.of(each, x.rank())).orElse(Axes.leading(x, x.rank()));
    List<Expr> before = axes.spread(widths.subList(0, widths.size() / 2), axis -> x.index(0));
    List<Expr> after =
        axes.spread(widths.subList(widths.size() / 2, widths.size()), axis -> x.index(0));
    String mode = node.choice("mode", "constant", "reflect", "edge", "wrap");
    if (mode.equals("constant")) {
      return filled(
          x,
          before,
          after,
          node.operand(2, "value")
              .map(fill -> fill.reshape().cast(x.dtype()))
              .orElse(Numerics.zero(x.emitter(), x.dtype())));
    }
    Expr padded = x;
    for (int axis = 0; axis < x.rank(); axis++) {
      if (!Objects.equals(before.get(axis).known(), 0L)
          || !Objects.equals(after.get(axis).known(), 0L)) {
        Expr last = x.size(axis).add(-1);
        Expr at =
            Layouts.positions(x.size(axis).add(before.get(axis)).add(after.get(axis)))
                .sub(before.get(axis));
        padded =
            padded.apply(
                new Gather(axis, 0),
                switch (mode) {
                  case "edge" -> Numerics.clip(at, x.index(0), last);
                  case "wrap" -> at.apply(Binary.FLOOR_MOD, x.size(axis));
                  default ->
                      last.sub(
                          at.apply(Binary.FLOOR_MOD, last.mul(2).max(x.index(1)))
                              .sub(last)
                              .apply(Unary.ABS));
                });
      }
    }
    return padded;
  }

  /** A negative width crops. */
  private static Expr filled(Expr x, List<Expr> before, List<Expr> after, Expr fill) {
    Function<List<Expr>, Expr> added =
        widths ->
            Sizes.vector(x.emitter(), widths.stream().map(width -> width.max(x.index(0))).toList());
    Expr padded = x.apply(Pad.PAD, fill, added.apply(before), added.apply(after));
    if (Stream.concat(before.stream(), after.stream())
        .allMatch(width -> Objects.requireNonNullElse(width.known(), -1L) >= 0)) {
      return padded;
    }
    return Layouts.slice(
        padded,
        before.stream().map(width -> width.neg().max(x.index(0))).toList(),
        IntStream.range(0, x.rank())
            .mapToObj(axis -> x.size(axis).add(before.get(axis)).add(after.get(axis)))
            .toList());
  }
}
