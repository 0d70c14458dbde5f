package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.require;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.importing.ExportableKernel;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.AttrValue;
import dev.pantograph.proto.internal.Example;
import dev.pantograph.proto.internal.Feature;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Parses serialized {@code tf.Example}s into dense, sparse and ragged features. Its inputs and
 * results are those of ParseExampleV2.
 */
record ExampleParser(
    Map<String, AttrValue> attributes,
    List<DType> sparse,
    List<Shape> dense,
    List<DType> ragged,
    List<DType> splits)
    implements ExportableKernel {
  private static final List<String> OUTPUTS =
      List.of(
          "sparse_indices",
          "sparse_values",
          "sparse_shapes",
          "dense_values",
          "ragged_values",
          "ragged_row_splits");
  private static final int FIRST_DEFAULT = 5;

  static void addTo(ImportRules rules) {
    rules.add(
        "ParseExampleV2",
        new ImportRule(
            ImportRule.atLeast(FIRST_DEFAULT),
            OUTPUTS,
            false,
            node -> emit(node, node.attributes(), node.inputs())));
    // The first version takes each key as an input of its own.
    rules.add(
        "ParseExample",
        new ImportRule(
            ImportRule.atLeast(2),
            OUTPUTS.subList(0, 4),
            false,
            node -> {
              int sparse = node.dtypes("sparse_types").size();
              int dense = node.dtypes("Tdense").size();
              require(
                  node.inputs().size() == 2 + sparse + 2 * dense,
                  "ParseExample needs a key for each feature, and a default for each dense one.");
              Function<List<Expr>, Expr> vector =
                  keys ->
                      keys.isEmpty()
                          ? node.emitter().wrap(HostArray.zeros(TensorType.of(DType.STRING, 0)))
                          : Layouts.stack(keys, 0);
              Map<String, AttrValue> attributes =
                  new HashMap<>(
                      Map.of(
                          "num_sparse",
                          Protos.attribute(sparse),
                          "ragged_value_types",
                          Protos.attribute(List.of()),
                          "ragged_split_types",
                          Protos.attribute(List.of())));
              Stream.of("sparse_types", "Tdense", "dense_shapes")
                  .filter(node::has)
                  .forEach(
                      name -> attributes.put(name, node.attribute(name, AttrValue.ValueCase.LIST)));
              return emit(
                  node,
                  attributes,
                  Stream.concat(
                          Stream.of(
                              node.input(0),
                              node.input(1),
                              vector.apply(node.inputs().subList(2, 2 + sparse)),
                              vector.apply(node.inputs().subList(2 + sparse, 2 + sparse + dense)),
                              vector.apply(List.of())),
                          node.inputsFrom(2 + sparse + dense).stream())
                      .toList());
            }));
  }

  private static List<List<Expr>> emit(
      ImportedNode node, Map<String, AttrValue> attributes, List<Expr> inputs) {
    List<Shape> shapes =
        attributes
            .getOrDefault("dense_shapes", AttrValue.getDefaultInstance())
            .getList()
            .getShapeList()
            .stream()
            .map(Protos::decode)
            .toList();
    ExampleParser parser =
        new ExampleParser(
            attributes,
            node.dtypes("sparse_types"),
            shapes,
            node.dtypes("ragged_value_types"),
            node.dtypes("ragged_split_types"));
    Iterator<Expr> results =
        node.emitter().apply(new Opaque("ParseExampleV2", parser), inputs).iterator();
    return parser.counts().stream()
        .map(count -> Stream.generate(results::next).limit(count).toList())
        .toList();
  }

  private List<Integer> counts() {
    return List.of(
        sparse.size(), sparse.size(), sparse.size(), dense.size(), ragged.size(), ragged.size());
  }

  @Override
  public String outputName(String type, int result) {
    return IntStream.range(0, OUTPUTS.size())
        .boxed()
        .flatMap(
            output ->
                IntStream.range(0, counts().get(output))
                    .mapToObj(i -> OUTPUTS.get(output) + ":" + i))
        .toList()
        .get(result);
  }

  @Override
  public boolean isDifferentiable() {
    return false;
  }

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    TensorType examples = inputs.get(0).tensorType();
    List<Integer> keys = List.of(sparse.size(), dense.size(), ragged.size());
    require(
        examples.dtype() == DType.STRING && examples.shape().rank() <= 1,
        "examples must be a string or a vector of them, not %s.",
        examples);
    require(
        inputs.size() == FIRST_DEFAULT + dense.size()
            && splits.size() == ragged.size()
            && IntStream.range(0, 3)
                .allMatch(
                    i -> inputs.get(2 + i).type().equals(TensorType.of(DType.STRING, keys.get(i)))),
        "ParseExample needs a key for each feature, and a default for each dense one.");
    List<ValueType> types = new ArrayList<>();
    IntStream.range(0, 3)
        .forEach(
            part ->
                sparse.forEach(
                    dtype ->
                        types.add(
                            Elements.sparseTypes(dtype, examples.shape().rank() + 1).get(part))));
    IntStream.range(0, dense.size())
        .forEach(
            i ->
                types.add(
                    TensorType.of(
                        inputs.get(FIRST_DEFAULT + i).tensorType().dtype(),
                        ShapeRules.splice(
                            dense.get(i).toArray(), 0, 0, examples.shape().toArray()))));
    Stream.concat(ragged.stream(), splits.stream())
        .forEach(dtype -> types.add(TensorType.of(dtype, -1)));
    return types;
  }

  @Override
  public List<Datum> run(List<Datum> inputs) {
    Shape batch = inputs.get(0).tensorType().shape();
    List<Example> examples = new ArrayList<>();
    for (Object bytes : Elements.of(inputs.get(0))) {
      try {
        examples.add(Example.parseFrom((ByteString) bytes));
      } catch (InvalidProtocolBufferException e) {
        throw new PantographException(
            Code.INVALID_ARGUMENT,
            "input " + examples.size() + " is not a serialized tf.Example.",
            e);
      }
    }
    BiFunction<Integer, Integer, String> key =
        (input, i) -> new String(((HostArray) inputs.get(input)).getBytes(i), UTF_8);
    List<List<HostArray>> sparseParts =
        IntStream.range(0, sparse.size())
            .mapToObj(
                i ->
                    Elements.sparse(
                        sparse.get(i),
                        rows(examples, key.apply(2, i), sparse.get(i)),
                        batch.rank() > 0))
            .toList();
    List<List<List<?>>> raggedRows =
        IntStream.range(0, ragged.size())
            .mapToObj(i -> rows(examples, key.apply(4, i), ragged.get(i)))
            .toList();
    List<Datum> results = new ArrayList<>();
    IntStream.range(0, 3)
        .forEach(part -> sparseParts.forEach(parts -> results.add(parts.get(part))));
    IntStream.range(0, dense.size())
        .forEach(
            i ->
                results.add(
                    dense(
                        examples,
                        key.apply(3, i),
                        dense.get(i),
                        (HostArray) inputs.get(FIRST_DEFAULT + i),
                        batch)));
    IntStream.range(0, ragged.size())
        .forEach(
            i ->
                results.add(
                    Elements.toVector(
                        ragged.get(i), raggedRows.get(i).stream().flatMap(List::stream).toList())));
    for (int i = 0; i < ragged.size(); i++) {
      long[] ends =
          LongStream.concat(LongStream.of(0), raggedRows.get(i).stream().mapToLong(List::size))
              .toArray();
      Arrays.parallelPrefix(ends, Long::sum);
      results.add(Elements.toVector(splits.get(i), LongStream.of(ends).boxed().toList()));
    }
    return results;
  }

  private static Feature feature(Example example, String key) {
    return example.getFeatures().getFeatureOrDefault(key, Feature.getDefaultInstance());
  }

  private static List<List<?>> rows(List<Example> examples, String key, DType dtype) {
    return examples.stream()
        .map(example -> feature(example, key))
        .<List<?>>map(
            feature -> {
              Feature.KindCase wanted =
                  dtype == DType.STRING
                      ? Feature.KindCase.BYTES_LIST
                      : dtype.isFloating()
                          ? Feature.KindCase.FLOAT_LIST
                          : Feature.KindCase.INT64_LIST;
              require(
                  feature.getKindCase() == wanted
                      || feature.getKindCase() == Feature.KindCase.KIND_NOT_SET,
                  "the feature '%s' must be of %s, but is a %s.",
                  key,
                  dtype,
                  feature.getKindCase());
              return dtype == DType.STRING
                  ? feature.getBytesList().getValueList()
                  : dtype.isFloating()
                      ? feature.getFloatList().getValueList()
                      : feature.getInt64List().getValueList();
            })
        .toList();
  }

  /**
   * If the first size is unknown, the default is one element, which pads each row to the longest.
   */
  private static HostArray dense(
      List<Example> examples, String key, Shape shape, HostArray fallback, Shape batch) {
    List<List<?>> rows = rows(examples, key, fallback.dtype());
    List<Object> defaults = Elements.of(fallback);
    long[] sizes = shape.toArray();
    boolean padded = !shape.isFullyKnown();
    long unit = Math.max(1, Shape.of(ShapeRules.splice(sizes, 0, padded ? 1 : 0)).elementCount());
    if (padded) {
      sizes[0] = rows.stream().mapToInt(List::size).max().orElse(0) / unit;
    }
    int width = HostArray.sizeOf(TensorType.of(fallback.dtype(), sizes));
    List<Object> values = new ArrayList<>();
    for (int i = 0; i < rows.size(); i++) {
      boolean absent =
          !padded && feature(examples.get(i), key).getKindCase() == Feature.KindCase.KIND_NOT_SET;
      List<?> row = absent ? defaults : rows.get(i);
      require(
          !absent || row.size() == width,
          "example %d lacks the feature '%s', which has no default.",
          i,
          key);
      require(
          padded ? row.size() % unit == 0 && defaults.size() == 1 : row.size() == width,
          "example %d has %d values for the feature '%s', which has shape %s.",
          i,
          row.size(),
          key,
          shape);
      values.addAll(row);
      values.addAll(
          row.size() < width
              ? Collections.nCopies(width - row.size(), defaults.get(0))
              : List.of());
    }
    return Elements.toArray(
        TensorType.of(fallback.dtype(), ShapeRules.splice(sizes, 0, 0, batch.toArray())), values);
  }
}
