package dev.pantograph.savedmodel;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.internal.context.NamedFunction;
import dev.pantograph.runtime.internal.context.RegisteredFunction;
import dev.pantograph.savedmodel.internal.model.FrozenModel;
import dev.pantograph.savedmodel.internal.model.Subgraph;
import java.nio.file.Path;
import java.util.List;

/**
 * Reads a frozen graph: a GraphDef of TensorFlow whose weights are constants. A file whose name
 * ends in {@code txt} has the text form.
 */
public final class FrozenGraph {
  private FrozenGraph() {}

  /**
   * A signature that gives the fetches, and takes the placeholders that they need. A fetch is a
   * node's name, with {@code :1} for its second result.
   */
  public static SavedModel.Signature load(Context context, Path file, List<String> fetches) {
    return load(context, file, List.of(), fetches);
  }

  /** The same, which also takes the placeholders in {@code feeds}, though they have a default. */
  public static SavedModel.Signature load(
      Context context, Path file, List<String> feeds, List<String> fetches) {
    FrozenModel model = new FrozenModel(file);
    Subgraph subgraph = model.subgraph(feeds, fetches);
    Definition declared = subgraph.function();
    NamedFunction function =
        new NamedFunction(
            "the graph " + file,
            context.call(
                () ->
                    RegisteredFunction.unlisted(
                        subgraph.function(), subgraph.callees(model.library()))),
            NamedFunction.specs(
                declared.signature().inputNames(),
                input -> (TensorType) requireNonNull(declared.signature().inputType(input))),
            List.of());
    // A GraphDef does not say what its nodes give.
    return new SavedModel.Signature(
        function,
        () -> {
          List<Value> results = function.lower().results();
          return NamedFunction.specs(
              declared.signature().outputNames(), output -> results.get(output).tensorType());
        });
  }
}
