package dev.pantograph.runtime.internal.context;

import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.runtime.TracedFunction;
import dev.pantograph.runtime.internal.codegen.Warmer;
import dev.pantograph.runtime.internal.device.FlightEvents;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import dev.pantograph.tracing.internal.dispatch.Trace;
import dev.pantograph.tracing.internal.function.Arguments;
import dev.pantograph.tracing.internal.function.TraceCache;
import dev.pantograph.tracing.internal.function.Traceable;
import dev.pantograph.tracing.internal.function.TracedGraph;
import dev.pantograph.tracing.internal.structure.Flattener;
import dev.pantograph.tracing.internal.structure.Place;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A method or lambda on a context: each call finds or makes a trace, and runs the function that was
 * registered for it.
 */
public sealed class CachedFunction implements TracedFunction permits CachedLambda {
  private final Engine engine;
  private final Traceable function;
  private final TraceCache<Lease> traces;
  private final AtomicInteger compileCount = new AtomicInteger();

  public CachedFunction(Engine engine, Traceable function) {
    this.engine = engine;
    this.function = function;
    this.traces =
        new TraceCache<>(
            function,
            trace -> engine.registry().lease(trace, trace.function(), compileCount),
            lease -> engine.registry().release(lease));
  }

  @Override
  @SuppressWarnings({
    "unchecked",
    "TypeParameterUnusedInFormals",
    "NullAway"
  }) // The caller knows what the method returns.
  public <R> R call(@Nullable Object... arguments) {
    return (R) invoke(unspread(arguments));
  }

  /** Java passes a lone array of tensors as the varargs themselves. */
  private @Nullable Object[] unspread(@Nullable Object[] arguments) {
    List<Place> parameters = function.parameters();
    return arguments.getClass() != Object[].class
            && parameters.size() == 1
            && parameters.get(0).rawType().isArray()
        ? new Object[] {arguments}
        : arguments;
  }

  @Nullable Object invoke(@Nullable Object[] values) {
    // Within a trace, the call is a part of it.
    if (Scope.current().trace() != null) {
      return function.body().call(values);
    }
    TraceCache.Entry<Lease> recent = traces.recent();
    List<TensorHandle> inputs =
        recent == null || engine.router().isClosed() ? null : recent.inputsFor(values);
    return recent != null && inputs != null ? run(recent, inputs) : lookUpAndRun(values);
  }

  private @Nullable Object lookUpAndRun(@Nullable Object[] values) {
    Arguments arguments = check(values);
    Trace outer = Dispatch.traceFor(arguments.tensors());
    if (outer != null) {
      return Scope.current().bound(outer, () -> function.body().call(values));
    }
    TraceCache.Entry<Lease> entry = find(arguments, true);
    List<TensorHandle> inputs = entry.trace().inputs(arguments.tensors());
    if (!entry.trace().isParallel()) {
      return run(entry, inputs);
    }
    // A tape knows parallel tensors, but not the components that the function would be given.
    return Scope.current().watchesAny(inputs)
        ? Scope.current().eagerly(() -> function.body().call(values))
        : entry.trace().callSpread(inputs, entry.attachment().compiled()::call);
  }

  private static @Nullable Object run(TraceCache.Entry<Lease> entry, List<TensorHandle> inputs) {
    entry.trace().report();
    return entry.trace().result(inputs, entry.attachment().compiled().call(inputs));
  }

  @Override
  public List<Tensor> callFlat(List<? extends Tensor> inputs) {
    Flattener results = new Flattener();
    results.flatten(invoke(function.assemble(inputs)));
    return results.values();
  }

  @Override
  public GraphFunction trace(TensorSpec... specs) {
    return traceOf(specs).function();
  }

  @Override
  public GraphFunction traceFor(@Nullable Object... arguments) {
    Arguments checked = check(withPlaceholders(arguments));
    return find(checked, false).trace().functionFor(function.name(), checked.tensors());
  }

  @Override
  public GraphFunction freeze(TensorSpec... specs) {
    return traceOf(specs).frozen(function.name());
  }

  @Override
  public List<Tensor> captures(TensorSpec... specs) {
    return traceOf(specs).captures();
  }

  @Override
  public void warmUp(@Nullable Object... values) {
    Arguments arguments = check(withPlaceholders(values));
    TraceCache.Entry<Lease> entry = find(arguments, false);
    List<TensorHandle> inputs = entry.trace().operands(arguments.tensors());
    Warmer.await(
        () ->
            entry
                .attachment()
                .compiled()
                .promote(Operand.typesOf(inputs), inputs, Scope.current().device()));
  }

  private @Nullable Object[] withPlaceholders(@Nullable Object[] given) {
    boolean allSpecs = Stream.of(given).allMatch(TensorSpec.class::isInstance);
    return allSpecs
        ? function.placeholders(Stream.of(given).map(TensorSpec.class::cast).toList())
        : function.withPlaceholders(unspread(given));
  }

  @Override
  public int traceCount() {
    return traces.traceCount();
  }

  @Override
  public List<String> retraceReasons() {
    return traces.retraceReasons();
  }

  @Override
  public int compileCount() {
    return compileCount.get();
  }

  private TracedGraph traceOf(TensorSpec[] specs) {
    return find(check(function.placeholders(List.of(specs))), false).trace();
  }

  private Arguments check(@Nullable Object[] values) {
    try {
      engine.checkOpen();
      return new Arguments(function, values);
    } catch (PantographException failure) {
      throw SourceLines.locate(failure);
    }
  }

  private TraceCache.Entry<Lease> find(Arguments arguments, boolean forCall) {
    TraceCache.Entry<Lease> entry = traces.find(arguments);
    return entry != null
        ? entry
        : engine
            .router()
            .binding()
            .bind(
                () ->
                    FlightEvents.tracing(
                        function.name(),
                        () -> traces.reasonToTrace(arguments),
                        () -> traces.trace(arguments, forCall)));
  }

  boolean runsOn(Engine other) {
    return engine == other;
  }

  @Override
  public String toString() {
    return "traced function " + function.name();
  }
}
