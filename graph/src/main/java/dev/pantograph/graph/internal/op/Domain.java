package dev.pantograph.graph.internal.op;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.Integers;

/** The dtypes that an op accepts. */
enum Domain {
  ANY("any dtype"),
  NUMERIC("numbers"),
  SIGNED("signed numbers"),
  FLOATING("floating-point numbers"),
  INTEGER("integers"),
  BITS("integers or booleans"),
  BOOLEAN("booleans");

  private final String description;

  Domain(String description) {
    this.description = description;
  }

  boolean contains(DType dtype) {
    return switch (this) {
      case ANY -> true;
      case NUMERIC -> dtype.isFloating() || dtype.isInteger();
      case SIGNED -> dtype.isFloating() || (dtype.isInteger() && !Integers.isUnsigned(dtype));
      case FLOATING -> dtype.isFloating();
      case INTEGER -> dtype.isInteger();
      case BITS -> dtype.isInteger() || dtype == DType.BOOL;
      case BOOLEAN -> dtype == DType.BOOL;
    };
  }

  @Override
  public String toString() {
    return description;
  }
}
