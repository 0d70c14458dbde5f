package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Convolutions;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Pooling;
import dev.pantograph.graph.internal.formula.Resizing;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Convolution;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Import rules for ops on images: convolution, pooling, resizing, and moving blocks of pixels. */
final class ConvolutionRules {
  private ConvolutionRules() {}

  static void addTo(ImportRules rules) {
    rules.single(
        "Conv2D Conv3D",
        2,
        "output",
        node ->
            fromLast(node, Convolutions.convolve(image(node, 0), node.input(1), spatial(node))));
    rules.single(
        "DepthwiseConv2dNative",
        2,
        "output",
        node ->
            fromLast(
                node,
                Convolutions.convolve(
                    image(node, 0), Convolutions.grouped(node.input(1)), spatial(node))));
    rules.single(
        "Conv2DBackpropInput",
        3,
        "output",
        node ->
            fromLast(
                node,
                Convolutions.image(
                    image(node, 2), node.input(1), imageSizes(node), spatial(node))));
    rules.single(
        "DepthwiseConv2dNativeBackpropInput",
        3,
        "output",
        node ->
            fromLast(
                node,
                Convolutions.image(
                    image(node, 2),
                    Convolutions.grouped(node.input(1)),
                    imageSizes(node),
                    spatial(node))));
    rules.single(
        "Conv2DBackpropFilter",
        3,
        "output",
        node ->
            Convolutions.filter(
                image(node, 0), image(node, 2), Sizes.entries(node.input(1)), spatial(node)));
    rules.single(
        "DepthwiseConv2dNativeBackpropFilter",
        3,
        "output",
        node -> {
          Expr response = image(node, 2);
          return Convolutions.filter(
                  image(node, 0),
                  response,
                  List.of(
                      node.sizes(1).entry(0),
                      node.sizes(1).entry(1),
                      response.index(1),
                      response.size(3)),
                  spatial(node))
              .reshape(node.sizes(1));
        });
    rules.single(
        "MaxPool MaxPool3D",
        1,
        "output",
        node -> pooling(node, Sizes.of(node.input(0))).max(node.input(0)));
    rules.single(
        "AvgPool AvgPool3D",
        1,
        "output",
        node -> pooling(node, Sizes.of(node.input(0))).mean(node.input(0)));
    rules.single(
        "MaxPoolGrad",
        3,
        "output",
        node -> pooling(node, Sizes.of(node.input(0))).maxGradient(node.input(0), node.input(2)));
    rules.single(
        "AvgPoolGrad",
        2,
        "output",
        node -> pooling(node, Sizes.entries(node.input(0))).meanGradient(node.input(1)));
    rules.single(
        "ResizeNearestNeighbor",
        2,
        "resized_images",
        node -> resizing(node).nearest(node.input(0), Sizes.entries(node.input(1))));
    rules.single(
        "ResizeBilinear",
        2,
        "resized_images",
        node ->
            resizing(node).linear(node.input(0).cast(DType.FLOAT32), Sizes.entries(node.input(1))));
    rules.single(
        "ResizeBicubic",
        2,
        "resized_images",
        node ->
            resizing(node).cubic(node.input(0).cast(DType.FLOAT32), Sizes.entries(node.input(1))));
    rules.single(
        "ResizeNearestNeighborGrad",
        2,
        "output",
        node -> resizing(node).nearestTransposed(node.input(0), Sizes.entries(node.input(1))));
    rules.single(
        "ResizeBilinearGrad",
        2,
        "output",
        node ->
            resizing(node)
                .linearTransposed(
                    node.input(0), List.of(node.input(1).size(1), node.input(1).size(2)))
                .cast(node.input(1).dtype()));
    rules.single("SpaceToBatchND", 3, "output", ConvolutionRules::spaceToBatch);
    rules.single("BatchToSpaceND", 3, "output", ConvolutionRules::batchToSpace);
    rules.single(
        "SpaceToDepth",
        1,
        "output",
        node -> {
          Expr block = block(node);
          Expr x = Layouts.swapAxes(cut(cut(image(node, 0), 2, block), 1, block), 2, 3);
          return fromLast(node, Layouts.merge(Layouts.merge(x, 3), 3));
        });
    rules.single(
        "DepthToSpace",
        1,
        "output",
        node -> {
          Expr x = image(node, 0);
          Expr block = block(node);
          Expr blocks =
              Layouts.reshape(
                  x,
                  List.of(
                      x.size(0),
                      x.size(1),
                      x.size(2),
                      block,
                      block,
                      x.size(3).apply(Binary.FLOOR_DIV, block.square())));
          return fromLast(node, Layouts.merge(Layouts.merge(Layouts.swapAxes(blocks, 2, 3), 3), 1));
        });
  }

  private static Expr block(ImportedNode node) {
    return node.input(0).index(node.integer("block_size"));
  }

  private static boolean channelsFirst(ImportedNode node) {
    return node.text("data_format", "").startsWith("NC");
  }

  private static Expr image(ImportedNode node, int input) {
    return channelsFirst(node) ? Layouts.moveAxis(node.input(input), 1, -1) : node.input(input);
  }

  private static Expr fromLast(ImportedNode node, Expr x) {
    return channelsFirst(node) ? Layouts.moveAxis(x, -1, 1) : x;
  }

  private static List<Expr> imageSizes(ImportedNode node) {
    List<Expr> sizes = Sizes.entries(node.input(0));
    if (sizes.size() == 2) {
      return List.of(node.input(2).size(0), sizes.get(0), sizes.get(1), node.input(1).size(2));
    }
    Collections.rotate(
        sizes.subList(Math.min(1, sizes.size()), sizes.size()), channelsFirst(node) ? -1 : 0);
    return sizes;
  }

  /** One for each axis of the tensor as the node has it. */
  private static List<Convolution.Window> windows(ImportedNode node, int rank) {
    String padding = node.text("padding", "");
    require(
        padding.matches("SAME|VALID|EXPLICIT"),
        "the padding of %s must be SAME, VALID or EXPLICIT.",
        node.type());
    long[] strides = node.integers("strides");
    long[] dilations =
        node.integers("dilations", LongStream.generate(() -> 1).limit(rank).toArray());
    long[] pads =
        padding.equals("EXPLICIT") ? node.integers("explicit_paddings") : new long[2 * rank];
    require(
        strides.length == rank && dilations.length == rank && pads.length == 2 * rank,
        "%s needs %d strides, %d dilations and %d paddings.",
        node.type(),
        rank,
        rank,
        2 * rank);
    return IntStream.range(0, rank)
        .mapToObj(
            axis ->
                new Convolution.Window(
                    (int) strides[axis],
                    (int) dilations[axis],
                    padding.equals("SAME"),
                    (int) pads[2 * axis],
                    (int) pads[2 * axis + 1]))
        .toList();
  }

  private static List<Convolution.Window> spatial(ImportedNode node) {
    int rank = node.type().equals("Conv3D") ? 5 : 4;
    List<Convolution.Window> windows = new ArrayList<>(windows(node, rank));
    if (Stream.of(windows.remove(channelsFirst(node) ? 1 : rank - 1), windows.remove(0))
        .anyMatch(
            window ->
                window.stride() != 1
                    || window.dilation() != 1
                    || window.low() + window.high() != 0)) {
      throw unimplemented(
          "%s cannot stride, dilate or pad the batch or the channels.", node.type());
    }
    return windows;
  }

  private static Pooling pooling(ImportedNode node, List<Expr> sizes) {
    require(
        node.integers("ksize").length == sizes.size(),
        "%s needs a window size for each of %d axes.",
        node.type(),
        sizes.size());
    return Pooling.of(sizes, node.integers("ksize"), windows(node, sizes.size())::get);
  }

  private static Resizing resizing(ImportedNode node) {
    return new Resizing(node.flag("align_corners", false), node.flag("half_pixel_centers", false));
  }

  private static Expr cut(Expr x, int axis, Expr block) {
    return Layouts.unmerge(x, axis, x.size(axis).apply(Binary.FLOOR_DIV, block), block);
  }

  private static List<Expr> blocks(ImportedNode node) {
    List<Expr> blocks = Sizes.entries(node.input(1));
    require(
        blocks.size() < node.input(0).rank()
            && node.input(2).shape().equals(Shape.of(blocks.size(), 2)),
        "%s has blocks or borders that do not fit %s.",
        node.type(),
        node.input(0).type());
    return blocks;
  }

  private static Expr spaceToBatch(ImportedNode node) {
    List<Expr> blocks = blocks(node);
    List<Expr> widths = Sizes.entries(node.input(2).reshape(-1));
    Expr x = node.input(0);
    for (int i = blocks.size() - 1; i >= 0; i--) {
      Expr padded =
          Layouts.pad(
              x,
              i + 1,
              widths.get(2 * i),
              widths.get(2 * i + 1),
              Numerics.zero(x.emitter(), x.dtype()));
      x = Layouts.merge(Layouts.moveAxis(cut(padded, i + 1, blocks.get(i)), i + 2, 0), 0);
    }
    return x;
  }

  private static Expr batchToSpace(ImportedNode node) {
    List<Expr> blocks = blocks(node);
    List<Expr> crops = Sizes.entries(node.input(2).reshape(-1));
    Expr x = node.input(0);
    for (int i = 0; i < blocks.size(); i++) {
      x =
          Layouts.merge(
              Layouts.moveAxis(
                  Layouts.unmerge(
                      x, 0, blocks.get(i), x.size(0).apply(Binary.FLOOR_DIV, blocks.get(i))),
                  0,
                  i + 2),
              i + 1);
      x =
          Layouts.slice(
              x,
              i + 1,
              crops.get(2 * i),
              x.size(i + 1).sub(crops.get(2 * i)).sub(crops.get(2 * i + 1)));
    }
    return x;
  }
}
