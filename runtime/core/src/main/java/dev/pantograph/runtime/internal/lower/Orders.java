package dev.pantograph.runtime.internal.lower;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.runtime.internal.kernel.Term;

/** How stored elements compare. */
final class Orders {
  private Orders() {}

  /** A term that signed comparisons put in the element's order. It is its own inverse. */
  static Term signed(Term element, DType stored) {
    return stored == DType.UINT64
        ? element.apply(Binary.XOR, element.like(Long.MIN_VALUE))
        : element;
  }
}
