package dev.pantograph.runtime.internal.execution;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.build.Simplifier;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Conditional;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.Executable;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.runtime.internal.placement.Part;
import dev.pantograph.runtime.internal.placement.Partitioner;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Collectors;

/** Turns placed graphs into schedules. */
public final class Scheduler {
  private final SharedServices services;

  public Scheduler(SharedServices services) {
    this.services = services;
  }

  /** A function that stays on one device becomes that device's program and nothing more. */
  public Schedule compile(Graph placed) {
    Graph graph = Simplifier.simplify(placed, Operand.typesOf(placed.parameters()));
    List<Part> parts = Partitioner.split(graph, services.devices());
    Set<Value> read =
        graph.nodes().stream().flatMap(node -> node.inputs().stream()).collect(Collectors.toSet());
    if (parts.size() == 1 && !parts.get(0).hostDriven() && read.containsAll(graph.parameters())) {
      return on(parts.get(0).device(), graph);
    }
    return new Partitioned(graph, parts, parts.stream().map(this::compile).toList(), services);
  }

  private Partitioned.Compiled compile(Part part) {
    if (part.hostDriven()) {
      Node node = part.nodes().get(0);
      return new Partitioned.Compiled(driven(node, part.device()), node.inputs(), node.results());
    }
    Region region = part.toRegion();
    return new Partitioned.Compiled(
        on(part.device(), region.graph()), region.captures(), part.outputs());
  }

  /** A whole graph on one device, which is handed every argument. */
  private static Schedule on(Device device, Graph graph) {
    return new OnOneDevice(device, programOf(device, graph));
  }

  /** It is compiled now, unless its arguments' types may vary. */
  public static Program programOf(Device device, Graph graph) {
    List<ValueType> types = Operand.typesOf(graph.parameters());
    if (types.stream()
        .allMatch(
            type ->
                (type instanceof ResourceType variable ? variable.value() : type)
                        instanceof TensorType tensor
                    && tensor.isStatic())) {
      return device.compile(graph, types);
    }
    Executable executable = Executable.of(graph, device);
    return new Program() {
      @Override
      public List<Datum> run(List<Datum> arguments) {
        return executable.run(arguments);
      }

      @Override
      public void promote() {
        executable.promote(types);
      }
    };
  }

  private Schedule driven(Node node, Device device) {
    List<Schedule> regions = node.op().regions().stream().map(this::compile).toList();
    return new Compiled(
        (inputs, run) -> {
          try {
            return drive(node.op(), regions, device, inputs, run);
          } catch (PantographException failure) {
            throw node.site().locate(failure);
          }
        },
        () -> regions.forEach(Schedule::promote));
  }

  private List<Datum> drive(
      Op op, List<Schedule> regions, Device device, List<Datum> inputs, Run run) {
    if (op instanceof While loop) {
      return Interpreter.repeat(
          loop,
          inputs,
          values -> regions.get(0).run(values, run),
          values -> regions.get(1).run(values, run));
    }
    if (op instanceof Conditional conditional) {
      return regions
          .get(conditional.choose((HostArray) inputs.get(0).onHost()))
          .run(inputs.subList(1, inputs.size()), run);
    }
    return List.of(run.join((Collective) op, inputs, device, null).value());
  }

  private record Compiled(BiFunction<List<Datum>, Run, List<Datum>> body, Runnable promotion)
      implements Schedule {
    @Override
    public List<Datum> run(List<Datum> arguments, Run run) {
      return body.apply(arguments, run);
    }

    @Override
    public void promote() {
      promotion.run();
    }
  }
}
