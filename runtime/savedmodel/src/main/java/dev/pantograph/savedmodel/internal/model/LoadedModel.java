package dev.pantograph.savedmodel.internal.model;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.importing.Importer;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.HostVariable;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.AttrValue;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.savedmodel.internal.bundle.BundleReader;
import dev.pantograph.savedmodel.internal.ops.Tables;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.dispatch.HostHandle;
import dev.pantograph.tracing.internal.dispatch.Literals;
import dev.pantograph.tracing.internal.dispatch.Readers;
import dev.pantograph.tracing.internal.dispatch.Scope;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A SavedModel's functions, and its variables and tables once they have been restored and
 * initialized.
 */
public final class LoadedModel {

  private final Folder folder;
  private final MetaGraph meta;

  private final Library.Source library;

  /** By the name under which nodes share them. */
  private final Map<String, HostVariable> state = new LinkedHashMap<>();

  private final Map<String, Variable> placed = new LinkedHashMap<>();
  private final Set<String> tables = new HashSet<>();

  /**
   * The state that has a dtype that we lack, or that an initializer with missing ops was to fill.
   */
  private final Map<String, PantographException> unavailable = new HashMap<>();

  /**
   * {@code ops} has those that users added. A model that is replaced meanwhile is read again, so
   * that graph and weights belong together.
   */
  public static LoadedModel load(Path root, Library.Source ops) {
    Folder folder = new Folder(root);
    while (true) {
      Cancellation.current().poll();
      Optional<Object> version = folder.version();
      try {
        LoadedModel model = new LoadedModel(folder, ops);
        if (version.equals(folder.version())) {
          return model;
        }
      } catch (PantographException failure) {
        if (version.equals(folder.version())) {
          throw failure;
        }
      }
    }
  }

  private LoadedModel(Folder folder, Library.Source ops) {
    this.folder = folder;
    meta = new MetaGraph(folder);

    library =
        Library.Source.of(
                meta.functions(),
                type ->
                    type.equals("InitializeTableFromTextFileV2")
                        ? Tables.fromTextFile(folder::asset)
                        : null)
            .withOpsOf(ops);
    List<Subgraph> initializers = meta.inGraphFile(meta::initializers);
    Set<String> reachable =
        Stream.concat(initializers.stream(), meta.validSubgraphs())
            .flatMap(each -> each.state().stream())
            .map(this::declare)
            .collect(Collectors.toSet());
    meta.restorer().ifPresent(restore -> restore(restore, reachable));
    initializers.forEach(this::initialize);
  }

  public MetaGraph meta() {
    return meta;
  }

  public Library.Source library() {
    return library;
  }

  private static String nameOf(NodeDef node) {
    String shared =
        node.getAttrOrDefault("shared_name", AttrValue.getDefaultInstance()).getS().toStringUtf8();
    return shared.isEmpty() ? node.getName() : shared;
  }

  /** Makes a node's variable or table, if need be, and gives its name. */
  private String declare(NodeDef node) {
    state.computeIfAbsent(
        nameOf(node),
        name -> {
          try {
            return meta.inGraphFile(() -> allocate(node));
          } catch (PantographException failure) {
            if (failure.code() != Code.UNIMPLEMENTED) {
              throw failure;
            }
            // Only a signature that uses it need fail.
            unavailable.put(name, failure);
            return new HostVariable(new ResourceType(TensorType.of(DType.STRING)));
          }
        });
    return nameOf(node);
  }

  private HostVariable allocate(NodeDef node) {
    Function<String, AttrValue> attribute =
        name -> node.getAttrOrDefault(name, AttrValue.getDefaultInstance());
    BiFunction<String, String, TensorType> type =
        (dtype, shape) ->
            new TensorType(
                Protos.decode(attribute.apply(dtype).getType()),
                Protos.decode(attribute.apply(shape).getShape()));
    if (!node.getOp().contains("Table")) {
      return new HostVariable(new ResourceType(type.apply("dtype", "shape")));
    }
    HostVariable table = new HostVariable(new ResourceType(Tables.TYPE));
    table.assign(
        Tables.empty(
            Protos.decode(attribute.apply("key_dtype").getType()),
            type.apply("value_dtype", "value_shape")));
    tables.add(nameOf(node));
    return table;
  }

  private List<Datum> arguments(List<String> strings, List<NodeDef> resources) {
    return Stream.<Datum>concat(
            strings.stream().map(HostArray::text),
            resources.stream().map(node -> state.get(declare(node))))
        .toList();
  }

  /**
   * Only what some signature can reach is kept: an export often holds an optimizer's state, or each
   * weight twice.
   */
  private void restore(Subgraph restore, Set<String> reachable) {
    Map<NodeDef, NodeDef> originals = meta.originals();
    List<NodeDef> targets =
        restore.state().stream()
            .map(
                node -> {
                  NodeDef original = originals.get(node);
                  return original == null
                          || reachable.contains(nameOf(node))
                          || restore.state().contains(original)
                      ? node
                      : original;
                })
            .toList();
    try (BundleReader bundle = BundleReader.open(folder.variables(), folder::confine)) {
      new Restorer(meta, library, bundle)
          .run(
              restore.function(),
              arguments(List.of(""), targets),
              reachable.stream().map(state::get).collect(Collectors.toSet()));
    }
  }

  private void initialize(Subgraph initializer) {
    List<Datum> arguments =
        arguments(
            meta.assets().stream()
                .map(asset -> folder.asset(asset.getFilename()).toString())
                .toList(),
            initializer.state());
    Library linked;
    try {
      linked = Library.link(initializer.function(), initializer.callees(library));
    } catch (PantographException missing) {
      initializer.state().forEach(node -> unavailable.put(nameOf(node), missing));
      return;
    }
    Interpreter.run(
        meta.inGraphFile(() -> Importer.lower(linked, Operand.typesOf(arguments))), arguments);
  }

  /** Puts the variables that signatures use on the device of the scope. Tables stay on the host. */
  public void place() {
    meta.validSubgraphs()
        .flatMap(each -> each.state().stream())
        .map(LoadedModel::nameOf)
        .distinct()
        .forEach(
            name -> {
              Variable restored =
                  new HostHandle(requireNonNull(state.get(name)), HostHandle.DEFAULT_DEVICE)
                      .asVariable();
              boolean stays =
                  Scope.current().device().matches(HostHandle.DEFAULT_DEVICE)
                      || restored.dtype() == DType.STRING;
              placed.put(name, stays ? restored : Variable.of(Literals.of(Readers.host(restored))));
            });
    state.clear();
  }

  public Map<String, Variable> variables() {
    Map<String, Variable> variables = new TreeMap<>(placed);
    variables.keySet().removeAll(tables);
    unavailable.forEach(
        (name, failure) -> {
          if (failure.code() == Code.UNIMPLEMENTED) {
            variables.remove(name);
          }
        });
    return Collections.unmodifiableMap(variables);
  }

  /** What a signature's function takes after its inputs. */
  public List<Tensor> stateOf(Subgraph signature) {
    return signature.state().stream()
        .map(LoadedModel::nameOf)
        .<Tensor>map(
            name -> {
              PantographException failure = unavailable.get(name);
              if (failure != null) {
                throw Errors.at("'" + name + "' was not initialized", failure);
              }
              return requireNonNull(placed.get(name));
            })
        .toList();
  }
}
