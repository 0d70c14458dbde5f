package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Segment;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.lower.Scatters;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Scatter} or a {@link Segment}. A scatter whose result is the storage of its base works
 * in place. Every index is checked before anything is written.
 */
final class Scatterer implements IndexedOp {
  private final TensorType indices;
  private final int length;
  private final int size;
  private final Launcher kernel;

  /** What each element of a segment op starts as; null for a scatter. */
  private final @Nullable HostArray identity;

  Scatterer(Op op, TensorType indices, TensorType result, WorkerPool pool) {
    this.indices = indices;
    length = (int) result.shape().dim(0);
    size = HostArray.sizeOf(result);
    Reduction kind =
        op instanceof Segment segment
            ? segment.kind()
            : op == Scatter.SCATTER_ADD ? Reduction.SUM : null;
    identity = op instanceof Segment segment ? segment.kind().identity(result.dtype()) : null;
    kernel =
        Launcher.of(
            Scatters.scatter(kind, result.dtype(), HostArray.sizeOf(indices), size / length), pool);
  }

  @Override
  public boolean run(Object[] arrays) {
    RowGroups groups = RowGroups.of(HostArray.wrap(indices, arrays[1]), length, identity != null);
    if (groups == null) {
      return false;
    }
    Object out = arrays[3];
    if (identity != null) {
      Partials.fill(identity.storage(), out, 0, size);
    } else if (out != arrays[0]) {
      System.arraycopy(arrays[0], 0, out, 0, size);
    }
    Object updates = arrays[identity != null ? 0 : 2];
    return kernel.run(
        new Object[] {updates, groups.positions(), groups.starts(), groups.rows(), out},
        groups.count());
  }
}
