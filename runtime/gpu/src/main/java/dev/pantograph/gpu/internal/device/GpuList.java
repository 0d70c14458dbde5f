package dev.pantograph.gpu.internal.device;

import dev.pantograph.gpu.internal.driver.Accelerator;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.DeviceDatum;
import dev.pantograph.graph.internal.value.HostList;
import dev.pantograph.graph.internal.value.ValueType;

/**
 * A tensor list whose tensors may be in a GPU's memory. The list itself is on the host, and so are
 * the lists within it.
 */
record GpuList(Accelerator accelerator, HostList elements) implements DeviceDatum {
  @Override
  public ValueType type() {
    return elements.type();
  }

  @Override
  public Datum onHost() {
    return elements.map(Datum::onHost);
  }
}
