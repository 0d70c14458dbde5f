package dev.pantograph.compiler.internal.schedule;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Line;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.view.Layout;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/** How often the value of each line of a nest differs. */
final class Extents {
  enum Extent {
    UNIFORM,
    ROW,
    POINT
  }

  private final boolean byRow;
  private final Map<Term, Line> definitions = new HashMap<>();
  private final IdentityHashMap<Line, Extent> extents = new IdentityHashMap<>();

  Extents(Nest nest) {
    byRow = nest.byRow();
    for (Line line : nest.lines()) {
      extents.put(line, infer(line));
      if (line.name() != null) {
        definitions.put(line.name(), line);
      }
    }
  }

  private Extent infer(Line line) {
    if (line instanceof Line.Fold) {
      return Extent.ROW;
    }
    if (line instanceof Line.Accumulate total) {
      return total.perRow() ? Extent.ROW : Extent.POINT;
    }
    Extent extent =
        line instanceof Line.Write ? (byRow ? Extent.ROW : Extent.POINT) : Extent.UNIFORM;
    for (Layout layout : line.layouts()) {
      extent =
          wider(
              extent,
              layout.isUniform()
                  ? Extent.UNIFORM
                  : byRow && !layout.moves(-1) ? Extent.ROW : Extent.POINT);
    }
    for (Line source : sources(line)) {
      extent = wider(extent, of(source));
    }
    return extent;
  }

  private static Extent wider(Extent a, Extent b) {
    return a.compareTo(b) > 0 ? a : b;
  }

  Extent of(Line line) {
    return requireNonNull(extents.get(line));
  }

  /** Whether a line is done once for each row. A fold is done at each point. */
  boolean isPerRow(Line line) {
    return of(line) == Extent.ROW && !(line instanceof Line.Fold);
  }

  Line definition(Term.Var name) {
    return requireNonNull(definitions.get(name));
  }

  /** The lines whose values a line uses. */
  List<Line> sources(Line line) {
    List<Line> sources = new ArrayList<>();
    for (Term term : line.terms()) {
      for (Term part : term.operands().isEmpty() ? List.of(term) : term.operands()) {
        if (part instanceof Term.Var name) {
          sources.add(definition(name));
        }
      }
    }
    return sources;
  }
}
