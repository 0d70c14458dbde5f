package dev.pantograph.gpu.internal.device;

import dev.pantograph.gpu.internal.driver.Accelerator;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.DeviceDatum;
import dev.pantograph.graph.internal.value.HostVariable;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.VariableState;

/** A variable whose value a GPU holds. */
final class GpuVariable extends VariableState implements DeviceDatum {
  final Accelerator accelerator;

  GpuVariable(Accelerator accelerator, ResourceType type) {
    super(type);
    this.accelerator = accelerator;
  }

  /** What may be a size is uploaded now, or each call that reads it would. */
  @Override
  public void assign(Datum next) {
    super.assign(GpuArray.pinned(GpuArray.residentIfPossible(accelerator, next)));
  }

  @Override
  public Datum onHost() {
    HostVariable snapshot = new HostVariable(type());
    if (isAssigned()) {
      Version loan = lend();
      snapshot.assign(loan.value().onHost());
      loan.endLoan();
    }
    return snapshot;
  }
}
