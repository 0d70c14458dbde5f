package dev.pantograph.runtime.internal.execution;

import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.Program;
import java.util.List;

/**
 * A schedule that is one program, whose arguments are brought to its device.
 *
 * @param keeps see {@link InputRetention#mayKeep(Graph)}
 */
public record OnOneDevice(Device device, Program program, boolean keeps) implements Schedule {
  @Override
  public List<Datum> run(List<Datum> arguments, Run run) {
    List<Datum> held = run.receive(device, arguments);
    if (keeps && !device.isHost()) {
      held.forEach(run.memory()::keep);
    }
    return run.perform(device, program, held);
  }

  @Override
  public void promote() {
    program.promote();
  }
}
