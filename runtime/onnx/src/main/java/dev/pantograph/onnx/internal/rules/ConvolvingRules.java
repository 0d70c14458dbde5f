package dev.pantograph.onnx.internal.rules;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Convolutions;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Rules for convolutions. A filter is {@code [out, in / groups, ...]}, and a transposed one {@code
 * [in, out / groups, ...]}.
 */
final class ConvolvingRules {
  private ConvolvingRules() {}

  static void addTo(OnnxRules rules) {
    rules.single(
        "Conv",
        node ->
            biased(
                convolve(node, node.input(0), List.of(node.input(1)), in -> in.get(0)),
                node.optional(2)));
    rules.single("ConvTranspose", node -> biased(transposed(node), node.optional(2)));
  }

  static Expr biased(Expr y, Optional<Expr> bias) {
    return bias.map(each -> y.add(Layouts.along(each, 1, y.rank()))).orElse(y);
  }

  private static List<Sliding> slidings(OnnxNode node, Expr filter) {
    return Sliding.of(
        node, IntStream.range(2, filter.rank()).mapToLong(filter.shape()::dim).toArray());
  }

  /** {@code filter} makes the filter of {@code weights}, of which the first has its shape. */
  static Expr convolve(
      OnnxNode node, Expr x, List<Expr> weights, Function<List<Expr>, Expr> filter) {
    List<Sliding> slidings = slidings(node, weights.get(0));
    Expr turned =
        node.once(weights, in -> Layouts.moveAxis(ChannelsLast.toLast(filter.apply(in)), 0, -1));
    return ChannelsLast.toFirst(
        Convolutions.convolve(
            image(x, turned.shape().dim(-2) * node.integer("group", 1)),
            turned,
            IntStream.range(0, slidings.size())
                .mapToObj(axis -> slidings.get(axis).padded(node, axis).window())
                .toList()));
  }

  /** With its channels last. Their number decides the groups, and so must be known. */
  private static Expr image(Expr x, long channels) {
    long[] sizes =
        LongStream.range(0, x.rank())
            .map(axis -> axis < x.rank() - 1 ? Shape.UNKNOWN_SIZE : channels)
            .toArray();
    require(
        !ShapeRules.knownToDiffer(x.shape().toArray()[1], channels),
        "%s does not have the %d channels that the filter takes.",
        x.type(),
        channels);
    return Layouts.assuming(ChannelsLast.toLast(x), Shape.of(sizes));
  }

  /**
   * A convolution of the image with its strides filled by zeros, and of the filter turned round.
   */
  private static Expr transposed(OnnxNode node) {
    List<Sliding> slidings = slidings(node, node.input(1));
    int count = slidings.size();
    long groups = node.integer("group", 1);
    long[] extra = node.perAxis("output_padding", count, 0);
    long[] asked = node.integers("output_shape");
    require(
        groups > 0 && (asked.length == 0 || asked.length >= count),
        "it needs a positive group, and an output size for each axis.");
    Expr x = image(node.input(0), node.input(1).shape().dim(0));
    for (int axis = 0; axis < count; axis++) {
      Sliding sliding = slidings.get(axis);
      if (asked.length > 0 || Sliding.autoPad(node).startsWith("SAME")) {
        long beyond =
            asked.length == 0
                ? 0
                : asked[asked.length - count + axis]
                    - node.input(0).shape().dim(axis + 2) * sliding.stride();
        sliding =
            sliding.sharing(node, (int) (extra[axis] + sliding.span() - sliding.stride() - beyond));
      }
      x =
          Layouts.pad(
              Convolutions.dilate(x, axis + 1, sliding.stride()),
              axis + 1,
              x.index(sliding.span() - 1L - sliding.low()),
              x.index(sliding.span() - 1L - sliding.high() + extra[axis]),
              x.like(0));
    }
    Expr filter =
        node.once(
            List.of(node.input(1)),
            in -> {
              Expr flipped = Layouts.reverse(in.get(0), LongStream.range(2, count + 2).toArray());
              Expr grouped =
                  Layouts.merge(
                      Layouts.swapAxes(
                          Layouts.unmerge(
                              flipped,
                              0,
                              flipped.index(groups),
                              flipped.index(flipped.shape().dim(0) / groups)),
                          1,
                          2),
                      0);
              return Layouts.moveAxis(ChannelsLast.toLast(grouped), 0, -1);
            });
    return ChannelsLast.toFirst(
        Convolutions.convolve(
            x,
            filter,
            slidings.stream()
                .map(sliding -> new Convolution.Window(1, sliding.dilation(), false, 0, 0))
                .toList()));
  }
}
