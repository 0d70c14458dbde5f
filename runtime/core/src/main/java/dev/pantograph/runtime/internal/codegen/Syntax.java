package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.runtime.internal.loop.Instruction;
import java.util.List;
import org.objectweb.asm.Type;

/** How one tier spells values and ops in bytecode. */
interface Syntax {
  /** How many elements of a dtype one value holds. */
  int lanes(DType dtype);

  Type valueType(DType dtype);

  /** Pushes the value at the array and index that {@code address} pushes. */
  void load(DType dtype, Runnable address);

  /** Pushes a value that has in every lane what {@code element} pushes. */
  void spread(DType dtype, Runnable element);

  /** Writes a local variable to the array and index that {@code address} pushes. */
  void store(DType dtype, int value, Runnable address);

  /**
   * Pushes an op's result. The operands are local variables, the last of which has dtype {@code
   * operand}.
   */
  void apply(Elementwise op, DType operand, List<Integer> operands);

  /** The same for a machine op. {@code shift} is the second operand of a shift. */
  void apply(
      Instruction.Bitwise op, DType operand, DType result, List<Integer> operands, int shift);

  /** Pushes the result of an op or a machine op, which is one of a loop's instructions. */
  default void compute(List<Instruction> body, Instruction instruction, List<Integer> operands) {
    Instruction last = body.get(instruction.arguments().get(operands.size() - 1));
    if (instruction instanceof Instruction.Machine machine) {
      apply(
          machine.op(),
          last.dtype(),
          machine.dtype(),
          operands,
          last instanceof Instruction.Literal shift ? shift.value().intValue() : 0);
    } else {
      apply(((Instruction.Apply) instruction).op(), last.dtype(), operands);
    }
  }

  /** Pushes a value with this number in every lane. */
  void push(DType dtype, Number value);
}
