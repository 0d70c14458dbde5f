package dev.pantograph.graph.internal.op;

import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;

/** {@code (x) -> y}, of the same type. */
public enum Unary implements Elementwise {
  NEG(Domain.SIGNED),
  ABS(Domain.SIGNED),
  SIGN(Domain.SIGNED),
  NOT(Domain.BITS),
  FLOOR,
  CEIL,
  /** To the nearest integer, ties to even. */
  ROUND,
  SQRT,
  EXP,
  EXPM1,
  LOG,
  LOG1P,
  SIN,
  COS,
  TAN,
  ASIN,
  ACOS,
  ATAN,
  SINH,
  COSH,
  TANH,
  ERF,
  /** {@code 1 - erf(x)}, with all its digits in the tail. */
  ERFC;

  private final Domain domain;

  Unary() {
    this(Domain.FLOATING);
  }

  Unary(Domain domain) {
    this.domain = domain;
  }

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    return List.of(new Inputs(this, inputs).tensor(0, domain));
  }

  @Override
  public <R> R accept(Visitor<R> visitor) {
    return visitor.unary(this);
  }
}
