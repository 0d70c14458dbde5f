package dev.pantograph.savedmodel.internal.bundle;

import static dev.pantograph.graph.internal.Errors.require;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.ImmutableBiMap;
import com.google.common.io.ByteStreams;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import com.google.gson.Strictness;
import com.google.gson.stream.JsonReader;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.FileAccess;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.Channels;
import java.nio.channels.SeekableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/**
 * The safetensors format: the length of a JSON header, the header, and each tensor's little-endian
 * bytes, with no gaps.
 */
public final class SafetensorsFile {
  /** The format's own limit. */
  private static final int MAX_HEADER_BYTES = 100_000_000;

  private static final String METADATA = "__metadata__";

  private static final ImmutableBiMap<String, DType> DTYPES =
      ImmutableBiMap.<String, DType>builder()
          .put("BOOL", DType.BOOL)
          .put("I8", DType.INT8)
          .put("U8", DType.UINT8)
          .put("I16", DType.INT16)
          .put("U16", DType.UINT16)
          .put("I32", DType.INT32)
          .put("U32", DType.UINT32)
          .put("I64", DType.INT64)
          .put("U64", DType.UINT64)
          .put("F16", DType.FLOAT16)
          .put("BF16", DType.BFLOAT16)
          .put("F32", DType.FLOAT32)
          .put("F64", DType.FLOAT64)
          .buildOrThrow();

  /** A tensor, whose bytes start {@code begin} after the header. */
  private record Entry(String name, TensorType type, long begin) {
    long length() {
      return Math.multiplyExact(type.shape().elementCount(), ArrayBytes.width(type.dtype()));
    }
  }

  private SafetensorsFile() {}

  /** {@code check} sees the types by name before any tensor is read. */
  public static SortedMap<String, HostArray> read(
      Path file, Consumer<Map<String, TensorType>> check) {
    return FileAccess.reading(
        file,
        () -> {
          try (SeekableByteChannel channel = Files.newByteChannel(file)) {
            List<Entry> entries = entries(channel);
            check.accept(entries.stream().collect(Collectors.toMap(Entry::name, Entry::type)));
            Limits.requireHeap(channel.size(), "its " + channel.size() + " bytes");
            SortedMap<String, HostArray> tensors = new TreeMap<>();
            for (Entry entry : entries) {
              HostArray array = HostArray.zeros(entry.type());
              for (int done = 0, count; done < array.size(); done += count) {
                count = Math.min(BundleReader.CHUNK, array.size() - done);
                ArrayBytes.read(
                    next(channel, count * ArrayBytes.width(array.dtype())), array, done, count);
              }
              tensors.put(entry.name(), array);
            }
            return tensors;
          }
        });
  }

  private static ByteBuffer next(SeekableByteChannel channel, int length) throws IOException {
    byte[] bytes = new byte[length];
    ByteStreams.readFully(Channels.newInputStream(channel), bytes);
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  /** In the order of their bytes, which must fill the rest of the file. */
  private static List<Entry> entries(SeekableByteChannel channel) throws IOException {
    long length = next(channel, Long.BYTES).getLong();
    if (length < 0 || length > Math.min(MAX_HEADER_BYTES, channel.size() - Long.BYTES)) {
      throw corrupt("it claims a header of %s bytes", Long.toUnsignedString(length));
    }
    List<Entry> entries = parse(next(channel, (int) length).array());
    entries.sort(Comparator.comparingLong(Entry::begin).thenComparingLong(Entry::length));
    long end = 0;
    for (Entry entry : entries) {
      if (entry.begin() != end || entry.length() > channel.size() - channel.position() - end) {
        throw corrupt("the bytes of '%s' are missing, or overlap another tensor's", entry.name());
      }
      end += entry.length();
    }
    if (end != channel.size() - channel.position()) {
      throw corrupt(
          "it has %d bytes that belong to no tensor", channel.size() - channel.position() - end);
    }
    return entries;
  }

  private static List<Entry> parse(byte[] header) {
    Map<String, Entry> entries = new HashMap<>();
    String name = "";
    try (JsonReader json =
        new JsonReader(
            new InputStreamReader(new ByteArrayInputStream(header), UTF_8.newDecoder()))) {
      json.setStrictness(Strictness.STRICT);
      json.beginObject();
      while (json.hasNext()) {
        name = json.nextName();
        if (name.equals(METADATA)) {
          json.skipValue();
        } else if (entries.put(name, entry(name, JsonParser.parseReader(json).getAsJsonObject()))
            != null) {
          throw corrupt("it has two tensors called '%s'", name);
        }
      }
      json.endObject();
      return new ArrayList<>(entries.values());
    } catch (IOException
        | JsonParseException
        | IllegalStateException
        | UnsupportedOperationException
        | NumberFormatException
        | ArithmeticException e) {
      throw new PantographException(
          Code.DATA_LOSS,
          "it is corrupt, or no safetensors file: its header is not valid"
              + (name.isEmpty() ? "." : " at '" + name + "'."),
          e);
    }
  }

  private static Entry entry(String name, JsonObject fields) {
    if (!fields.keySet().containsAll(List.of("dtype", "shape", "data_offsets"))) {
      throw corrupt("'%s' lacks its dtype, shape or offsets", name);
    }
    DType dtype = DTYPES.get(fields.get("dtype").getAsString());
    if (dtype == null) {
      throw Errors.unimplemented(
          "'%s' has the dtype %s, which is not supported. Convert it to one of %s.",
          name, fields.get("dtype"), DTYPES.keySet());
    }
    long[] sizes = integers(fields.get("shape"));
    long[] offsets = integers(fields.get("data_offsets"));
    if (sizes.length > Limits.MAX_RANK
        || LongStream.concat(LongStream.of(sizes), LongStream.of(offsets))
            .anyMatch(number -> number < 0)
        || offsets.length != 2
        || LongStream.of(sizes).reduce(ArrayBytes.width(dtype), Math::multiplyExact)
            != offsets[1] - offsets[0]) {
      throw corrupt("the shape and the offsets of '%s' do not agree", name);
    }
    return new Entry(name, TensorType.of(dtype, sizes), offsets[0]);
  }

  private static long[] integers(JsonElement list) {
    return list.getAsJsonArray().asList().stream()
        .mapToLong(number -> Long.parseLong(number.getAsString()))
        .toArray();
  }

  private static PantographException corrupt(String format, Object... arguments) {
    return Errors.of(
        Code.DATA_LOSS,
        "it is truncated, corrupt or no safetensors file: " + format + ".",
        arguments);
  }

  /**
   * The widest dtypes go first, which aligns every tensor. Each value is asked for when it is
   * written.
   */
  public static void write(
      Path file, Map<String, TensorType> types, Function<String, HostArray> values) {
    types.forEach(
        (name, type) -> {
          require(
              DTYPES.containsValue(type.dtype()),
              "'%s' is %s, which a safetensors file cannot hold. Use a Checkpoint.",
              name,
              type);
          require(!name.equals(METADATA), "the name '%s' is reserved in a safetensors file.", name);
        });
    List<Entry> entries = new ArrayList<>();
    JsonObject header = new JsonObject();
    long end = 0;
    for (Map.Entry<String, TensorType> tensor :
        types.entrySet().stream()
            .sorted(
                Comparator.<Map.Entry<String, TensorType>>comparingInt(
                        each -> -ArrayBytes.width(each.getValue().dtype()))
                    .thenComparing(Map.Entry::getKey))
            .toList()) {
      Entry entry = new Entry(tensor.getKey(), tensor.getValue(), end);
      end += entry.length();
      JsonObject fields = new JsonObject();
      fields.addProperty("dtype", DTYPES.inverse().get(entry.type().dtype()));
      fields.add("shape", list(entry.type().shape().toArray()));
      fields.add("data_offsets", list(entry.begin(), end));
      header.add(entry.name(), fields);
      entries.add(entry);
    }
    byte[] text = header.toString().getBytes(UTF_8);
    int padding = -text.length & (Long.BYTES - 1);
    FileAccess.write(
        file,
        out -> {
          out.write(
              ByteBuffer.allocate(Long.BYTES)
                  .order(ByteOrder.LITTLE_ENDIAN)
                  .putLong((long) text.length + padding)
                  .array());
          out.write(text);
          out.write(" ".repeat(padding).getBytes(UTF_8));
          for (Entry entry : entries) {
            BundleWriter.writeElements(values.apply(entry.name()), out);
          }
        });
  }

  private static JsonArray list(long... numbers) {
    JsonArray list = new JsonArray();
    LongStream.of(numbers).forEach(list::add);
    return list;
  }
}
