package dev.pantograph.spark.internal;

import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.value.HostArray;
import java.util.Arrays;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.UnsafeArrayData;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * How dtypes and shapes correspond to Spark's types. A tensor's first axis is the rows, and each
 * further one is a level of arrays.
 */
public final class Schemas {
  private static final Set<DataType> INTEGERS =
      Set.of(DataTypes.ByteType, DataTypes.ShortType, DataTypes.IntegerType, DataTypes.LongType);

  private Schemas() {}

  /** What a column is cast to before it is read. An integer's range is checked afterwards. */
  static DataType elementOf(DType dtype) {
    return switch (dtype) {
      case BOOL -> DataTypes.BooleanType;
      case INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64 -> DataTypes.LongType;
      case FLOAT16, BFLOAT16, FLOAT32 -> DataTypes.FloatType;
      case FLOAT64 -> DataTypes.DoubleType;
      case STRING -> DataTypes.BinaryType;
    };
  }

  /** The type to cast a column to. Throws if that would change what it means. */
  public static DataType inputType(String column, DataType given, TensorSpec input) {
    return inputType(column, given, input, input.shape().rank() - 1);
  }

  private static DataType inputType(String column, DataType given, TensorSpec input, int levels) {
    if (levels > 0 && given instanceof ArrayType array) {
      return DataTypes.createArrayType(
          inputType(column, array.elementType(), input, levels - 1), array.containsNull());
    }
    DType dtype = input.dtype();
    boolean fits =
        dtype.isFloating()
            ? given instanceof NumericType
            : dtype.isInteger()
                ? INTEGERS.contains(given)
                : given.equals(elementOf(dtype))
                    || (dtype == DType.STRING && given instanceof StringType);
    require(
        levels == 0 && fits,
        "the column '%s' holds %s, which cannot be the input %s. Each axis after the first is a"
            + " level of arrays; turn an ML vector into one with vector_to_array.",
        column,
        given.simpleString(),
        input);
    return elementOf(dtype);
  }

  public static DataType outputType(TensorSpec output) {
    require(
        output.shape().hasRank() && output.shape().rank() > 0,
        "the result %s has no axis of rows, so it cannot be a column.",
        output);
    DataType type =
        switch (output.dtype()) {
          case INT8, UINT8, INT16, UINT16, INT32 -> DataTypes.IntegerType;
          case STRING -> DataTypes.StringType;
          case UINT64 ->
              throw unimplemented("Spark has no type for the result %s. Cast it.", output);
          case BOOL, UINT32, INT64, FLOAT16, BFLOAT16, FLOAT32, FLOAT64 ->
              elementOf(output.dtype());
        };
    for (int axis = 1; axis < output.shape().rank(); axis++) {
      type = DataTypes.createArrayType(type, false);
    }
    return type;
  }

  /**
   * In Spark's own form, the entry at an index of the axes before {@code axis}, counted through as
   * one.
   */
  static Object valueAt(HostArray batch, int axis, int index) {
    if (axis < batch.shape().rank()) {
      int length = (int) batch.shape().dim(axis);
      return axis == batch.shape().rank() - 1 && batch.storage() instanceof float[] floats
          ? UnsafeArrayData.fromPrimitiveArray(
              Arrays.copyOfRange(floats, index * length, (index + 1) * length))
          : new GenericArrayData(
              IntStream.range(0, length)
                  .mapToObj(i -> valueAt(batch, axis + 1, index * length + i))
                  .toArray());
    }
    return switch (batch.dtype()) {
      case BOOL -> Boolean.valueOf(batch.getLong(index) != 0);
      case INT8, UINT8, INT16, UINT16, INT32 -> Integer.valueOf((int) batch.getLong(index));
      case UINT32, INT64, UINT64 -> Long.valueOf(batch.getLong(index));
      case FLOAT16, BFLOAT16, FLOAT32 -> Float.valueOf((float) batch.getDouble(index));
      case FLOAT64 -> Double.valueOf(batch.getDouble(index));
      case STRING -> UTF8String.fromBytes(batch.getBytes(index));
    };
  }
}
