package dev.pantograph.compiler.internal.nest;

import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.internal.op.Reduction;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * One step of what a {@link Nest} does at each point. Terms use the variables of earlier lines, and
 * load nothing.
 */
public sealed interface Line {
  /** The variable that it gives a value to, if any. */
  default Term.@Nullable Var name() {
    return null;
  }

  default List<Term> terms() {
    return List.of();
  }

  /** The memory that it reads or writes, if any. */
  default @Nullable View view() {
    return null;
  }

  default List<Layout> layouts() {
    View view = view();
    return view == null ? List.of() : view.layouts();
  }

  /** With the same change to each of its layouts. */
  default Line map(UnaryOperator<Layout> change) {
    return this;
  }

  /** Loads the point's element. */
  record Read(Term.Var name, View view) implements Line {
    @Override
    public Line map(UnaryOperator<Layout> change) {
      return new Read(name, view.map(change));
    }
  }

  /** The int32 at which a layout has the point. */
  record Count(Term.Var name, Layout layout) implements Line {
    @Override
    public List<Layout> layouts() {
      return List.of(layout);
    }

    @Override
    public Line map(UnaryOperator<Layout> change) {
      return new Count(name, change.apply(layout));
    }
  }

  /** One op. */
  record Compute(Term.Var name, Term value) implements Line {
    @Override
    public List<Term> terms() {
      return List.of(value);
    }
  }

  /** Combines the values of the point's whole row. */
  record Fold(Term.Var name, Reduction kind, Term value) implements Line {
    @Override
    public List<Term> terms() {
      return List.of(value);
    }
  }

  /** Stores the point's element, or its row's if the view does not move along rows. */
  record Write(View view, Term value) implements Line {
    @Override
    public List<Term> terms() {
      return List.of(value);
    }

    @Override
    public Line map(UnaryOperator<Layout> change) {
      return new Write(view.map(change), value);
    }
  }

  /**
   * Gives each element of a whole buffer the combination of the values of all points that see it.
   *
   * @param perRow whether each row counts once, rather than each of its points
   */
  record Accumulate(View view, Reduction kind, Term value, boolean perRow) implements Line {
    @Override
    public List<Term> terms() {
      return List.of(value);
    }

    @Override
    public Line map(UnaryOperator<Layout> change) {
      return new Accumulate(view.map(change), kind, value, perRow);
    }
  }

  /** Fails if a test holds. Later lines must be safe even so. */
  record Refuse(Term test, Term detail, Failure failure) implements Line {
    @Override
    public List<Term> terms() {
      return List.of(test, detail);
    }
  }
}
