package dev.pantograph.tracing.internal.function;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.build.GraphBuilder;
import dev.pantograph.graph.internal.build.Replication;
import dev.pantograph.graph.internal.exporting.ExportNames;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.GroupHandle;
import dev.pantograph.tracing.internal.dispatch.Replicas;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A trace that places ops on a parallel device itself, as a function on that device's components. A
 * parallel variable becomes one packed input, and a parallel tensor an input or an output for each
 * component.
 */
final class ParallelTrace {
  /** Keeps the instance keys of one function clear of another's, for TensorFlow. */
  private static final int INSTANCE_SHIFT = 18;

  private enum Passing {
    AS_IT_IS,
    PACKED,
    APART,
    /** It tells a collective of its group, which is now a constant. */
    NOT_AT_ALL
  }

  private final Replicas replicas;
  private final List<Passing> passing = new ArrayList<>();
  private final BitSet parallelResults = new BitSet();
  private final Graph graph;
  private final ExportNames names;

  /**
   * Null unless some op of the graph is placed on a parallel device. {@code inputs} are those of
   * the call at hand.
   */
  static @Nullable ParallelTrace of(Graph graph, ExportNames names, List<TensorHandle> inputs) {
    Map<DeviceName, String> origins = new LinkedHashMap<>();
    findDevices(graph, origins);
    List<Replicas> used = new ArrayList<>();
    for (DeviceName device : origins.keySet()) {
      Replicas replicas = Scope.current().dispatcher().replicas(device);
      if (replicas != null && !used.contains(replicas)) {
        used.add(replicas);
      }
    }
    if (used.size() > 1) {
      throw Errors.at(
          origins.getOrDefault(used.get(1).name(), ""),
          Errors.unimplemented(
              "a traced method can use one parallel device, but this one uses %s and %s. Split it"
                  + " in two.",
              used.get(0).name(), used.get(1).name()));
    }
    return used.isEmpty() ? null : new ParallelTrace(used.get(0), graph, names, inputs);
  }

  private static void findDevices(Graph graph, Map<DeviceName, String> origins) {
    for (Node node : graph.nodes()) {
      if (node.site().device().isFull()) {
        origins.putIfAbsent(node.site().device(), node.site().origin());
      }
      for (Graph region : node.op().regions()) {
        findDevices(region, origins);
      }
    }
  }

  private ParallelTrace(
      Replicas replicas, Graph traced, ExportNames given, List<TensorHandle> inputs) {
    this.replicas = replicas;
    List<DeviceName> components = replicas.components();
    if (components.stream().distinct().count() < components.size()
        || components.stream()
            .anyMatch(name -> Scope.current().dispatcher().replicas(name) != null)) {
      throw SourceLines.locate(
          Errors.unimplemented(
              "a traced method cannot use %s, whose components are not different real devices. Call"
                  + " the method on it instead.",
              replicas.name()));
    }
    Replication replication = new Replication(replicas.name(), components);
    GraphBuilder builder = new GraphBuilder();
    List<Operand> arguments = new ArrayList<>();
    for (TensorHandle input : inputs) {
      ValueType type = traced.parameters().get(arguments.size()).type();
      passing.add(passingOf(input));
      arguments.add(
          switch (passingOf(input)) {
            case AS_IT_IS -> builder.addParameter(type);
            case PACKED ->
                new Replication.Each(
                    Collections.nCopies(components.size(), builder.addParameter(type)));
            case APART ->
                new Replication.Each(
                    builder.addParameters(Collections.nCopies(components.size(), type)));
            case NOT_AT_ALL -> valueOf((GroupHandle) input, traced);
          });
      if (input.isLiteral()) {
        replication.addLiteral(arguments.get(arguments.size() - 1));
      }
    }
    List<Operand> results = new ArrayList<>();
    List<String> outputs = new ArrayList<>();
    List<Operand> whole = replication.inline(builder, traced, arguments);
    for (int i = 0; i < whole.size(); i++) {
      parallelResults.set(i, whole.get(i) instanceof Replication.Each);
      results.addAll(
          whole.get(i) instanceof Replication.Each each ? each.parts() : List.of(whole.get(i)));
      outputs.addAll(
          namesOf(
              given.outputs().get(i), parallelResults.get(i) ? Passing.APART : Passing.AS_IT_IS));
    }
    graph = builder.finish(results).graph();
    names =
        new ExportNames(
            IntStream.range(0, inputs.size())
                .boxed()
                .flatMap(i -> namesOf(given.inputs().get(i), passing.get(i)).stream())
                .toList(),
            outputs,
            TensorHandle.packsAmong(spread(inputs), 0));
  }

  private Passing passingOf(TensorHandle input) {
    if (input.replicas() != replicas) {
      return input instanceof GroupHandle ? Passing.NOT_AT_ALL : Passing.AS_IT_IS;
    }
    return input.type() instanceof ResourceType variable && variable.value().isStatic()
        ? Passing.PACKED
        : Passing.APART;
  }

  private Operand valueOf(GroupHandle handle, Graph traced) {
    List<DeviceName> components = replicas.components();
    if (handle == GroupHandle.RANK) {
      return new Replication.Each(
          IntStream.range(0, components.size())
              .mapToObj(rank -> HostArray.scalar(DType.INT32, rank))
              .toList());
    }
    return HostArray.scalar(
        DType.INT32,
        handle == GroupHandle.SIZE
            ? components.size()
            : handle == GroupHandle.KEY
                ? components.toString().hashCode() >>> 1
                : (traced.toString().hashCode() & 0xFFF) << INSTANCE_SHIFT);
  }

  private List<String> namesOf(String name, Passing way) {
    return switch (way) {
      case AS_IT_IS, PACKED -> List.of(name);
      case NOT_AT_ALL -> List.of();
      case APART ->
          IntStream.range(0, replicas.components().size())
              .mapToObj(rank -> name.isEmpty() ? "" : name + "_" + rank)
              .toList();
    };
  }

  Graph graph() {
    return graph;
  }

  ExportNames names() {
    return names;
  }

  /** Whether the same inputs are parallel as were while tracing. */
  boolean fits(List<TensorHandle> inputs) {
    for (int i = 0; i < inputs.size(); i++) {
      if (passingOf(inputs.get(i)) != passing.get(i)) {
        return false;
      }
    }
    return true;
  }

  /** What the function takes for the trace's inputs, or for just the last of them. */
  List<TensorHandle> spread(List<TensorHandle> inputs) {
    List<TensorHandle> flat = new ArrayList<>(inputs.size());
    int position = passing.size() - inputs.size();
    for (TensorHandle input : inputs) {
      switch (passing.get(position++)) {
        case AS_IT_IS -> flat.add(input);
        case PACKED -> flat.add(replicas.packed(input));
        case APART -> flat.addAll(replicas.partsOf(input));
        case NOT_AT_ALL -> {}
      }
    }
    return flat;
  }

  /** The trace's outputs, from the function's. */
  List<Tensor> join(List<? extends Tensor> flat) {
    List<Tensor> outputs = new ArrayList<>();
    for (int next = 0; next < flat.size(); ) {
      boolean parallel = parallelResults.get(outputs.size());
      int count = parallel ? replicas.components().size() : 1;
      outputs.add(parallel ? replicas.join(flat.subList(next, next + count)) : flat.get(next));
      next += count;
    }
    return outputs;
  }
}
