package dev.pantograph.tracing;

import static dev.pantograph.graph.internal.Errors.invalidArgument;

import dev.pantograph.tracing.internal.bytecode.Closure;
import dev.pantograph.tracing.internal.dispatch.Aliases;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The gradients that a tape gave, by source. A source that the target does not depend on has none.
 */
public final class Gradients {
  /** By the identities of the sources. */
  private final Map<Object, Tensor> bySource;

  private Gradients(Map<Object, Tensor> bySource) {
    this.bySource = bySource;
  }

  static Gradients bySource(List<? extends Tensor> sources, List<@Nullable Tensor> gradients) {
    Map<Object, Tensor> bySource = new LinkedHashMap<>();
    for (int i = 0; i < sources.size(); i++) {
      Tensor gradient = gradients.get(i);
      if (gradient != null) {
        bySource.put(Aliases.current().identityOf(sources.get(i)), gradient);
      }
    }
    return new Gradients(bySource);
  }

  /** The gradient for a source; empty if it has none. */
  public Optional<Tensor> find(Tensor source) {
    return Optional.ofNullable(bySource.get(Aliases.current().identityOf(source)));
  }

  /** The gradient for a source, in its dtype and shape. Throws if it has none. */
  public Tensor get(Tensor source) {
    return find(source)
        .orElseThrow(
            () ->
                SourceLines.locate(
                    invalidArgument(
                        "this %s%s has no gradient: the target does not depend on it"
                            + " differentiably, or it was not watched, or not asked for.",
                        source.dtype(), source.shape())));
  }

  /** The same gradients, each passed through a function, for example to clip it. */
  public Gradients map(Fn<Tensor, Tensor> change) {
    Map<Object, Tensor> changed = new LinkedHashMap<>();
    bySource.forEach((source, gradient) -> changed.put(source, Closure.apply(change, gradient)));
    return new Gradients(changed);
  }
}
