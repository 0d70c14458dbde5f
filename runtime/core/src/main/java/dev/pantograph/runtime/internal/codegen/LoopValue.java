package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Select;
import dev.pantograph.runtime.internal.loop.Instruction;
import java.util.List;
import java.util.stream.Stream;

/** A value in a loop that is being written, with arithmetic that appends to it. */
final class LoopValue {
  private final List<Instruction> body;
  private final int index;

  private LoopValue(List<Instruction> body, int index) {
    this.body = body;
    this.index = index;
  }

  /** Appends an instruction, unless the body has it already. */
  static LoopValue of(List<Instruction> body, Instruction instruction) {
    if (!body.contains(instruction)) {
      body.add(instruction);
    }
    return new LoopValue(body, body.indexOf(instruction));
  }

  int index() {
    return index;
  }

  DType dtype() {
    return body.get(index).dtype();
  }

  boolean isSingle() {
    return dtype() == DType.FLOAT32;
  }

  /** A number of this float dtype. */
  LoopValue like(double value) {
    return literal(dtype(), value);
  }

  LoopValue literal(DType dtype, Number value) {
    Number narrowed =
        switch (dtype) {
          case FLOAT32 -> Float.valueOf(value.floatValue());
          case FLOAT64 -> Double.valueOf(value.doubleValue());
          case INT32 -> Integer.valueOf(value.intValue());
          default -> Long.valueOf(value.longValue());
        };
    return of(body, new Instruction.Literal(dtype, narrowed));
  }

  /** A number of this integer dtype. */
  LoopValue integer(long value) {
    return literal(dtype(), value);
  }

  LoopValue apply(Elementwise op, LoopValue... rest) {
    DType result =
        op instanceof Compare ? DType.BOOL : op instanceof Select ? rest[0].dtype() : dtype();
    return of(body, new Instruction.Apply(result, op, arguments(rest)));
  }

  LoopValue add(LoopValue other) {
    return apply(Binary.ADD, other);
  }

  LoopValue sub(LoopValue other) {
    return apply(Binary.SUB, other);
  }

  LoopValue mul(LoopValue other) {
    return apply(Binary.MUL, other);
  }

  LoopValue div(LoopValue other) {
    return apply(Binary.DIV, other);
  }

  LoopValue lt(double other) {
    return apply(Compare.LT, like(other));
  }

  LoopValue gt(double other) {
    return apply(Compare.GT, like(other));
  }

  LoopValue eq(double other) {
    return apply(Compare.EQ, like(other));
  }

  LoopValue select(LoopValue whenTrue, LoopValue whenFalse) {
    return apply(Select.WHERE, whenTrue, whenFalse);
  }

  /** NaN passes through, here and in {@link #atLeast}. */
  LoopValue atMost(double limit) {
    return gt(limit).select(like(limit), this);
  }

  LoopValue atLeast(double limit) {
    return lt(limit).select(like(limit), this);
  }

  /** {@code this * factor + addend}. */
  LoopValue multiplyAdd(LoopValue factor, LoopValue addend) {
    return Hardware.HAS_FMA
        ? machine(dtype(), Instruction.Bitwise.MULTIPLY_ADD, factor, addend)
        : mul(factor).add(addend);
  }

  /** The polynomial in this value with the given coefficients, lowest power first. */
  LoopValue polynomial(double... coefficients) {
    LoopValue sum = like(coefficients[coefficients.length - 1]);
    for (int i = coefficients.length - 2; i >= 0; i--) {
      sum = sum.multiplyAdd(this, like(coefficients[i]));
    }
    return sum;
  }

  LoopValue toBits() {
    return machine(isSingle() ? DType.INT32 : DType.INT64, Instruction.Bitwise.REINTERPRET);
  }

  LoopValue toFloat() {
    return machine(
        dtype() == DType.INT32 ? DType.FLOAT32 : DType.FLOAT64, Instruction.Bitwise.REINTERPRET);
  }

  LoopValue shiftLeft(int bits) {
    return machine(dtype(), Instruction.Bitwise.SHIFT_LEFT, integer(bits));
  }

  LoopValue shiftRight(int bits) {
    return machine(dtype(), Instruction.Bitwise.SHIFT_RIGHT_UNSIGNED, integer(bits));
  }

  LoopValue machine(DType result, Instruction.Bitwise op, LoopValue... rest) {
    return of(body, new Instruction.Machine(result, op, arguments(rest)));
  }

  private List<Integer> arguments(LoopValue[] rest) {
    return Stream.concat(Stream.of(this), Stream.of(rest)).map(LoopValue::index).toList();
  }
}
