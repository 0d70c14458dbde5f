package dev.pantograph.compiler.internal.kernel;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.interpreter.ScalarMath;
import dev.pantograph.graph.internal.op.Binary;
import org.jspecify.annotations.Nullable;

/** Simplifies int32 arithmetic as it is written, so that an axis of size 1 costs no code. */
final class IndexArithmetic {
  private IndexArithmetic() {}

  /** Null if there is nothing simpler. */
  static @Nullable Term simplify(Binary op, Term a, Term b) {
    if (a instanceof Term.Literal x
        && b instanceof Term.Literal y
        && (y.value().longValue() > 0 || !op.mayFail(DType.INT32))) {
      return Term.of(
          (int) ScalarMath.apply(op, x.value().longValue(), y.value().longValue(), DType.INT32));
    }
    return switch (op) {
      case ADD -> a.is(0) ? b : b.is(0) ? a : null;
      case SUB -> b.is(0) ? a : null;
      case MUL -> a.is(0) || b.is(1) ? a : b.is(0) || a.is(1) ? b : null;
      case TRUNCATE_DIV -> a.is(0) || b.is(1) ? a : null;
      case TRUNCATE_MOD -> a.is(0) || b.is(1) ? Term.of(0) : null;
      case MIN, MAX -> a.equals(b) ? a : null;
      case DIV, POW, ATAN2, FLOOR_DIV, FLOOR_MOD, AND, OR, XOR -> null;
    };
  }
}
