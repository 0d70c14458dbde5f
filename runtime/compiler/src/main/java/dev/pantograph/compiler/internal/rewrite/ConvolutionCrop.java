package dev.pantograph.compiler.internal.rewrite;

import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.op.Convolution;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The {@link Crop} of a convolution's response. */
final class ConvolutionCrop {
  private ConvolutionCrop() {}

  /** The cells of the image along one axis, and how the filter moves over those. */
  private record Sweep(Span cells, Convolution.Window window) {}

  static @Nullable Crop of(Convolution op, Node node, Box wanted) {
    Shape image = Crop.shapeOf(node.input(0));
    Shape filter = Crop.shapeOf(node.input(1));
    if (!filter.isFullyKnown() || !image.isKnown(1) || !image.isKnown(2)) {
      return null;
    }
    Sweep rows = sweep(op.rows(), image.dim(1), filter.dim(0), wanted.span(1));
    Sweep columns = sweep(op.columns(), image.dim(2), filter.dim(1), wanted.span(2));
    if (rows == null || columns == null) {
      return null;
    }
    Span channels = op.groups() == 1 ? wanted.span(3) : Span.whole(filter.dim(3));
    Convolution cropped = new Convolution(op.result(), rows.window, columns.window, op.groups());
    return new Crop(
        wanted.with(3, channels),
        List.of(
            new Box(List.of(wanted.span(0), rows.cells, columns.cells, Box.whole(image).span(3))),
            Box.whole(filter).with(3, channels)),
        in -> in.get(0).apply(cropped, in.get(1)));
  }

  /** Null if the wanted positions see nothing but padding. */
  private static @Nullable Sweep sweep(
      Convolution.Window window, long size, long filter, Span wanted) {
    Span starts =
        new Span(-window.padding(size, filter), window.stride(), Long.MAX_VALUE).select(wanted);
    long end = starts.last() + window.span(filter);
    long before = Math.max(0, -starts.first());
    long after = Math.max(0, end - size);
    if (filter == 1 && before + after == 0) {
      return new Sweep(starts, new Convolution.Window(1, 1, false, 0, 0));
    }
    long first = starts.first() + before;
    return end - after <= first
            || Math.max(starts.step(), Math.max(before, after)) > Integer.MAX_VALUE
        ? null
        : new Sweep(
            new Span(first, 1, end - after - first),
            new Convolution.Window(
                (int) starts.step(), window.dilation(), false, (int) before, (int) after));
  }
}
