package dev.pantograph.cli;

import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.internal.context.RegisteredFunction;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import java.util.List;
import java.util.function.Supplier;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options of the commands that call a function. */
final class CallOptions {
  @Mixin private SourceOptions source = new SourceOptions();
  @Mixin private InputOptions inputs = new InputOptions();

  @Mixin private DeviceOptions devices = new DeviceOptions();

  @Mixin private ClusterOptions cluster = new ClusterOptions();

  @Option(names = "--interpret", description = "Use the plain interpreter, and compile nothing.")
  private boolean interpret;

  @Option(names = "--fast-math", description = "Allow rewrites that change rounding.")
  private boolean fastMath;

  /** What a command does with a call that is ready. {@code names} are those of its results. */
  interface Use {
    void accept(Context context, Supplier<List<Tensor>> call, List<String> names);
  }

  void withCall(Use body) {
    SourceOptions.Source loaded = source.load(inputs::given);

    try (Context context =
        Context.builder()
            .cpuDevices(devices.cpuDevices(loaded))
            .softPlacement(devices.softPlacement())
            .interpreted(interpret)
            .fastMath(fastMath)
            .build()) {
      cluster.connect(context);
      context.run(
          () ->
              Ops.runOnDevice(
                  devices.device(),
                  () -> {
                    // Missing ops matter more than missing inputs, so they are reported first.
                    RegisteredFunction function =
                        RegisteredFunction.unlisted(loaded.function(), loaded.callees());
                    List<Tensor> arguments = inputs.read(loaded);
                    body.accept(
                        context,
                        () -> function.apply(arguments),
                        loaded.function().signature().outputNames());
                  }));
    }
  }
}
