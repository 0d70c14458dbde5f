package dev.pantograph.tracing;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Convolutions;
import dev.pantograph.graph.internal.formula.Networks;
import dev.pantograph.graph.internal.formula.Pooling;
import dev.pantograph.graph.internal.formula.Resizing;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * The layers of neural networks, as functions. An image is {@code [batch, height, width, channels]}
 * and a sequence {@code [batch, length, channels]}.
 */
public final class Nn {
  private Nn() {}

  private static List<Convolution.Window> windows(
      int axes, int[] strides, Padding padding, int[] dilations) {
    require(
        strides.length == axes && dilations.length == axes,
        "this needs %d strides and dilations.",
        axes);
    return IntStream.range(0, axes)
        .mapToObj(
            axis ->
                new Convolution.Window(
                    strides[axis], dilations[axis], padding == Padding.SAME, 0, 0))
        .toList();
  }

  private static List<Convolution.Window> windows(
      int axes, int stride, Padding padding, int dilation) {
    return Collections.nCopies(
        axes, new Convolution.Window(stride, dilation, padding == Padding.SAME, 0, 0));
  }

  /**
   * Convolves sequences. The filter is {@code [width, in / groups, out]}: with fewer input channels
   * than x, it makes groups.
   */
  public static Tensor conv1d(Tensor x, Tensor filter, int stride, Padding padding) {
    return conv1d(x, filter, stride, padding, 1);
  }

  /** With the filter's taps {@code dilation} apart. */
  public static Tensor conv1d(Tensor x, Tensor filter, int stride, Padding padding, int dilation) {
    return Dispatch.apply(
        x, filter, (a, b) -> Convolutions.convolve(a, b, windows(1, stride, padding, dilation)));
  }

  /**
   * Convolves images. The filter is {@code [height, width, in / groups, out]}: with fewer input
   * channels than x, it makes groups.
   */
  public static Tensor conv2d(Tensor x, Tensor filter, int stride, Padding padding) {
    return conv2d(x, filter, new int[] {stride, stride}, padding, new int[] {1, 1});
  }

  /** Strides and dilations are {@code {height, width}}. */
  public static Tensor conv2d(
      Tensor x, Tensor filter, int[] strides, Padding padding, int[] dilations) {
    return Dispatch.apply(
        x, filter, (a, b) -> Convolutions.convolve(a, b, windows(2, strides, padding, dilations)));
  }

  /** Filters each channel apart. The filter is {@code [height, width, channels, multiplier]}. */
  public static Tensor depthwiseConv2d(Tensor x, Tensor filter, int stride, Padding padding) {
    return conv2d(x, Dispatch.apply(filter, Convolutions::grouped), stride, padding);
  }

  /**
   * The transpose of {@link #conv1d}, which makes a sequence longer. Convolves sequences. The
   * filter is {@code [width, out, in]}.
   */
  public static Tensor conv1dTranspose(Tensor x, Tensor filter, int stride, Padding padding) {
    return transposed(x, filter, 1, stride, padding);
  }

  /**
   * The transpose of {@link #conv2d}, which makes an image larger. The filter is {@code [height,
   * width, out, in]}.
   */
  public static Tensor conv2dTranspose(Tensor x, Tensor filter, int stride, Padding padding) {
    return transposed(x, filter, 2, stride, padding);
  }

  private static Tensor transposed(
      Tensor input, Tensor filter, int axes, int stride, Padding padding) {
    return Dispatch.apply(
        input,
        filter,
        (x, weights) -> {
          List<Expr> sizes = new ArrayList<>(List.of(x.size(0), weights.size(axes)));
          IntStream.range(0, axes)
              .forEach(
                  axis ->
                      sizes.add(
                          axis + 1,
                          x.size(axis + 1)
                              .mul(stride)
                              .add(
                                  padding == Padding.SAME
                                      ? x.index(0)
                                      : weights.size(axis).add(-stride).max(x.index(0)))));
          return Convolutions.image(x, weights, sizes, windows(axes, stride, padding, 1));
        });
  }

  /** The largest element of each window, over every axis between the batch and the channels. */
  public static Tensor maxPool(Tensor x, int size, int stride, Padding padding) {
    return Dispatch.roundedOnce(x, value -> pooling(value, size, stride, padding).max(value));
  }

  /** The mean of each window, toward which padding does not count. */
  public static Tensor avgPool(Tensor x, int size, int stride, Padding padding) {
    return Dispatch.roundedOnce(x, value -> pooling(value, size, stride, padding).mean(value));
  }

  private static Pooling pooling(Expr x, int size, int stride, Padding padding) {
    require(
        x.rank() >= 3,
        "pooling of %s: it needs a batch, channels, and an axis between them.",
        x.type());
    IntPredicate inner = axis -> axis > 0 && axis < x.rank() - 1;
    return Pooling.of(
        Sizes.of(x),
        IntStream.range(0, x.rank()).mapToLong(axis -> inner.test(axis) ? size : 1).toArray(),
        axis -> windows(1, inner.test(axis) ? stride : 1, padding, 1).get(0));
  }

  /**
   * Like {@code tf.image.resize} without antialiasing. The dtype stays, and must be floating-point
   * unless the method is NEAREST.
   */
  public static Tensor resize(Tensor images, int height, int width, Interpolation method) {
    Resizing resizing = new Resizing(false, true);
    return Dispatch.roundedOnce(
        images,
        x -> {
          require(
              x.dtype().isFloating() || method == Interpolation.NEAREST,
              "resize of %s: it takes floating-point numbers. Cast first.",
              x.type());
          List<Expr> sizes = List.of(x.index(height), x.index(width));
          return switch (method) {
            case NEAREST -> resizing.nearest(x, sizes);
            case BILINEAR -> resizing.linear(x, sizes);
            case BICUBIC -> resizing.cubic(x, sizes);
          };
        });
  }

  /** Normalizes along the last axis. */
  public static Tensor layerNorm(Tensor x, Tensor scale, Tensor offset, double epsilon) {
    return normalize(x, scale, offset, epsilon, rank -> List.of(rank - 1));
  }

  /** Normalizes each channel by the batch's own statistics, as in training. */
  public static Tensor batchNorm(Tensor x, Tensor scale, Tensor offset, double epsilon) {
    return normalize(x, scale, offset, epsilon, rank -> ShapeRules.axisRange(0, rank - 1));
  }

  /** Normalizes by given statistics, as in inference. */
  public static Tensor batchNorm(
      Tensor x, Tensor mean, Tensor variance, Tensor scale, Tensor offset, double epsilon) {
    return Dispatch.apply(
        List.of(x, mean, variance, scale, offset),
        in -> Networks.normalize(in.get(0), in.get(1), in.get(2), in.get(3), in.get(4), epsilon));
  }

  private static Tensor normalize(
      Tensor x, Tensor scale, Tensor offset, double epsilon, IntFunction<List<Integer>> axes) {
    return Dispatch.apply(
        List.of(x, scale, offset),
        in -> {
          List<Expr> moments =
              Networks.moments(Precision.widened(in.get(0)), axes.apply(in.get(0).rank()));
          return Networks.normalize(
              in.get(0), moments.get(0), moments.get(1), in.get(1), in.get(2), epsilon);
        });
  }

  /**
   * {@code softmax(query keyᵀ / sqrt(width)) value}, over {@code [batch, heads, steps, width]}. The
   * batches and heads broadcast, and the query may have other steps than the key and the value. Its
   * memory grows linearly with the steps, and so does that of its gradient.
   */
  public static Tensor attention(Tensor query, Tensor key, Tensor value) {
    return new Attention(query, key, value).unmasked();
  }

  /**
   * The mask is booleans that broadcast to {@code [batch, heads, queries, keys]}, and false hides a
   * key. A query that sees no key gives zeros.
   */
  public static Tensor attention(Tensor query, Tensor key, Tensor value, Tensor mask) {
    return new Attention(query, key, value).masked(mask);
  }

  /**
   * Each query sees the keys up to its own step. With fewer queries than keys, they are the last
   * steps, so the last query sees every key.
   */
  public static Tensor causalAttention(Tensor query, Tensor key, Tensor value) {
    return new Attention(query, key, value).causal();
  }

  /** Zeroes each element with probability {@code rate}, and scales the rest to keep the mean. */
  public static Tensor dropout(Tensor x, double rate, RandomKey key) {
    require(
        rate >= 0 && rate < 1, "a dropout rate must be at least 0 and less than 1, not %s.", rate);
    return Ops.where(key.uniform(DType.FLOAT32, Ops.shapeOf(x)).ge(rate), x.div(1 - rate), 0);
  }

  /** {@code x} times the normal distribution function of x. */
  public static Tensor gelu(Tensor x) {
    // Far below zero, 1 + erf would cancel.
    return Dispatch.roundedOnce(
        x,
        value -> {
          require(
              value.dtype().isFloating(),
              "gelu of %s: it takes floating-point numbers. Cast first.",
              value.type());
          return value.mul(0.5).mul(value.mul(-Math.sqrt(0.5)).apply(Unary.ERFC));
        });
  }

  /**
   * A loss for each row of logits. The labels are integer classes, or else distributions in the
   * logits' shape.
   */
  public static Tensor crossEntropy(Tensor logits, Tensor labels) {
    return Dispatch.roundedOnce(
        logits,
        labels,
        (x, y) -> {
          if (y.dtype().isInteger()) {
            return Networks.sparseCrossEntropy(x, y);
          }
          Networks.checkDistributions(x, y);
          return Networks.crossEntropy(x, y);
        });
  }

  /**
   * A loss for each logit, against a probability. Either may be broadcast to the other's shape, but
   * not both.
   */
  public static Tensor binaryCrossEntropy(Tensor logits, Tensor labels) {
    return Dispatch.roundedOnce(logits, labels, Networks::binaryCrossEntropy);
  }

  /** A table's row for each id. */
  public static Tensor embedding(Tensor table, Tensor ids) {
    return Ops.gather(table, ids);
  }
}
