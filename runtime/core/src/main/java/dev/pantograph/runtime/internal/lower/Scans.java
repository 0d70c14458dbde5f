package dev.pantograph.runtime.internal.lower;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.ArgReduce;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.kernel.Array;
import dev.pantograph.runtime.internal.kernel.KernelWriter;
import dev.pantograph.runtime.internal.kernel.Launch;
import dev.pantograph.runtime.internal.kernel.Term;
import java.util.Iterator;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * Kernels that walk along one axis and carry a state. Each takes x and the result. Where that axis
 * is not the last, neighbouring lines advance together, so that memory is read in order.
 */
public final class Scans {
  /** How many lines advance together. */
  private static final int BUNDLE = 256;

  private static final int STEP_COST = 4;

  /** A part of the state of one line. */
  private record Cell(Term value, Consumer<Term> setter) {
    void set(Term next) {
      setter.accept(next);
    }
  }

  /** What happens at one element, given its offset in x and its position along the line. */
  private interface Visit {
    void at(List<Cell> state, Term offset, Term position);
  }

  private final KernelWriter code;
  private final Lines lines;

  private Scans(TensorType x, int axis, DType result) {
    code = new KernelWriter(List.of(x.dtype(), result));
    lines = Lines.of(x.shape(), axis);
  }

  /** Floats accumulate as doubles. */
  public static Launch cumulative(Cumulative op, TensorType x) {
    Scans scan = new Scans(x, op.axis(), x.dtype());
    Array in = scan.code.argument(0);
    DType wide = x.dtype().isFloating() ? DType.FLOAT64 : in.loaded();
    return scan.walk(
        op.reverse(),
        first -> List.of(Term.of(wide, op.product() ? 1 : 0)),
        (state, offset, position) -> {
          Term before = scan.code.let(state.get(0).value());
          Term after =
              scan.code.let(
                  before.apply(op.product() ? Binary.MUL : Binary.ADD, in.at(offset).cast(wide)));
          state.get(0).set(after);
          scan.code.store(scan.code.result(), offset, op.exclusive() ? before : after);
        },
        (state, line) -> {});
  }

  public static Launch argReduce(ArgReduce op, TensorType x) {
    Scans scan = new Scans(x, op.axis(), DType.INT64);
    KernelWriter code = scan.code;
    UnaryOperator<Term> key = offset -> Orders.signed(code.argument(0).at(offset), x.dtype());
    return scan.walk(
        false,
        first -> List.of(key.apply(first), Term.of(0)),
        (state, offset, position) -> {
          Term value = code.let(key.apply(offset));
          // The first test also passes if either is NaN, which spares most elements the second.
          code.when(
              value.apply(op.largest() ? Compare.LE : Compare.GE, state.get(0).value()).not(),
              () ->
                  code.when(
                      value.eq(value),
                      () -> {
                        state.get(0).set(value);
                        state.get(1).set(position);
                      }));
        },
        (state, line) -> code.store(code.result(), line, state.get(1).value()));
  }

  /**
   * @param start the state, given the offset of a line's first element
   * @param end is given the last state, and the line's number
   */
  private Launch walk(
      boolean reverse,
      Function<Term, List<Term>> start,
      Visit visit,
      BiConsumer<List<Cell>, Term> end) {
    Term length = code.size(lines.length());
    Term inner = code.size(lines.inner());
    long bundles = (lines.inner() - 1) / BUNDLE + 1;
    List<DType> dtypes = start.apply(Term.of(0)).stream().map(Term::dtype).toList();
    Function<Term, List<Cell>> stateOf =
        lines.inner() == 1 ? inVariables(dtypes) : inScratch(dtypes);
    code.forEachCell(
        code.size(bundles),
        outer ->
            bundle -> {
              Term skipped = code.let(bundle.mul(Term.of(BUNDLE)));
              Term width =
                  lines.inner() == 1
                      ? inner
                      : code.let(inner.sub(skipped).apply(Binary.MIN, Term.of(BUNDLE)));
              Term first = code.let(outer.mul(length).mul(inner).add(skipped));
              code.forEach(
                  width,
                  lane -> {
                    Iterator<Term> values = start.apply(first.add(lane)).iterator();
                    stateOf.apply(lane).forEach(cell -> cell.set(values.next()));
                  });
              code.forEach(
                  length,
                  step -> {
                    Term position = reverse ? code.let(length.add(-1).sub(step)) : step;
                    Term row = code.let(first.add(position.mul(inner)));
                    code.forEach(
                        width, lane -> visit.at(stateOf.apply(lane), row.add(lane), position));
                  });
              code.forEach(
                  width,
                  lane -> end.accept(stateOf.apply(lane), outer.mul(inner).add(skipped).add(lane)));
            });
    return code.finish(
        lines.outer() * bundles, lines.outer() * lines.length() * lines.inner() * STEP_COST);
  }

  private Function<Term, List<Cell>> inVariables(List<DType> dtypes) {
    List<Cell> cells =
        dtypes.stream()
            .map(code::variable)
            .map(name -> new Cell(name, next -> code.assign(name, next)))
            .toList();
    return lane -> cells;
  }

  private Function<Term, List<Cell>> inScratch(List<DType> dtypes) {
    List<Array> arrays =
        dtypes.stream().map(dtype -> code.scratch(dtype, Term.of(BUNDLE))).toList();
    return lane ->
        arrays.stream()
            .map(array -> new Cell(array.at(lane), next -> code.store(array, lane, next)))
            .toList();
  }
}
