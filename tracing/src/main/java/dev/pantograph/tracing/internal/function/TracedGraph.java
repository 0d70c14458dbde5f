package dev.pantograph.tracing.internal.function;

import static dev.pantograph.graph.internal.Errors.failedPrecondition;
import static dev.pantograph.graph.internal.Errors.require;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.build.Freezer;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.exporting.ExportNames;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Pack;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.bytecode.BytecodeInterpreter;
import dev.pantograph.tracing.internal.dispatch.AliasPattern;
import dev.pantograph.tracing.internal.dispatch.FirstUse;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import dev.pantograph.tracing.internal.dispatch.Trace;
import dev.pantograph.tracing.internal.guard.Guard;
import dev.pantograph.tracing.internal.guard.HeldTensor;
import dev.pantograph.tracing.internal.guard.Reads;
import dev.pantograph.tracing.internal.structure.Flattener;
import dev.pantograph.tracing.internal.structure.HandleList;
import dev.pantograph.tracing.internal.structure.Place;
import dev.pantograph.tracing.internal.structure.Structure;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One trace of a function: its graph, and what it takes to call that in place of the Java code. */
public final class TracedGraph {
  private final ExportedFunction function;
  private final List<TensorHandle> captures;
  private final List<Guard> guards;
  private final List<Runnable> reports;
  private final AliasPattern aliases;
  private final Structure result;

  /**
   * For each output that is a variable, and is not declared as a plain tensor, the position of that
   * variable among the inputs.
   */
  private final Map<Integer, Integer> returnedVariables;

  /** Whether tracing changed Java state, so that the next call must trace again. */
  private final boolean singleUse;

  private final boolean madeState;

  private final @Nullable ParallelTrace parallel;

  /**
   * Runs the function in the bytecode interpreter, on symbolic stand-ins for the arguments'
   * tensors. The trace is bound to the thread.
   */
  private TracedGraph(Traceable source, Arguments arguments, Trace trace, boolean forCall) {
    FirstUse firstUse = trace.allowState(arguments.tensors(), forCall);
    List<TensorHandle> inputs = new ArrayList<>();
    List<Tensor> symbols = new ArrayList<>();
    List<String> inputNames = new ArrayList<>();
    for (int i = 0; i < arguments.key().types().size(); i++) {
      TensorHandle input = trace.addParameter(arguments.key().types().get(i));
      trace.aliases().add(input, arguments.tensors().get(i));
      inputs.add(input);
      symbols.add(input.asUserSees());
      inputNames.add(arguments.nameOf(i));
    }
    Iterator<Tensor> standIns = symbols.iterator();
    @Nullable Object[] values = rebuild(arguments.key().structures(), standIns).toArray();
    Reads reads = new Reads(rebuild(arguments.objects(), standIns));
    Flattener outputs = new Flattener();
    try {
      result =
          BytecodeInterpreter.interpreting(
              reads,
              () -> {
                for (Object value : values) {
                  requireNonNull(BytecodeInterpreter.active()).protect(value);
                }
                return outputs.flatten(source.body().call(values), source.result());
              });
    } catch (RuntimeException | Error failure) {
      // No call will follow, and the log may say why.
      reads.reports().forEach(Runnable::run);
      throw failure;
    }
    reports = reads.reports();
    require(
        outputs.objects().isEmpty(),
        "%s returns %s. A traced function returns tensors, constants, and records, lists, maps and"
            + " arrays of them.",
        source.name(),
        outputs.objects());
    guards = reads.guards();
    aliases = trace.aliases().pattern();
    singleUse = reads.sawChange();
    madeState = firstUse.madeState();
    if (madeState && !singleUse) {
      throw Errors.at(
          firstUse.place(),
          failedPrecondition(
              "this variable is made while tracing but kept nowhere, so each call would make"
                  + " another. Keep it in a field, or use a tensor."));
    }
    Region region = firstUse.withoutWhatRan(trace.finish(outputs.tensors()));
    captures = region.captures().stream().map(TensorHandle.class::cast).toList();
    ExportNames outside =
        Trace.describe(region, inputNames, outputs.places().stream().map(Place::name).toList());
    inputs.addAll(captures);
    returnedVariables = new HashMap<>();
    for (int i = 0; i < outputs.tensors().size(); i++) {
      Place place = outputs.places().get(i);
      Specs.widen(region.resultTypes().get(i), place);
      if (outputs.tensors().get(i) instanceof Variable variable
          && place.rawType() != Tensor.class
          && inputs.contains(TensorHandle.unread(variable))) {
        returnedVariables.put(i, inputs.indexOf(TensorHandle.unread(variable)));
      }
    }
    parallel = ParallelTrace.of(region.graph(), outside, inputs(arguments.tensors()));
    function =
        ExportedFunction.hashed(
                source.name(),
                parallel == null ? region.graph() : parallel.graph(),
                parallel == null ? outside : parallel.names())
            .capturing(() -> operands(List.of()));
  }

  private static List<@Nullable Object> rebuild(
      List<? extends Structure> structures, Iterator<Tensor> tensors) {
    List<@Nullable Object> values = new ArrayList<>();
    for (Structure structure : structures) {
      values.add(structure.rebuild(tensors));
    }
    return values;
  }

  /** Unless it is for a call, it gives the trace of the calls that follow any first use. */
  static TracedGraph trace(Traceable source, Arguments arguments, boolean forCall) {
    Supplier<TracedGraph> once =
        () -> {
          Trace trace = Trace.function(null);
          try {
            return Scope.current()
                .inside(
                    trace,
                    DeviceName.any(),
                    () -> new TracedGraph(source, arguments, trace, forCall));
          } finally {
            trace.aliases().end();
          }
        };
    try {
      TracedGraph first = once.get();
      return first.madeState && !forCall ? once.get() : first;
    } catch (StackOverflowError overflow) {
      String place =
          Stream.of(overflow.getStackTrace())
              .filter(
                  frame -> !frame.getClassName().matches("(java|jdk|sun)\\..*|.*\\.internal\\..*"))
              .map(frame -> frame.getFileName() + ":" + frame.getLineNumber())
              .findFirst()
              .orElse(source.name());
      throw new PantographException(
          Code.RESOURCE_EXHAUSTED,
          place
              + ": tracing overflowed the stack. Write a deep recursion as a loop, or raise -Xss.",
          overflow);
    }
  }

  boolean isSingleUse() {
    return singleUse;
  }

  /** Logs and counts what the Java code would in one call. */
  public void report() {
    for (int i = 0; i < reports.size(); i++) {
      reports.get(i).run();
    }
  }

  public ExportedFunction function() {
    return function;
  }

  /** The function as TensorFlow needs it for these arguments, some of which may be packed. */
  public ExportedFunction functionFor(String name, List<Tensor> arguments) {
    Map<Integer, Pack> packs = TensorHandle.packsAmong(inputs(arguments), 0);
    return parallel == null && packs.keySet().stream().anyMatch(input -> input < arguments.size())
        ? function.taking(name, packs)
        : function;
  }

  /**
   * Whether the same tensors are one in this call as were while tracing, as far as that matters.
   */
  boolean fitsAliases(Arguments arguments) {
    return aliases.fits(arguments.tensors())
        && (parallel == null || parallel.fits(inputs(arguments.tensors())));
  }

  /** The first thing that has changed since the trace read it. */
  @Nullable Guard brokenGuard() {
    for (int i = 0; i < guards.size(); i++) {
      if (!guards.get(i).holds()) {
        return guards.get(i);
      }
    }
    return null;
  }

  /** The graph's inputs for a call: the arguments' tensors, then the captures as they are now. */
  public List<TensorHandle> inputs(List<Tensor> arguments) {
    List<TensorHandle> inputs = new HandleList(arguments.size() + captures.size());
    for (Tensor argument : arguments) {
      inputs.add(TensorHandle.unread(argument));
    }
    return withCaptures(inputs);
  }

  /**
   * The same for Java values that are seen at a glance to have a key, and to suit this trace.
   * Otherwise it is null.
   */
  @Nullable List<TensorHandle> inputs(Arguments.Key key, @Nullable Object[] values) {
    List<ValueType> types = key.types();
    List<TensorHandle> inputs = new HandleList(types.size() + captures.size());
    boolean fits = parallel == null && values.length == key.structures().size();
    for (int i = 0; fits && i < values.length; i++) {
      fits = key.structures().get(i).collect(values[i], inputs);
    }
    for (int i = 0; fits && i < types.size(); i++) {
      TensorHandle input = inputs.get(i);
      ValueType traced = types.get(i);
      fits =
          input.hasValue()
              && (traced.equals(input.type())
                  || (!traced.isStatic() && traced.isCompatibleWith(input.type())));
    }
    return fits
            && brokenGuard() == null
            && (aliases.isEmpty()
                || aliases.fits(inputs.stream().map(TensorHandle::asUserSees).toList()))
        ? withCaptures(inputs)
        : null;
  }

  private List<TensorHandle> withCaptures(List<TensorHandle> inputs) {
    for (int i = 0; i < captures.size(); i++) {
      TensorHandle capture = captures.get(i);
      inputs.add(
          capture instanceof HeldTensor held
              ? (singleUse ? held.actual() : held.current())
              : capture);
    }
    return inputs;
  }

  /** Whether it places ops on a parallel device itself, and so needs {@link #callSpread}. */
  public boolean isParallel() {
    return parallel != null;
  }

  /** What the function takes. These are the {@link #inputs}, unless it is parallel. */
  public List<TensorHandle> operands(List<Tensor> arguments) {
    return parallel == null ? inputs(arguments) : parallel.spread(inputs(arguments));
  }

  /** The Java result of a parallel trace, whose function {@code runner} calls. */
  public @Nullable Object callSpread(
      List<TensorHandle> inputs, Function<List<TensorHandle>, List<? extends Tensor>> runner) {
    ParallelTrace spread = requireNonNull(parallel);
    report();
    return result(
        inputs,
        Scope.current()
            .inside(
                null, DeviceName.any(), () -> spread.join(runner.apply(spread.spread(inputs)))));
  }

  public List<Tensor> captures() {
    return operands(List.of()).stream().map(TensorHandle::asUserSees).toList();
  }

  /** The Java result of a call, from the graph's inputs and outputs. */
  public @Nullable Object result(List<TensorHandle> inputs, List<? extends Tensor> outputs) {
    if (returnedVariables.isEmpty()) {
      return result == Structure.Hole.TENSOR ? outputs.get(0) : result.rebuild(outputs.iterator());
    }
    List<Tensor> values = new ArrayList<>(outputs);
    returnedVariables.forEach(
        (output, input) -> values.set(output, inputs.get(input).asUserSees()));
    return result.rebuild(values.iterator());
  }

  /**
   * The function with its captures' present values built in. Throws if it writes a captured
   * variable.
   */
  public GraphFunction frozen(String name) {
    if (parallel != null) {
      throw Errors.unimplemented(
          "%s uses a parallel device, and cannot be frozen. Export it as a SavedModel.", name);
    }
    Graph graph = function.graph();
    List<ValueType> declared =
        Operand.typesOf(graph.parameters().subList(0, graph.parameters().size() - captures.size()));
    List<TensorHandle> captured = inputs(List.of());
    captured.forEach(TensorHandle::awaitUses);
    Graph frozen =
        Freezer.freeze(graph, declared, captured.stream().map(TensorHandle::fetch).toList());
    return ExportedFunction.hashed(
        name,
        frozen,
        new ExportNames(
            function.inputs().stream().map(TensorSpec::name).toList(),
            function.outputs().stream().map(TensorSpec::name).toList()));
  }
}
