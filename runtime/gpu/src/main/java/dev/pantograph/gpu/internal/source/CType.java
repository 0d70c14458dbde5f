package dev.pantograph.gpu.internal.source;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Precision;

/**
 * How a dtype looks in OpenCL C. A 16-bit float is stored as its bits, and computed as a float that
 * is rounded after each op.
 */
record CType(DType dtype) {
  private static final String HALF =
      """
      float from_half(ushort bits) { return vload_half(0, (private half*) &bits); }
      #define TO_HALF(name, type) ushort name(type x) { ushort bits; vstore_half_rte(x, 0, (private half*) &bits); return bits; }
      TO_HALF(to_half, float)
      """;

  private static final String BFLOAT =
      """
      float from_bfloat(ushort bits) { return as_float((uint) bits << 16); }
      ushort to_bfloat(float x) {
        return isnan(x) ? 0x7FC0 : (as_uint(x) + 0x7FFF + (as_uint(x) >> 16 & 1)) >> 16;
      }
      """;

  /** The type that it is computed in. */
  String name() {
    return switch (dtype) {
      case BOOL, UINT8 -> "uchar";
      case INT8 -> "char";
      case INT16 -> "short";
      case UINT16 -> "ushort";
      case INT32 -> "int";
      case UINT32 -> "uint";
      case INT64 -> "long";
      case UINT64 -> "ulong";
      case FLOAT16, BFLOAT16, FLOAT32 -> "float";
      case FLOAT64 -> "double";
      case STRING -> throw new IllegalArgumentException("strings stay on the host");
    };
  }

  String stored() {
    return isNarrow() ? "ushort" : name();
  }

  boolean isNarrow() {
    return Precision.isNarrow(dtype);
  }

  boolean isSigned() {
    return dtype == DType.INT32 || dtype == DType.INT64;
  }

  /** What a kernel that uses the dtype must start with. */
  String prelude() {
    return dtype == DType.FLOAT16
        ? HALF
        : dtype == DType.BFLOAT16
            ? BFLOAT
            : dtype == DType.FLOAT64 ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "";
  }

  String load(String element) {
    return convert("from_", element);
  }

  String store(String value) {
    return convert("to_", value);
  }

  private String convert(String direction, String value) {
    return isNarrow()
        ? direction + (dtype == DType.FLOAT16 ? "half(" : "bfloat(") + value + ")"
        : value;
  }
}
