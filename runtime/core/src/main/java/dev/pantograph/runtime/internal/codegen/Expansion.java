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
    List<LoopValue> terms = new ArrayList<>();
    for (Instruction instruction : loop.body()) {
      List<LoopValue> arguments = instruction.arguments().stream().map(terms::get).toList();
      List<Integer> indices = arguments.stream().map(LoopValue::index).toList();
      if (instruction instanceof Instruction.Apply apply) {
        LoopValue formula = formula(apply.op(), arguments.get(0));
        terms.add(
            formula != null
                ? formula
                : LoopValue.of(body, new Instruction.Apply(apply.dtype(), apply.op(), indices)));
      } else if (instruction instanceof Instruction.Store store) {
        terms.add(
            LoopValue.of(body, new Instruction.Store(store.dtype(), store.port(), indices.get(0))));
      } else if (instruction instanceof Instruction.Fold fold) {
        terms.add(
            LoopValue.of(
                body,
                new Instruction.Fold(fold.dtype(), fold.port(), fold.kind(), indices.get(0))));
      } else {
        terms.add(LoopValue.of(body, instruction));
      }
    }
    return new Loop(body);
  }

  /** The instructions in an op's formula; 0 if it has none. */
  static int size(Elementwise op, DType dtype) {
    Loop formula = of(op, dtype);
    return formula == null
        ? 0
        : (int) formula.body().stream().filter(each -> !each.arguments().isEmpty()).count() - 1;
  }

  /**
   * An op's formula, from the load of its operand to the store of its result; null if it has none.
   */
  static @Nullable Loop of(Elementwise op, DType dtype) {
    List<Instruction> body = new ArrayList<>();
    LoopValue result =
        formula(
            op, LoopValue.of(body, new Instruction.Load(dtype, 0, Instruction.Access.CONTIGUOUS)));
    if (result == null) {
      return null;
    }
    body.add(new Instruction.Store(result.dtype(), 1, result.index()));
    return new Loop(body);
  }

  private static @Nullable LoopValue formula(Elementwise op, LoopValue x) {
    if (op instanceof Cast cast && x.dtype() == DType.BOOL && VectorSyntax.hasLanes(cast.to())) {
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
      case SIN, COS -> Hardware.HAS_FMA ? polynomials.wave(x, unary == Unary.COS) : null;
      case NEG, ABS, NOT, FLOOR, CEIL, ROUND, SQRT, TAN, ASIN, ACOS, ATAN, SINH, COSH -> null;
    };
  }
}
