package dev.pantograph.savedmodel.internal.bundle;

import com.google.common.io.CountingOutputStream;
import com.google.protobuf.ByteString;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.FileAccess;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.internal.BundleEntryProto;
import dev.pantograph.proto.internal.BundleHeaderProto;
import dev.pantograph.proto.internal.VersionDef;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;

/**
 * Writes a checkpoint so that a crash leaves the last one whole. A shard's name says how many there
 * are, so saves take turns between one shard and two: the new data never replaces the old, and
 * replacing the index switches over.
 */
public final class BundleWriter {
  private BundleWriter() {}

  /**
   * Each tensor is asked for when it is written. Saves within one process take turns.
   *
   * @param aliases what the header keeps of the other paths to the tensors
   */
  public static synchronized void write(
      Path prefix, Map<String, Supplier<HostArray>> tensors, Map<String, String> aliases) {
    int old = shardsAt(prefix);
    int shards = old == 1 ? 2 : 1;
    SortedMap<String, ByteString> index =
        new TreeMap<>(
            Map.of(
                "",
                BundleHeaderProto.newBuilder()
                    .setNumShards(shards)
                    .putAllAliases(aliases)
                    .setVersion(VersionDef.newBuilder().setProducer(1))
                    .build()
                    .toByteString()));
    FileAccess.write(
        BundleReader.shardOf(prefix, 0, shards),
        file -> {
          CountingOutputStream out = new CountingOutputStream(file);
          for (Map.Entry<String, Supplier<HostArray>> tensor : tensors.entrySet()) {
            HostArray array = tensor.getValue().get();
            BundleEntryProto.Builder entry =
                BundleEntryProto.newBuilder()
                    .setDtype(Protos.encode(array.dtype()))
                    .setShape(Protos.encode(array.shape()))
                    .setOffset(out.getCount());
            entry.setCrc32C(write(array, out)).setSize(out.getCount() - entry.getOffset());
            index.put(BundleIndex.key(tensor.getKey()), entry.build().toByteString());
          }
        });
    if (shards == 2) {
      FileAccess.write(BundleReader.shardOf(prefix, 1, shards), out -> {});
    }
    FileAccess.write(BundleReader.indexOf(prefix), out -> out.write(SortedTable.write(index)));
    // A shard that cannot be deleted only takes space.
    IntStream.range(0, old)
        .mapToObj(shard -> BundleReader.shardOf(prefix, shard, old).toFile())
        .takeWhile(File::exists)
        .forEach(File::delete);
  }

  /** 0 if there is no checkpoint that can be read. */
  private static int shardsAt(Path prefix) {
    try {
      return BundleIndex.read(BundleReader.indexOf(prefix)).header().getNumShards();
    } catch (PantographException unreadable) {
      return 0;
    }
  }

  /** Gives the checksum. */
  private static int write(HostArray array, OutputStream file) throws IOException {
    CRC32C crc = new CRC32C();
    OutputStream out = new CheckedOutputStream(file, crc);
    if (array.storage() instanceof byte[][] strings) {
      SortedTable.varints(Stream.of(strings).mapToLong(string -> string.length).toArray())
          .writeTo(file);
      Stream.of(strings).forEach(string -> crc.update(SortedTable.fixed(string.length)));
      out.write(SortedTable.fixed(SortedTable.masked(crc)));
      for (byte[] string : strings) {
        out.write(string);
      }
    } else {
      writeElements(array, out);
    }
    return SortedTable.masked(crc);
  }

  static void writeElements(HostArray array, OutputStream out) throws IOException {
    for (int done = 0, count; done < array.size(); done += count) {
      count = Math.min(BundleReader.CHUNK, array.size() - done);
      out.write(ArrayBytes.pack(array, done, count));
    }
  }
}
