package dev.pantograph.runtime.internal.codegen;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Lanes;
import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.graph.DType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The terms of a loop's lanes as vectors, each in a local variable. What comes from outside the
 * lanes is spread over a vector before they start.
 */
final class VectorValues {
  private final GeneratedClass<?> generated;
  private final VectorSyntax syntax;
  private final Term lane;
  private final Map<Term, Integer> locals = new HashMap<>();
  private final List<Term> arguments = new ArrayList<>();
  private final List<Term> perRow = new ArrayList<>();

  /**
   * Those that are not spread once a call are constants, which are loaded at every use, but take
   * none of what C2 will inline.
   */
  private final List<Term.Literal> constants = new ArrayList<>();

  /**
   * It must be the first to make local variables: C2 notices that a loop leaves one alone only
   * among the first 63, and boxes a vector in any other.
   */
  VectorValues(GeneratedClass<?> generated, VectorSyntax syntax, LoopShape loop, boolean loops) {
    this.generated = generated;
    this.syntax = syntax;
    lane = loop.lanes().index();
    Set<Term> varying =
        loop.lanes().body().stream()
            .filter(Stmt.Assign.class::isInstance)
            .map(each -> ((Stmt.Assign) each).name())
            .collect(Collectors.toSet());
    List<Term> leaves =
        loop.terms().stream()
            .filter(
                term -> term.operands().isEmpty() && !varying.contains(term) && !term.equals(lane))
            .distinct()
            .toList();
    boolean spreadsLiterals = loops && loop.operations() + leaves.size() <= Lanes.BUDGET;
    for (Term leaf : leaves) {
      if (leaf instanceof Term.Literal literal && !spreadsLiterals && leaf.dtype() != DType.BOOL) {
        constants.add(literal);
      } else {
        (leaf instanceof Term.Literal || loop.kernel().scalars().contains(leaf)
                ? arguments
                : perRow)
            .add(leaf);
        locals.put(leaf, generated.code.newLocal(syntax.valueType(leaf.dtype())));
      }
    }
  }

  void spreadArguments(KernelEmitter scalars) {
    spread(arguments, scalars);
    for (Term.Literal literal : constants) {
      syntax.push(literal.dtype(), literal.value());
      locals.put(literal, generated.save(syntax.valueType(literal.dtype())));
    }
  }

  void spreadRow(KernelEmitter scalars) {
    spread(perRow, scalars);
  }

  private void spread(List<Term> terms, KernelEmitter scalars) {
    for (Term term : terms) {
      syntax.spread(term.dtype(), () -> term.accept(scalars));
      generated.code.storeLocal(requireNonNull(locals.get(term)));
    }
  }

  /** An assignment or a store. */
  void emit(Stmt statement, KernelEmitter scalars) {
    if (statement instanceof Stmt.Store store) {
      syntax.store(
          store.value().dtype(),
          of(store.value(), scalars),
          () -> scalars.pushAddress(store.element()));
    } else {
      Stmt.Assign assign = (Stmt.Assign) statement;
      locals.put(assign.name(), of(assign.value(), scalars));
    }
  }

  /**
   * The local variable that holds a term, which is computed here unless it is a variable or a
   * literal.
   */
  int of(Term term, KernelEmitter scalars) {
    if (term.equals(lane)) {
      return syntax.countFrom(() -> lane.accept(scalars));
    }
    if (term.operands().isEmpty()) {
      return requireNonNull(locals.get(term));
    }
    List<Integer> operands =
        VectorSyntax.operandsOf(term).stream().map(operand -> of(operand, scalars)).toList();
    Term last = term.operands().get(term.operands().size() - 1);
    if (term instanceof Term.Load load) {
      syntax.load(term.dtype(), () -> scalars.pushAddress(load));
    } else if (term instanceof Term.Machine machine) {
      syntax.apply(
          machine.op(),
          term.dtype(),
          operands,
          last instanceof Term.Literal literal ? literal.value().intValue() : 0);
    } else {
      syntax.apply(((Term.Apply) term).op(), last.dtype(), operands);
    }
    return generated.save(syntax.valueType(term.dtype()));
  }
}
