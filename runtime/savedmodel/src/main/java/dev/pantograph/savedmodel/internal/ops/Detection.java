package dev.pantograph.savedmodel.internal.ops;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Selections;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.loops.Suppression;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;

/** Every version of non-max suppression. */
final class Detection {
  private Detection() {}

  static void addTo(ImportRules rules) {
    rules.single(
        "NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionWithOverlaps",
        ImportRule.atLeast(3),
        "selected_indices",
        node -> suppress(node).get(0));
    rules.multiple(
        "NonMaxSuppressionV4",
        5,
        "selected_indices valid_outputs",
        node -> {
          List<Expr> results = suppress(node);
          return List.of(results.get(0), results.get(2));
        });
    rules.multiple(
        "NonMaxSuppressionV5",
        6,
        "selected_indices selected_scores valid_outputs",
        Detection::suppress);
    rules.multiple(
        "CombinedNonMaxSuppression",
        6,
        "nmsed_boxes nmsed_scores nmsed_classes valid_detections",
        Detection::combined);
  }

  /**
   * The indices, their scores, and how many there are. Each version takes one more input than the
   * last.
   */
  private static List<Expr> suppress(ImportedNode node) {
    Expr given = Precision.widened(node.input(0));
    Expr scores = Layouts.expandDims(Precision.widened(node.input(1)), 0);
    BiFunction<Integer, Double, Expr> option =
        (input, otherwise) ->
            input < node.inputs().size()
                ? node.input(input).cast(scores.dtype())
                : scores.like(otherwise);
    Expr most = Sizes.scalar(node.input(2));
    Suppression suppression =
        new Suppression(
            most,
            option.apply(3, (double) node.real("iou_threshold", 0.5f)),
            option.apply(4, Double.NEGATIVE_INFINITY),
            option.apply(5, 0.0));
    Suppression.Picks picks =
        node.type().endsWith("Overlaps")
            ? suppression.ofOverlaps(given, scores)
            : suppression.ofBoxes(Layouts.expandDims(given, 0), scores);
    Expr count = picks.valid().cast(DType.INT64).reduce(Reduction.SUM, List.of(0, 1), false);
    UnaryOperator<Expr> kept =
        x ->
            Layouts.squeeze(
                resized(
                    picks.valid().select(x, x.like(0)),
                    node.flag("pad_to_max_output_size", false) ? most : count),
                0);
    return List.of(
        kept.apply(picks.indices()),
        kept.apply(picks.scores()).cast(node.input(1).dtype()),
        count.cast(DType.INT32));
  }

  /** Cut, or filled up with zeros, along the second axis. */
  private static Expr resized(Expr x, Expr length) {
    return Layouts.slice(
        Layouts.pad(x, 1, x.index(0), length.sub(x.size(1)).max(x.index(0)), x.like(0)),
        1,
        x.index(0),
        length);
  }

  /**
   * Suppresses within each class of each image, and then keeps the image's best. Boxes are {@code
   * [batch, boxes, classes or 1, 4]}.
   */
  private static List<Expr> combined(ImportedNode node) {
    Expr scores = Layouts.swapAxes(node.input(1), 1, 2);
    Expr batch = scores.size(0);
    Expr classes = scores.size(1);
    Expr perClass = Sizes.scalar(node.input(2));
    Expr boxes =
        Layouts.merge(
            Layouts.swapAxes(node.input(0), 1, 2).broadcastTo(Sizes.join(scores.sizes(), 4)), 0);
    Suppression.Picks picks =
        new Suppression(perClass, node.input(4), node.input(5))
            .ofBoxes(boxes, Layouts.merge(scores, 0));
    UnaryOperator<Expr> byImage = x -> Layouts.merge(Layouts.unmerge(x, 0, batch, classes), 1);
    Expr total = Sizes.scalar(node.input(3));
    Expr length = node.flag("pad_per_class", false) ? total.min(perClass.mul(classes)) : total;
    Expr all = byImage.apply(picks.scores());
    Expr order = Selections.topK(all, length.min(all.size(1))).get(1);
    Expr valid = Selections.takeAlong(byImage.apply(picks.valid()), order);
    Expr chosen =
        byImage
            .apply(boxes.apply(new Gather(1, 1), picks.indices().max(order.like(0))))
            .apply(new Gather(1, 1), order);
    UnaryOperator<Expr> kept =
        x ->
            resized(
                Layouts.expandDims(valid, ShapeRules.axisRange(2, x.rank())).select(x, x.like(0)),
                length);
    return List.of(
        kept.apply(
            node.flag("clip_boxes", true)
                ? Numerics.clip(chosen, chosen.like(0), chosen.like(1))
                : chosen),
        kept.apply(Selections.takeAlong(all, order)),
        kept.apply(
            order
                .apply(
                    Binary.FLOOR_DIV, picks.scores().size(1).max(batch.like(1)).cast(DType.INT32))
                .cast(all.dtype())),
        valid.cast(DType.INT32).reduce(Reduction.SUM, List.of(1), false));
  }
}
