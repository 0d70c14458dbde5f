package dev.pantograph.draw;

import dev.pantograph.draw.internal.Diagram;
import dev.pantograph.draw.internal.Sketcher;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.internal.routing.Binding;
import dev.pantograph.tracing.internal.dispatch.Scope;
import java.nio.file.Path;

/**
 * A picture of a function as a context would run it: shapes on the edges, a colour for each device,
 * transfers, fused kernels as groups, and branches and loops as boxes. The layout and the wording
 * may change between releases.
 */
public final class Drawing {
  private final Diagram diagram;

  private Drawing(Diagram diagram) {
    this.diagram = diagram;
  }

  /** As the default context would run it. */
  public static Drawing of(GraphFunction function) {
    return of(Context.getDefault(), function);
  }

  /** Nodes that name no device go to that of the enclosing {@code onDevice}, if there is one. */
  public static Drawing of(Context context, GraphFunction function) {
    ExportedFunction exported = (ExportedFunction) function;
    return new Drawing(
        context.call(
            () ->
                Sketcher.sketch(
                    exported.definitions().get(0),
                    exported.graph(),
                    Scope.current().device(),
                    Binding.current().router().devices())));
  }

  /** A whole SVG document. */
  public String toSvg() {
    return diagram.toSvg();
  }

  /** Writes a {@code .svg}, {@code .html} or {@code .dot} file, whole or not at all. */
  public void write(Path file) {
    diagram.write(file);
  }
}
