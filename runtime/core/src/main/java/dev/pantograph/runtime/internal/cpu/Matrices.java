package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.compiler.internal.size.SizeTable;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.runtime.internal.device.Frame;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/**
 * Where the matrices of a product's operand lie. All of them may be moved together, as they are for
 * each portion of a pipeline.
 */
final class Matrices {
  private final Axis batch;
  private final Axis rows;
  private final Axis columns;

  /** The sizes of the view's axes, then their strides. */
  private final int[] layout;

  private int base;

  /**
   * The rows run over the axes from {@code firstRow}, and the columns over those from {@code
   * firstColumn}.
   */
  private Matrices(int[] layout, int firstRow, int firstColumn) {
    int rank = layout.length / 2;
    int[] strides = Arrays.copyOfRange(layout, rank, 2 * rank);
    this.layout = layout;
    batch = new Axis(layout, strides, 0, firstRow);
    rows = new Axis(layout, strides, firstRow, firstColumn);
    columns = new Axis(layout, strides, firstColumn, rank);
  }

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

    Matrices in(Frame frame, int firstRow, int firstColumn) {
      int[] layout = new int[2 * rank];
      Arrays.setAll(layout, i -> (int) frame.size(positions[i]));
      Matrices matrices = new Matrices(layout, firstRow, firstColumn);
      move(matrices, frame);
      return matrices;
    }

    /** Moves matrices to where the view is now. False if it has changed in some other way too. */
    boolean move(Matrices matrices, Frame frame) {
      matrices.base = (int) frame.size(positions[2 * rank]);
      for (int i = 0; i < 2 * rank; i++) {
        if (matrices.layout[i] != frame.size(positions[i])) {
          return false;
        }
      }
      return true;
    }
  }

  int base() {
    return base;
  }

  Axis batch() {
    return batch;
  }

  Axis rows() {
    return rows;
  }

  Axis columns() {
    return columns;
  }

  int offset(int matrix) {
    return base + batch.offset(matrix);
  }
}
