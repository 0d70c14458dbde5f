package dev.pantograph.cli;

import static dev.pantograph.graph.internal.Errors.require;
import static java.util.Objects.requireNonNull;

import dev.pantograph.cli.internal.csv.CsvReader;
import dev.pantograph.cli.internal.csv.NamedColumns;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.graph.internal.wire.Signature;
import dev.pantograph.runtime.Numpy;
import dev.pantograph.runtime.internal.numpy.NpzReader;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.dispatch.Literals;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that give a function its arguments, which go by name. */
final class InputOptions {
  @Option(
      names = "--inputs",
      paramLabel = "FILE.npz",
      description = "An archive with an array for each argument, under its name.")
  private @Nullable Path archive;

  @Option(
      names = "--input",
      paramLabel = "NAME=FILE",
      description =
          "One argument, from a .npy, .csv or .tsv file. It takes the place of any in --inputs.")
  private Map<String, Path> files = new LinkedHashMap<>();

  @Option(
      names = "--header",
      negatable = true,
      description = "Whether tables have a header. Needed only where that cannot be told.")
  private @Nullable Boolean header;

  @Option(
      names = "--columns",
      paramLabel = "[NAME=]COLUMN,...",
      description =
          "The columns of a table in --input, by the names in its header and in this order. NAME="
              + " says which input they are for.")
  private List<String> columns = new ArrayList<>();

  @Option(
      names = "--table",
      paramLabel = "FILE",
      description =
          "A table with a column for each argument that is not given otherwise, under its name.")
  private @Nullable Path table;

  boolean isEmpty() {
    return archive == null && table == null && files.isEmpty();
  }

  /** Those of some optional inputs that were given. */
  Set<String> given(List<String> optional) {
    Set<String> names = new TreeSet<>(files.keySet());
    names.addAll(archive == null ? Set.of() : NpzReader.read(archive, optional::contains).keySet());
    names.retainAll(optional);
    return names;
  }

  /** A table says nothing of its dtype, so where the function does not either, it is float32. */
  private static TensorType declared(Signature signature, int input) {
    ValueType type = signature.inputType(input);
    return type instanceof ResourceType variable
        ? variable.value()
        : type instanceof TensorType tensor
            ? tensor
            : new TensorType(DType.FLOAT32, Shape.unknown());
  }

  /**
   * The arguments in order. Where the function takes a variable, it gets one that starts with the
   * array.
   */
  List<Tensor> read(SourceOptions.Source source) {
    Definition function = source.function();
    Signature signature = function.signature();
    List<String> names = source.inputNames();
    Set<String> archived = new LinkedHashSet<>();
    Map<String, Tensor> arrays =
        new LinkedHashMap<>(
            archive == null
                ? Map.of()
                : NpzReader.read(
                    archive,
                    name -> {
                      archived.add(name);
                      return names.contains(name) && !files.containsKey(name);
                    }));
    Map<String, List<String>> picked = pickedColumns();
    files.forEach(
        (name, file) -> {
          require(
              names.contains(name),
              "function %s has no input called '%s'. It takes %s.%s",
              function.name(),
              name,
              names,
              Suggestions.of(name, names));
          arrays.put(
              name,
              CsvReader.handles(file)
                  ? Literals.of(
                      readTable(
                          file, name, declared(signature, names.indexOf(name)), picked.get(name)))
                  : Numpy.read(file));
        });
    if (table != null) {
      Map<String, TensorType> rest = new LinkedHashMap<>();
      names.stream()
          .filter(name -> !arrays.containsKey(name))
          .forEach(name -> rest.put(name, declared(signature, names.indexOf(name))));
      NamedColumns named =
          NamedColumns.open(
              table,
              rest.keySet(),
              rest.values().stream().anyMatch(type -> type.dtype() == DType.STRING));
      rest.forEach((name, type) -> arrays.put(name, Literals.of(named.read(name, type))));
    }
    archived.addAll(arrays.keySet());
    List<String> missing = names.stream().filter(name -> !arrays.containsKey(name)).toList();
    require(
        missing.isEmpty(),
        "function %s needs the inputs %s, but was given %s. Use --inputs FILE.npz or --input"
            + " NAME=FILE.npy.",
        function.name(),
        missing,
        archived.isEmpty() ? "none" : archived);
    Stream<Tensor> given =
        IntStream.range(0, names.size())
            .mapToObj(
                i -> {
                  Tensor array = requireNonNull(arrays.get(names.get(i)));
                  if (array.dtype() == DType.FLOAT64
                      && signature.inputType(i) != null
                      && declared(signature, i).dtype().isFloating()) {
                    array = narrowed(names.get(i), array, declared(signature, i).dtype());
                  }
                  return signature.takesVariable(i) ? Variable.of(array) : array;
                });
    return Stream.concat(given, source.state().get().stream()).toList();
  }

  /** By input. Columns with no input before them are for every table. */
  private Map<String, List<String>> pickedColumns() {
    List<String> tables =
        files.keySet().stream()
            .filter(name -> CsvReader.handles(requireNonNull(files.get(name))))
            .toList();
    Map<String, List<String>> picked = new HashMap<>();
    for (String option : columns) {
      String[] parts = option.split("=", 2);
      List<String> inputs = parts.length == 1 ? tables : List.of(parts[0]);
      require(
          !inputs.isEmpty() && tables.containsAll(inputs),
          "--columns %s is for no table that --input gives.",
          option);
      inputs.forEach(
          input ->
              picked
                  .computeIfAbsent(input, key -> new ArrayList<>())
                  .addAll(List.of(parts[parts.length - 1].split(",", -1))));
    }
    return picked;
  }

  private HostArray readTable(
      Path file, String name, TensorType wanted, @Nullable List<String> picked) {
    return picked == null
        ? CsvReader.read(file, name, wanted, header)
        : NamedColumns.open(file, picked, wanted.dtype() == DType.STRING)
            .read(name, picked, wanted);
  }

  /** NumPy makes float64 unless it is told otherwise. */
  private static Tensor narrowed(String name, Tensor array, DType dtype) {
    Tensor narrow = array.cast(dtype);
    require(
        !Ops.isInf(narrow).and(Ops.isFinite(array)).any().isTrue(),
        "the input '%s' has a number that is too large for %s.",
        name,
        dtype);
    return narrow;
  }
}
