package dev.pantograph.cli;

import static java.util.stream.Collectors.joining;

import dev.pantograph.compiler.internal.plan.Group;
import dev.pantograph.compiler.internal.plan.Work;
import dev.pantograph.compiler.internal.step.Plan;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.GraphPrinter;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.placement.DeviceSet;
import dev.pantograph.runtime.internal.placement.Part;
import dev.pantograph.runtime.internal.placement.Partitioner;
import dev.pantograph.runtime.internal.placement.Preview;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A function as a context would run it: each node's device, and then each part with its transfers
 * and its kernels.
 */
final class PlacementReport {
  private final DeviceSet devices;
  private final GraphPrinter printer = new GraphPrinter();
  private final StringBuilder text = new StringBuilder();
  private final Map<Value, Device> homes = new HashMap<>();

  PlacementReport(Graph lowered, DeviceName request, DeviceSet devices) {
    this.devices = devices;
    Preview preview = Preview.of(lowered, request, devices);
    Graph graph = preview.graph();
    Iterator<Device> inputs = preview.inputs().iterator();
    graph.parameters().forEach(parameter -> homes.put(parameter, inputs.next()));
    text.append(printer.print(graph).indent(2)).append(parts(graph));
    Iterator<Device> outputs = preview.results().iterator();
    graph.results().forEach(result -> text.append(transfer(result, outputs.next())));
  }

  private String parts(Graph graph) {
    StringBuilder out = new StringBuilder();
    for (Part part : Partitioner.split(graph, devices)) {
      part.outputs().forEach(output -> homes.put(output, part.device()));
      if (part.hostDriven()) {
        Op op = part.nodes().get(0).op();
        out.append("\nDriven from the host: ").append(GraphPrinter.name(op)).append('\n');
        op.regions().forEach(region -> out.append(parts(region).indent(2)));
      } else {
        Region region = part.toRegion();
        out.append("\nSteps on ").append(part.device().name()).append(":\n");
        region.captures().forEach(input -> out.append(transfer((Value) input, part.device())));
        out.append(steps(region.graph(), part.device()).indent(2));
      }
    }
    return out.toString();
  }

  /** Empty for a value that is there already. */
  private String transfer(Value value, Device to) {
    Device from = homes.getOrDefault(value, to);
    return from == to
        ? ""
        : "  transfer %s: %s from %s to %s\n"
            .formatted(printer.names(List.of(value)), value.type(), from.name(), to.name());
  }

  private static String steps(Graph graph, Device device) {
    List<ValueType> types = Operand.typesOf(graph.parameters());
    if (!types.stream().allMatch(ValueType::isStatic)) {
      return "planned when its sizes are known";
    }
    StringBuilder out = new StringBuilder();
    for (Group group : Plan.groups(graph, types, device.target())) {
      out.append(steps(group, device));
    }
    return out.toString();
  }

  private static String steps(Group group, Device device) {
    Work work = group.first().work();
    Stream<String> regions =
        work instanceof Work.HostCall call
            ? call.op().regions().stream().map(region -> steps(region, device))
            : work.blocks().stream()
                .map(
                    block ->
                        block.groups().stream()
                            .map(inner -> steps(inner, device))
                            .collect(joining()));
    return group
        + "\n"
        + regions.map(region -> "  region:\n" + region.indent(4)).collect(joining());
  }

  @Override
  public String toString() {
    return text.toString();
  }
}
