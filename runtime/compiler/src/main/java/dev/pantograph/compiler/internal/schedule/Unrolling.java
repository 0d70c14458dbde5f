package dev.pantograph.compiler.internal.schedule;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.nest.LaunchWriter;
import dev.pantograph.compiler.internal.nest.Line;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.graph.internal.op.Reduction;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A nest of a few points as straight-line code. Within a loop that is one kernel, its arrays can
 * then become variables.
 */
final class Unrolling {
  /** More points are faster in vectors. */
  static final int MAX_POINTS = 16;

  private static final int MAX_INSTRUCTIONS = 320;

  private final Nest nest;
  private final @Nullable VectorRules rules;
  private final Extents extents;
  private final LaunchWriter code = new LaunchWriter();

  /** Each variable's value at each point. */
  private final Map<Term.Var, Term[]> values = new HashMap<>();

  private Unrolling(Nest nest, @Nullable VectorRules rules) {
    this.nest = nest;
    this.rules = rules;
    this.extents = new Extents(nest);
  }

  /**
   * Null if the code would be long, or a size is not known. {@code rules} are those of a {@link
   * Point}.
   */
  static @Nullable Launch schedule(Nest nest, @Nullable VectorRules rules) {
    if (!nest.points().isAtMost(MAX_POINTS)
        || !nest.lines().stream()
            .flatMap(line -> line.layouts().stream())
            .allMatch(layout -> layout.strides().stream().allMatch(Size::isKnown))) {
      return null;
    }
    Size work =
        nest.points()
            .times(
                nest.lines().stream()
                    .mapToInt(
                        line ->
                            line instanceof Line.Compute compute && rules != null
                                ? rules.cost(compute.value())
                                : 1)
                    .sum());
    Unrolling unrolling = new Unrolling(nest, rules);
    if (!work.isAtMost(MAX_INSTRUCTIONS)) {
      return null;
    }
    nest.lines().forEach(unrolling::write);
    return unrolling.code.finish(Size.ONE, work);
  }

  /** Without its offset. */
  private static int position(Layout layout, int point) {
    long position = 0;
    long rest = point;
    for (int axis = layout.rank() - 1; axis >= 0; rest /= layout.dims().get(axis--).value()) {
      position += rest % layout.dims().get(axis).value() * layout.stride(axis).value();
    }
    return (int) position;
  }

  private Point at(int point) {
    return new Point(
        code,
        layout -> code.address(layout, List.of()).add(position(layout, point)),
        name -> requireNonNull(values.get(name))[point],
        rules);
  }

  private void write(Line line) {
    Term[] results = new Term[(int) nest.points().value()];
    int columns = (int) nest.columns().value();
    int alike =
        extents.of(line) == Extents.Extent.UNIFORM
            ? results.length
            : extents.isPerRow(line) ? columns : 1;
    for (int point = 0; point < results.length; point += alike) {
      Arrays.fill(results, point, point + alike, at(point).write(line));
    }
    if (line instanceof Line.Fold fold) {
      for (int first = 0; first < results.length; first += columns) {
        Arrays.fill(
            results,
            first,
            first + columns,
            total(fold.kind(), Arrays.asList(results).subList(first, first + columns)));
      }
    } else if (line instanceof Line.Accumulate total) {
      IntStream.range(0, results.length)
          .filter(point -> point % alike == 0)
          .boxed()
          .collect(
              Collectors.groupingBy(
                  point -> position(total.view().layout(), point),
                  TreeMap::new,
                  Collectors.toList()))
          .values()
          .forEach(
              points ->
                  code.store(
                      at(points.get(0)).element(total.view()),
                      total(total.kind(), points.stream().map(point -> results[point]).toList())));
    }
    if (line.name() != null) {
      values.put(line.name(), results);
    }
  }

  private Term total(Reduction kind, List<Term> terms) {
    return code.let(
        terms.stream()
            .reduce(
                Term.of(kind.identity(terms.get(0).dtype()), 0),
                (total, next) -> total.apply(kind.combiner(), next)));
  }
}
