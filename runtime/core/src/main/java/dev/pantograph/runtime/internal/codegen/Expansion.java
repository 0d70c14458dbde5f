package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.runtime.internal.loop.Instruction;
import dev.pantograph.runtime.internal.loop.Loop;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Rewrites a loop so that ops with no instruction of their own, but a formula in ops that have, use
 * that formula.
 */
final class Expansion {
  private Expansion() {}

  static Loop expand(Loop loop) {
    List<Instruction> body = new ArrayList<>();
    List<Term> terms = new ArrayList<>();
    for (Instruction instruction : loop.body()) {
      List<Term> arguments = instruction.arguments().stream().map(terms::get).toList();
      List<Integer> indices = arguments.stream().map(Term::index).toList();
      if (instruction instanceof Instruction.Apply apply) {
        Term formula = formula(apply.op(), arguments.get(0));
        terms.add(
            formula != null
                ? formula
                : Term.of(body, new Instruction.Apply(apply.dtype(), apply.op(), indices)));
      } else if (instruction instanceof Instruction.Store store) {
        terms.add(
            Term.of(body, new Instruction.Store(store.dtype(), store.port(), indices.get(0))));
      } else if (instruction instanceof Instruction.Fold fold) {
        terms.add(
            Term.of(
                body,
                new Instruction.Fold(fold.dtype(), fold.port(), fold.kind(), indices.get(0))));
      } else {
        terms.add(Term.of(body, instruction));
      }
    }
    return new Loop(body);
  }

  /** The instructions in an op's formula; 0 if it has none. */
  static int size(Elementwise op, DType dtype) {
    List<Instruction> body = new ArrayList<>();
    Term formula =
        formula(op, Term.of(body, new Instruction.Load(dtype, 0, Instruction.Access.CONTIGUOUS)));
    return formula == null
        ? 0
        : (int) body.stream().filter(instruction -> !instruction.arguments().isEmpty()).count();
  }

  private static @Nullable Term formula(Elementwise op, Term x) {
    if (op instanceof Cast cast && x.dtype() == DType.BOOL) {
      return x.select(x.literal(cast.to(), 1), x.literal(cast.to(), 0));
    }
    if (!(op instanceof Unary unary) || !x.dtype().isFloating()) {
      return null;
    }
    Polynomials polynomials = new Polynomials(x.dtype());
    return switch (unary) {
      case SIGN -> x.gt(0).select(x.like(1), x.lt(0).select(x.like(-1), x));
      case EXP -> polynomials.exp(x);
      case EXPM1 -> polynomials.expm1(x);
      case LOG -> polynomials.log(x);
      case LOG1P -> polynomials.log1p(x);
      case TANH -> polynomials.tanh(x);
      case ERF -> x.isSingle() ? polynomials.erf(x) : null;
      case ERFC -> x.isSingle() ? polynomials.erfc(x) : null;
      case NEG, ABS, NOT, FLOOR, CEIL, ROUND, SQRT, SIN, COS, TAN, ASIN, ACOS, ATAN, SINH, COSH ->
          null;
    };
  }
}
