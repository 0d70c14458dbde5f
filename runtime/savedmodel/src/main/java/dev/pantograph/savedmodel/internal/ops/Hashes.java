package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.require;

import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.ir.Expr;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.function.ToLongFunction;

/** TensorFlow's hashes of strings, and the ops that put strings in buckets by them. */
final class Hashes {
  /** MurmurHash64A's multiplier and shift. */
  private static final long MULTIPLIER = 0xC6A4A7935BD1E995L;

  private static final int SHIFT = 47;
  private static final long MURMUR_SEED = 0xDECAFCAFFEL;

  private Hashes() {}

  static void addTo(ImportRules rules) {
    rules.single("StringToHashBucketFast", 1, "output", node -> buckets(node, Hashes::fingerprint));
    rules.single(
        "StringToHashBucketStrong",
        1,
        "output",
        node -> buckets(node, keyed(node.integers("key"))));
    rules.single("StringToHashBucket", 1, "output", node -> buckets(node, Hashes::murmur));
  }

  private static Expr buckets(ImportedNode node, ToLongFunction<byte[]> hash) {
    long buckets = node.integer("num_buckets");
    require(buckets > 0, "there must be at least one bucket.");
    return HostNode.eachText(
        node,
        DType.INT64,
        text -> Long.remainderUnsigned(hash.applyAsLong(Texts.bytes(text)), buckets));
  }

  static long fingerprint(byte[] bytes) {
    return Hashing.farmHashFingerprint64().hashBytes(bytes).asLong();
  }

  static ToLongFunction<byte[]> keyed(long[] key) {
    require(key.length == 2, "the key of a strong hash must be two integers.");
    HashFunction hash = Hashing.sipHash24(key[0], key[1]);
    return bytes -> hash.hashBytes(bytes).asLong();
  }

  /** One hash of two, in their order. */
  static long combine(long first, long second) {
    return finish(absorb(first ^ MULTIPLIER, second));
  }

  private static long murmur(byte[] bytes) {
    ByteBuffer words =
        ByteBuffer.wrap(Arrays.copyOf(bytes, bytes.length + Long.BYTES))
            .order(ByteOrder.LITTLE_ENDIAN);
    long hash = MURMUR_SEED ^ (bytes.length * MULTIPLIER);
    for (int i = 0; i < bytes.length / Long.BYTES; i++) {
      hash = absorb(hash, words.getLong());
    }
    return finish(bytes.length % Long.BYTES == 0 ? hash : (hash ^ words.getLong()) * MULTIPLIER);
  }

  private static long absorb(long hash, long word) {
    return (hash ^ (mix(word * MULTIPLIER) * MULTIPLIER)) * MULTIPLIER;
  }

  private static long finish(long hash) {
    return mix(mix(hash) * MULTIPLIER);
  }

  private static long mix(long word) {
    return word ^ (word >>> SHIFT);
  }
}
