package dev.pantograph.cli;

import static dev.pantograph.graph.internal.Errors.invalidArgument;

import dev.pantograph.draw.internal.Sketcher;
import dev.pantograph.graph.internal.importing.Importer;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.graph.internal.ir.Graph;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "draw",
    description =
        "Draws a function: its shapes, devices, transfers, fused kernels, branches and loops.",
    footer = "%nExample:%n  pantograph draw f.pb -o graph.svg")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class DrawCommand implements Runnable {
  @Mixin private ViewOptions options;

  @Option(
      names = {"-o", "--output"},
      required = true,
      paramLabel = "FILE",
      description = "A .svg, .html or .dot file.")
  private Path output;

  @Override
  public void run() {
    SourceOptions.Source loaded = options.load();
    Library library = loaded.link();
    Graph graph =
        Importer.lower(
            library,
            options
                .types(loaded)
                .orElseThrow(
                    () ->
                        invalidArgument(
                            "the graph of %s depends on dtypes or ranks that it does not declare."
                                + " Pass --inputs.",
                            loaded.function().name())));
    options
        .withDevices(
            loaded,
            (request, devices) -> Sketcher.sketch(loaded.function(), graph, request, devices))
        .write(output);
  }
}
