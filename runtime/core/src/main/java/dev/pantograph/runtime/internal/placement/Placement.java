package dev.pantograph.runtime.internal.placement;

import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.DeviceRef;
import java.util.List;

/**
 * A function whose nodes all name their device in full. It takes and gives each packed value as its
 * components, one after another.
 *
 * @param results where each of the original results is
 * @param copies the arguments that an op on another device takes without a copy in between, which
 *     is what placement policies govern
 */
public record Placement(Graph graph, List<DeviceRef> results, List<Copy> copies) {
  /** One use of a value away from its device. */
  public record Copy(ValueType type, Device from, Device to, Op op) {}

  public Placement {
    results = List.copyOf(results);
    copies = List.copyOf(copies);
  }
}
