package dev.pantograph.cli;

import dev.pantograph.graph.internal.importing.Importer;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.graph.internal.value.TensorType;
import java.io.PrintWriter;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
    name = "inspect",
    description =
        "Shows a file's signatures, and one function's graph, placement, transfers and fused"
            + " kernels.",
    footer = "%nExample:%n  pantograph inspect model --function serving_default")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class InspectCommand implements Runnable {
  /** Kernels take sizes as arguments, so nearly any size shows the same ones. */
  private static final long ASSUMED_SIZE = 32;

  @Spec private CommandSpec command;
  @Mixin private ViewOptions options;

  @Override
  public void run() {
    PrintWriter out = command.commandLine().getOut();
    SourceOptions.Source loaded = options.load();
    out.println("Functions:");
    loaded
        .all()
        .forEach(
            function ->
                out.println(
                    "  "
                        + function
                            .signature()
                            .toString()
                            .replaceAll("(, )?graph/[^:]*: resource", "")));
    Library library = loaded.link();
    options
        .types(loaded)
        .map(
            types ->
                types.stream()
                    .map(
                        type ->
                            type instanceof TensorType tensor
                                ? tensor.assuming(ASSUMED_SIZE)
                                : type)
                    .toList())
        .ifPresentOrElse(
            types ->
                out.printf(
                    "%nGraph of %s for %s:%n%s",
                    loaded.function().name(),
                    types,
                    options.withDevices(
                        loaded,
                        (request, devices) ->
                            new PlacementReport(Importer.lower(library, types), request, devices))),
            () ->
                out.printf(
                    "%nThe graph of %s depends on dtypes or ranks that it does not declare. Pass"
                        + " --inputs to see it.%n",
                    loaded.function().name()));
    out.flush();
  }
}
