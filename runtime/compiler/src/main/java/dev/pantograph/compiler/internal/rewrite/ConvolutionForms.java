package dev.pantograph.compiler.internal.rewrite;

import static dev.pantograph.compiler.internal.shape.ShapeInference.hasKnownCells;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.build.Simplifier;
import dev.pantograph.graph.internal.formula.Convolutions;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Pad;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reduces every convolution to the two forms that are products of patches: a response or a filter,
 * of an image that needs no padding.
 */
public final class ConvolutionForms {
  private ConvolutionForms() {}

  /** A {@link Simplifier.Rule}, which takes one step at a time. */
  static @Nullable Expr reduce(Op op, List<Expr> inputs) {
    if (!(op instanceof Convolution convolution)
        || !inputs.stream()
            .limit(2)
            .allMatch(input -> hasKnownCells(input.shape()) && !Forms.isEmpty(input.shape()))) {
      return null;
    }
    Expr first = inputs.get(0);
    Expr second = inputs.get(1);
    Expr[] sizes = inputs.stream().skip(2).toArray(Expr[]::new);
    if (first.dtype() == DType.FLOAT16 || first.dtype() == DType.BFLOAT16) {
      return apply(convolution, first.cast(DType.FLOAT32), second.cast(DType.FLOAT32), sizes)
          .cast(first.dtype());
    }
    Shape result = ((TensorType) op.infer(Expr.operands(inputs)).get(0)).shape();
    if (!hasKnownCells(result)
        || Forms.isEmpty(result)
        || !(convolution.result() == Convolution.Result.FILTER ? result : second.shape())
            .isFullyKnown()) {
      return null;
    }
    if (convolution.result() == Convolution.Result.IMAGE) {
      return image(convolution, first, second, result);
    }
    Shape filter = convolution.result() == Convolution.Result.FILTER ? result : second.shape();
    if (isPadded(convolution.rows()) || isPadded(convolution.columns())) {
      return apply(
          new Convolution(
              convolution.result(),
              unpadded(convolution.rows()),
              unpadded(convolution.columns()),
              convolution.groups()),
          padded(convolution, first, filter),
          second,
          sizes);
    }
    boolean pointwise =
        convolution.result() == Convolution.Result.RESPONSE
            && convolution.groups() == 1
            && filter.dim(0)
                    * filter.dim(1)
                    * convolution.rows().stride()
                    * convolution.columns().stride()
                == 1;
    return pointwise
        ? first
            .reshape(-1, filter.dim(2))
            .apply(new MatMul(false, false), second.reshape(filter.dim(2), filter.dim(3)))
            .reshape(result.toArray())
        : null;
  }

  /** Whether a convolution is of one of the two forms. */
  public static boolean isPlain(Convolution op, DType dtype) {
    return op.result() != Convolution.Result.IMAGE
        && !isPadded(op.rows())
        && !isPadded(op.columns())
        && !Precision.isNarrow(dtype);
  }

  private static Expr apply(Convolution op, Expr first, Expr second, Expr[] sizes) {
    return sizes.length == 0 ? first.apply(op, second) : first.apply(op, second, sizes[0]);
  }

  private static boolean isPadded(Convolution.Window window) {
    return !window.equals(unpadded(window));
  }

  private static Convolution.Window unpadded(Convolution.Window window) {
    return new Convolution.Window(window.stride(), window.dilation(), false, 0, 0);
  }

  private static Expr padded(Convolution op, Expr image, Shape filter) {
    long[] before = new long[4];
    long[] after = new long[4];
    for (int axis = 1; axis <= 2; axis++) {
      Convolution.Window window = axis == 1 ? op.rows() : op.columns();
      long size = image.shape().dim(axis);
      long cells = filter.dim(axis - 1);
      before[axis] = window.padding(size, cells);
      after[axis] =
          Math.max(
              0,
              (window.positions(size, cells) - 1) * window.stride()
                  + window.span(cells)
                  - size
                  - before[axis]);
    }
    return (before[1] | before[2] | after[1] | after[2]) == 0
        ? image
        : image.apply(Pad.PAD, image.like(0), image.indices(before), image.indices(after));
  }

  /**
   * The image is itself a response: of the given one with its strides filled by zeros, to the
   * filter turned round.
   */
  private static Expr image(Convolution op, Expr response, Expr filter, Shape image) {
    Expr spaced = response;
    List<Convolution.Window> windows = new ArrayList<>();
    for (int axis = 1; axis <= 2; axis++) {
      Convolution.Window window = axis == 1 ? op.rows() : op.columns();
      long cells = filter.shape().dim(axis - 1);
      long padding = window.padding(image.dim(axis), cells);
      spaced = Convolutions.dilate(spaced, axis, window.stride());
      long before = window.span(cells) - 1 - padding;
      long after = image.dim(axis) - spaced.shape().dim(axis) + padding;
      if (before < 0 || after < 0) {
        spaced =
            Layouts.pad(spaced, axis, spaced.index(before), spaced.index(after), spaced.like(0));
        before = after = 0;
      }
      windows.add(
          new Convolution.Window(
              1, window.dilation(), false, Math.toIntExact(before), Math.toIntExact(after)));
    }
    long[] dims = filter.shape().toArray();
    long each = dims[3] / op.groups();
    Expr turned =
        Layouts.transpose(
                Layouts.reverse(filter, 0, 1).reshape(dims[0], dims[1], dims[2], op.groups(), each),
                0,
                1,
                4,
                3,
                2)
            .reshape(dims[0], dims[1], each, image.dim(3));
    return spaced.apply(
        new Convolution(Convolution.Result.RESPONSE, windows.get(0), windows.get(1), op.groups()),
        turned);
  }
}
