package dev.pantograph.tracing.internal.frame;

import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.PantographException;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import org.jspecify.annotations.Nullable;

/**
 * The errors for Java that has no meaning in a graph. Each names the user's line, and a way out.
 */
@SuppressWarnings("AnnotateFormatMethod") // Error Prone's annotations are not a dependency.
public final class Refusals {
  private Refusals() {}

  public static PantographException of(String format, @Nullable Object... arguments) {
    return SourceLines.locate(unimplemented(format, arguments));
  }
}
