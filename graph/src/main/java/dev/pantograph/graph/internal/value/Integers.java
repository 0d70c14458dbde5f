package dev.pantograph.graph.internal.value;

import dev.pantograph.graph.DType;

/** The ranges of the integer dtypes. */
public final class Integers {
  private Integers() {}

  public static boolean isUnsigned(DType dtype) {
    return dtype == DType.UINT8
        || dtype == DType.UINT16
        || dtype == DType.UINT32
        || dtype == DType.UINT64;
  }

  public static int bits(DType dtype) {
    return Byte.SIZE * ArrayBytes.width(dtype);
  }

  public static long least(DType dtype) {
    return isUnsigned(dtype) ? 0 : -1L << (bits(dtype) - 1);
  }

  /** That of uint64 comes as its bits. */
  public static long greatest(DType dtype) {
    return isUnsigned(dtype) ? -1L >>> (Long.SIZE - bits(dtype)) : ~least(dtype);
  }

  /** The dtype in which an integer one is computed: int32 if that holds it, and otherwise int64. */
  public static DType carrier(DType dtype) {
    return dtype == DType.INT32 || bits(dtype) < Integer.SIZE ? DType.INT32 : DType.INT64;
  }
}
