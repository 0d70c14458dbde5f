package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Instruction;
import dev.pantograph.compiler.internal.kernel.Kernel;
import dev.pantograph.compiler.internal.kernel.Lanes;
import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Compare;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The parts of a loop that kernels call: statements for each row, and then a loop over its lanes.
 */
record LoopShape(Kernel kernel, Stmt.For rows, Stmt.For lanes) {
  static LoopShape of(Kernel kernel) {
    Stmt.For rows = (Stmt.For) kernel.body().get(0);
    return new LoopShape(kernel, rows, (Stmt.For) rows.body().get(rows.body().size() - 1));
  }

  List<Stmt> perRow() {
    return rows.body().subList(0, rows.body().size() - 1);
  }

  boolean hasLanes() {
    return lanes.spread() == Stmt.Spread.LANES;
  }

  List<Stmt.Accumulate> folds() {
    return lanes.body().stream()
        .filter(Stmt.Accumulate.class::isInstance)
        .map(Stmt.Accumulate.class::cast)
        .toList();
  }

  /** What a statement of the lanes computes. */
  static Term valueOf(Stmt statement) {
    return statement instanceof Stmt.Assign assign
        ? assign.value()
        : statement instanceof Stmt.Store store
            ? store.value()
            : statement instanceof Stmt.Accumulate fold ? fold.value() : statement.terms().get(0);
  }

  /**
   * What the lanes compute, and those terms' operands, but not the indices of loads nor the counts
   * of shifts.
   */
  List<Term> terms() {
    List<Term> all = new ArrayList<>(lanes.body().stream().map(LoopShape::valueOf).toList());
    for (int i = 0; i < all.size(); i++) {
      all.addAll(VectorSyntax.operandsOf(all.get(i)));
    }
    return all;
  }

  /** The dtype of its masks if it has any. All of its numbers are as wide as this. */
  DType dtype() {
    List<Term> terms = terms();
    return Stream.concat(
            terms.stream()
                .filter(term -> term instanceof Term.Apply apply && apply.op() instanceof Compare)
                .map(term -> term.operands().get(0)),
            terms.stream())
        .map(Term::dtype)
        .filter(dtype -> dtype != DType.BOOL)
        .findFirst()
        .orElse(DType.INT32);
  }

  /** How many calls of the Vector API a step takes, besides those for literals. */
  int operations() {
    return (int)
        (terms().stream()
                .mapToInt(
                    term ->
                        term instanceof Term.Machine machine
                                && machine.op() == Instruction.MULTIPLY_HIGH
                            ? Lanes.MULTIPLY_HIGH_COST
                            : term.operands().isEmpty() ? 0 : 1)
                .sum()
            + lanes.body().stream().filter(each -> !(each instanceof Stmt.Assign)).count());
  }

  /** How many such calls the method has room for. */
  int budget() {
    return Lanes.BUDGET - folds().size() * Lanes.FOLD_COST;
  }

  boolean isRepeatable() {
    Set<Array> written = kernel.written();
    return folds().isEmpty()
        && terms().stream()
            .noneMatch(term -> term instanceof Term.Load load && written.contains(load.array()));
  }
}
