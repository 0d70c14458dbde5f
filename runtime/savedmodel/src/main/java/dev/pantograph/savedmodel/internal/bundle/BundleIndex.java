package dev.pantograph.savedmodel.internal.bundle;

import static dev.pantograph.graph.internal.Errors.unimplemented;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.pantograph.graph.internal.FileAccess;
import dev.pantograph.proto.internal.BundleEntryProto;
import dev.pantograph.proto.internal.BundleHeaderProto;
import java.io.EOFException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * A checkpoint's index: its header, and where each tensor lies. Keys are as {@link SortedTable} has
 * them.
 */
record BundleIndex(BundleHeaderProto header, SortedMap<String, BundleEntryProto> entries) {
  static BundleIndex read(Path file) {
    return FileAccess.reading(
        file,
        () -> {
          SortedMap<String, ByteString> table = SortedTable.read(FileAccess.bytesOf(file));
          try {
            BundleHeaderProto header =
                BundleHeaderProto.parseFrom(
                    Objects.requireNonNullElse(table.remove(""), ByteString.EMPTY));
            SortedTable.expect(header.getNumShards() > 0, "it has no header");
            if (header.getEndianness() != 0 || header.getVersion().getMinConsumer() > 1) {
              throw unimplemented(
                  "a big-endian checkpoint, or one of a later version, is not supported.");
            }
            SortedMap<String, BundleEntryProto> entries = new TreeMap<>();
            for (Map.Entry<String, ByteString> entry : table.entrySet()) {
              entries.put(entry.getKey(), BundleEntryProto.parseFrom(entry.getValue()));
            }
            return new BundleIndex(header, entries);
          } catch (InvalidProtocolBufferException e) {
            throw new EOFException(e.getMessage());
          }
        });
  }

  static String key(String name) {
    return new String(name.getBytes(UTF_8), ISO_8859_1);
  }

  static String name(String key) {
    return new String(key.getBytes(ISO_8859_1), UTF_8);
  }

  /** The numbers of the data files that hold anything. */
  List<Integer> usedShards() {
    return entries.values().stream()
        .filter(entry -> entry.getSlicesCount() == 0)
        .map(BundleEntryProto::getShardId)
        .distinct()
        .toList();
  }
}
