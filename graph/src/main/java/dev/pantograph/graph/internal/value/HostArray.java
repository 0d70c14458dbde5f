package dev.pantograph.graph.internal.value;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.Limits;
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.Collections;
import java.util.Objects;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * A tensor's elements in row-major order, in one Java array.
 *
 * <p>Whoever allocates an array fills it; once it is handed on, nobody writes to it. The storage is
 * a {@code boolean[]}, {@code byte[]}, {@code short[]} (also the bits of a 16-bit float), {@code
 * int[]}, {@code long[]}, {@code float[]}, {@code double[]} or {@code byte[][]}.
 */
public final class HostArray implements Datum {
  /** Asking the heap's size costs more than a small array does. */
  private static final int WORTH_ASKING = 1 << 24;

  private final TensorType type;
  private final Object storage;

  private HostArray(TensorType type, Object storage) {
    this.type = type;
    this.storage = storage;
  }

  /** Takes ownership of storage that is known to fit the type. */
  public static HostArray wrap(TensorType type, Object storage) {
    return new HostArray(type, storage);
  }

  public static HostArray zeros(TensorType type) {
    return new HostArray(type, allocate(type.dtype(), sizeOf(type)));
  }

  /** The element count of a static type; throws if no Java array is that long. */
  public static int sizeOf(TensorType type) {
    long count = type.shape().elementCount();
    if (count > Limits.MAX_LENGTH || (count == 0 && isVast(type.shape()))) {
      throw Errors.of(
          Code.RESOURCE_EXHAUSTED,
          "%s has more than the %d elements that a tensor can hold.",
          type,
          Limits.MAX_LENGTH);
    }
    return (int) count;
  }

  /** Kernels count and stride along an empty tensor's other axes, which must therefore fit too. */
  private static boolean isVast(Shape shape) {
    return LongStream.of(shape.toArray())
            .mapToDouble(size -> (double) Math.max(1, size))
            .reduce(1, (a, b) -> a * b)
        > Limits.MAX_LENGTH;
  }

  /** Zeroed storage. */
  public static Object allocate(DType dtype, int size) {
    return newStorage(dtype, size, null);
  }

  /** The first elements of some storage in a new array, which the JVM need not zero first. */
  public static Object copyOf(Object storage, DType dtype, int size) {
    return newStorage(dtype, size, storage);
  }

  private static Object newStorage(DType dtype, int size, @Nullable Object source) {
    if (size > WORTH_ASKING) {
      long width = dtype == DType.STRING ? Integer.BYTES : ArrayBytes.width(dtype);
      Limits.requireHeap(size * width, size + " elements of " + dtype);
    }
    try {
      return source == null ? zeroed(dtype, size) : prefixOf(source, dtype, size);
    } catch (OutOfMemoryError e) {
      throw Limits.noRoom(size + " elements of " + dtype);
    }
  }

  private static Object zeroed(DType dtype, int size) {
    return switch (dtype) {
      case BOOL -> new boolean[size];
      case INT8, UINT8 -> new byte[size];
      case INT16, UINT16, FLOAT16, BFLOAT16 -> new short[size];
      case INT32, UINT32 -> new int[size];
      case INT64, UINT64 -> new long[size];
      case FLOAT32 -> new float[size];
      case FLOAT64 -> new double[size];
      case STRING -> Collections.nCopies(size, new byte[0]).toArray(new byte[0][]);
    };
  }

  private static Object prefixOf(Object storage, DType dtype, int size) {
    return switch (dtype) {
      case BOOL -> Arrays.copyOf((boolean[]) storage, size);
      case INT8, UINT8 -> Arrays.copyOf((byte[]) storage, size);
      case INT16, UINT16, FLOAT16, BFLOAT16 -> Arrays.copyOf((short[]) storage, size);
      case INT32, UINT32 -> Arrays.copyOf((int[]) storage, size);
      case INT64, UINT64 -> Arrays.copyOf((long[]) storage, size);
      case FLOAT32 -> Arrays.copyOf((float[]) storage, size);
      case FLOAT64 -> Arrays.copyOf((double[]) storage, size);
      case STRING -> Arrays.copyOf((byte[][]) storage, size);
    };
  }

  public static HostArray scalar(DType dtype, long value) {
    HostArray scalar = zeros(TensorType.of(dtype));
    scalar.setLong(0, value);
    return scalar;
  }

  public static HostArray scalar(DType dtype, double value) {
    HostArray scalar = zeros(TensorType.of(dtype));
    scalar.setDouble(0, value);
    return scalar;
  }

  /** An int64 vector, which is how ops take sizes. */
  public static HostArray sizes(long... values) {
    return new HostArray(TensorType.of(DType.INT64, values.length), values.clone());
  }

  public static HostArray text(String text) {
    return new HostArray(TensorType.of(DType.STRING), new byte[][] {text.getBytes(UTF_8)});
  }

  @Override
  public TensorType type() {
    return type;
  }

  @Override
  public HostArray constant() {
    return this;
  }

  public DType dtype() {
    return type.dtype();
  }

  public Shape shape() {
    return type.shape();
  }

  public int size() {
    return Array.getLength(storage);
  }

  @Override
  public Object storage() {
    return storage;
  }

  /** The same elements in storage of their own. */
  public HostArray copy() {
    HostArray copy = zeros(type);
    System.arraycopy(storage, 0, copy.storage, 0, size());
    return copy;
  }

  /** The same storage under another shape with as many elements. */
  public HostArray reshaped(Shape shape) {
    return new HostArray(type.with(shape), storage);
  }

  public double getDouble(int index) {
    return switch (dtype()) {
      case FLOAT32 -> ((float[]) storage)[index];
      case FLOAT64 -> ((double[]) storage)[index];
      case FLOAT16 -> NarrowFloat.FLOAT16.decode(((short[]) storage)[index]);
      case BFLOAT16 -> NarrowFloat.BFLOAT16.decode(((short[]) storage)[index]);
      case UINT64 -> {
        long bits = getLong(index);
        // Halving keeps the last bit, so that the conversion rounds as if it saw all of them.
        yield bits >= 0 ? (double) bits : 2.0 * (double) ((bits >>> 1) | (bits & 1));
      }
      case BOOL, INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, STRING ->
          (double) getLong(index);
    };
  }

  /** An integer or boolean element. A uint64 comes as its bits. */
  public long getLong(int index) {
    return switch (dtype()) {
      case BOOL -> ((boolean[]) storage)[index] ? 1 : 0;
      case UINT8 -> Byte.toUnsignedLong(((byte[]) storage)[index]);
      case INT8 -> ((byte[]) storage)[index];
      case INT16 -> ((short[]) storage)[index];
      case UINT16 -> Short.toUnsignedLong(((short[]) storage)[index]);
      case INT32 -> ((int[]) storage)[index];
      case UINT32 -> Integer.toUnsignedLong(((int[]) storage)[index]);
      case INT64, UINT64 -> ((long[]) storage)[index];
      case FLOAT16, BFLOAT16, FLOAT32, FLOAT64, STRING ->
          throw invalidArgument("expected integers, but got %s.", type);
    };
  }

  public byte[] getBytes(int index) {
    return ((byte[][]) storage)[index];
  }

  public long[] toLongs() {
    long[] values = new long[size()];
    Arrays.setAll(values, this::getLong);
    return values;
  }

  /**
   * Stores a number as a cast would: rounded to the nearest float, or toward zero for an integer.
   */
  public void setDouble(int index, double value) {
    switch (dtype()) {
      case FLOAT32 -> ((float[]) storage)[index] = (float) value;
      case FLOAT64 -> ((double[]) storage)[index] = value;
      case FLOAT16 -> ((short[]) storage)[index] = NarrowFloat.FLOAT16.encode(value);
      case BFLOAT16 -> ((short[]) storage)[index] = NarrowFloat.BFLOAT16.encode(value);
      case BOOL -> setLong(index, value != 0 ? 1 : 0);
      case INT8, UINT8, INT16, UINT16, INT32 -> setLong(index, (int) value);
      case UINT64 ->
          setLong(index, value >= 0x1p63 ? (long) (value - 0x1p63) | Long.MIN_VALUE : (long) value);
      case UINT32, INT64, STRING -> setLong(index, (long) value);
    }
  }

  /** Stores an integer as a cast would: wrapped, or rounded to the nearest float. */
  public void setLong(int index, long value) {
    switch (dtype()) {
      case BOOL -> ((boolean[]) storage)[index] = value != 0;
      case INT8, UINT8 -> ((byte[]) storage)[index] = (byte) value;
      case INT16, UINT16 -> ((short[]) storage)[index] = (short) value;
      case INT32, UINT32 -> ((int[]) storage)[index] = (int) value;
      case INT64, UINT64 -> ((long[]) storage)[index] = value;
      case FLOAT32 -> ((float[]) storage)[index] = (float) value;
      case FLOAT16, BFLOAT16, FLOAT64 -> setDouble(index, (double) value);
      case STRING -> throw invalidArgument("a string tensor cannot hold the number %d.", value);
    }
  }

  /** Whether both have the same type and elements. NaN equals NaN, and -0.0 does not equal 0.0. */
  public boolean contentEquals(HostArray other) {
    return type.equals(other.type) && Objects.deepEquals(storage, other.storage);
  }

  public int contentHashCode() {
    return 31 * type.hashCode() + Arrays.deepHashCode(new Object[] {storage});
  }

  /** Like {@link #toString}, but a lone string comes without quotes. */
  public String toText() {
    return type.equals(TensorType.of(DType.STRING)) ? new String(getBytes(0), UTF_8) : toString();
  }

  @Override
  public String toString() {
    return ArrayPrinter.print(this);
  }
}
