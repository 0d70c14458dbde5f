package dev.pantograph.graph.internal.op;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;

/** {@code (x, y) -> z}, all of one dtype. Integers wrap, and a zero integer divisor is an error. */
public enum Binary implements Elementwise {
  ADD(Domain.NUMERIC),
  SUB(Domain.NUMERIC),
  MUL(Domain.NUMERIC),
  DIV(Domain.FLOATING),
  POW(Domain.SIGNED),
  ATAN2(Domain.FLOATING),
  /** NaN if either input is. */
  MAX(Domain.NUMERIC),
  /** NaN if either input is. */
  MIN(Domain.NUMERIC),
  FLOOR_DIV(Domain.INTEGER),
  FLOOR_MOD(Domain.NUMERIC),
  TRUNCATE_DIV(Domain.INTEGER),
  TRUNCATE_MOD(Domain.NUMERIC),
  AND(Domain.BITS),
  OR(Domain.BITS),
  XOR(Domain.BITS);

  private final Domain domain;

  Binary(Domain domain) {
    this.domain = domain;
  }

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    Inputs in = new Inputs(this, inputs);
    if (this == DIV && in.commonDType(0, Domain.NUMERIC).isInteger()) {
      throw in.error(
          "integers have no exact quotient. Use floorDiv or truncateDiv, or cast first.");
    }
    return List.of(new TensorType(in.commonDType(0, domain), in.broadcastShape()));
  }

  /** Whether some right operand is an error: a zero divisor, or a negative exponent. */
  public boolean mayFail(DType dtype) {
    return dtype.isInteger()
        && switch (this) {
          case POW, FLOOR_DIV, FLOOR_MOD, TRUNCATE_DIV, TRUNCATE_MOD -> true;
          case ADD, SUB, MUL, DIV, ATAN2, MAX, MIN, AND, OR, XOR -> false;
        };
  }

  @Override
  public <R> R accept(Visitor<R> visitor) {
    return visitor.binary(this);
  }
}
