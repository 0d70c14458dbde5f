package dev.pantograph.compiler.internal.plan;

import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Layout;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a group of fused tasks iterates over.
 *
 * @param dims the axes, all longer than 1
 * @param byRow whether the last axis is a <em>row</em> that is finished while it is in cache. Tasks
 *     without that axis then belong too, and run once for each row: this is how a reduction and its
 *     broadcast share a kernel.
 */
public record Space(List<Size> dims, boolean byRow) {
  public Space {
    dims = List.copyOf(dims);
  }

  /** Whether a layout has one dense element for each row, which the whole row sees. */
  static boolean isPerRow(Layout layout) {
    return layout.rank() > 0 && !layout.moves(-1) && layout.without(layout.rank() - 1).isDense();
  }

  /** The space that serves both, if there is one. */
  @Nullable Space unify(Space other) {
    if (dims.equals(other.dims)) {
      return byRow ? this : other;
    }
    return hasRowsOf(other) ? this : other.hasRowsOf(this) ? other : null;
  }

  private boolean hasRowsOf(Space other) {
    return byRow && !other.byRow && other.dims.equals(dims.subList(0, dims.size() - 1));
  }

  /** A task's layout over these axes. */
  Layout spread(Layout layout) {
    Layout own = layout.squeezed();
    return own.rank() == dims.size() ? own : own.repeated(own.rank(), dims.get(own.rank()));
  }
}
