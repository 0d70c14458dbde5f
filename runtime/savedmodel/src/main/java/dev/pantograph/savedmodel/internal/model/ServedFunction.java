package dev.pantograph.savedmodel.internal.model;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.exporting.ExportNames;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Conditional;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.graph.internal.wire.Signature;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.savedmodel.internal.ops.Tables;
import dev.pantograph.tracing.internal.dispatch.Components;
import dev.pantograph.tracing.internal.dispatch.GroupHandle;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A function as a signature has it. It takes its inputs in the order of their names, which is how
 * Python passes them, and then its variables and tables. The tensors that it captured are built in.
 *
 * @param library the function, then those that it refers to
 */
record ServedFunction(
    String name,
    List<FunctionDef> library,
    List<TensorSpec> inputs,
    List<TensorSpec> outputs,
    List<TensorHandle> resources,
    Graph graph) {
  static ServedFunction of(String name, ExportedFunction function) {
    List<TensorHandle> captures =
        function.captures().stream().map(TensorHandle.class::cast).toList();
    List<Value> parameters = function.graph().parameters();
    List<TensorSpec> declared = function.inputs().subList(0, parameters.size() - captures.size());
    check(name, function, declared, captures);
    List<TensorSpec> inputs = byName(declared);
    List<TensorSpec> outputs = byName(function.outputs());
    List<TensorHandle> resources =
        captures.stream().filter(capture -> capture.type() instanceof ResourceType).toList();
    List<ValueType> types =
        Stream.concat(
                inputs.stream().map(TensorType::of), resources.stream().map(TensorHandle::type))
            .toList();
    Graph graph =
        Region.build(
                types,
                (emitter, in) -> {
                  Iterator<Expr> state = in.listIterator(inputs.size());
                  List<Expr> arguments =
                      new ArrayList<>(
                          declared.stream().map(spec -> in.get(inputs.indexOf(spec))).toList());
                  captures.forEach(
                      capture ->
                          arguments.add(
                              capture.type() instanceof ResourceType
                                  ? state.next()
                                  : emitter.wrap(
                                      Components.common(
                                              capture,
                                              "a %s that the signature '%s' captured"
                                                  .formatted(capture.type(), name))
                                          .get())));
                  List<Expr> results = emitter.inline(function.graph(), arguments);
                  return outputs.stream()
                      .map(spec -> results.get(function.outputs().indexOf(spec)))
                      .toList();
                })
            .graph();
    ExportNames names =
        new ExportNames(
            inputs.stream().map(TensorSpec::name).toList(),
            outputs.stream().map(TensorSpec::name).toList());
    return new ServedFunction(
        name,
        ExportedFunction.forSavedModel(
                "serve_" + name + "_" + Integer.toHexString(name.hashCode()), graph, names)
            .stream()
            .map(Definition::proto)
            .map(ServedFunction::withBareTables)
            .toList(),
        inputs,
        outputs,
        resources,
        graph);
  }

  private static List<TensorSpec> byName(List<TensorSpec> specs) {
    return specs.stream().sorted(Comparator.comparing(TensorSpec::name)).toList();
  }

  private static void check(
      String name,
      ExportedFunction function,
      List<TensorSpec> declared,
      List<TensorHandle> captures) {
    Graph graph = function.graph();
    require(
        !graph.results().isEmpty(),
        "the signature '%s' has no result, so TensorFlow would never run it.",
        name);
    for (int i = 0; i < declared.size(); i++) {
      require(
          graph.parameters().get(i).type() instanceof TensorType,
          "the signature '%s' takes the variable '%s' as an argument. Capture it instead.",
          name,
          declared.get(i).name());
    }
    require(
        graph.nodes().stream()
                .flatMap(node -> Collective.within(node.op()))
                .allMatch(collective -> collective.rank() == Collective.UNRANKED)
            && captures.stream().noneMatch(GroupHandle.class::isInstance),
        "the signature '%s' has a collective, but a model runs on one device. Export a method that"
            + " has none.",
        name);
    TensorHandle.packsAmong(captures, declared.size())
        .forEach(
            (input, pack) ->
                require(
                    usesOf(graph, input)
                        .allMatch(
                            node ->
                                node.op() == VariableOp.READ
                                    || !(node.op() instanceof VariableOp)
                                    || node.site().device().matches(pack.composite())),
                    "the signature '%s' writes single components of a packed variable, which a"
                        + " model stores once. Export a method that does not.",
                    name));
  }

  /** The nodes that take a parameter, in a graph or in its regions. */
  private static Stream<Node> usesOf(Graph graph, int position) {
    Value parameter = graph.parameters().get(position);
    return graph.nodes().stream()
        .flatMap(
            node ->
                IntStream.range(0, node.inputs().size())
                    .filter(i -> node.input(i) == parameter)
                    .boxed()
                    .flatMap(
                        i ->
                            node.op().regions().isEmpty()
                                ? Stream.of(node)
                                : node.op().regions().stream()
                                    .flatMap(
                                        region ->
                                            i == 0 && node.op() instanceof Conditional
                                                ? Stream.of(node)
                                                : usesOf(
                                                    region,
                                                    node.op() instanceof Conditional
                                                        ? i - 1
                                                        : i))));
  }

  /**
   * TensorFlow would take what a table is to us, a variable of two strings, for the types of its
   * entries.
   */
  private static FunctionDef withBareTables(FunctionDef function) {
    FunctionDef.Builder changed = function.toBuilder();
    Signature signature = new Signature(function);
    for (int i = 0; i < function.getSignature().getInputArgCount(); i++) {
      if (new ResourceType(Tables.TYPE).equals(signature.inputType(i))) {
        changed.getSignatureBuilder().getInputArgBuilder(i).clearHandleData();
      }
    }
    return changed.build();
  }

  FunctionDef entry() {
    return library.get(0);
  }

  /** The types of the ops that use one of its resources as a table. */
  Stream<String> tableOps(int resource) {
    return usesOf(graph, inputs.size() + resource)
        .map(node -> node.op() instanceof Opaque opaque ? opaque.type() : "")
        .filter(type -> type.startsWith("LookupTable"));
  }
}
