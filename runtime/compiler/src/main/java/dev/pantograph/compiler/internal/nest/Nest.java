package dev.pantograph.compiler.internal.nest;

import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Straight-line work for each point of some axes, in no particular order. A schedule gives it its
 * loops.
 *
 * @param dims at least two axes, of which the last two are the rows and the columns
 * @param turns null for once
 * @param byRow whether rows must be kept whole, since some lines are done once for each
 */
public record Nest(List<Size> dims, boolean byRow, List<Line> lines, @Nullable Turns turns) {
  /**
   * How often all of the lines are done. They then read the elements that they write.
   *
   * @param count an int32
   */
  public record Turns(Buffer count, int most) {}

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

  public Nest repeated(Turns often) {
    return new Nest(dims, byRow, lines, often);
  }

  /** Whether a line reads what the next turn finds changed. */
  public boolean isState(Line line) {
    return turns != null
        && line instanceof Line.Read read
        && lines(Line.Write.class).stream()
            .anyMatch(write -> write.view().buffer() == read.view().buffer());
  }
}
