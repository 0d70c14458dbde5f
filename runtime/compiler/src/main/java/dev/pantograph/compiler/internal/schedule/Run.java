package dev.pantograph.compiler.internal.schedule;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.LaunchWriter;
import dev.pantograph.compiler.internal.nest.Line;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.ArrayBytes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Writes a nest's lines for a few neighbouring points of a row, which are one work item's
 * <em>lanes</em>. Memory that has them side by side is read or written in one access. A value is a
 * list with a term for each lane, or with one that they all share.
 *
 * @param first the coordinates of the first point
 * @param values those of the lines so far
 */
record Run(LaunchWriter code, List<Term> first, int length, Map<Term.Var, List<Term>> values) {
  /** The widest access that GPUs have. */
  private static final int BYTES = 16;

  private static final int MAX_LENGTH = 4;

  Run(LaunchWriter code, List<Term> first, int length) {
    this(code, first, length, new HashMap<>());
  }

  static int longest(DType dtype) {
    return Math.min(MAX_LENGTH, BYTES / ArrayBytes.width(dtype));
  }

  /** The length that the alignment of a nest's memory allows. It need not divide the rows. */
  static int lengthFor(Nest nest) {
    List<View> views =
        nest.lines().stream()
            .map(Line::view)
            .filter(view -> view != null && isContiguous(view))
            .toList();
    int length = views.stream().mapToInt(view -> longest(view.dtype())).min().orElse(1);
    return views.stream()
            .allMatch(
                view ->
                    isAligned(view.layout(), view.dims().size() - 1, length)
                        && view.lookups().stream()
                            .allMatch(lookup -> lookup.stride().value() % length == 0))
        ? length
        : 1;
  }

  /** The same, unless the rows would end in a shorter run. */
  static int lengthDividing(Nest nest) {
    int length = lengthFor(nest);
    return nest.columns().value() % length == 0 ? length : 1;
  }

  /** Whether each line of elements along an axis starts at a multiple of a length. */
  static boolean isAligned(Layout layout, int along, int length) {
    return layout.offset().value() % length == 0
        && IntStream.range(0, layout.rank())
            .allMatch(
                axis ->
                    axis == along
                        || layout.dims().get(axis).is(1)
                        || layout.stride(axis).value() % length == 0);
  }

  private static boolean isContiguous(View view) {
    return view.moves(-1) && !view.skips(-1);
  }

  /** With a term for each lane. */
  List<Term> spread(List<Term> value) {
    return value.size() == length ? value : Collections.nCopies(length, value.get(0));
  }

  /** What each lane makes of a term in the values of earlier lines. */
  List<Term> lanesOf(Term term) {
    return IntStream.range(0, length).mapToObj(lane -> point(lane).value(term)).toList();
  }

  /** For a fold or an accumulation it does nothing. */
  void write(Line line) {
    if (line instanceof Line.Read read && isContiguous(read.view())) {
      values.put(read.name(), code.loadRun(point(0).element(read.view()), length));
    } else if (line instanceof Line.Write write && isContiguous(write.view())) {
      code.storeRun(point(0).element(write.view()), lanesOf(write.value()));
    } else if (!(line instanceof Line.Fold || line instanceof Line.Accumulate)) {
      List<Term> value =
          IntStream.range(0, differs(line) ? length : 1)
              .mapToObj(lane -> point(lane).write(line))
              .toList();
      if (line.name() != null) {
        values.put(line.name(), value);
      }
    }
  }

  private boolean differs(Line line) {
    return line.layouts().stream().anyMatch(layout -> layout.moves(-1))
        || line.terms().stream()
            .flatMap(Term::parts)
            .anyMatch(
                part ->
                    part instanceof Term.Var name && requireNonNull(values.get(name)).size() > 1);
  }

  private Point point(int lane) {
    List<Term> coordinates = new ArrayList<>(first);
    coordinates.set(first.size() - 1, first.get(first.size() - 1).add(lane));
    return new Point(
        code,
        layout -> code.address(layout, coordinates),
        name -> spread(requireNonNull(values.get(name))).get(lane),
        null);
  }
}
