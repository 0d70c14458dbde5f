package dev.pantograph.savedmodel.internal.model;

import static dev.pantograph.graph.internal.Errors.require;
import static java.util.Objects.requireNonNull;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.FileAccess;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.internal.MetaGraphDef;
import dev.pantograph.proto.internal.SavedModelDef;
import dev.pantograph.savedmodel.internal.bundle.BundleWriter;
import dev.pantograph.savedmodel.internal.ops.Tables;
import dev.pantograph.tracing.internal.dispatch.Components;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Writes functions as a SavedModel: with a graph for servers, and an object graph for Python. */
public final class ModelWriter {
  private final MetaGraphDef meta;
  private final Map<String, Supplier<HostArray>> checkpoint = new LinkedHashMap<>();

  public ModelWriter(Map<String, GraphFunction> signatures) {
    List<ServedFunction> served =
        signatures.entrySet().stream()
            .map(entry -> ServedFunction.of(entry.getKey(), (ExportedFunction) entry.getValue()))
            .toList();
    Map<TensorHandle, ModelState> state = stateOf(served);
    SessionGraph session = new SessionGraph(state.values());
    ObjectGraph objects = new ObjectGraph(state.values());
    Map<String, FunctionDef> library = new LinkedHashMap<>();
    Consumer<FunctionDef> define =
        function -> library.put(function.getSignature().getName(), function);
    for (ServedFunction function : served) {
      List<ModelState> own =
          function.resources().stream()
              .map(resource -> requireNonNull(state.get(Components.first(resource))))
              .toList();
      session.addSignature(function, own);
      objects.addSignature(function, own);
      function.library().forEach(define);
    }
    for (ModelState each : state.values()) {
      if (each instanceof ModelState.Weights weights) {
        checkpoint.put(ModelState.Weights.keyOf(weights.name()), weights.value());
      } else if (each instanceof ModelState.Table table) {
        Stream.of(table.maker(), table.filler()).forEach(define);
      }
    }
    checkpoint.put(ObjectGraph.KEY, objects::stored);
    session.meta().getGraphDefBuilder().getLibraryBuilder().addAllFunction(library.values());
    meta = session.meta().setUnknownFields(objects.asField()).build();
  }

  /** By each variable's first component. */
  private static Map<TensorHandle, ModelState> stateOf(List<ServedFunction> served) {
    Map<TensorHandle, Set<String>> tableOps = new HashMap<>();
    served.forEach(
        function ->
            IntStream.range(0, function.resources().size())
                .forEach(
                    i ->
                        function
                            .tableOps(i)
                            .forEach(
                                tableOps.computeIfAbsent(
                                        function.resources().get(i), key -> new HashSet<>())
                                    ::add)));
    Map<TensorHandle, ModelState> state = new LinkedHashMap<>();
    for (ServedFunction function : served) {
      for (TensorHandle resource : function.resources()) {
        Set<String> ops = tableOps.getOrDefault(resource, Set.of());
        String name = (ops.isEmpty() ? "variable_" : "table_") + state.size();
        TensorType type = ((ResourceType) resource.type()).value();
        Supplier<HostArray> value =
            Components.common(
                resource, "%s (%s) of the signature '%s'".formatted(name, type, function.name()));
        state.computeIfAbsent(
            Components.first(resource),
            key ->
                ops.isEmpty()
                    ? new ModelState.Weights(name, type, value)
                    : table(name, value.get(), ops));
      }
    }
    return state;
  }

  private static ModelState table(String name, HostArray contents, Set<String> ops) {
    List<HostArray> entries = Tables.parts(contents);
    return new ModelState.Table(
        name,
        entries.get(0),
        entries.get(1),
        !Set.of("LookupTableFindV2", "LookupTableSizeV2").containsAll(ops));
  }

  /** Writes beside the folder, and then moves the result into its place. */
  public void write(Path path) {
    Path target = path.toAbsolutePath().normalize();
    Folder partial = new Folder(target.resolveSibling("." + UUID.randomUUID() + ".partial"));
    Path old = target.resolveSibling(target.getFileName() + ".replaced-" + UUID.randomUUID());
    try {
      try {
        require(
            !Files.exists(target) || holdsOnlyAModel(target),
            "%s exists, and holds more than a SavedModel.",
            path);
        Files.createDirectories(partial.variables().getParent());
        BundleWriter.write(partial.variables(), checkpoint, Map.of());
        FileAccess.write(
            partial.binaryGraph(),
            SavedModelDef.newBuilder().setSavedModelSchemaVersion(1).addMetaGraphs(meta).build()
                ::writeTo);
        if (Files.exists(target)) {
          Files.move(target, old, StandardCopyOption.ATOMIC_MOVE);
        }
        Files.move(partial.root(), target, StandardCopyOption.ATOMIC_MOVE);
        delete(old);
      } finally {
        delete(partial.root());
      }
    } catch (IOException e) {
      throw new PantographException(Code.UNKNOWN, path + ": it cannot be written: " + e, e);
    }
  }

  private static boolean holdsOnlyAModel(Path folder) throws IOException {
    try (Stream<Path> files =
        Files.isDirectory(folder) ? Files.list(folder) : Stream.of(Path.of("a file"))) {
      return files.allMatch(
          file ->
              file.getFileName()
                      .toString()
                      .matches(
                          "saved_model\\.pbtxt|(saved_model|fingerprint|keras_metadata)\\.pb|variables|assets")
                  && Files.exists(new Folder(folder).graph()));
    }
  }

  private static void delete(Path folder) throws IOException {
    if (Files.exists(folder)) {
      MoreFiles.deleteRecursively(folder, RecursiveDeleteOption.ALLOW_INSECURE);
    }
  }
}
