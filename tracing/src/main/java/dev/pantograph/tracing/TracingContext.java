package dev.pantograph.tracing;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.graph.internal.wire.Names;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.dispatch.HostHandle;
import dev.pantograph.tracing.internal.dispatch.Readers;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import dev.pantograph.tracing.internal.dispatch.SymbolicHandle;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import dev.pantograph.tracing.internal.dispatch.Trace;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The layer under {@link Traced}: a graph under construction. Ops on its tensors are recorded in
 * it, until {@link #finish}. It captures nothing: a tensor with values comes in through {@link
 * #constant} or as a parameter. One thread at a time may use it.
 */
public final class TracingContext {
  private final @Nullable Trace trace;
  private final @Nullable String name;
  private final List<String> parameterNames = new ArrayList<>();

  private TracingContext(@Nullable Trace trace, @Nullable String name) {
    this.trace = trace;
    this.name = name;
  }

  /** Starts a function of this name. It changes no thread's state. */
  public static TracingContext create(String name) {
    require(
        Names.isFunctionName(name),
        "'%s' is not a valid name for a function. Use letters, digits and underscores.",
        name);
    return new TracingContext(Trace.raw(), name);
  }

  /**
   * Where this thread's ops go now: a trace in progress, or else eager execution. Only its maker
   * can finish a trace.
   */
  public static TracingContext current() {
    return new TracingContext(Scope.current().trace(), null);
  }

  /** False for eager execution. */
  public boolean isTracing() {
    return trace != null;
  }

  /** Adds the function's next input. */
  public Tensor addParameter(TensorSpec spec) {
    return parameter(spec, TensorType.of(spec));
  }

  /** Adds the function's next input, which is a variable. */
  public Variable addVariableParameter(TensorSpec spec) {
    return parameter(spec, new ResourceType(TensorType.of(spec))).asVariable();
  }

  private TensorHandle parameter(TensorSpec spec, ValueType type) {
    TensorHandle parameter = owned("add a parameter to").addParameter(type);
    parameterNames.add(spec.name());
    return parameter;
  }

  /** A tensor's present value, as a constant of this context. */
  public Tensor constant(Tensor value) {
    Constant op = new Constant(Readers.host(value));
    return Dispatch.applyAll(trace, List.of(), (emitter, none) -> emitter.apply(op, List.of()))
        .get(0);
  }

  /**
   * Runs {@code body} with this context bound to the thread, so that it also records ops that have
   * none of its tensors as inputs.
   */
  public <R> R call(Supplier<R> body) {
    return Scope.current().bound(trace, body);
  }

  /** Lets this trace's raw ops call a function by its name. */
  public void addFunction(FunctionDef function) {
    if (trace == null) {
      throw invalidArgument("an eager context takes functions through Context.addFunction.");
    }
    trace.addFunction(new Definition(function));
  }

  /** Starts an op, which belongs to this context. */
  public RawOp newOp() {
    return new RawOp(this);
  }

  /** Runs or records an op that {@link #newOp} of the same context made. */
  public List<Tensor> execute(RawOp op) {
    require(
        op.belongsTo(trace),
        "this op was made for another context, and cannot run in this %s one.",
        trace == null ? "eager" : "tracing");
    return op.executeIn(trace);
  }

  /** Ends the trace, as {@link #finish(List)} does. */
  public GraphFunction finish(Tensor... outputs) {
    return finish(List.of(outputs));
  }

  /**
   * Ends the trace. Its inputs are the parameters, in order, and its outputs are {@code output_0},
   * {@code output_1}, ....
   */
  public GraphFunction finish(List<? extends Tensor> outputs) {
    Trace own = owned("finish");
    for (Tensor output : outputs) {
      TensorHandle handle = TensorHandle.unread(output);
      if (!(handle instanceof SymbolicHandle
          || (handle instanceof HostHandle host && host.isLiteralOf(own)))) {
        throw SourceLines.locate(
            unimplemented(
                "an eager tensor cannot be an output of a trace. Pass it through constant()."));
      }
    }
    Region function = own.finish(outputs);
    return ExportedFunction.named(
        requireNonNull(name),
        function.graph(),
        Trace.describe(function, parameterNames, List.of()));
  }

  @Nullable Trace trace() {
    return trace;
  }

  private Trace owned(String action) {
    if (trace == null || name == null) {
      throw invalidArgument(
          "cannot %s %s. Use one from TracingContext.create.",
          action, trace == null ? "an eager context" : "a trace that is someone else's");
    }
    return trace;
  }
}
