package dev.pantograph.tracingtest;

import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import dev.pantograph.tracing.internal.function.Arguments;
import dev.pantograph.tracing.internal.function.TraceCache;
import dev.pantograph.tracing.internal.function.Traceable;
import dev.pantograph.tracing.internal.function.TracedGraph;
import java.lang.reflect.Method;
import java.util.List;

/** Traces a function as a context would, and has the interpreter run the graph. */
final class Jit<A, R> implements Fn<A, R> {
  private final Traceable function;
  private final TraceCache<Boolean> traces;

  private Jit(Traceable function) {
    this.function = function;
    this.traces = new TraceCache<>(function, trace -> true, attachment -> {});
  }

  static <A, R> Jit<A, R> of(Fn<A, R> function) {
    return new Jit<>(Traceable.of(function));
  }

  static <A, R> Jit<A, R> of(Method staticMethod) {
    return new Jit<>(Traceable.of(staticMethod, null));
  }

  static List<Tensor> run(GraphFunction function, List<? extends Tensor> inputs) {
    return Dispatch.applyAll(
        null,
        inputs,
        (emitter, values) -> emitter.inline(((ExportedFunction) function).graph(), values));
  }

  @Override
  @SuppressWarnings("unchecked") // The trace rebuilds what the function returned.
  public R apply(A argument) {
    Arguments arguments = new Arguments(function, new Object[] {argument});
    TracedGraph trace = traces.trace(arguments, true).trace();
    List<TensorHandle> inputs = trace.inputs(arguments.tensors());
    return (R)
        trace.result(
            inputs, run(trace.function(), inputs.stream().map(TensorHandle::asUserSees).toList()));
  }

  GraphFunction trace(TensorSpec... specs) {
    return traces
        .trace(new Arguments(function, function.placeholders(List.of(specs))), false)
        .trace()
        .function();
  }
}
