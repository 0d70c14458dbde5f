package dev.pantograph.onnx.internal.model;

import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.FileAccess;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.onnx.internal.wire.TensorEntry;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.Channels;
import java.nio.channels.SeekableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes arrays of a file's tensors. Packed elements go into them a part at a time, so that no
 * second copy is ever held.
 *
 * @param folder where external data lies; null if the model came as bytes
 */
public record TensorReader(@Nullable Path folder) {
  private static final int PART_BYTES = 1 << 16;

  /** In the order of ONNX's numbers. */
  private static final List<String> DTYPES =
      List.of(
          """
          undefined float32 uint8 int8 uint16 int16 int32 int64 string bool float16 float64 uint32 uint64
          complex64 complex128 bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz uint4 int4
          float4e2m1 float8e8m0 uint2 int2
          """
              .split("\\s+"));

  /** Gives exactly so many bytes. */
  interface Bytes {
    byte[] next(int count) throws IOException;
  }

  public static DType dtype(long number) {
    require(number > 0, "a dtype is missing.");
    String name = number < DTYPES.size() ? DTYPES.get((int) number) : "number " + number;
    return Stream.of(DType.values())
        .filter(dtype -> dtype.toString().equals(name))
        .findAny()
        .orElseThrow(() -> unimplemented("the dtype %s is not supported.", name));
  }

  static TensorType typeOf(TensorEntry tensor) {
    require(
        tensor.getSizesList().stream().allMatch(size -> size >= 0),
        "the tensor '%s' has a negative size.",
        tensor.getName());
    return TensorType.of(
        dtype(tensor.getDtype()), tensor.getSizesList().stream().mapToLong(size -> size).toArray());
  }

  static long bytesOf(TensorType type) {
    require(type.dtype() != DType.STRING, "strings have no packed form.");
    return (long) HostArray.sizeOf(type) * ArrayBytes.width(type.dtype());
  }

  /** Nothing is allocated unless {@code available} bytes are what the type needs. */
  static HostArray unpack(TensorType type, long available, Bytes bytes) throws IOException {
    require(bytesOf(type) == available, "%d bytes are not the contents of %s.", available, type);
    HostArray array = HostArray.zeros(type);
    int width = ArrayBytes.width(type.dtype());
    for (int done = 0; done < array.size(); ) {
      int count = Math.min(array.size() - done, PART_BYTES / width);
      ArrayBytes.read(
          ByteBuffer.wrap(bytes.next(count * width)).order(ByteOrder.LITTLE_ENDIAN),
          array,
          done,
          count);
      done += count;
    }
    return array;
  }

  HostArray read(TensorEntry tensor) throws IOException {
    TensorType type = typeOf(tensor);
    if (tensor.getIsExternal()) {
      return external(tensor, type);
    }
    if (tensor.hasRaw()) {
      return unpack(type, tensor.getRaw().size(), tensor.getRaw().newCodedInput()::readRawBytes);
    }
    return listed(
        type,
        switch (type.dtype()) {
          case FLOAT32 -> tensor.getFloatsList();
          case FLOAT64 -> tensor.getDoublesList();
          case INT64 -> tensor.getInt64SList();
          case UINT32, UINT64 -> tensor.getUint64SList();
          case STRING -> tensor.getStringsList();
          case BOOL, INT8, UINT8, INT16, UINT16, INT32, FLOAT16, BFLOAT16 -> tensor.getInt32SList();
        });
  }

  /** From numbers or ByteStrings. A 16-bit float comes as its bits. */
  static HostArray listed(TensorType type, List<?> values) {
    require(
        HostArray.sizeOf(type) == values.size(),
        "%d values are not the contents of %s.",
        values.size(),
        type);
    HostArray array = HostArray.zeros(type);
    for (int i = 0; i < values.size(); i++) {
      if (!(values.get(i) instanceof Number number)) {
        ((byte[][]) array.storage())[i] = ((ByteString) values.get(i)).toByteArray();
      } else if (array.storage() instanceof short[] bits) {
        bits[i] = number.shortValue();
      } else if (type.dtype().isFloating()) {
        array.setDouble(i, number.doubleValue());
      } else {
        array.setLong(i, number.longValue());
      }
    }
    return array;
  }

  private HostArray external(TensorEntry tensor, TensorType type) throws IOException {
    Map<String, String> settings = new HashMap<>();
    tensor.getExternalList().forEach(setting -> settings.put(setting.getKey(), setting.getValue()));
    String location = settings.getOrDefault("location", "");
    if (folder == null) {
      throw Errors.failedPrecondition(
          "the model keeps '%s' in the file '%s'. Load it from its path.",
          tensor.getName(), location);
    }
    Path file = FileAccess.inside(folder, folder, location);
    long offset = count(settings.getOrDefault("offset", "0"));
    long length = settings.containsKey("length") ? count(settings.get("length")) : bytesOf(type);
    return FileAccess.reading(
        file,
        () -> {
          if (Files.size(file) - offset < length) {
            throw new EOFException("it ends before the end of '" + tensor.getName() + "'");
          }
          try (SeekableByteChannel channel = Files.newByteChannel(file)) {
            return unpack(
                type,
                length,
                CodedInputStream.newInstance(Channels.newInputStream(channel.position(offset)))
                    ::readRawBytes);
          }
        });
  }

  private static long count(String digits) {
    require(digits.matches("\\d{1,18}"), "'%s' is no offset or length of external data.", digits);
    return Long.parseLong(digits);
  }
}
