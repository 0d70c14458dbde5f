package dev.pantograph.compiler.internal.lower;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.KernelWriter;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.NestWriter;
import dev.pantograph.compiler.internal.nest.Walk;
import dev.pantograph.compiler.internal.plan.Work;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Segment;
import dev.pantograph.graph.internal.op.Unary;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Scatters and segment ops. The indices are sorted, and whoever finds the first of a run of equal
 * ones applies all of that row's updates, in their order. So nothing is atomic, and every call
 * gives the same bits.
 */
record Scatters(Tasks tasks) {
  private static final int ROW_COST = 32;
  private static final int ELEMENT_COST = 8;

  View scatter(Scatter op, View base, View indices, View updates) {
    View rows =
        new Gathers(tasks)
            .checked(
                indices,
                0,
                base.dims().get(0).plus(-1),
                (index, sizes) -> Scatter.outOfRange(Gathers.typeOf(base, sizes), index));
    Reduction kind = op == Scatter.SCATTER_ADD ? Reduction.SUM : null;
    View apart = updates.buffers().contains(base.buffer()) ? tasks.copy(updates) : updates;
    return rows.dims().get(0).is(1)
        ? single(Tasks.nameOf(op), kind, base, rows, apart)
        : grouped(Tasks.nameOf(op), kind, base, rows, apart);
  }

  View segment(Segment op, View updates, View ids, List<Size> dims) {
    Size count = dims.get(0);
    View rows =
        new Gathers(tasks)
            .checked(
                ids,
                -1,
                count.plus(-1),
                (id, sizes) -> Segment.outOfRange(id, sizes.applyAsLong(count)));
    Term identity = Term.of(op.kind().identity(updates.dtype()), 0);
    return grouped(
        Tasks.nameOf(op),
        op.kind(),
        tasks.map("fill", updates.dtype(), dims, List.of(), (nest, operands) -> identity),
        rows,
        updates);
  }

  /** One row needs no sorting. */
  private View single(String name, @Nullable Reduction kind, View base, View index, View update) {
    Buffer output = tasks.buffer(base.dtype(), base.dims());
    View whole = View.whole(output);
    View row =
        whole
            .sliced(0, Size.ZERO, Size.ONE)
            .lookingUp(
                tasks.reshaped(index, List.of()).broadcastTo(update.dims()),
                whole.layout().stride(0));
    NestWriter nest = new NestWriter(update.dims(), false);
    nest.write(row, kind == null ? nest.read(update) : nest.read(row).add(nest.read(update)));
    return tasks.add(
        name,
        new Work.Update(new Work.Nested(nest.finish())),
        List.of(tasks.whole(base), index, update),
        output);
  }

  /**
   * @param kind null if the last update replaces the row
   */
  private View grouped(String name, @Nullable Reduction kind, View base, View indices, View given) {
    Size count = indices.layout().size();
    Size width = Size.product(base.dims().subList(1, base.dims().size()));
    View rows = tasks.whole(tasks.reshaped(indices, List.of(count)));
    View order =
        tasks.add(
            "sort", new Work.Sort(), List.of(rows), tasks.buffer(DType.INT32, List.of(count)));
    View updates = tasks.whole(given);
    Buffer output = tasks.buffer(base.dtype(), base.dims());
    Walk walk =
        new Walk(
            count,
            width,
            count.times(width.times(ELEMENT_COST).plus(ROW_COST)),
            (code, line, walker) -> {
              Array positions = code.array(order.buffer());
              UnaryOperator<Term> rowAt =
                  place -> code.array(rows.buffer()).at(positions.at(place));
              Term last = code.size(count.plus(-1));
              Term run = code.size(width);
              Term row = code.let(rowAt.apply(line));
              Runnable applyAll =
                  () -> {
                    Term.Var end = code.variable(line.add(1));
                    code.repeat(
                        false,
                        () -> end.apply(Compare.LE, last).and(rowAt.apply(end.min(last)).eq(row)),
                        () -> code.assign(end, end.add(1)));
                    walker.advance(
                        kind == null ? end.add(-1) : line,
                        end,
                        new Combination(
                            tasks.arithmetic,
                            code,
                            kind,
                            lane -> code.array(output).at(row.mul(run).add(lane)),
                            (place, lane) ->
                                code.array(updates.buffer())
                                    .at(positions.at(place).mul(run).add(lane))));
                  };
              code.when(
                  line.eq(Term.of(0))
                      .or(rowAt.apply(line.add(-1).max(Term.of(0))).apply(Compare.NE, row)),
                  () -> code.when(row.apply(Compare.GE, Term.of(0)), applyAll));
            });
    return tasks.add(
        name,
        new Work.Update(new Work.Walking(walk)),
        List.of(tasks.whole(base), rows, order, updates),
        output);
  }

  /**
   * How an element takes in its updates. A sum of floats is Kahan's, whose error does not grow with
   * the number of terms.
   */
  private record Combination(
      Arithmetic arithmetic,
      KernelWriter code,
      @Nullable Reduction kind,
      Function<Term, Term.Load> element,
      BinaryOperator<Term> update)
      implements Walk.Steps {
    @Override
    public List<Term> start(Term lane) {
      Term first = element.apply(lane);
      return kind == null
          ? List.of()
          : kind == Reduction.SUM && first.dtype().isFloating()
              ? List.of(first, first.like(0))
              : List.of(first);
    }

    @Override
    public List<Term> step(List<Term> state, Term position, Term lane) {
      Term next = update.apply(position, lane);
      if (kind == null) {
        code.store(element.apply(lane), next);
        return List.of();
      }
      Term total = code.let(state.get(0));
      if (state.size() == 1) {
        return List.of(
            arithmetic.binary(
                kind.combiner(), element.apply(lane).array().stored(), total, code.let(next)));
      }
      Term term = code.let(next.sub(state.get(1)));
      Term sum = code.let(total.add(term));
      Term excess = code.let(sum.sub(total).sub(term));
      return List.of(
          sum,
          excess
              .apply(Unary.ABS)
              .lt(sum.like(Double.POSITIVE_INFINITY))
              .select(excess, sum.like(0)));
    }

    @Override
    public void finish(List<Term> state, Term lane) {
      if (kind != null) {
        code.store(element.apply(lane), state.get(0));
      }
    }
  }
}
