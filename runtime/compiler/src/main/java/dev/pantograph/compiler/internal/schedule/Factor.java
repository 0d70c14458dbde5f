package dev.pantograph.compiler.internal.schedule;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.LaunchWriter;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Layout;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * An operand of a product on a GPU. Its <em>outer</em> axis is the result's rows for the left one,
 * and its columns for the right one. That, the batch and the inner axis may each run over several
 * axes of a layout, as they do for a convolution's patches.
 *
 * @param sources where its elements come from, for each of the sibling products or for them all
 */
record Factor(List<Inlay> sources, Layout batch, Layout outer, Layout inner) {
  static Factor of(
      List<Inlay> sources,
      Layout layout,
      List<Integer> batch,
      List<Integer> outer,
      List<Integer> inner) {
    Layout relative = new Layout(Size.ZERO, layout.dims(), layout.strides());
    return new Factor(
        sources,
        layout.select(batch).merged(),
        relative.select(outer).merged(),
        relative.select(inner).merged());
  }

  static Term address(LaunchWriter code, Layout layout, Term index) {
    return code.address(layout, code.unravel(code.let(index), code.sizes(layout.dims())));
  }

  /** Whether neighbouring work items should load along the outer axis. */
  boolean liesAlongOuter() {
    return outer.stride(-1).is(1) && !inner.stride(-1).is(1);
  }

  /** How many elements can be loaded at once. */
  int runLength(int most) {
    Layout along = liesAlongOuter() ? outer : inner;
    int length = Math.min(most, sources.stream().mapToInt(Inlay::runLength).min().orElseThrow());
    return along.stride(-1).is(1)
            && along.dims().get(along.rank() - 1).value() % length == 0
            && Run.isAligned(along, along.rank() - 1, length)
            && Run.isAligned(liesAlongOuter() ? inner : outer, -1, length)
            && Run.isAligned(batch, -1, length)
        ? length
        : 1;
  }

  /** See {@link Inlay#fetch}. */
  Supplier<List<Term>> fetch(LaunchWriter code, Term member, Term position, int length) {
    if (sources.size() == 1) {
      return sources.get(0).fetch(code, position, length);
    }
    Term zero = Term.of(Array.loaded(sources.get(0).link().dtype()), 0);
    List<Term.Var> lanes = Stream.generate(() -> code.variable(zero)).limit(length).toList();
    Term at = code.let(position);
    for (int i = 0; i < sources.size(); i++) {
      Inlay source = sources.get(i);
      code.when(
          member.eq(Term.of(i)),
          () -> {
            List<Term> loaded = source.fetch(code, at, length).get();
            IntStream.range(0, length)
                .forEach(lane -> code.assign(lanes.get(lane), loaded.get(lane)));
          });
    }
    return () -> List.copyOf(lanes);
  }
}
