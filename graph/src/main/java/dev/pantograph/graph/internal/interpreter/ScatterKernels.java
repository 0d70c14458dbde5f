package dev.pantograph.graph.internal.interpreter;

import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Segment;
import dev.pantograph.graph.internal.value.HostArray;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Ops that send each row to the place that its index names. */
final class ScatterKernels {
  private ScatterKernels() {}

  static void scatter(
      Scatter op, HostArray base, HostArray indices, HostArray updates, HostArray out) {
    for (long index : indices.toLongs()) {
      if (index < 0 || index >= base.shape().dim(0)) {
        throw Scatter.outOfRange(base.type(), index);
      }
    }
    System.arraycopy(base.storage(), 0, out.storage(), 0, out.size());
    if (op == Scatter.SCATTER_ADD) {
      combine(Reduction.SUM, updates, indices, out);
      return;
    }
    int width = LayoutKernels.strides(out.shape())[0];
    for (int row = 0; row < indices.size(); row++) {
      System.arraycopy(
          updates.storage(), row * width, out.storage(), (int) indices.getLong(row) * width, width);
    }
  }

  static void segment(Segment op, HostArray rows, HostArray ids, HostArray out) {
    for (long id : ids.toLongs()) {
      if (id >= out.shape().dim(0)) {
        throw Segment.outOfRange(id, out.shape().dim(0));
      }
    }
    HostArray start = LayoutKernels.broadcast(op.kind().identity(out.dtype()), out.shape());
    System.arraycopy(start.storage(), 0, out.storage(), 0, out.size());
    combine(op.kind(), rows, ids, out);
  }

  /** Each element takes in its updates in the order of the indices, and is rounded once. */
  private static void combine(Reduction kind, HostArray rows, HostArray indices, HostArray out) {
    int width = LayoutKernels.strides(out.shape())[0];
    IntStream.range(0, indices.size())
        .filter(row -> indices.getLong(row) >= 0)
        .boxed()
        .collect(Collectors.groupingBy(row -> (int) indices.getLong(row)))
        .forEach(
            (index, sources) -> {
              for (int column = 0; column < width; column++) {
                Total total = new Total(kind, out, index * width + column);
                for (int source : sources) {
                  total.add(rows, source * width + column);
                }
                total.store(out, index * width + column);
              }
            });
  }
}
