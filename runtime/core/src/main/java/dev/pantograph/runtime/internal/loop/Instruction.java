package dev.pantograph.runtime.internal.loop;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Reduction;
import java.util.List;

/**
 * One step in a loop's body. An argument is the index of an earlier instruction; a port, the index
 * of one of the loop's arrays.
 */
public sealed interface Instruction {
  /** The dtype of what the instruction gives, or for one that only writes, of what it writes. */
  DType dtype();

  default List<Integer> arguments() {
    return List.of();
  }

  /** How a load's address moves. */
  enum Access {
    /** One element for the whole loop. */
    SCALAR,
    /** One element for each row. */
    PER_ROW,
    CONTIGUOUS,
    STRIDED
  }

  /** Ops below the level of the graph, from which transcendentals are built. */
  enum Bitwise {
    /** {@code a * b + c}, rounded once where the hardware can. */
    MULTIPLY_ADD,
    /** Between a float and the integer of the same bits. */
    REINTERPRET,
    /** The second argument of a shift is a literal. */
    SHIFT_LEFT,
    SHIFT_RIGHT_UNSIGNED,
    /** {@code (test, x, y) -> test ? Math.sin(x) : y}. It is slow where the test holds. */
    SIN_WHERE,
    COS_WHERE
  }

  /** Reads a port. */
  record Load(DType dtype, int port, Access access) implements Instruction {}

  /** A number that is part of the code: a Float, Double, Integer or Long. */
  record Literal(DType dtype, Number value) implements Instruction {}

  /** An elementwise op of the graph. */
  record Apply(DType dtype, Elementwise op, List<Integer> arguments) implements Instruction {}

  /** An op on the bits of floats. */
  record Machine(DType dtype, Bitwise op, List<Integer> arguments) implements Instruction {}

  /** Writes a port, contiguously. */
  record Store(DType dtype, int port, int value) implements Instruction {
    @Override
    public List<Integer> arguments() {
      return List.of(value);
    }
  }

  /** Combines a row's values with each other, and then with the port's element for that row. */
  record Fold(DType dtype, int port, Reduction kind, int value) implements Instruction {
    @Override
    public List<Integer> arguments() {
      return List.of(value);
    }
  }
}
