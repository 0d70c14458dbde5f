package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.compiler.internal.size.SizeTable;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.runtime.internal.device.Frame;
import java.util.List;
import java.util.stream.Stream;

/** Where the matrices of a product's operand lie. */
record Matrices(int base, Axis batch, Axis rows, Axis columns) {
  /** A view whose sizes are in a plan's table. */
  static final class Operand {
    final int buffer;
    final int rank;
    private final int[] positions;

    Operand(View view, SizeTable table) {
      Layout layout = view.layout();
      buffer = view.buffer().id();
      rank = layout.rank();
      positions =
          Stream.of(layout.dims(), layout.strides(), List.of(layout.offset()))
              .flatMap(List::stream)
              .mapToInt(table::positionOf)
              .toArray();
    }

    /**
     * The rows run over the axes from {@code firstRow}, and the columns over those from {@code
     * firstColumn}.
     */
    Matrices in(Frame frame, int firstRow, int firstColumn) {
      int[] dims = new int[rank];
      int[] strides = new int[rank];
      for (int axis = 0; axis < rank; axis++) {
        dims[axis] = (int) frame.size(positions[axis]);
        strides[axis] = (int) frame.size(positions[rank + axis]);
      }
      return new Matrices(
          (int) frame.size(positions[2 * rank]),
          new Axis(dims, strides, 0, firstRow),
          new Axis(dims, strides, firstRow, firstColumn),
          new Axis(dims, strides, firstColumn, rank));
    }
  }

  int offset(int matrix) {
    return base + batch.offset(matrix);
  }
}
