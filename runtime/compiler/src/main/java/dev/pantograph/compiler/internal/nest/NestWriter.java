package dev.pantograph.compiler.internal.nest;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Instruction;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Reduction;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** Builds a nest. Its views all have the nest's axes. */
public final class NestWriter {
  private final List<Size> dims;
  private final boolean byRow;
  private final List<Line> lines = new ArrayList<>();
  private final Map<Object, Term.Var> values = new HashMap<>();

  public NestWriter(List<Size> dims, boolean byRow) {
    this.dims = dims;
    this.byRow = byRow;
  }

  /** Combines the rows of a buffer of partial results. */
  public static Nest combine(View partials, Buffer output, Reduction kind) {
    NestWriter nest = new NestWriter(partials.dims(), false);
    nest.accumulate(
        View.of(output, Layout.dense(List.of(output.size())).repeated(0, partials.dims().get(0))),
        kind,
        nest.read(partials),
        false);
    return nest.finish();
  }

  /** Gives every element of a buffer the identity of a reduction. */
  public static Nest reset(Buffer buffer, Reduction kind) {
    NestWriter nest = new NestWriter(buffer.dims(), false);
    nest.write(View.whole(buffer), Term.of(kind.identity(buffer.dtype()), 0));
    return nest.finish();
  }

  private Term.Var define(Object key, DType dtype, Function<Term.Var, Line> line) {
    return values.computeIfAbsent(
        key,
        absent -> {
          Term.Var name = new Term.Var(lines.size(), dtype);
          lines.add(line.apply(name));
          return name;
        });
  }

  public Term read(View view) {
    return define(view, Array.loaded(view.dtype()), name -> new Line.Read(name, view));
  }

  public Term count(Layout layout) {
    return define(layout, DType.INT32, name -> new Line.Count(name, layout));
  }

  /** The value, with a line for each of its ops. */
  public Term let(Term value) {
    if (value.operands().isEmpty()) {
      return value;
    }
    List<Term> operands = new ArrayList<>(value.operands());
    operands.replaceAll(this::let);
    Term op = value.with(operands);
    Object key =
        op instanceof Term.Apply apply
            ? apply.op()
            : op instanceof Term.Machine machine ? machine.op() : null;
    return key == null
        ? op
        : define(List.of(key, op.operands()), op.dtype(), name -> new Line.Compute(name, op));
  }

  public Term fold(Reduction kind, Term value) {
    Term term = let(value);
    return define(List.of(kind, term), term.dtype(), name -> new Line.Fold(name, kind, term));
  }

  public void write(View view, Term value) {
    Term term = let(value);
    // Storing rounds too, so once is enough.
    if (term instanceof Term.Var name
        && lines.get(name.id()) instanceof Line.Compute line
        && line.value() instanceof Term.Machine machine
        && machine.op()
            == (view.dtype() == DType.FLOAT16
                ? Instruction.ROUND_FLOAT16
                : Instruction.ROUND_BFLOAT16)
        && Precision.isNarrow(view.dtype())) {
      term = machine.operands().get(0);
    }
    lines.add(new Line.Write(view, term));
  }

  public void accumulate(View view, Reduction kind, Term value, boolean perRow) {
    lines.add(new Line.Accumulate(view, kind, let(value), perRow));
  }

  public void refuse(Term test, Term detail, Failure failure) {
    lines.add(new Line.Refuse(let(test), let(detail), failure));
  }

  /**
   * Drops the lines that nothing needs, and merges the neighbouring axes that every layout steps
   * through evenly, so that loops are as long as can be.
   */
  public Nest finish() {
    Set<Term> needed = new HashSet<>();
    Deque<Line> kept = new ArrayDeque<>();
    for (int i = lines.size() - 1; i >= 0; i--) {
      Line line = lines.get(i);
      if (line.name() == null || needed.contains(line.name())) {
        kept.addFirst(line);
        for (Term term : line.terms()) {
          needed.add(term);
          needed.addAll(term.operands());
        }
      }
    }
    List<Layout> layouts = new ArrayList<>();
    kept.forEach(line -> layouts.addAll(line.layouts()));
    List<Size> merged = new ArrayList<>();
    List<Integer> innermost = new ArrayList<>();
    for (int axis = 0; axis < dims.size(); axis++) {
      int last = merged.size() - 1;
      if (dims.get(axis).is(1)) {
        continue;
      }
      if (last >= 0
          && !(byRow && axis == dims.size() - 1)
          && isEven(layouts, innermost.get(last), axis)) {
        merged.set(last, merged.get(last).times(dims.get(axis)));
        innermost.set(last, axis);
      } else {
        merged.add(dims.get(axis));
        innermost.add(axis);
      }
    }
    while (merged.size() < 2) {
      merged.add(0, Size.ONE);
    }
    List<Line> all = new ArrayList<>(kept);
    all.replaceAll(line -> line.map(layout -> over(merged, layout.select(innermost))));
    return new Nest(merged, byRow, all, null);
  }

  private boolean isEven(List<Layout> layouts, int outer, int inner) {
    for (Layout layout : layouts) {
      if (!layout.stride(outer).equals(layout.stride(inner).times(dims.get(inner)))) {
        return false;
      }
    }
    return true;
  }

  /** A lone row gets the stride that it would have among others, so that it shares their code. */
  private static Layout over(List<Size> dims, Layout layout) {
    List<Size> strides = new ArrayList<>(layout.strides());
    while (strides.size() < dims.size()) {
      strides.add(
          0, strides.isEmpty() ? Size.ZERO : strides.get(0).times(dims.get(dims.size() - 1)));
    }
    return new Layout(layout.offset(), dims, strides);
  }
}
