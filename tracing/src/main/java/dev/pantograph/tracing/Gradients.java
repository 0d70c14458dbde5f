package dev.pantograph.tracing;

import static dev.pantograph.graph.internal.Errors.invalidArgument;

import dev.pantograph.graph.DType;
import dev.pantograph.tracing.internal.bytecode.Closure;
import dev.pantograph.tracing.internal.dispatch.Aliases;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Gradients, each under the tensor or variable that is its <em>source</em>. A source that the
 * target does not depend on has none.
 */
public final class Gradients {
  /** By the identities of the sources. */
  private final Map<Object, Tensor> bySource;

  private Gradients(Map<Object, Tensor> bySource) {
    this.bySource = bySource;
  }

  /**
   * Pairs each source with a gradient of its dtype and shape: one from {@link Transforms#grad}, for
   * example, or a sum over several batches.
   */
  public static Gradients of(List<? extends Tensor> sources, List<? extends Tensor> gradients) {
    SourceLines.require(
        sources.size() == gradients.size(),
        "there are %d sources but %d gradients. Give one for each, in the same order.",
        sources.size(),
        gradients.size());
    List<@Nullable Tensor> values = new ArrayList<>();
    for (Tensor gradient : gradients) {
      Tensor source = sources.get(values.size());
      SourceLines.require(
          gradient.dtype() == source.dtype() && gradient.shape().isCompatibleWith(source.shape()),
          "source %d is %s%s, but its gradient is %s%s. Give them in the same order.",
          values.size(),
          source.dtype(),
          source.shape(),
          gradient.dtype(),
          gradient.shape());
      values.add(gradient instanceof Variable variable ? variable.read() : gradient);
    }
    Gradients paired = bySource(sources, values);
    SourceLines.require(
        paired.bySource.size() == sources.size(),
        "a source is listed twice. Add up its gradients.");
    return paired;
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

  /** The Euclidean length of all the gradients together, as a float32 scalar. */
  public Tensor globalNorm() {
    return norm().cast(DType.FLOAT32);
  }

  private Tensor norm() {
    DType dtype =
        bySource.values().stream().anyMatch(gradient -> gradient.dtype() == DType.FLOAT64)
            ? DType.FLOAT64
            : DType.FLOAT32;
    return bySource.values().stream()
        .map(gradient -> Ops.square(gradient.cast(dtype)).sum())
        .reduce(Tensor::add)
        .map(Ops::sqrt)
        .orElseGet(() -> Ops.zeros(dtype));
  }

  /**
   * The same gradients, all scaled down by one factor if their {@link #globalNorm} is above {@code
   * limit}.
   */
  public Gradients clipByGlobalNorm(double limit) {
    SourceLines.require(limit > 0, "the limit of a norm must be positive, not %s.", limit);
    Tensor norm = norm();
    Tensor scale = Ops.where(norm.le(limit), 1, Ops.maximum(norm, limit).rdiv(limit));
    return map(
        gradient -> {
          Tensor wide = Optimizers.widened(gradient);
          return wide.mul(scale.cast(wide.dtype())).cast(gradient.dtype());
        });
  }
}
