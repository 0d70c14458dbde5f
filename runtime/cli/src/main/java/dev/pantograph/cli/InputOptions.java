package dev.pantograph.cli;

import static dev.pantograph.graph.internal.Errors.require;
import static java.util.Objects.requireNonNull;

import dev.pantograph.cli.internal.csv.CsvReader;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.graph.internal.wire.Signature;
import dev.pantograph.runtime.Numpy;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.dispatch.Literals;
import java.nio.file.Path;
import java.util.LinkedHashMap;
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

  boolean isEmpty() {
    return archive == null && files.isEmpty();
  }

  Set<String> names() {
    Set<String> names = new TreeSet<>(files.keySet());
    names.addAll(archive == null ? Set.of() : Numpy.readAll(archive).keySet());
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
    Map<String, Tensor> arrays =
        new LinkedHashMap<>(archive == null ? Map.of() : Numpy.readAll(archive));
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
                      CsvReader.read(file, name, declared(signature, names.indexOf(name)), header))
                  : Numpy.read(file));
        });
    List<String> missing = names.stream().filter(name -> !arrays.containsKey(name)).toList();
    require(
        missing.isEmpty(),
        "function %s needs the inputs %s, but was given %s. Use --inputs FILE.npz or --input"
            + " NAME=FILE.npy.",
        function.name(),
        missing,
        arrays.isEmpty() ? "none" : arrays.keySet());
    Stream<Tensor> given =
        IntStream.range(0, names.size())
            .mapToObj(
                i -> {
                  Tensor array = requireNonNull(arrays.get(names.get(i)));
                  return signature.takesVariable(i) ? Variable.of(array) : array;
                });
    return Stream.concat(given, source.state().get().stream()).toList();
  }
}
