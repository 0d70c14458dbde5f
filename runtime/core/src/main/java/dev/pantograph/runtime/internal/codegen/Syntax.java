package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.compiler.internal.kernel.Instruction;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Elementwise;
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

  /**
   * The same for a machine op. {@code literal} is the second operand of a shift or of an upper
   * product, which vectors do not take among the others.
   */
  void apply(Instruction op, DType result, List<Integer> operands, int literal);

  /** Pushes a value with this number in every lane. */
  void push(DType dtype, Number value);
}
