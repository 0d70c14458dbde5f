package dev.pantograph.graph;

import java.util.Locale;

/** The type of a tensor's elements. Later releases may add constants. */
public enum DType {
  BOOL,
  UINT8,
  INT32,
  INT64,
  UINT64,
  FLOAT16,
  BFLOAT16,
  FLOAT32,
  FLOAT64,
  /** Byte strings of any length. */
  STRING,
  INT8,
  INT16,
  UINT16,
  UINT32;

  /** Whether it is one of the four floating-point dtypes. */
  public boolean isFloating() {
    return this == FLOAT32 || this == FLOAT64 || this == FLOAT16 || this == BFLOAT16;
  }

  /** Whether it is a signed or unsigned integer dtype, which bool is not. */
  public boolean isInteger() {
    return !isFloating() && this != BOOL && this != STRING;
  }

  /** NumPy's name, such as {@code float32}. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
