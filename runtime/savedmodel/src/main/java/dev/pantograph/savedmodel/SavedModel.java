package dev.pantograph.savedmodel;

import static dev.pantograph.graph.internal.Errors.require;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.internal.SignatureDef;
import dev.pantograph.proto.internal.TensorInfo;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.internal.context.NamedFunction;
import dev.pantograph.runtime.internal.context.RegisteredFunction;
import dev.pantograph.savedmodel.internal.model.LoadedModel;
import dev.pantograph.savedmodel.internal.model.ModelWriter;
import dev.pantograph.savedmodel.internal.model.Subgraph;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.structure.VariableFinder;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/**
 * A model in TensorFlow's SavedModel format. It is safe to share between threads, shares no name or
 * state with other models, and is freed by the garbage collector. Its files are not trusted: it
 * reads none outside its folder, and writes none.
 */
public final class SavedModel {
  static {
    VariableFinder.register(SavedModel.class, SavedModel::variables);
  }

  private final Context context;
  private final LoadedModel model;
  private final Map<String, Signature> signatures = new ConcurrentHashMap<>();

  private SavedModel(Context context, LoadedModel model) {
    this.context = context;
    this.model = model;
  }

  /**
   * Restores the variables, on the device of the scope, and runs the initializers. A corrupt file
   * gives DATA_LOSS.
   */
  public static SavedModel load(Context context, Path folder) {
    Supplier<SavedModel> loading =
        () -> {
          LoadedModel model = LoadedModel.load(folder, Scope.current().dispatcher());
          model.place();
          return new SavedModel(context, model);
        };
    return context.call(
        () -> Scope.current().keepingAll(() -> Scope.current().bound(null, loading)));
  }

  /** In alphabetical order. */
  public List<String> signatureNames() {
    return model.meta().signatureNames();
  }

  /** Throws NOT_FOUND with every op that this signature needs and the context lacks. */
  public Signature signature(String name) {
    return signatures.computeIfAbsent(
        name,
        key -> {
          Subgraph subgraph = model.meta().subgraph(name);
          SignatureDef declared = model.meta().signature(name);
          Map<String, TensorSpec> outputs = specs(declared.getOutputsMap());
          return new Signature(
              new NamedFunction(
                  "the signature '" + name + "'",
                  context.call(
                      () ->
                          RegisteredFunction.unlisted(
                              subgraph.function(), subgraph.callees(model.library()))),
                  specs(declared.getInputsMap()),
                  model.stateOf(subgraph)),
              () -> outputs);
        });
  }

  private static Map<String, TensorSpec> specs(Map<String, TensorInfo> tensors) {
    Map<String, TensorSpec> specs = new TreeMap<>();
    tensors.forEach(
        (key, info) ->
            specs.put(
                key,
                TensorSpec.of(
                        Protos.decode(info.getDtype()),
                        info.hasTensorShape()
                            ? Protos.decode(info.getTensorShape())
                            : Shape.unknown())
                    .named(key)));
    return Collections.unmodifiableMap(specs);
  }

  /** The variables that the signatures use, by name. They can be assigned, and so trained. */
  public Map<String, Variable> variables() {
    return model.variables();
  }

  /** Starts a model to write. */
  public static Exporter exporter() {
    return new Exporter();
  }

  /** One of a model's entry points. It can be called eagerly, under a tape, or inside a trace. */
  public static final class Signature {
    private final NamedFunction function;
    private final Supplier<Map<String, TensorSpec>> outputs;

    Signature(NamedFunction function, Supplier<Map<String, TensorSpec>> outputs) {
      this.function = function;
      this.outputs = outputs;
    }

    /** By name, in alphabetical order. */
    public Map<String, TensorSpec> inputs() {
      return function.inputs();
    }

    /** By name, in alphabetical order. */
    public Map<String, TensorSpec> outputs() {
      return outputs.get();
    }

    /**
     * Takes a tensor for each input, and gives one for each output, in the order of their names.
     */
    public Map<String, Tensor> call(Map<String, ? extends Tensor> arguments) {
      return function.call(arguments);
    }

    /**
     * Compiles for inputs of these types, and waits for the fastest code. Nothing is run. An input
     * that is left out is taken as it is declared.
     */
    public void warmUp(Map<String, TensorSpec> specs) {
      function.warmUp(specs);
    }
  }

  /** Collects functions, and writes them with the variables that they captured. */
  public static final class Exporter {
    private final Map<String, GraphFunction> signatures = new LinkedHashMap<>();

    private Exporter() {}

    /**
     * Adds a signature, whose inputs and outputs have the function's names. Servers look for {@code
     * serving_default}.
     */
    public Exporter signature(String name, GraphFunction function) {
      require(
          signatures.putIfAbsent(name, requireNonNull(function)) == null,
          "there is already a signature called '%s'.",
          name);
      return this;
    }

    /**
     * Writes the variables' present values. The folder appears whole or not at all; it may replace
     * another model, but nothing else.
     */
    public void write(Path folder) {
      require(!signatures.isEmpty(), "a model needs at least one signature.");
      new ModelWriter(signatures).write(folder);
    }
  }
}
