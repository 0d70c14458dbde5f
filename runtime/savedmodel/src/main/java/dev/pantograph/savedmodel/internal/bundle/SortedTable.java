package dev.pantograph.savedmodel.internal.bundle;

import static dev.pantograph.graph.internal.Errors.unimplemented;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.CodedOutputStream;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import io.airlift.compress.MalformedInputException;
import io.airlift.compress.snappy.SnappyDecompressor;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.zip.CRC32C;

/**
 * LevelDB's table format, in which a block may be compressed with Snappy. Blocks of keys and values
 * are followed by a block of their places, and a footer that points to that. Keys are bytes, held
 * here as Latin-1 so that they sort the same.
 */
final class SortedTable {
  private static final long MAGIC = 0xdb4775248b80fb57L;
  private static final int FOOTER = 48;

  /** After each block: its compression, and a checksum. */
  private static final int TRAILER = 5;

  private static final byte SNAPPY = 1;

  /** Snappy takes three bytes for at most 64. */
  private static final int MAX_EXPANSION = 22;

  private SortedTable() {}

  /** A checksum as the format stores it. */
  static int masked(CRC32C crc) {
    return Integer.rotateRight((int) crc.getValue(), 15) + 0xa282ead8;
  }

  private static int checksum(byte[] bytes, int offset, int length) {
    CRC32C crc = new CRC32C();
    crc.update(bytes, offset, length);
    return masked(crc);
  }

  static void expect(boolean intact, String problem) {
    if (!intact) {
      throw Errors.of(Code.DATA_LOSS, "it is truncated or corrupt: %s.", problem);
    }
  }

  static SortedMap<String, ByteString> read(byte[] file) {
    ByteBuffer words = ByteBuffer.wrap(file).order(ByteOrder.LITTLE_ENDIAN);
    expect(
        file.length >= FOOTER && words.getLong(file.length - Long.BYTES) == MAGIC,
        "it does not end as a checkpoint's index does");
    try {
      CodedInputStream footer = CodedInputStream.newInstance(file, file.length - FOOTER, FOOTER);
      block(file, footer);
      SortedMap<String, ByteString> entries = new TreeMap<>();
      for (ByteString place : block(file, footer).values()) {
        block(file, place.newCodedInput())
            .forEach((key, value) -> expect(entries.put(key, value) == null, "a key stands twice"));
      }
      return entries;
    } catch (IOException e) {
      throw new PantographException(
          Code.DATA_LOSS, "it is truncated or corrupt: a block cannot be read.", e);
    }
  }

  private static Map<String, ByteString> block(byte[] bytes, CodedInputStream place)
      throws IOException {
    ByteBuffer file = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    long offset = place.readRawVarint64();
    long size = place.readRawVarint64();
    expect(
        offset >= 0
            && size >= Integer.BYTES
            && size <= file.limit()
            && offset <= file.limit() - size - TRAILER,
        "a block lies outside it");
    int end = (int) (offset + size);
    expect(
        checksum(bytes, (int) offset, (int) size + 1) == file.getInt(end + 1),
        "a checksum is wrong");
    if (file.get(end) > SNAPPY || file.get(end) < 0) {
      throw unimplemented("an index that is compressed with anything but Snappy is not supported.");
    }
    byte[] stored = Arrays.copyOfRange(bytes, (int) offset, end);
    return entries(file.get(end) == SNAPPY ? decompress(stored) : stored);
  }

  private static byte[] decompress(byte[] block) throws IOException {
    int length = CodedInputStream.newInstance(block).readRawVarint32();
    expect(
        length >= Integer.BYTES && length / MAX_EXPANSION <= block.length,
        "a block cannot expand to the size that it gives");
    try {
      byte[] plain = new byte[length];
      new SnappyDecompressor().decompress(block, 0, block.length, plain, 0, length);
      return plain;
    } catch (MalformedInputException e) {
      throw new IOException(e);
    }
  }

  /**
   * The block ends with the places of some keys, which a full read does not need, and their number.
   */
  private static Map<String, ByteString> entries(byte[] block) throws IOException {
    int restarts =
        ByteBuffer.wrap(block).order(ByteOrder.LITTLE_ENDIAN).getInt(block.length - Integer.BYTES);
    long length = block.length - Integer.BYTES * (1 + Integer.toUnsignedLong(restarts));
    expect(length >= 0, "a block is too short");
    CodedInputStream in = CodedInputStream.newInstance(block, 0, (int) length);
    Map<String, ByteString> entries = new LinkedHashMap<>();
    for (String key = ""; !in.isAtEnd(); ) {
      int shared = in.readRawVarint32();
      int own = in.readRawVarint32();
      int valueLength = in.readRawVarint32();
      expect(shared >= 0 && shared <= key.length(), "a key shares more than there is");
      key = key.substring(0, shared) + new String(in.readRawBytes(own), ISO_8859_1);
      entries.put(key, ByteString.copyFrom(in.readRawBytes(valueLength)));
    }
    return entries;
  }

  /** Writes one block of data, in which no key shares a prefix. */
  static byte[] write(SortedMap<String, ByteString> entries) throws IOException {
    ByteArrayOutputStream file = new ByteArrayOutputStream();
    ByteString data = append(file, entries);
    ByteString places =
        append(file, Map.of()).concat(append(file, Map.of(entries.lastKey(), data)));
    file.write(
        ByteBuffer.allocate(FOOTER)
            .order(ByteOrder.LITTLE_ENDIAN)
            .put(places.toByteArray())
            .putLong(FOOTER - Long.BYTES, MAGIC)
            .array());
    return file.toByteArray();
  }

  /** Gives the block's place. */
  private static ByteString append(ByteArrayOutputStream file, Map<String, ByteString> entries)
      throws IOException {
    ByteString.Output block = ByteString.newOutput();
    List<Integer> restarts = new ArrayList<>(entries.isEmpty() ? List.of(0) : List.of());
    for (Map.Entry<String, ByteString> entry : entries.entrySet()) {
      restarts.add(block.size());
      varints(0, entry.getKey().length(), entry.getValue().size())
          .concat(ByteString.copyFrom(entry.getKey(), ISO_8859_1))
          .concat(entry.getValue())
          .writeTo(block);
    }
    restarts.add(restarts.size());
    for (int word : restarts) {
      block.write(fixed(word));
    }
    ByteString place = varints(file.size(), block.size());
    block.write(0);
    byte[] bytes = block.toByteString().toByteArray();
    file.write(bytes);
    file.write(fixed(checksum(bytes, 0, bytes.length)));
    return place;
  }

  static byte[] fixed(int word) {
    return ByteBuffer.allocate(Integer.BYTES).order(ByteOrder.LITTLE_ENDIAN).putInt(word).array();
  }

  static ByteString varints(long... values) throws IOException {
    ByteString.Output bytes = ByteString.newOutput();
    CodedOutputStream out = CodedOutputStream.newInstance(bytes, 32);
    for (long value : values) {
      out.writeUInt64NoTag(value);
    }
    out.flush();
    return bytes.toByteString();
  }
}
