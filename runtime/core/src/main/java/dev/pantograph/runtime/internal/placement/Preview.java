package dev.pantograph.runtime.internal.placement;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.build.Simplifier;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.runtime.internal.device.CompositeDevice;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.DeviceRef;
import java.util.List;
import java.util.stream.Stream;

/**
 * A function as a context would place it, for showing to people. Its inputs are taken to be on the
 * call's device.
 */
public record Preview(Graph graph, List<Device> inputs, List<Device> results) {
  public static Preview of(Graph lowered, DeviceName request, DeviceSet devices) {
    Device home = devices.resolve(request, devices.host());
    List<DeviceRef> locations =
        lowered.parameters().stream()
            .map(parameter -> locate(parameter, lowered, home, devices))
            .toList();
    Placement placement = Placer.place(lowered, locations, Site.NONE.on(request), devices);
    return new Preview(
        Simplifier.simplify(placement.graph(), Operand.typesOf(placement.graph().parameters())),
        flatten(locations),
        flatten(placement.results()));
  }

  /**
   * A variable lives where it is used. One that is used on several devices is taken to be packed
   * over them.
   */
  private static DeviceRef locate(Value parameter, Graph graph, Device home, DeviceSet devices) {
    List<Device> users =
        graph.nodes().stream()
            .filter(
                node ->
                    node.op() instanceof VariableOp
                        && node.input(0) == parameter
                        && !node.site().device().equals(DeviceName.any()))
            .map(node -> devices.resolve(node.site().device(), home))
            .distinct()
            .toList();
    return users.size() > 1 ? devices.compositeOf(users) : users.isEmpty() ? home : users.get(0);
  }

  private static List<Device> flatten(List<DeviceRef> locations) {
    return locations.stream()
        .flatMap(
            location ->
                location instanceof CompositeDevice composite
                    ? composite.devices().stream()
                    : Stream.of((Device) location))
        .toList();
  }
}
