package dev.pantograph.compiler.internal.lower;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Instruction;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Unary;
import java.util.List;

/**
 * The elementwise ops of every dtype, as terms of the five that kernels compute in. A narrow dtype
 * is rounded or wrapped after each op.
 */
record Arithmetic(Target target) {
  /**
   * {@code stored} is the dtype of the last operand. An integer divisor or exponent has been
   * checked.
   */
  Term apply(Elementwise op, DType stored, List<Term> operands) {
    Term x = operands.get(0);
    Term y = operands.get(operands.size() - 1);
    if (op instanceof Cast cast) {
      return cast(x, stored, cast.to());
    }
    if (op instanceof Compare compare) {
      return compare == Compare.EQ || compare == Compare.NE
          ? x.apply(op, y)
          : ordered(x, stored).apply(op, ordered(y, stored));
    }
    if (op instanceof Binary binary) {
      return binary(binary, stored, x, y).narrowed(stored);
    }
    return op instanceof Unary unary
        ? (derives(x) ? new DerivedFunctions(target).apply(unary, x) : x.apply(op)).narrowed(stored)
        : Term.of(op, operands);
  }

  /** A term that signed comparisons put in the element's order. It is its own inverse. */
  static Term ordered(Term element, DType stored) {
    return stored == DType.UINT64 ? element.xor(element.like(Long.MIN_VALUE)) : element;
  }

  /** It is not rounded or wrapped. */
  Term binary(Binary op, DType stored, Term x, Term y) {
    if (derives(x)) {
      return new DerivedFunctions(target).apply(op, x, y);
    }
    return stored != DType.UINT64
        ? x.apply(op, y)
        : switch (op) {
          case MAX, MIN -> ordered(ordered(x, stored).apply(op, ordered(y, stored)), stored);
          case FLOOR_DIV, TRUNCATE_DIV -> x.apply(Instruction.UNSIGNED_DIV, DType.INT64, y);
          case FLOOR_MOD, TRUNCATE_MOD -> x.apply(Instruction.UNSIGNED_MOD, DType.INT64, y);
          case ADD, SUB, MUL, DIV, POW, ATAN2, AND, OR, XOR -> x.apply(op, y);
        };
  }

  /** A GPU's own library has every function. */
  private boolean derives(Term x) {
    return x.dtype().isFloating() && !target.hasWorkGroups();
  }

  /** The widest float that the device has. */
  DType widest() {
    return target.hasDoubles() ? DType.FLOAT64 : DType.FLOAT32;
  }

  Term cast(Term x, DType from, DType to) {
    DType loaded = Array.loaded(to);
    if (from == to) {
      return x;
    }
    if (from == DType.BOOL) {
      return x.select(Term.of(loaded, 1), Term.of(loaded, 0));
    }
    if (to == DType.BOOL) {
      return x.apply(Compare.NE, x.like(0));
    }
    if (from.isFloating() && to == DType.UINT64) {
      Term half = x.like(0x1p63);
      return x.apply(Compare.GE, half)
          .select(x.sub(half).cast(loaded).or(Term.of(loaded, Long.MIN_VALUE)), x.cast(loaded));
    }
    Term number = x;
    if (from == DType.UINT64 && to.isFloating()) {
      // Halving keeps the last bit, so that the conversion rounds as if it saw all of them.
      Term half = x.shift(-1).or(x.and(x.like(1))).cast(widest());
      number = x.lt(x.like(0)).select(half.add(half), x.cast(widest()));
    }
    return (!Precision.isNarrow(to)
            ? number.cast(loaded)
            : number.dtype().isFloating() ? number : number.cast(widest()))
        .narrowed(to);
  }
}
