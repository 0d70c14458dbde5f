package dev.pantograph.graph.internal.exporting;

import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.build.UnusedResults;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Pack;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.graph.internal.wire.Signature;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.FunctionDefLibrary;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A graph with names for its inputs and outputs, and the FunctionDefs that it exports as. Those are
 * written when they are first needed.
 */
public final class ExportedFunction implements GraphFunction {
  private final Export export;
  private final Supplier<List<? extends Operand>> captures;

  /** What the copies of a function that differ in their captures share. */
  private static final class Export {
    private final Graph graph;
    private final ExportNames outside;
    private final String label;
    private final boolean hashed;
    private @Nullable List<Definition> definitions;

    Export(Graph graph, ExportNames outside, String label, boolean hashed) {
      this.graph = graph;
      this.outside = outside;
      this.label = label;
      this.hashed = hashed;
    }

    synchronized List<Definition> definitions() {
      if (definitions == null) {
        definitions = Exporter.export(graph, outside, label, hashed);
      }
      return definitions;
    }
  }

  private ExportedFunction(Export export, Supplier<List<? extends Operand>> captures) {
    this.export = export;
    this.captures = captures;
  }

  /** Exports under exactly this name. Throws at once if it is not a valid one. */
  public static ExportedFunction named(String name, Graph graph, ExportNames outside) {
    ExportedFunction function =
        new ExportedFunction(new Export(graph, outside, name, false), List::of);
    function.definitions();
    return function;
  }

  /**
   * Exports under a prefix and a hash of the content, so that different functions never share a
   * name.
   */
  public static ExportedFunction hashed(String prefix, Graph graph, ExportNames outside) {
    return new ExportedFunction(new Export(graph, outside, prefix, true), List::of);
  }

  /**
   * The FunctionDefs of a SavedModel's signature. They name no device, and Python can differentiate
   * them.
   */
  public static List<Definition> forSavedModel(String prefix, Graph graph, ExportNames outside) {
    return Exporter.exportAsItIs(
        ForPython.rebuild(UnusedResults.drop(graph)), outside, prefix, true);
  }

  /** Its name without the hash. */
  public String label() {
    return export.label;
  }

  /**
   * Whether importing the export for these types would only give the graph again. Each primitive
   * imports as itself, so it is so unless there are calls to inline, or types to carry into them.
   */
  public boolean importsAsItself(List<ValueType> types) {
    return export.outside.packs().isEmpty()
        && graph().nodes().size() <= Limits.MAX_NODES
        && types.equals(Operand.typesOf(graph().parameters()))
        && graph().nodes().stream().allMatch(node -> node.op().regions().isEmpty());
  }

  /** The function for a call that passes these packs, by position. */
  public ExportedFunction taking(String prefix, Map<Integer, Pack> packs) {
    Signature names = definitions().get(0).signature();
    return hashed(prefix, graph(), new ExportNames(names.inputNames(), names.outputNames(), packs))
        .capturing(captures);
  }

  /** The same function, which knows what to pass for its last inputs. */
  public ExportedFunction capturing(Supplier<List<? extends Operand>> values) {
    return new ExportedFunction(export, values);
  }

  public List<? extends Operand> captures() {
    return captures.get();
  }

  public Graph graph() {
    return export.graph;
  }

  /** This function first, then those that it refers to. */
  public List<Definition> definitions() {
    return export.definitions();
  }

  @Override
  public String name() {
    return definitions().get(0).name();
  }

  @Override
  public List<TensorSpec> inputs() {
    return specs(graph().parameters(), definitions().get(0).signature().inputNames());
  }

  @Override
  public List<TensorSpec> outputs() {
    return specs(graph().results(), definitions().get(0).signature().outputNames());
  }

  private static List<TensorSpec> specs(List<Value> values, List<String> names) {
    return IntStream.range(0, values.size())
        .mapToObj(
            i -> {
              TensorType type =
                  values.get(i).type() instanceof ResourceType variable
                      ? variable.value()
                      : values.get(i).tensorType();
              return TensorSpec.of(type.dtype(), type.shape()).named(names.get(i));
            })
        .toList();
  }

  @Override
  public FunctionDef toFunctionDef() {
    return definitions().get(0).proto();
  }

  @Override
  public FunctionDefLibrary toLibrary() {
    return FunctionDefLibrary.newBuilder()
        .addAllFunction(definitions().stream().map(Definition::proto).toList())
        .build();
  }

  @Override
  public String toString() {
    return name() + graph();
  }
}
