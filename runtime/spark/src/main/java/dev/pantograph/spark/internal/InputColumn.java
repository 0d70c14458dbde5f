package dev.pantograph.spark.internal;

import static dev.pantograph.graph.internal.Errors.invalidArgument;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.Literals;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.util.ArrayData;

/**
 * One column as a batch of a function's input. Spark has cast it to the {@linkplain
 * Schemas#elementOf element type} of its dtype.
 *
 * @param sizes of one row's value, with -1 where the first row of a partition decides
 */
@SuppressWarnings("ArrayRecordComponent")
public record InputColumn(String name, int ordinal, DType dtype, long[] sizes)
    implements Serializable {
  /** The same with the sizes that a row has. */
  InputColumn sizedBy(InternalRow row) {
    long[] found = sizes.clone();
    SpecializedGetters holder = row;
    for (int axis = 0, at = ordinal; axis < found.length; axis++, at = 0) {
      ArrayData array = holder == null ? null : present(holder, at).getArray(at);
      found[axis] = found[axis] >= 0 ? found[axis] : array == null ? 0 : array.numElements();
      holder = array == null || array.numElements() == 0 ? null : array;
    }
    return new InputColumn(name, ordinal, dtype, found);
  }

  Tensor read(List<InternalRow> rows) {
    HostArray batch =
        HostArray.zeros(TensorType.of(dtype, ShapeRules.splice(sizes, 0, 0, rows.size())));
    int next = 0;
    for (InternalRow row : rows) {
      next = read(row, ordinal, 0, batch, next);
    }
    return Literals.of(batch);
  }

  /** Gives the index after the last that it fills. */
  private int read(SpecializedGetters holder, int at, int axis, HostArray batch, int first) {
    present(holder, at);
    if (axis == sizes.length) {
      readElement(holder, at, batch, first);
      return first + 1;
    }
    ArrayData array = holder.getArray(at);
    int length = array.numElements();
    if (length != sizes[axis]) {
      throw invalidArgument(
          "the column '%s' is ragged: a row has an array of %d where one of %d is expected.",
          name, length, sizes[axis]);
    }
    if (axis == sizes.length - 1 && batch.storage() instanceof float[] floats) {
      for (int i = 0; i < length; i++) {
        floats[first + i] = present(array, i).getFloat(i);
      }
      return first + length;
    }
    int next = first;
    for (int i = 0; i < length; i++) {
      next = read(array, i, axis + 1, batch, next);
    }
    return next;
  }

  private void readElement(SpecializedGetters holder, int at, HostArray batch, int index) {
    switch (dtype) {
      case BOOL -> batch.setLong(index, holder.getBoolean(at) ? 1 : 0);
      case FLOAT16, BFLOAT16, FLOAT32 -> batch.setDouble(index, holder.getFloat(at));
      case FLOAT64 -> batch.setDouble(index, holder.getDouble(at));
      case STRING -> ((byte[][]) batch.storage())[index] = holder.getBinary(at);
      case INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64 -> {
        long value = holder.getLong(at);
        batch.setLong(index, value);
        if (batch.getLong(index) != value || (dtype == DType.UINT64 && value < 0)) {
          throw invalidArgument("the column '%s' has %d, which is not a %s.", name, value, dtype);
        }
      }
    }
  }

  private SpecializedGetters present(SpecializedGetters holder, int at) {
    if (holder.isNullAt(at)) {
      throw invalidArgument("the column '%s' has a null. Fill or drop such rows first.", name);
    }
    return holder;
  }
}
