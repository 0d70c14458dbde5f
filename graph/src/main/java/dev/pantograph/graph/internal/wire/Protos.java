package dev.pantograph.graph.internal.wire;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.UnsafeByteOperations;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.proto.AttrValue;
import dev.pantograph.proto.DataType;
import dev.pantograph.proto.NameAttrList;
import dev.pantograph.proto.TensorProto;
import dev.pantograph.proto.TensorShapeProto;
import java.io.IOException;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.BiConsumer;

/** Converts dtypes, shapes, tensors and attribute values to and from their wire forms. */
public final class Protos {
  private Protos() {}

  public static DataType encode(DType dtype) {
    return switch (dtype) {
      case BOOL -> DataType.DT_BOOL;
      case INT8 -> DataType.DT_INT8;
      case UINT8 -> DataType.DT_UINT8;
      case INT16 -> DataType.DT_INT16;
      case UINT16 -> DataType.DT_UINT16;
      case UINT32 -> DataType.DT_UINT32;
      case INT32 -> DataType.DT_INT32;
      case INT64 -> DataType.DT_INT64;
      case UINT64 -> DataType.DT_UINT64;
      case FLOAT16 -> DataType.DT_HALF;
      case BFLOAT16 -> DataType.DT_BFLOAT16;
      case FLOAT32 -> DataType.DT_FLOAT;
      case FLOAT64 -> DataType.DT_DOUBLE;
      case STRING -> DataType.DT_STRING;
    };
  }

  public static DataType dataTypeOf(ValueType type) {
    return type instanceof TensorType tensor
        ? encode(tensor.dtype())
        : type instanceof ResourceType ? DataType.DT_RESOURCE : DataType.DT_VARIANT;
  }

  public static boolean isComplex(DataType type) {
    return partOf(type) != type;
  }

  /** The dtype of a complex one's parts; any other as it is. */
  public static DataType partOf(DataType type) {
    return type == DataType.DT_COMPLEX64
        ? DataType.DT_FLOAT
        : type == DataType.DT_COMPLEX128 ? DataType.DT_DOUBLE : type;
  }

  /** Whether we have a dtype for it. */
  public static boolean isSupported(DataType type) {
    return Arrays.stream(DType.values()).anyMatch(dtype -> encode(dtype) == type);
  }

  public static DType decode(DataType type) {
    for (DType dtype : DType.values()) {
      if (encode(dtype) == type) {
        return dtype;
      }
    }
    require(type != DataType.DT_INVALID, "a dtype is missing.");
    throw unimplemented("the dtype %s is not supported.", describe(type));
  }

  /** A wire dtype under our name for it, if we have one. */
  public static String describe(DataType type) {
    return Arrays.stream(DType.values())
        .filter(dtype -> encode(dtype) == type)
        .map(DType::toString)
        .findAny()
        .orElse(type.name().replace("DT_", "").toLowerCase(Locale.ROOT));
  }

  public static TensorShapeProto encode(Shape shape) {
    TensorShapeProto.Builder proto = TensorShapeProto.newBuilder().setUnknownRank(!shape.hasRank());
    if (shape.hasRank()) {
      for (long size : shape.toArray()) {
        proto.addDimBuilder().setSize(size);
      }
    }
    return proto.build();
  }

  /** The shape of a value as TensorFlow sees it, for which a variable or a list is a scalar. */
  public static Shape shapeOf(ValueType type) {
    return type instanceof TensorType tensor ? tensor.shape() : Shape.of();
  }

  public static Shape decode(TensorShapeProto shape) {
    return shape.getUnknownRank()
        ? Shape.unknown()
        : Shape.of(shape.getDimList().stream().mapToLong(TensorShapeProto.Dim::getSize).toArray());
  }

  public static TensorProto encode(HostArray array) {
    TensorProto.Builder proto =
        TensorProto.newBuilder()
            .setDtype(encode(array.dtype()))
            .setTensorShape(encode(array.shape()));
    if (array.dtype() != DType.STRING) {
      return proto
          .setTensorContent(
              UnsafeByteOperations.unsafeWrap(ArrayBytes.pack(array, 0, array.size())))
          .build();
    }
    for (int i = 0; i < array.size(); i++) {
      proto.addStringVal(ByteString.copyFrom(array.getBytes(i)));
    }
    return proto.build();
  }

  public static HostArray decode(TensorProto proto) {
    TensorType type = new TensorType(decode(proto.getDtype()), decode(proto.getTensorShape()));
    require(type.isStatic(), "a constant cannot have the unknown shape %s.", type.shape());
    int size = HostArray.sizeOf(type);
    ByteString content = proto.getTensorContent();
    if (!content.isEmpty() && type.dtype() == DType.STRING) {
      return strings(content, type);
    }
    if (!content.isEmpty()) {
      require(
          content.size() == (long) size * ArrayBytes.width(type.dtype()),
          "%d bytes are not the contents of %s.",
          content.size(),
          type);
      HostArray array = HostArray.zeros(type);
      ArrayBytes.read(
          content.asReadOnlyByteBuffer().order(ByteOrder.LITTLE_ENDIAN), array, 0, size);
      return array;
    }
    HostArray array = HostArray.zeros(type);
    switch (type.dtype()) {
      case BOOL ->
          fill(size, proto.getBoolValList(), (i, value) -> array.setLong(i, value ? 1 : 0));
      case UINT32 -> fill(size, proto.getUint32ValList(), (i, value) -> array.setLong(i, value));
      case INT8, UINT8, INT16, UINT16, INT32 ->
          fill(size, proto.getIntValList(), (i, value) -> array.setLong(i, value));
      case INT64 -> fill(size, proto.getInt64ValList(), array::setLong);
      case UINT64 -> fill(size, proto.getUint64ValList(), array::setLong);
      case FLOAT16, BFLOAT16 ->
          fill(
              size,
              proto.getHalfValList(),
              (i, bits) -> ((short[]) array.storage())[i] = bits.shortValue());
      case FLOAT32 -> fill(size, proto.getFloatValList(), (i, value) -> array.setDouble(i, value));
      case FLOAT64 -> fill(size, proto.getDoubleValList(), array::setDouble);
      case STRING ->
          fill(
              size,
              proto.getStringValList(),
              (i, value) -> ((byte[][]) array.storage())[i] = value.toByteArray());
    }
    return array;
  }

  /** Every length as a varint, and then every string. */
  private static HostArray strings(ByteString content, TensorType type) {
    require(
        HostArray.sizeOf(type) <= content.size(),
        "%d bytes are not the contents of %s.",
        content.size(),
        type);
    try {
      CodedInputStream in = content.newCodedInput();
      int[] lengths = new int[HostArray.sizeOf(type)];
      for (int i = 0; i < lengths.length; i++) {
        lengths[i] = in.readRawVarint32();
      }
      byte[][] strings = new byte[lengths.length][];
      for (int i = 0; i < lengths.length; i++) {
        strings[i] = in.readRawBytes(lengths[i]);
      }
      require(in.isAtEnd(), "%d bytes are more than the contents of %s.", content.size(), type);
      return HostArray.wrap(type, strings);
    } catch (IOException e) {
      throw new PantographException(
          Code.INVALID_ARGUMENT,
          content.size() + " bytes are not the contents of " + type + ".",
          e);
    }
  }

  private static <T> void fill(int size, List<T> values, BiConsumer<Integer, T> store) {
    require(values.size() <= size, "a constant of %d elements lists %d.", size, values.size());
    for (int i = 0; i < size && !values.isEmpty(); i++) {
      store.accept(i, values.get(Math.min(i, values.size() - 1)));
    }
  }

  /**
   * An attribute from a boolean, number, string, dtype, shape, array or function reference, or a
   * list of one of them.
   */
  public static AttrValue attribute(Object value) {
    AttrValue.Builder attribute = AttrValue.newBuilder();
    if (value instanceof AttrValue ready) {
      return ready;
    }
    if (value instanceof long[] sizes) {
      return attribute(Arrays.stream(sizes).boxed().toList());
    }
    if (value instanceof int[] sizes) {
      return attribute(Arrays.stream(sizes).boxed().toList());
    }
    if (value instanceof List<?> items) {
      AttrValue.ListValue.Builder list = AttrValue.ListValue.newBuilder();
      // The list has a repeated field of the same name for each kind of value.
      items.forEach(
          item ->
              attribute(item)
                  .getAllFields()
                  .forEach(
                      (field, each) -> {
                        require(
                            !each.getClass().equals(AttrValue.ListValue.class),
                            "an attribute cannot be a list of lists.");
                        list.addRepeatedField(
                            AttrValue.ListValue.getDescriptor().findFieldByName(field.getName()),
                            each);
                      }));
      return attribute.setList(list).build();
    }
    if (value instanceof Boolean flag) {
      return attribute.setB(flag).build();
    }
    if (value instanceof Integer || value instanceof Long) {
      return attribute.setI(((Number) value).longValue()).build();
    }
    if (value instanceof Number number) {
      return attribute.setF(number.floatValue()).build();
    }
    if (value instanceof String text) {
      return attribute.setS(ByteString.copyFromUtf8(text)).build();
    }
    if (value instanceof DType dtype) {
      return attribute.setType(encode(dtype)).build();
    }
    if (value instanceof DataType type) {
      return attribute.setType(type).build();
    }
    if (value instanceof Shape shape) {
      return attribute.setShape(encode(shape)).build();
    }
    if (value instanceof HostArray array) {
      return attribute.setTensor(encode(array)).build();
    }
    if (value instanceof NameAttrList function) {
      return attribute.setFunc(function).build();
    }
    throw invalidArgument("an attribute cannot be a %s.", value.getClass().getName());
  }
}
