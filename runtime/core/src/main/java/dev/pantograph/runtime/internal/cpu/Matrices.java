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

  /** The sizes of the view's axes, then their strides, and last its offset. */
  private final int[] layout;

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

  private Matrices(int[] layout, Axis batch, Axis rows, Axis columns) {
    this.layout = layout;
    this.batch = batch;
    this.rows = rows;
    this.columns = columns;
  }

  /** They move when these do. */
  Matrices transposed() {
    return new Matrices(layout, batch, columns, rows);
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
      int[] layout = new int[positions.length];
      Arrays.setAll(layout, i -> (int) frame.size(positions[i]));
      return new Matrices(layout, firstRow, firstColumn);
    }

    /** Moves matrices to where the view is now. False if it has changed in some other way too. */
    boolean move(Matrices matrices, Frame frame) {
      matrices.layout[2 * rank] = (int) frame.size(positions[2 * rank]);
      for (int i = 0; i < 2 * rank; i++) {
        if (matrices.layout[i] != frame.size(positions[i])) {
          return false;
        }
      }
      return true;
    }
  }

  int base() {
    return layout[layout.length - 1];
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
    return base() + batch.offset(matrix);
  }
}
