package dev.pantograph.spark;

import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.runtime.Context;
import dev.pantograph.savedmodel.SavedModel;
import dev.pantograph.spark.internal.Batches;
import dev.pantograph.spark.internal.InputColumn;
import dev.pantograph.spark.internal.Schemas;
import dev.pantograph.spark.internal.Shipment;
import dev.pantograph.spark.internal.Tensors;
import dev.pantograph.tracing.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * A function over the columns of a dataset, which runs on the executors in batches. The first axis
 * of each input is the rows, and must be of unknown size. Each use sends the values that the
 * function's captured variables have at that moment; an executor compiles the function only once.
 *
 * <p>It needs a classic session of Spark 4, not Spark Connect. It is immutable.
 */
public final class SparkFunction {
  private static final int DEFAULT_BATCH_SIZE = 1024;

  private final ExportedFunction function;
  private final List<TensorSpec> inputs;
  private final int batchSize;

  private SparkFunction(ExportedFunction function, int batchSize) {
    this.function = function;
    this.inputs =
        function.inputs().subList(0, function.inputs().size() - function.captures().size());
    this.batchSize = batchSize;
  }

  /**
   * From {@code TracedFunction.trace}. It must write no variable, since each executor would write
   * its own copy.
   */
  public static SparkFunction of(GraphFunction function) {
    SparkFunction made = new SparkFunction((ExportedFunction) function, DEFAULT_BATCH_SIZE);
    require(
        !writes(made.function.graph()),
        "%s writes a variable, or draws from an Rng, which the driver would never see. Return the"
            + " change instead.",
        function.name());
    require(
        !made.inputs.isEmpty()
            && made.inputs.stream()
                .allMatch(
                    input ->
                        input.shape().hasRank()
                            && input.shape().rank() > 0
                            && !input.shape().isKnown(0)),
        "each input needs a first axis of unknown size, for the rows, but they are %s.",
        made.inputs);
    return made;
  }

  /** Its inputs are in the order of their names. */
  public static SparkFunction of(SavedModel.Signature signature) {
    List<String> names = List.copyOf(signature.inputs().keySet());
    return of(
        Context.getDefault()
            .jit(
                (List<Tensor> in) ->
                    signature.call(
                        IntStream.range(0, names.size())
                            .boxed()
                            .collect(Collectors.toMap(names::get, in::get))))
            .trace(signature.inputs().values().toArray(TensorSpec[]::new)));
  }

  private static boolean writes(Graph graph) {
    return graph.has(op -> op instanceof VariableOp && op != VariableOp.READ);
  }

  /** The most rows in one call; by default 1,024. */
  public SparkFunction withBatchSize(int rows) {
    require(rows > 0, "a batch cannot have %d rows.", rows);
    return new SparkFunction(function, rows);
  }

  /**
   * The dataset with one more column for each result, under that result's name. A null, or arrays
   * of different lengths, fail the job with the column's name.
   *
   * @param columns one for each input, in order
   */
  public Dataset<Row> apply(Dataset<?> data, String... columns) {
    Prepared prepared = prepare(data.toDF(), columns);
    StructType schema = prepared.data().schema();
    for (TensorSpec output : function.outputs()) {
      require(
          Stream.of(schema.fieldNames()).noneMatch(output.name()::equalsIgnoreCase),
          "the dataset already has a column '%s', which is the name of a result. Rename it.",
          output.name());
      schema = schema.add(output.name(), Schemas.outputType(output), false);
    }
    JavaRDD<InternalRow> scored = prepared.rows().mapPartitions(prepared.batches()::score);
    return ((SparkSession) data.sparkSession())
        .internalCreateDataFrame(scored.rdd(), schema, false)
        .drop(prepared.casts().toArray(String[]::new));
  }

  /**
   * Each result, summed over all batches. For training, let the function give the gradients of a
   * loss that is a sum over its rows. The order of the additions may differ between runs.
   */
  public List<Tensor> sum(Dataset<?> data, String... columns) {
    Prepared prepared = prepare(data.toDF(), columns);
    try {
      return prepared
          .rows()
          .mapPartitions(prepared.batches()::sum)
          .treeReduce(Tensors::plus)
          .open();
    } catch (UnsupportedOperationException e) {
      throw new PantographException(Code.INVALID_ARGUMENT, "the dataset has no rows to sum.", e);
    } finally {
      prepared.batches().shipment().destroy();
    }
  }

  /** {@code casts} are the columns that were added to {@code data}. */
  private record Prepared(Dataset<Row> data, List<String> casts, Batches batches) {
    JavaRDD<InternalRow> rows() {
      return data.queryExecution().toRdd().toJavaRDD();
    }
  }

  private Prepared prepare(Dataset<Row> given, String[] names) {
    require(
        names.length == inputs.size(),
        "the function takes %s, but was given the columns %s.",
        inputs,
        Arrays.toString(names));
    if (!(given.sparkSession() instanceof SparkSession session)) {
      throw unimplemented("Spark Connect is not supported. Use a classic session.");
    }
    Dataset<Row> data = given;
    List<String> casts = new ArrayList<>();
    List<InputColumn> columns = new ArrayList<>();
    for (String name : names) {
      TensorSpec input = inputs.get(columns.size());
      List<String> known = List.of(given.columns());
      require(
          Collections.frequency(known, name) == 1,
          "the dataset needs exactly one column called '%s'. It has %s.",
          name,
          known);
      int ordinal = known.indexOf(name);
      StructField field = given.schema().fields()[ordinal];
      DataType type = Schemas.inputType(name, field.dataType(), input);
      if (!type.equals(field.dataType())) {
        ordinal = data.columns().length;
        casts.add("pantograph_" + UUID.randomUUID().toString().replace('-', '_'));
        data =
            data.withColumn(
                casts.get(casts.size() - 1),
                given.col("`" + name.replace("`", "``") + "`").cast(type));
      }
      columns.add(
          new InputColumn(
              name,
              ordinal,
              input.dtype(),
              Arrays.copyOfRange(input.shape().toArray(), 1, input.shape().rank())));
    }
    Broadcast<Shipment> shipment =
        JavaSparkContext.fromSparkContext(session.sparkContext()).broadcast(new Shipment(function));
    return new Prepared(data, casts, new Batches(shipment, List.copyOf(columns), batchSize));
  }
}
