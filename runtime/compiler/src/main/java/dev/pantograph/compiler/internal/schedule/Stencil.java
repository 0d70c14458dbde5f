package dev.pantograph.compiler.internal.schedule;

import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Line;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * The reads of a nest that lie at fixed distances from one another, as the cells of a filter do.
 * They can share one index, and have their distances in the code. That code then serves only those
 * sizes, so it is for nests whose indices would not fit the registers.
 */
final class Stencil {
  private static final int MIN_CELLS = 5;

  /** The warm-up of a loop needs arrays that are this much longer. */
  private static final int MAX_DISTANCE = 1 << 18;

  /** For each layout in a stencil, the one that comes first in memory. */
  private final Map<Layout, Layout> anchors = new HashMap<>();

  Stencil(Nest nest) {
    Map<List<Object>, List<Layout>> alike = new HashMap<>();
    for (Line.Read read : nest.lines(Line.Read.class)) {
      View view = read.view();
      if (view.lookups().isEmpty() && view.layout().offset().isKnown() && view.moves(-1)) {
        alike
            .computeIfAbsent(
                List.of(view.buffer(), view.layout().strides()), key -> new ArrayList<>())
            .add(view.layout());
      }
    }
    for (List<Layout> cells : alike.values()) {
      if (cells.size() >= MIN_CELLS) {
        cells.sort(Comparator.comparingLong(cell -> cell.offset().value()));
        cells.stream()
            .filter(cell -> distance(cells.get(0), cell) <= MAX_DISTANCE)
            .forEach(cell -> anchors.merge(cell, cells.get(0), Stencil::earlier));
      }
    }
  }

  private static Layout earlier(Layout a, Layout b) {
    return distance(a, b) >= 0 ? a : b;
  }

  private static long distance(Layout from, Layout to) {
    return to.offset().value() - from.offset().value();
  }

  /** Where a layout has a point, given a way to find that for any one layout. */
  Term address(Layout layout, Function<Layout, Term> alone) {
    Layout anchor = anchors.get(layout);
    return anchor == null
        ? alone.apply(layout)
        : alone.apply(anchor).add((int) distance(anchor, layout));
  }
}
