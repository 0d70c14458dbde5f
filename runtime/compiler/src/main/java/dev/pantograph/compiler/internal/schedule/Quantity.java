package dev.pantograph.compiler.internal.schedule;

import dev.pantograph.compiler.internal.kernel.Instruction;
import dev.pantograph.compiler.internal.kernel.KernelWriter;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Select;
import java.util.stream.Stream;

/** A value in a formula, with arithmetic that writes an assignment for each op. */
record Quantity(KernelWriter code, Term term, boolean hasFma) {
  private Quantity of(Term value) {
    return new Quantity(code, code.let(value), hasFma);
  }

  private static Term[] terms(Quantity[] all) {
    return Stream.of(all).map(Quantity::term).toArray(Term[]::new);
  }

  DType dtype() {
    return term.dtype();
  }

  /** A number of this float dtype. */
  Quantity like(double value) {
    return of(term.like(value));
  }

  /** A number of this integer dtype. */
  Quantity integer(long value) {
    return of(term.like(value));
  }

  Quantity apply(Elementwise op, Quantity... rest) {
    return of(term.apply(op, terms(rest)));
  }

  Quantity machine(DType result, Instruction op, Quantity... rest) {
    return of(term.apply(op, result, terms(rest)));
  }

  Quantity add(Quantity other) {
    return apply(Binary.ADD, other);
  }

  Quantity sub(Quantity other) {
    return apply(Binary.SUB, other);
  }

  Quantity mul(Quantity other) {
    return apply(Binary.MUL, other);
  }

  Quantity div(Quantity other) {
    return apply(Binary.DIV, other);
  }

  Quantity lt(double other) {
    return apply(Compare.LT, like(other));
  }

  Quantity gt(double other) {
    return apply(Compare.GT, like(other));
  }

  Quantity eq(double other) {
    return apply(Compare.EQ, like(other));
  }

  Quantity select(Quantity whenTrue, Quantity whenFalse) {
    return apply(Select.WHERE, whenTrue, whenFalse);
  }

  /** NaN passes through, here and in {@link #atLeast}. */
  Quantity atMost(double limit) {
    return gt(limit).select(like(limit), this);
  }

  Quantity atLeast(double limit) {
    return lt(limit).select(like(limit), this);
  }

  /** {@code this * factor + addend}. */
  Quantity multiplyAdd(Quantity factor, Quantity addend) {
    return hasFma
        ? machine(dtype(), Instruction.MULTIPLY_ADD, factor, addend)
        : mul(factor).add(addend);
  }

  /** The polynomial in this value with the given coefficients, lowest power first. */
  Quantity polynomial(double... coefficients) {
    Quantity sum = like(coefficients[coefficients.length - 1]);
    for (int i = coefficients.length - 2; i >= 0; i--) {
      sum = sum.multiplyAdd(this, like(coefficients[i]));
    }
    return sum;
  }

  Quantity toBits() {
    return of(term.reinterpret());
  }

  Quantity toFloat() {
    return of(term.reinterpret());
  }

  Quantity shiftLeft(int bits) {
    return of(term.shift(bits));
  }

  Quantity shiftRight(int bits) {
    return of(term.shift(-bits));
  }

  /**
   * Like {@link #polynomial}, but by pairs of terms, which halves the longest chain of dependent
   * steps. It rounds a little more, so it suits a polynomial that is only a correction.
   */
  Quantity polynomialInPairs(Quantity square, double[] coefficients) {
    int last = coefficients.length - 1;
    Quantity sum =
        last % 2 == 0
            ? like(coefficients[last])
            : multiplyAdd(like(coefficients[last]), like(coefficients[last - 1]));
    for (int i = (last & -2) - 2; i >= 0; i -= 2) {
      sum = sum.multiplyAdd(square, multiplyAdd(like(coefficients[i + 1]), like(coefficients[i])));
    }
    return sum;
  }
}
