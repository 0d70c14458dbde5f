package dev.pantograph.graph.internal.ir;

import dev.pantograph.graph.DeviceName;
import java.util.List;

/** Where a packed value is: its composite device, and the device of each component. */
public record Pack(DeviceName composite, List<DeviceName> components) {
  public Pack {
    components = List.copyOf(components);
  }

  /** The components that a write under a device request changes. */
  public List<DeviceName> reachedBy(DeviceName request) {
    return request.matches(composite)
        ? components
        : components.stream().filter(request::matches).toList();
  }
}
