package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.require;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;

import com.google.common.collect.Lists;
import com.google.common.math.LongMath;
import com.google.protobuf.ByteString;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.value.HostArray;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Crosses of features: for each row, every way to take one value from each column. */
final class Crosses {
  private static final String OUTPUTS = "output_indices output_values output_shape";

  /** Of all rows together. */
  private static final long MAX_CROSSES = 1 << 24;

  private Crosses() {}

  /** A ByteString or a Long, and whether its column is sparse. */
  private record Feature(Object value, boolean sparse) {
    String text() {
      return value instanceof ByteString text ? text.toString(ISO_8859_1) : value.toString();
    }

    /** Of an integer, TensorFlow hashes only four bytes. */
    byte[] bytes() {
      return value instanceof ByteString text
          ? text.toByteArray()
          : ByteBuffer.allocate(Integer.BYTES)
              .order(ByteOrder.LITTLE_ENDIAN)
              .putInt(((Long) value).intValue())
              .array();
    }

    long fingerprint() {
      return value instanceof Long number ? number : Hashes.fingerprint(bytes());
    }
  }

  static void addTo(ImportRules rules) {
    rules.multiple(
        "SparseCross",
        ImportRule.atLeast(1),
        OUTPUTS,
        node ->
            node.flag("hashed_output", false)
                ? cross(
                    node,
                    0,
                    DType.INT64,
                    options ->
                        features ->
                            bucket(
                                features.stream()
                                    .mapToLong(Feature::fingerprint)
                                    .reduce(node.integer("hash_key"), Hashes::combine),
                                node.integer("num_buckets")))
                : cross(node, 0, DType.STRING, options -> joiner("_X_")));
    rules.multiple(
        "SparseCrossV2",
        ImportRule.atLeast(2),
        OUTPUTS,
        node -> cross(node, 1, DType.STRING, options -> joiner(Texts.only(options.get(0)))));
    rules.multiple(
        "SparseCrossHashed",
        ImportRule.atLeast(4),
        OUTPUTS,
        node -> cross(node, 3, DType.INT64, Crosses::hasher));
  }

  private static Function<List<Feature>, Object> joiner(String separator) {
    return features -> features.stream().map(Feature::text).collect(joining(separator));
  }

  /** The options are the number of buckets, whether the hash is strong, and its key. */
  private static Function<List<Feature>, Object> hasher(List<HostArray> options) {
    ToLongFunction<byte[]> keyed = Hashes.keyed(options.get(2).toLongs());
    boolean strong = HostNode.integer(options.get(1)) != 0;
    return features ->
        bucket(
            features.stream()
                .mapToLong(
                    each ->
                        strong
                            ? keyed.applyAsLong(each.bytes())
                            : each.sparse() ? Hashes.fingerprint(each.bytes()) : each.fingerprint())
                .reduce(Hashes::combine)
                .orElse(0),
            HostNode.integer(options.get(0)));
  }

  private static long bucket(long hash, long buckets) {
    return Long.remainderUnsigned(hash, buckets > 0 ? buckets : Long.MAX_VALUE);
  }

  /**
   * The inputs are all the indices, all the values and all the shapes of the sparse columns, then
   * the dense ones, and then some options.
   */
  private static List<Expr> cross(
      ImportedNode node,
      int options,
      DType dtype,
      Function<List<HostArray>, Function<List<Feature>, Object>> crosser) {
    int sparse = node.dtypes("sparse_types").size();
    int end = node.inputs().size() - options;
    require(
        3 * sparse <= end,
        "%s needs indices, values and a shape for each sparse column.",
        node.type());
    return HostNode.several(
        node,
        Elements.sparseTypes(dtype, 2),
        in -> {
          List<List<List<Feature>>> columns =
              Stream.concat(
                      IntStream.range(0, sparse)
                          .mapToObj(
                              i ->
                                  column(
                                      new SparseArray(
                                          in.get(i), in.get(sparse + i), in.get(2 * sparse + i)))),
                      in.subList(3 * sparse, end).stream().map(Crosses::column))
                  .toList();
          int count = columns.get(0).size();
          require(
              columns.stream().allMatch(column -> column.size() == count),
              "the columns of a cross must have as many rows as each other.");
          List<List<List<Feature>>> rows =
              IntStream.range(0, count)
                  .mapToObj(row -> columns.stream().map(column -> column.get(row)).toList())
                  .toList();
          if (rows.stream()
                  .mapToLong(
                      row ->
                          row.stream().mapToLong(List::size).reduce(1, LongMath::saturatedMultiply))
                  .reduce(0, LongMath::saturatedAdd)
              > MAX_CROSSES) {
            throw Errors.of(
                Code.RESOURCE_EXHAUSTED,
                "these columns have more than the %d crosses that one call can make.",
                MAX_CROSSES);
          }
          Function<List<Feature>, Object> combine = crosser.apply(in.subList(end, in.size()));
          return Elements.sparse(
              dtype,
              rows.stream()
                  .map(row -> Lists.cartesianProduct(row).stream().map(combine).toList())
                  .toList(),
              true);
        });
  }

  private static List<List<Feature>> column(SparseArray x) {
    List<Feature> features = features(x.values(), true);
    return x.entriesByRow().stream().map(row -> row.stream().map(features::get).toList()).toList();
  }

  private static List<List<Feature>> column(HostArray x) {
    require(x.shape().rank() == 2, "a dense column must be a matrix, not %s.", x.type());
    List<Feature> features = features(x, false);
    int width = (int) x.shape().dim(1);
    return IntStream.range(0, (int) x.shape().dim(0))
        .mapToObj(row -> features.subList(row * width, (row + 1) * width))
        .toList();
  }

  private static List<Feature> features(HostArray x, boolean sparse) {
    require(!x.dtype().isFloating(), "a cross takes strings and integers, not %s.", x.type());
    return Elements.of(x).stream().map(value -> new Feature(value, sparse)).toList();
  }
}
