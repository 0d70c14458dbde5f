package dev.pantograph.savedmodel.internal.bundle;

import static dev.pantograph.graph.internal.Errors.notFound;
import static java.util.Objects.requireNonNull;

import com.google.common.io.ByteStreams;
import com.google.protobuf.CodedInputStream;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.graph.internal.FileAccess;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.DataType;
import dev.pantograph.proto.internal.BundleEntryProto;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.Channels;
import java.nio.channels.SeekableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;

/**
 * Reads a checkpoint. Each tensor's size is checked against its file before anything is allocated,
 * and its checksum after it is read.
 */
public final class BundleReader implements AutoCloseable {
  static final int CHUNK = 1 << 16;

  private final Path prefix;
  private final BundleIndex index;
  private final Map<Integer, SeekableByteChannel> shards = new HashMap<>();
  private final Set<BundleEntryProto> read = Collections.newSetFromMap(new IdentityHashMap<>());

  private BundleReader(Path prefix, BundleIndex index) {
    this.prefix = prefix;
    this.index = index;
  }

  /**
   * Opens the data files at once, since a save may soon delete or replace them. They are the
   * index's own if that is the same afterwards.
   *
   * @param confine checks each file before it is opened
   */
  public static BundleReader open(Path prefix, UnaryOperator<Path> confine) {
    Supplier<BundleIndex> current = () -> BundleIndex.read(confine.apply(indexOf(prefix)));
    while (true) {
      Cancellation.current().poll();
      BundleReader reader = new BundleReader(prefix, current.get());
      try {
        for (int shard : reader.index.usedShards()) {
          Path file = confine.apply(reader.fileOf(shard));
          reader.shards.put(shard, FileAccess.reading(file, () -> Files.newByteChannel(file)));
        }
        if (reader.index.equals(current.get())) {
          return reader;
        }
        reader.close();
      } catch (PantographException failure) {
        reader.close();
        if (reader.index.equals(current.get())) {
          throw failure;
        }
      }
    }
  }

  @Override
  public void close() {
    shards.forEach(
        (shard, channel) ->
            FileAccess.reading(
                fileOf(shard),
                () -> {
                  channel.close();
                  return true;
                }));
  }

  private Path fileOf(int shard) {
    return shardOf(prefix, shard, index.header().getNumShards());
  }

  public static Path indexOf(Path prefix) {
    return prefix.resolveSibling(prefix.getFileName() + ".index");
  }

  static Path shardOf(Path prefix, int shard, int shards) {
    return prefix.resolveSibling(
        prefix.getFileName() + String.format(Locale.ROOT, ".data-%05d-of-%05d", shard, shards));
  }

  /** Of whole tensors. The key of a slice starts with a zero. */
  public List<String> names() {
    return index.entries().keySet().stream()
        .filter(key -> !key.startsWith("\0"))
        .map(BundleIndex::name)
        .toList();
  }

  /** What {@link BundleWriter#write} was given. */
  public Map<String, String> aliases() {
    return index.header().getAliasesMap();
  }

  private BundleEntryProto entry(String name) {
    BundleEntryProto entry = index.entries().get(BundleIndex.key(name));
    if (entry == null) {
      throw notFound("%s has no tensor '%s'.", indexOf(prefix), name.replaceAll("\\p{Cntrl}", ""));
    }
    return entry;
  }

  public boolean hasSupportedDType(String name) {
    return Protos.isSupported(entry(name).getDtype());
  }

  public TensorType typeOf(String name) {
    return typeOf(entry(name));
  }

  private static TensorType typeOf(BundleEntryProto entry) {
    return new TensorType(Protos.decode(entry.getDtype()), Protos.decode(entry.getShape()));
  }

  /** The whole tensor, however it is stored. */
  public HostArray read(String name) {
    if (entry(name).getSlicesCount() == 0) {
      return read(entry(name));
    }
    Map<TensorSlice, HostArray> parts = new HashMap<>();
    slicesOf(name).forEach(slice -> parts.computeIfAbsent(slice, key -> readStored(name, slice)));
    return FileAccess.reading(indexOf(prefix), () -> TensorSlice.join(typeOf(name), parts));
  }

  public HostArray read(String name, TensorSlice slice) {
    return slicesOf(name).contains(slice) ? readStored(name, slice) : slice.cutFrom(read(name));
  }

  private List<TensorSlice> slicesOf(String name) {
    return entry(name).getSlicesList().stream().map(TensorSlice::of).toList();
  }

  private HostArray readStored(String name, TensorSlice slice) {
    return read(
        FileAccess.reading(
            indexOf(prefix),
            () -> {
              TensorType type = slice.typeWithin(typeOf(name));
              BundleEntryProto entry =
                  index
                      .entries()
                      .getOrDefault(
                          slice.key(BundleIndex.key(name)), BundleEntryProto.getDefaultInstance());
              SortedTable.expect(
                  entry.hasShape() && entry.getSlicesCount() == 0 && typeOf(entry).equals(type),
                  "a slice is missing");
              return entry;
            }));
  }

  private interface Reading<T> {
    T read(InputStream in, CRC32C crc) throws IOException;
  }

  private <T> T reading(BundleEntryProto entry, Reading<T> body) {

    SeekableByteChannel channel = requireNonNull(shards.get(entry.getShardId()));
    return FileAccess.reading(
        fileOf(entry.getShardId()),
        () -> {
          SortedTable.expect(
              entry.getOffset() >= 0
                  && entry.getSize() >= 0
                  && entry.getSize() <= channel.size() - entry.getOffset(),
              "a tensor lies past its end");
          CRC32C crc = new CRC32C();
          T result =
              body.read(
                  ByteStreams.limit(
                      Channels.newInputStream(channel.position(entry.getOffset())),
                      entry.getSize()),
                  crc);
          SortedTable.expect(
              SortedTable.masked(crc) == entry.getCrc32C(), "a tensor's checksum is wrong");
          read.add(entry);
          return result;
        });
  }

  private HostArray read(BundleEntryProto entry) {
    TensorType type = typeOf(entry);
    return reading(
        entry,
        (in, crc) -> {
          SortedTable.expect(type.isStatic(), "a tensor has no shape");
          double count =
              LongStream.of(type.shape().toArray()).asDoubleStream().reduce(1, (a, b) -> a * b);
          SortedTable.expect(
              type.dtype() == DType.STRING
                  ? count <= entry.getSize()
                  : count * ArrayBytes.width(type.dtype()) == entry.getSize(),
              "a tensor's size does not fit its shape");
          HostArray array = HostArray.zeros(type);
          if (type.dtype() == DType.STRING) {
            readStrings(in.readAllBytes(), (byte[][]) array.storage(), crc);
            return array;
          }
          byte[] chunk = new byte[(int) Math.min(CHUNK, entry.getSize())];
          for (int done = 0, width = ArrayBytes.width(type.dtype()), length;
              (length = in.readNBytes(chunk, 0, chunk.length)) > 0;
              done += length / width) {
            crc.update(chunk, 0, length);
            ArrayBytes.read(
                ByteBuffer.wrap(chunk).order(ByteOrder.LITTLE_ENDIAN), array, done, length / width);
          }
          return array;
        });
  }

  /** The lengths come first, then their own checksum, then the bytes. */
  private static void readStrings(byte[] bytes, byte[][] strings, CRC32C crc) throws EOFException {
    try {
      CodedInputStream in = CodedInputStream.newInstance(bytes);
      int[] lengths = new int[strings.length];
      for (int i = 0; i < lengths.length; i++) {
        lengths[i] = in.readRawVarint32();
        crc.update(SortedTable.fixed(lengths[i]));
      }
      crc.update(in.readRawBytes(Integer.BYTES));
      for (int i = 0; i < lengths.length; i++) {
        strings[i] = in.readRawBytes(lengths[i]);
        crc.update(strings[i]);
      }
    } catch (IOException e) {
      throw new EOFException("a string is longer than its tensor");
    }
  }

  /** Checks every tensor that has not been read, and keeps none. */
  public void verifyUnread() {
    for (BundleEntryProto entry : index.entries().values()) {
      if (read.contains(entry)
          || entry.getSlicesCount() > 0
          || entry.getDtype() == DataType.DT_VARIANT) {
        continue;
      }
      if (entry.getDtype() == DataType.DT_STRING) {
        read(entry);
      } else {
        reading(
            entry,
            (in, crc) ->
                new CheckedInputStream(in, crc).transferTo(OutputStream.nullOutputStream()));
      }
    }
  }
}
