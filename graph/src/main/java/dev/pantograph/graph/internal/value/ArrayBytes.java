package dev.pantograph.graph.internal.value;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.Limits;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Copies between arrays and packed bytes, in the byte order of the buffer. Strings have no packed
 * form.
 */
public final class ArrayBytes {
  private ArrayBytes() {}

  /** The bytes per element. */
  public static int width(DType dtype) {
    return switch (dtype) {
      case BOOL, INT8, UINT8 -> 1;
      case INT16, UINT16, FLOAT16, BFLOAT16 -> 2;
      case INT32, UINT32, FLOAT32 -> 4;
      case INT64, UINT64, FLOAT64 -> 8;
      case STRING -> throw noPackedForm();
    };
  }

  /** Fills {@code count} elements from index {@code from}. The buffer's position does not move. */
  public static void read(ByteBuffer bytes, HostArray array, int from, int count) {
    Object storage = array.storage();
    switch (array.dtype()) {
      case BOOL -> {
        for (int i = 0; i < count; i++) {
          array.setLong(from + i, bytes.get(bytes.position() + i));
        }
      }
      case INT8, UINT8 -> bytes.slice().get((byte[]) storage, from, count);
      case INT16, UINT16, FLOAT16, BFLOAT16 ->
          bytes.asShortBuffer().get((short[]) storage, from, count);
      case INT32, UINT32 -> bytes.asIntBuffer().get((int[]) storage, from, count);
      case INT64, UINT64 -> bytes.asLongBuffer().get((long[]) storage, from, count);
      case FLOAT32 -> bytes.asFloatBuffer().get((float[]) storage, from, count);
      case FLOAT64 -> bytes.asDoubleBuffer().get((double[]) storage, from, count);
      case STRING -> throw noPackedForm();
    }
  }

  /** {@code count} elements from index {@code from}, little-endian. */
  public static byte[] pack(HostArray array, int from, int count) {
    long length = (long) count * width(array.dtype());
    if (length > Limits.MAX_LENGTH) {
      throw Errors.of(
          Code.RESOURCE_EXHAUSTED,
          "%s is larger than the 2 GiB that a message can hold.",
          array.type());
    }
    byte[] packed = new byte[(int) length];
    write(array, from, count, ByteBuffer.wrap(packed).order(ByteOrder.LITTLE_ENDIAN));
    return packed;
  }

  /** The reverse of {@link #read}. */
  public static void write(HostArray array, int from, int count, ByteBuffer bytes) {
    Object storage = array.storage();
    switch (array.dtype()) {
      case BOOL, INT8, UINT8 -> {
        for (int i = 0; i < count; i++) {
          bytes.put(bytes.position() + i, (byte) array.getLong(from + i));
        }
      }
      case INT16, UINT16, FLOAT16, BFLOAT16 ->
          bytes.asShortBuffer().put((short[]) storage, from, count);
      case INT32, UINT32 -> bytes.asIntBuffer().put((int[]) storage, from, count);
      case INT64, UINT64 -> bytes.asLongBuffer().put((long[]) storage, from, count);
      case FLOAT32 -> bytes.asFloatBuffer().put((float[]) storage, from, count);
      case FLOAT64 -> bytes.asDoubleBuffer().put((double[]) storage, from, count);
      case STRING -> throw noPackedForm();
    }
  }

  private static IllegalArgumentException noPackedForm() {
    return new IllegalArgumentException("strings have no packed form");
  }
}
