package dev.pantograph.runtime.internal.execution;

import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.Program;
import java.util.List;

/** A schedule that is one program, whose arguments are brought to its device. */
public record OnOneDevice(Device device, Program program) implements Schedule {
  @Override
  public List<Datum> run(List<Datum> arguments, Run run) {
    return run.perform(device, program, run.receive(device, arguments));
  }

  @Override
  public void promote() {
    program.promote();
  }
}
