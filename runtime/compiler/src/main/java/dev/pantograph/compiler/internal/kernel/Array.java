package dev.pantograph.compiler.internal.kernel;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.Integers;

/**
 * A flat array that a kernel reads or writes.
 *
 * @param id its position among the kernel's arguments; arrays that the kernel declares have
 *     negative ids
 * @param stored the dtype of its elements in memory
 */
public record Array(int id, DType stored) {
  /** The dtype in which elements are loaded. Narrow ones widen, and a uint64 gives its bits. */
  public static DType loaded(DType stored) {
    return switch (stored) {
      case FLOAT16, BFLOAT16 -> DType.FLOAT32;
      case INT8, UINT8, INT16, UINT16, UINT32, UINT64 -> Integers.carrier(stored);
      case BOOL, INT32, INT64, FLOAT32, FLOAT64 -> stored;
      case STRING -> throw new IllegalArgumentException("a kernel has no strings");
    };
  }

  public Term.Load at(Term index) {
    return new Term.Load(this, index);
  }
}
