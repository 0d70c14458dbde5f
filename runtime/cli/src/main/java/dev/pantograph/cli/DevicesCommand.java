package dev.pantograph.cli;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.placement.DeviceSet;
import dev.pantograph.runtime.internal.routing.Binding;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "devices",
    description = "Lists the devices that a context has on this machine.",
    footer = "%nExample:%n  pantograph devices --cluster worker=10.0.0.1:2222,10.0.0.2:2222")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class DevicesCommand implements Runnable {
  @Spec private CommandSpec command;

  @Option(
      names = "--cpu-devices",
      paramLabel = "N",
      description = "How many CPU devices there are. Default: 1.")
  private int cpuDevices = 1;

  @Option(
      names = "--check",
      description =
          "Check each device's kernels against the CPU's interpreter, and time two of them.")
  private boolean check;

  @Mixin private ClusterOptions cluster;

  @Override
  public void run() {
    require(cpuDevices > 0, "--cpu-devices must be at least 1.");
    try (Context context = Context.builder().cpuDevices(cpuDevices).build()) {
      cluster.connect(context);
      DeviceSet devices = context.call(() -> Binding.current().router().devices());
      PrintWriter out = command.commandLine().getOut();
      List<DeviceName> failed = new ArrayList<>();
      for (Device device : devices.all()) {
        out.println(device.name() + "  " + device.description());
        if (check && !new DeviceCheck(context, device.name(), out).run()) {
          failed.add(device.name());
        }
      }
      if (!devices.remarks().isEmpty()) {
        command.commandLine().getErr().println(devices.remarks());
      }
      if (!failed.isEmpty()) {
        throw Errors.of(PantographException.Code.INTERNAL, "the check fails on %s.", failed);
      }
    }
  }
}
