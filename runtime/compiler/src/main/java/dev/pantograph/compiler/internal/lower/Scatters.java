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
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Segment;
import dev.pantograph.graph.internal.op.Unary;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Scatters and segment ops. Each element takes its updates in their order, from one thread or work
 * item, or from one for each part of a {@link Division}. So nothing is atomic, and every call gives
 * the same bits.
 *
 * <p>Each thread owns some of the rows, and applies one of their updates after another. A GPU has
 * too many work items for that, and a long sum needs more precision than its row has. Those sort
 * the indices, and whoever finds the first of a run of equal ones applies all of that row's
 * updates.
 */
record Scatters(Tasks tasks) {
  private static final int ROW_COST = 32;
  private static final int ELEMENT_COST = 8;

  /** The most terms that are added to a float32 with no compensation for their rounding. */
  private static final int MAX_PLAIN_TERMS = 1024;

  /** Rows share so many counters, which tell whether any of them may get more terms than that. */
  private static final int COUNTERS = 1 << 13;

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
        : several(Tasks.nameOf(op), kind, base, rows, apart, 1);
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
    int parts = Division.partsFor(tasks.target, updates, rows.layout().size(), count);
    List<Size> stacked = new ArrayList<>(dims);
    stacked.set(0, count.times(parts));
    View totals =
        several(
            Tasks.nameOf(op),
            op.kind(),
            filled(updates.dtype(), stacked, identity),
            rows,
            updates,
            parts);
    if (parts == 1) {
      return totals;
    }
    Size size = Size.product(dims);
    View flat = tasks.reshaped(totals, List.of(size.times(parts)));
    View merged =
        IntStream.range(0, parts)
            .mapToObj(part -> flat.sliced(0, size.times(part), size))
            .reduce((a, b) -> tasks.apply(op.kind().combiner(), a, b))
            .orElseThrow();
    return tasks.reshaped(merged, dims);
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

  private View filled(DType dtype, List<Size> dims, Term value) {
    return tasks.map("fill", dtype, dims, List.of(), (nest, operands) -> value);
  }

  /**
   * @param kind null if the last update replaces the row
   * @param parts how many copies of the rows {@code start} has, one for each part of the updates
   */
  private View several(
      String name, @Nullable Reduction kind, View start, View indices, View given, int parts) {
    Size count = indices.layout().size();
    View base = tasks.whole(start);
    View rows = tasks.whole(tasks.reshaped(indices, List.of(count)));
    View updates = tasks.whole(given);
    if (tasks.target.hasWorkGroups()
        || (kind == Reduction.SUM && Precision.isNarrow(base.dtype()))) {
      return sorted(name, kind, base, rows, updates);
    }
    if (kind != Reduction.SUM || base.dtype() != DType.FLOAT32 || count.isAtMost(MAX_PLAIN_TERMS)) {
      return inTurn(name, kind, base, rows, updates, parts);
    }
    return tasks.choose(
        isSpreadOut(rows),
        List.of(base, rows, updates),
        inner -> new Scatters(inner).inTurn(name, kind, base, rows, updates, parts),
        inner -> new Scatters(inner).sorted(name, kind, base, rows, updates));
  }

  /** A boolean that holds only if no row is named too often for a plain sum. */
  private View isSpreadOut(View rows) {
    Buffer counters = tasks.buffer(DType.INT32, Size.listOf(COUNTERS));
    Walk walk =
        new Walk(
            Size.ONE,
            Size.ONE,
            rows.layout().size(),
            (code, line, walker) ->
                code.forEach(
                    code.size(rows.layout().size()),
                    position -> {
                      Term.Load counter =
                          code.array(counters)
                              .at(
                                  code.let(
                                      code.array(rows.buffer())
                                          .at(position)
                                          .and(Term.of(COUNTERS - 1))));
                      code.store(counter, counter.add(1));
                    }));
    View counts =
        tasks.add(
            "count",
            new Work.Update(new Work.Walking(walk)),
            List.of(filled(DType.INT32, counters.dims(), Term.of(0)), rows),
            counters);
    return tasks.map(
        "le",
        DType.BOOL,
        List.of(),
        List.of(tasks.reduce(Reduction.MAX, counts, List.of(0), List.of())),
        (nest, operands) -> operands.get(0).apply(Compare.LE, Term.of(MAX_PLAIN_TERMS)));
  }

  private View inTurn(
      String name, @Nullable Reduction kind, View base, View rows, View updates, int parts) {
    Size count = rows.layout().size();
    Size width = Size.product(base.dims().subList(1, base.dims().size()));
    Division division = Division.of(count, width, parts, tasks.target.threads());
    View shares =
        division.owners() == 1 && tasks.ranges.of(rows).least() >= 0
            ? null
            : division.shares(tasks, rows);
    Buffer output = tasks.buffer(base.dtype(), base.dims());
    Walk walk =
        new Walk(
            division.lines(),
            width,
            count.times(width),
            (code, line, walker) -> {
              Term run = code.size(width);
              Term part = division.part(code, line);
              Term copy = division.start(code, part, base.layout().size());
              Function<UnaryOperator<Term>, Walk.Steps> steps =
                  positionAt ->
                      (state, place, lane) -> {
                        Term position = code.let(positionAt.apply(place));
                        Term row = code.let(code.array(rows.buffer()).at(position));
                        Term.Load element = code.array(output).at(copy.add(row.mul(run)).add(lane));
                        Term update =
                            code.let(code.array(updates.buffer()).at(position.mul(run).add(lane)));
                        code.store(
                            element,
                            kind == null
                                ? update
                                : tasks.arithmetic.binary(
                                    kind.combiner(), base.dtype(), code.let(element), update));
                        return List.of();
                      };
              if (shares == null) {
                walker.advance(
                    division.first(code, part),
                    division.end(code, part),
                    steps.apply(place -> place));
              } else {
                Array lists = code.array(shares.buffer());
                Term first = code.let(line.mul(code.size(division.longest().plus(1))).add(1));
                Term end = code.let(lists.at(first.add(-1)));
                code.when(first.lt(end), () -> walker.advance(first, end, steps.apply(lists::at)));
              }
            });
    return tasks.add(
        name,
        new Work.Update(new Work.Walking(walk)),
        Stream.concat(Stream.of(base, rows, updates), Stream.ofNullable(shares)).toList(),
        output);
  }

  private View sorted(String name, @Nullable Reduction kind, View base, View rows, View updates) {
    Size count = rows.layout().size();
    Size width = Size.product(base.dims().subList(1, base.dims().size()));
    View order =
        tasks.add(
            "sort", new Work.Sort(), List.of(rows), tasks.buffer(DType.INT32, List.of(count)));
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
        name, new Work.Update(new Work.Walking(walk)), List.of(base, rows, order, updates), output);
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
