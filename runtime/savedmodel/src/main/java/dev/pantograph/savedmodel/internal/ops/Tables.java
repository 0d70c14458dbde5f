package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.require;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.base.Splitter;
import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import com.google.common.util.concurrent.UncheckedExecutionException;
import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.FileAccess;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.HostVariable;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.TensorProto;
import java.io.EOFException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Lookup tables. A table is a variable that holds two strings, its keys and its values as
 * serialized tensors. So it needs no kind of value of its own, and each version of it is immutable,
 * which lets its hash map be cached.
 */
public final class Tables {
  public static final TensorType TYPE = TensorType.of(DType.STRING, 2);

  /** {@code row} is the type of one value. */
  private record Contents(DType keys, TensorType row, Map<Object, List<Object>> entries) {}

  private static final LoadingCache<HostArray, Contents> DECODED =
      CacheBuilder.newBuilder().weakKeys().build(CacheLoader.from(Tables::decode));

  private Tables() {}

  static void addTo(ImportRules rules) {
    rules.effect(
        "LookupTableFindV2",
        3,
        "values",
        node -> {
          Shape keys = node.input(1).shape();
          Shape fallback = node.input(2).shape();
          TensorType type =
              new TensorType(
                  node.input(2).dtype(),
                  keys.hasRank() && fallback.equals(Shape.of()) ? keys : Shape.unknown());
          return node.onHost(
              List.of(type),
              true,
              in -> List.of(find(contents(in), (HostArray) in.get(1), (HostArray) in.get(2))));
        });
    rules.effect(
        "LookupTableExportV2",
        1,
        "keys values",
        node ->
            node.onHost(
                List.of(
                    HostNode.vector(node.dtype("Tkeys")),
                    new TensorType(node.dtype("Tvalues"), Shape.unknown())),
                true,
                in -> export(contents(in))));
    rules.effect(
        "LookupTableSizeV2",
        1,
        "size",
        node ->
            node.onHost(
                List.of(TensorType.of(DType.INT64)),
                true,
                in -> List.of(HostArray.scalar(DType.INT64, contents(in).entries().size()))));
    rules.effect(
        "LookupTableImportV2 InitializeTableV2",
        3,
        "",
        node ->
            node.onHost(
                List.of(),
                true,
                in -> set(in.get(0), (HostArray) in.get(1), (HostArray) in.get(2))));
    rules.effect(
        "LookupTableInsertV2",
        3,
        "",
        node ->
            node.onHost(
                List.of(),
                true,
                in -> {
                  ((HostVariable) in.get(0))
                      .update(
                          HostArray.class,
                          old -> {
                            List<HostArray> parts = parts(old);
                            return encode(
                                appended(parts.get(0), in.get(1)),
                                appended(parts.get(1), in.get(2)));
                          });
                  return List.of();
                }));
  }

  private static List<Datum> export(Contents table) {
    return List.of(
        Elements.toVector(table.keys(), table.entries().keySet()),
        Elements.joined(table.row().dtype(), List.copyOf(table.entries().values()))
            .reshaped(
                Shape.of(
                    ShapeRules.splice(
                        table.row().shape().toArray(), 0, 0, table.entries().size()))));
  }

  private static HostArray appended(HostArray rows, Datum more) {
    Expr old = Interpreter.EMITTER.wrap(rows);
    return (HostArray)
        Layouts.concat(
                List.of(
                    old,
                    Interpreter.EMITTER
                        .wrap(more)
                        .reshape(ShapeRules.splice(rows.shape().toArray(), 0, 1, -1))),
                0)
            .operand();
  }

  /** The value of a table that has no entries. */
  public static HostArray empty(DType keys, TensorType row) {
    return encode(
        HostArray.zeros(TensorType.of(keys, 0)),
        HostArray.zeros(
            TensorType.of(row.dtype(), ShapeRules.splice(row.shape().toArray(), 0, 0, 0))));
  }

  private static HostArray encode(HostArray keys, HostArray values) {
    return HostArray.wrap(
        TYPE,
        new byte[][] {Protos.encode(keys).toByteArray(), Protos.encode(values).toByteArray()});
  }

  /** The keys, then the values. */
  public static List<HostArray> parts(HostArray table) {
    require(table.type().equals(TYPE), "a variable of %s is no table.", table.type());
    try {
      return List.of(
          Protos.decode(TensorProto.parseFrom(table.getBytes(0))),
          Protos.decode(TensorProto.parseFrom(table.getBytes(1))));
    } catch (InvalidProtocolBufferException e) {
      throw new PantographException(Code.INVALID_ARGUMENT, "this variable is no table.", e);
    }
  }

  private static Contents decode(HostArray table) {
    List<HostArray> parts = parts(table);
    List<Object> keys = Elements.of(parts.get(0));
    List<Object> values = Elements.of(parts.get(1));
    require(parts.get(1).shape().dim(0) == keys.size(), "a table needs a value for each key.");
    TensorType row =
        TensorType.of(
            parts.get(1).dtype(), ShapeRules.splice(parts.get(1).shape().toArray(), 0, 1));
    int width = HostArray.sizeOf(row);
    Map<Object, List<Object>> entries = new LinkedHashMap<>();
    IntStream.range(0, keys.size())
        .forEach(i -> entries.put(keys.get(i), values.subList(i * width, (i + 1) * width)));
    return new Contents(parts.get(0).dtype(), row, entries);
  }

  private static HostVariable variable(Datum table) {
    require(table instanceof HostVariable, "expected a table, but got %s.", table.type());
    return (HostVariable) table;
  }

  private static Contents contents(List<Datum> inputs) {
    try {
      return DECODED.getUnchecked(variable(inputs.get(0)).read());
    } catch (UncheckedExecutionException e) {
      throw e.getCause() instanceof PantographException refusal ? refusal : e;
    }
  }

  private static List<Datum> set(Datum table, HostArray keys, HostArray values) {
    variable(table).assign(encode(keys, values));
    return List.of();
  }

  private static HostArray find(Contents table, HostArray keys, HostArray fallback) {
    require(
        keys.dtype() == table.keys() && fallback.type().equals(table.row()),
        "a table from %s to %s cannot look up %s with a default of %s.",
        table.keys(),
        table.row(),
        keys.type(),
        fallback.type());
    List<Object> missing = Elements.of(fallback);
    TensorType type =
        TensorType.of(
            fallback.dtype(),
            ShapeRules.splice(fallback.shape().toArray(), 0, 0, keys.shape().toArray()));
    return Elements.toArray(
        type,
        Elements.of(keys).stream()
            .flatMap(key -> table.entries().getOrDefault(key, missing).stream())
            .toList());
  }

  /**
   * The rule for InitializeTableFromTextFileV2. {@code confine} gives the file of a name, or
   * refuses it.
   */
  public static ImportRule fromTextFile(Function<String, Path> confine) {
    return ImportRule.flat(
        2,
        List.of(),
        true,
        node ->
            node.onHost(
                List.of(),
                true,
                in -> {
                  Contents before = contents(in);
                  require(
                      in.get(1).type().equals(TensorType.of(DType.STRING)),
                      "a file's name must be one string.");
                  Path file = confine.apply(((HostArray) in.get(1)).toText());
                  return FileAccess.reading(
                      file,
                      () -> {
                        long wanted = node.integer("vocab_size", -1);
                        List<String> lines =
                            linesOf(new String(FileAccess.bytesOf(file), ISO_8859_1))
                                .limit(wanted < 0 ? Long.MAX_VALUE : wanted)
                                .toList();
                        if (lines.size() < wanted) {
                          throw new EOFException("it has " + lines.size() + " lines of " + wanted);
                        }
                        return set(
                            in.get(0),
                            column(node, lines, "key_index", before.keys()),
                            column(node, lines, "value_index", before.row().dtype()));
                      });
                }));
  }

  /**
   * As in TensorFlow, only a line feed ends a line, and one carriage return before it is dropped.
   */
  private static Stream<String> linesOf(String text) {
    List<String> lines =
        Splitter.on('\n')
            .splitToStream(text)
            .map(line -> line.endsWith("\r") ? line.substring(0, line.length() - 1) : line)
            .toList();
    return lines.stream().limit(lines.size() - (lines.get(lines.size() - 1).isEmpty() ? 1 : 0));
  }

  /** Column -1 is the line's number, and -2 the whole line. */
  private static HostArray column(
      ImportedNode node, List<String> lines, String attribute, DType dtype) {
    long index = node.integer(attribute);
    return Elements.toVector(
        dtype,
        IntStream.range(0, lines.size())
            .mapToObj(
                line -> {
                  String[] fields =
                      index == -1
                          ? new String[] {Long.toString(line + node.integer("offset", 0))}
                          : index < 0
                              ? new String[] {lines.get(line)}
                              : lines
                                  .get(line)
                                  .split(Pattern.quote(node.text("delimiter", "\t")), -1);
                  require(index < fields.length, "line %d has no column %d.", line + 1, index);
                  String field = fields[(int) Math.max(index, 0)];
                  try {
                    return dtype == DType.STRING
                        ? ByteString.copyFrom(field, ISO_8859_1)
                        : dtype.isFloating()
                            ? (Object) Double.valueOf(field)
                            : (Object) Long.valueOf(field.strip());
                  } catch (NumberFormatException e) {
                    throw new PantographException(
                        Code.INVALID_ARGUMENT,
                        "line " + (line + 1) + " has '" + field + "' in place of a number.",
                        e);
                  }
                })
            .toList());
  }
}
