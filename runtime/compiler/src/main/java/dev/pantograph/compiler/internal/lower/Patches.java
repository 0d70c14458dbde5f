package dev.pantograph.compiler.internal.lower;

import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.graph.internal.op.Convolution;
import java.util.List;

/**
 * What a filter sees of an unpadded image at each of its positions. It is only a layout, so no
 * patch is ever stored.
 *
 * @param layout over the axes {@code [group, batch, row, column, filter row, filter column,
 *     channel]}
 */
record Patches(Layout layout) {
  /** Only the batch may be unknown. */
  static Patches of(Convolution op, Layout image, List<Size> filter) {
    Size channels = filter.get(2);
    return new Patches(
        new Layout(
            image.offset(),
            List.of(
                Size.of(op.groups()),
                image.dims().get(0),
                Size.of(op.rows().positions(image.dims().get(1).value(), filter.get(0).value())),
                Size.of(op.columns().positions(image.dims().get(2).value(), filter.get(1).value())),
                filter.get(0),
                filter.get(1),
                channels),
            List.of(
                channels.times(image.stride(3)),
                image.stride(0),
                image.stride(1).times(op.rows().stride()),
                image.stride(2).times(op.columns().stride()),
                image.stride(1).times(op.rows().dilation()),
                image.stride(2).times(op.columns().dilation()),
                image.stride(3))));
  }

  /** For each group, a matrix with a column for each patch. */
  Layout transposed() {
    return layout.select(List.of(0, 4, 5, 6, 1, 2, 3));
  }

  /** What one cell of a depthwise filter sees, as {@code [batch, row, column, group]}. */
  Layout tap(int row, int column) {
    return layout
        .stepped(4, Size.of(row), 1, Size.ONE)
        .stepped(5, Size.of(column), 1, Size.ONE)
        .select(List.of(1, 2, 3, 0));
  }
}
