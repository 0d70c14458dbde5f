package dev.pantograph.compiler.internal.nest;

import dev.pantograph.compiler.internal.size.Size;
import java.util.List;

/**
 * Straight-line work for each point of some axes, in no particular order. A schedule gives it its
 * loops.
 *
 * @param dims at least two axes, of which the last two are the rows and the columns
 * @param byRow whether rows must be kept whole, since some lines are done once for each
 */
public record Nest(List<Size> dims, boolean byRow, List<Line> lines) {
  public Nest {
    dims = List.copyOf(dims);
    lines = List.copyOf(lines);
  }

  public Size rows() {
    return dims.get(dims.size() - 2);
  }

  public Size columns() {
    return dims.get(dims.size() - 1);
  }

  public Size points() {
    return Size.product(dims);
  }

  public <T extends Line> List<T> lines(Class<T> kind) {
    return lines.stream().filter(kind::isInstance).map(kind::cast).toList();
  }
}
