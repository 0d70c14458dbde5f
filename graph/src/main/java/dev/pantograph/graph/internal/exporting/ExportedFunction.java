package dev.pantograph.graph.internal.exporting;

import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Pack;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.wire.Signature;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.FunctionDefLibrary;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** A graph with names for its inputs and outputs, and the FunctionDefs that it exports as. */
public final class ExportedFunction implements GraphFunction {
  private final Graph graph;
  private final List<Definition> definitions;

  private final Supplier<List<? extends Operand>> captures;

  private ExportedFunction(Graph graph, List<Definition> definitions) {
    this(graph, definitions, List::of);
  }

  private ExportedFunction(
      Graph graph, List<Definition> definitions, Supplier<List<? extends Operand>> captures) {
    this.captures = captures;
    this.graph = graph;
    this.definitions = definitions;
  }

  /** Exports under exactly this name. */
  public static ExportedFunction named(String name, Graph graph, ExportNames outside) {
    return new ExportedFunction(graph, Exporter.export(graph, outside, content -> name));
  }

  /**
   * Exports under a prefix and a hash of the content, so that different functions never share a
   * name.
   */
  public static ExportedFunction hashed(String prefix, Graph graph, ExportNames outside) {
    return new ExportedFunction(
        graph, Exporter.export(graph, outside, content -> Exporter.hashedName(prefix, content)));
  }

  /** The function for a call that passes these packs, by position. */
  public ExportedFunction taking(String prefix, Map<Integer, Pack> packs) {
    Signature names = definitions.get(0).signature();
    return hashed(prefix, graph, new ExportNames(names.inputNames(), names.outputNames(), packs))
        .capturing(captures);
  }

  /** The same function, which knows what to pass for its last inputs. */
  public ExportedFunction capturing(Supplier<List<? extends Operand>> values) {
    return new ExportedFunction(graph, definitions, values);
  }

  public List<? extends Operand> captures() {
    return captures.get();
  }

  public Graph graph() {
    return graph;
  }

  /** This function first, then those that it refers to. */
  public List<Definition> definitions() {
    return definitions;
  }

  @Override
  public String name() {
    return definitions.get(0).name();
  }

  @Override
  public List<TensorSpec> inputs() {
    return specs(graph.parameters(), definitions.get(0).signature().inputNames());
  }

  @Override
  public List<TensorSpec> outputs() {
    return specs(graph.results(), definitions.get(0).signature().outputNames());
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
    return definitions.get(0).proto();
  }

  @Override
  public FunctionDefLibrary toLibrary() {
    return FunctionDefLibrary.newBuilder()
        .addAllFunction(definitions.stream().map(Definition::proto).toList())
        .build();
  }

  @Override
  public String toString() {
    return name() + graph;
  }
}
