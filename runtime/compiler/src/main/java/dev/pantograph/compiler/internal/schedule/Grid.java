package dev.pantograph.compiler.internal.schedule;

import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.LaunchWriter;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.size.Size;
import java.util.Iterator;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * A nest's {@link Run runs} as a table. The axes that are reduced make its columns, and the others
 * its rows.
 */
record Grid(Nest nest, int runLength, IntPredicate reduced) {
  /** With fewer points, a kernel that takes runs would not repay its building. */
  private static final int MIN_POINTS = 256;

  /** In whole runs. */
  static Grid of(Nest nest, IntPredicate reduced) {
    return new Grid(nest, isSmall(nest) ? 1 : Run.lengthDividing(nest), reduced);
  }

  /** With no columns. The last run of each of the nest's rows may be cut short. */
  static Grid ofPoints(Nest nest) {
    return nest.columns().isAtMost(MIN_POINTS - 1)
        ? of(nest, axis -> false)
        : new Grid(nest, Run.lengthFor(nest), axis -> false);
  }

  private static boolean isSmall(Nest nest) {
    return nest.points().isAtMost(MIN_POINTS - 1);
  }

  private int lastAxis() {
    return nest.dims().size() - 1;
  }

  boolean reducesRuns() {
    return reduced.test(lastAxis());
  }

  private List<Size> dims(IntPredicate axes) {
    return IntStream.range(0, nest.dims().size())
        .filter(axes)
        .mapToObj(
            axis -> nest.dims().get(axis).partsOf(Size.of(axis == lastAxis() ? runLength : 1)))
        .toList();
  }

  long rows() {
    return Size.product(dims(reduced.negate())).value();
  }

  long columns() {
    return Size.product(dims(reduced)).value();
  }

  /** The coordinates of a run's first point. */
  List<Term> coordinates(LaunchWriter code, Term row, Term column) {
    Iterator<Term> kept = code.unravel(row, code.sizes(dims(reduced.negate()))).iterator();
    Iterator<Term> along = code.unravel(column, code.sizes(dims(reduced))).iterator();
    return IntStream.range(0, nest.dims().size())
        .mapToObj(
            axis ->
                code.let(
                    (reduced.test(axis) ? along : kept)
                        .next()
                        .mul(Term.of(axis == lastAxis() ? runLength : 1))))
        .toList();
  }
}
