package dev.pantograph.runtime.internal.numpy;

import dev.pantograph.graph.DType;
import org.jspecify.annotations.Nullable;

/** What reading and writing {@code .npy} files have in common. */
final class NpyFormat {
  static final String MAGIC = "\u0093NUMPY";

  /** Elements are copied this many at a time, so that a large array is never in memory twice. */
  static final int CHUNK = 1 << 14;

  private NpyFormat() {}

  /** NumPy's kind and width for a dtype; null if it has no fixed one. */
  static @Nullable String code(DType dtype) {
    return switch (dtype) {
      case BOOL -> "b1";
      case INT8 -> "i1";
      case UINT8 -> "u1";
      case INT16 -> "i2";
      case UINT16 -> "u2";
      case UINT32 -> "u4";
      case INT32 -> "i4";
      case INT64 -> "i8";
      case UINT64 -> "u8";
      case FLOAT16 -> "f2";
      case FLOAT32 -> "f4";
      case FLOAT64 -> "f8";
      case BFLOAT16, STRING -> null;
    };
  }

  /** The length of a string without the zeros that pad it. */
  static int unpadded(byte[] string) {
    int length = string.length;
    while (length > 0 && string[length - 1] == 0) {
      length--;
    }
    return length;
  }
}
