package dev.pantograph.tracing.internal.transform;

import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.bytecode.Closure;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.gradient.Recomputed;
import dev.pantograph.tracing.internal.structure.Flattener;
import java.util.ArrayList;
import java.util.List;

/** {@code remat}: traces a function, and emits it as {@link Recomputed}. */
public final class Recomputation {
  private Recomputation() {}

  public static <A, R> R apply(Fn<A, R> function, A argument) {
    Flattener flat = new Flattener();
    flat.flatten(argument);
    List<Tensor> tensors = flat.tensors();
    if (Dispatch.traceFor(tensors) == null && !Scope.current().isRecording()) {
      return Closure.apply(function, argument);
    }
    // The function captures its argument's tensors, and so sees the very ones that it was given.
    List<Flat<R>> result = new ArrayList<>();
    Region region =
        Subtraces.trace(
            tensors,
            List.of(),
            none -> {
              result.add(Flat.of(Closure.apply(function, argument)));
              return result.get(0).tensors();
            });
    return result
        .get(0)
        .with(
            Dispatch.applyAll(
                Dispatch.traceFor(tensors),
                Subtraces.withCaptures(List.of(), region),
                (emitter, in) -> Recomputed.inline(emitter, region.graph(), in)));
  }
}
