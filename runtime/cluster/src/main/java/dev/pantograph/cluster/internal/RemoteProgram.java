package dev.pantograph.cluster.internal;

import dev.pantograph.graph.internal.exporting.ExportNames;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.runtime.internal.device.Program;
import java.lang.ref.Reference;
import java.util.List;

/** A graph as a function on a server. */
final class RemoteProgram implements Program {
  private final RemoteDevice device;

  /** The function, and then its callees. */
  private final List<FunctionDef> definitions;

  private final List<ValueType> results;
  private volatile boolean registered;

  RemoteProgram(RemoteDevice device, Graph graph) {
    this.device = device;
    definitions =
        ExportedFunction.hashed("pantograph", graph, new ExportNames(List.of(), List.of()))
            .definitions()
            .stream()
            .map(RemoteProgram::withLooseConstants)
            .toList();
    results = Operand.typesOf(graph.results());
  }

  /** A constant is built into every part that reads it, whichever device it names. */
  private static FunctionDef withLooseConstants(Definition definition) {
    FunctionDef.Builder function = definition.proto().toBuilder();
    function.getNodeDefBuilderList().stream()
        .filter(node -> node.getOp().equals("Const"))
        .forEach(NodeDef.Builder::clearDevice);
    return function.build();
  }

  @Override
  public List<Datum> run(List<Datum> arguments) {
    if (!registered) {
      device.session.functions.register(this, definitions);
      registered = true;
    }
    try {
      return device.call(definitions.get(0).getSignature().getName(), arguments, results);
    } finally {
      Reference.reachabilityFence(this);
    }
  }
}
