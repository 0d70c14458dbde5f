package dev.pantograph.cli;

import static dev.pantograph.graph.internal.Errors.notFound;
import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.FileAccess;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.graph.internal.wire.FunctionFiles;
import dev.pantograph.onnx.internal.model.Model;
import dev.pantograph.onnx.internal.rules.OnnxFunction;
import dev.pantograph.proto.FunctionDefLibrary;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.savedmodel.internal.model.FrozenModel;
import dev.pantograph.savedmodel.internal.model.LoadedModel;
import dev.pantograph.savedmodel.internal.model.Subgraph;
import dev.pantograph.tracing.Tensor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The options that say which function to use. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class SourceOptions {
  private static final int MAX_CPU_DEVICES = 256;

  @Parameters(
      paramLabel = "SOURCE",
      description =
          "A FunctionDefLibrary or FunctionDef, binary or text, a SavedModel's folder, a frozen"
              + " GraphDef, or an .onnx file.")
  private Path file;

  @Option(
      names = "--function",
      paramLabel = "NAME",
      description = "The function or signature to use. Default: the first, or serving_default.")
  private @Nullable String name;

  @Option(
      names = "--fetch",
      paramLabel = "NAME",
      description = "A node of a frozen GraphDef whose result is wanted. It may be repeated.")
  private List<String> fetches = new ArrayList<>();

  /**
   * A source's functions or signatures, and the one that was chosen.
   *
   * @param state gives, on the device of the scope, the last {@code stateCount} arguments, which a
   *     model brings itself
   */
  record Source(
      List<Definition> all,
      Definition function,
      Library.Source callees,
      int stateCount,
      Supplier<List<Tensor>> state) {
    List<String> inputNames() {
      List<String> names = function.signature().inputNames();
      return names.subList(0, names.size() - stateCount);
    }

    /** As many as the functions name, so that a file for several CPU devices runs as it is. */
    int cpuDevices() {
      List<DeviceName> named =
          all.stream()
              .flatMap(each -> each.proto().getNodeDefList().stream())
              .map(NodeDef::getDevice)
              .distinct()
              .map(DeviceName::parse)
              .toList();
      return 1
          + IntStream.range(0, MAX_CPU_DEVICES)
              .filter(id -> named.stream().anyMatch(DeviceName.parse("CPU:" + id)::matches))
              .max()
              .orElse(0);
    }

    /** Throws if the function needs ops or functions that are missing. */
    Library link() {
      return Library.link(function, callees);
    }
  }

  /** {@code given} tells which of some optional inputs the user gave. */
  Source load(Function<List<String>, Set<String>> given) {
    if (Files.isDirectory(file) || file.toString().toLowerCase(Locale.ROOT).endsWith(".onnx")) {
      require(fetches.isEmpty(), "--fetch is for a frozen GraphDef, which %s is not.", file);
      return Files.isDirectory(file) ? loadModel() : loadOnnx();
    }
    return fetches.isEmpty() ? loadFunctions() : loadFrozen(given);
  }

  private Source loadOnnx() {
    OnnxFunction model = OnnxFunction.of(Model.read(file));
    return new Source(
        List.of(model.definition()), model.definition(), model.callees(), 0, List::of);
  }

  private Source loadFrozen(Function<List<String>, Set<String>> given) {
    FrozenModel model = new FrozenModel(file);

    Subgraph chosen = model.subgraph(given.apply(model.optionalInputs()), fetches);
    return new Source(
        List.of(chosen.function()),
        chosen.function(),
        chosen.callees(model.library()),
        0,
        List::of);
  }

  private Source loadModel() {
    LoadedModel model = LoadedModel.load(file, absent -> null);
    List<String> names = model.meta().signatureNames();
    String wanted =
        Objects.requireNonNullElse(name, names.size() == 1 ? names.get(0) : "serving_default");
    if (!names.contains(wanted)) {
      throw notFound("%s has no signature called '%s'. %s", file, wanted, choices(wanted, names));
    }
    Subgraph chosen = model.meta().subgraph(wanted);
    return new Source(
        model.meta().validSubgraphs().map(Subgraph::function).toList(),
        chosen.function(),
        chosen.callees(model.library()),
        chosen.state().size(),
        () -> {
          model.place();
          return model.stateOf(chosen);
        });
  }

  private static String choices(String wanted, List<String> names) {
    return "It has: " + String.join(", ", names) + "." + Suggestions.of(wanted, names);
  }

  private Source loadFunctions() {
    return FileAccess.reading(
        file,
        () -> {
          FunctionDefLibrary library = parse(FileAccess.bytesOf(file));
          List<String> names =
              library.getFunctionList().stream()
                  .map(function -> function.getSignature().getName())
                  .toList();
          if (name != null && !names.contains(name)) {
            throw notFound("it has no function called '%s'. %s", name, choices(name, names));
          }
          List<Definition> all = library.getFunctionList().stream().map(Definition::new).toList();
          require(
              Set.copyOf(library.getFunctionList()).size() == Set.copyOf(names).size(),
              "it has different functions under one name.");
          return new Source(
              all,
              all.get(name == null ? 0 : names.indexOf(name)),
              Library.Source.of(all),
              0,
              List::of);
        });
  }

  private static FunctionDefLibrary parse(byte[] bytes) {
    try {
      return FunctionFiles.parse(bytes);
    } catch (PantographException failure) {
      throw Errors.of(
          failure.code(),
          "%s For a frozen GraphDef, name its results with --fetch.",
          failure.getMessage());
    }
  }
}
