package dev.pantograph.runtime.internal.routing;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.build.NanChecks;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Call;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.PlacementPolicy;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.DeviceRef;
import dev.pantograph.runtime.internal.device.Executable;
import dev.pantograph.runtime.internal.device.FlightEvents;
import dev.pantograph.runtime.internal.device.GenericFunction;
import dev.pantograph.runtime.internal.device.InputRetention;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.runtime.internal.device.RecentlyUsed;
import dev.pantograph.runtime.internal.execution.OnOneDevice;
import dev.pantograph.runtime.internal.execution.Schedule;
import dev.pantograph.runtime.internal.execution.Scheduler;
import dev.pantograph.runtime.internal.placement.Placement;
import dev.pantograph.runtime.internal.placement.Placer;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import dev.pantograph.tracing.internal.dispatch.Trace;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A function on a context. It is placed and compiled for each way in which it is called, and keeps
 * the recent ones.
 */
public final class CompiledFunction implements Work {
  private static final int CAPACITY = 64;

  /** All that compiling depends on. */
  private record CompileKey(
      DeviceName request,
      @Nullable DeviceName near,
      List<ValueType> types,
      List<@Nullable DeviceRef> locations) {}

  private record Compiled(
      CompileKey key,
      Schedule schedule,
      List<DeviceRef> results,
      List<Placement.Copy> copies,
      @Nullable Whole whole) {
    /** Null unless the key leaves sizes open. */
    @Nullable Executable family() {
      return whole != null && whole.program() instanceof Executable all ? all : null;
    }
  }

  /**
   * A function that is one program of one device.
   *
   * @param keeps see {@link InputRetention#mayKeep(Graph)}. A GPU pins what it keeps by itself
   */
  private record Whole(Program program, boolean keeps, HostCalls calls) {}

  private final String label;
  private final Supplier<String> name;
  private final Router router;
  private final Function<List<ValueType>, Graph> source;
  private final AtomicInteger compileCount;

  /** The declared type of each input that leaves some sizes open; null for any other. */
  private final List<@Nullable TensorType> open;

  /**
   * For the calls on the host whose types differ only in open sizes. It is empty if those cannot
   * share code.
   */
  private final RecentlyUsed<CompileKey, Optional<Compiled>> families =
      new RecentlyUsed<>(CAPACITY);

  private final RecentlyUsed<List<ValueType>, Graph> graphs = new RecentlyUsed<>(CAPACITY);
  private final RecentlyUsed<CompileKey, Compiled> compiled = new RecentlyUsed<>(CAPACITY);

  /** Most calls are like the one before, and are spared the lookup. */
  private volatile @Nullable Compiled latest;

  /**
   * Compiles nothing yet.
   *
   * @param label what messages call the function
   * @param name gives the name under which it is registered
   * @param source gives its graph for given argument types
   */
  public CompiledFunction(
      String label,
      Supplier<String> name,
      Router router,
      Function<List<ValueType>, Graph> source,
      List<@Nullable TensorType> open,
      AtomicInteger compileCount) {
    this.open =
        open.stream().anyMatch(Objects::nonNull) && !router.options().checkNans()
            ? open
            : List.of();
    this.label = label;
    this.name = name;
    this.router = router;
    this.source = source;
    this.compileCount = compileCount;
  }

  String name() {
    return name.get();
  }

  /** Runs the function, or makes it an op of the trace or the tapes that the inputs belong to. */
  public List<? extends Tensor> call(List<TensorHandle> inputs) {
    Scope scope = Scope.current();
    Binding binding = router.entered(scope.dispatcher());
    Trace trace = scope.traceFor(inputs);
    if (trace != null || scope.watchesAny(inputs)) {
      Call call = new Call(lower(inputs.stream().map(TensorHandle::exactType).toList()));
      return binding.bind(
          () -> Dispatch.applyAll(trace, inputs, (emitter, in) -> emitter.apply(call, in)));
    }
    return binding.call(this, inputs, scope.device());
  }

  @Override
  public Graph lower(List<ValueType> types) {
    return graphs.get(types, source);
  }

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    return Operand.typesOf(lower(Handles.exactTypes(inputs)).results());
  }

  @Override
  public List<? extends DeviceRef> locate(
      Binding binding, List<TensorHandle> inputs, Site site, int results) {
    return prepare(binding, inputs, site).results();
  }

  @Override
  public List<TensorHandle> run(Binding binding, List<TensorHandle> inputs, Site site) {
    return FlightEvents.areWanted()
        ? FlightEvents.calling(label, () -> execute(binding, inputs, site))
        : execute(binding, inputs, site);
  }

  private List<TensorHandle> execute(Binding binding, List<TensorHandle> inputs, Site site) {
    Compiled code = prepare(binding, inputs, site);
    Whole whole = code.whole();
    try {
      if (whole != null) {
        Device device = whole.calls().device();
        if (device.isHost()
            && Scope.current().lifetime() == null
            && Handles.areUnscopedOnHost(inputs)) {
          return whole.program().run(inputs, whole.calls());
        }
        if (ScopedCall.suits(device, inputs)) {
          return ScopedCall.ofFunction(router, device, whole.program(), whole.keeps(), inputs);
        }
      }
      return new ScheduledCall(router, binding.member())
          .run(code.schedule(), inputs, code.results());
    } catch (OutOfMemoryError full) {
      // Only here has the call let go of what it made, so that there is room for an exception.
      throw Limits.noRoom(
          "what function "
              + label
              + " holds at one time, such as a list or the steps of a loop's gradient");
    }
  }

  /**
   * Compiles for a call, and asks for the fastest tier of the code. On a custom device, which
   * decides for itself, that is of the code for CPU:0. It does nothing if a rank is unknown.
   */
  public void promote(List<ValueType> declared, List<TensorHandle> inputs, DeviceName request) {
    // Code is shared between sizes, so any size that fills the vectors will do for one that is
    // unknown.
    List<ValueType> types =
        declared.stream()
            .map(type -> type instanceof TensorType tensor ? tensor.assuming(64) : type)
            .toList();
    if (!types.stream().allMatch(ValueType::isStatic)) {
      return;
    }
    List<@Nullable DeviceRef> locations = router.locate(inputs);
    locations.replaceAll(location -> location instanceof CustomDeviceAdapter<?> ? null : location);
    DeviceName real = router.customFor(request) != null ? DeviceName.any() : request;
    Compiled code = find(new CompileKey(real, null, types, locations));
    Executable family = code.family();
    if (family != null) {
      family.promote(types);
    } else {
      code.schedule().promote();
    }
  }

  private Compiled prepare(Binding binding, List<TensorHandle> inputs, Site site) {
    Compiled code = latest;
    if (code == null || !fits(code.key(), inputs, site)) {
      code =
          find(
              new CompileKey(
                  site.device(), site.near(), Handles.exactTypes(inputs), router.locate(inputs)));
      latest = code;
    }
    if (binding.policy() != PlacementPolicy.SILENT) {
      code.copies().forEach(copy -> Policies.enforce(binding.policy(), copy));
    }
    return code;
  }

  private Compiled find(CompileKey call) {
    Optional<Compiled> family =
        open.size() == call.types().size() && !open.isEmpty() && isOnHost(call)
            ? families.get(opened(call), this::generalize)
            : Optional.empty();
    return family.orElseGet(() -> compiled.get(call, this::compile));
  }

  private Compiled onHost(CompileKey call, Program program, Graph graph) {
    Device host = router.devices().host();
    return new Compiled(
        call,
        new OnOneDevice(host, program),
        Collections.nCopies(graph.results().size(), host),
        List.of(),
        new Whole(program, InputRetention.mayKeep(graph), new HostCalls(host)));
  }

  private CompileKey opened(CompileKey call) {
    List<ValueType> types = new ArrayList<>(call.types());
    for (int i = 0; i < types.size(); i++) {
      if (isOpenFor(i, types.get(i))) {
        types.set(i, open.get(i));
      }
    }
    return new CompileKey(call.request(), call.near(), types, call.locations());
  }

  private boolean isOpenFor(int input, ValueType exact) {
    TensorType declared = open.get(input);
    return declared != null && declared.isCompatibleWith(exact);
  }

  /**
   * Some ops import only with known sizes, and a call that is invalid is best explained with them.
   */
  private Optional<Compiled> generalize(CompileKey calls) {
    Device host = router.devices().host();
    Graph graph;
    try {
      graph = lower(calls.types());
    } catch (PantographException failure) {
      if (failure.code() == Code.CANCELLED) {
        throw failure;
      }
      return Optional.empty();
    }
    Executable family =
        new Executable(
            new GenericFunction(label, graph, host, compileCount),
            types -> compiling(types, () -> compileOnHost(lower(types))));
    return staysOn(host, graph) ? Optional.of(onHost(calls, family, graph)) : Optional.empty();
  }

  private Program compileOnHost(Graph graph) {
    Program program = Scheduler.programOf(router.devices().host(), graph);
    compileCount.incrementAndGet();
    return program;
  }

  private boolean isOnHost(CompileKey call) {
    Device host = router.devices().host();
    for (DeviceRef location : call.locations()) {
      if (location != null && location != host) {
        return false;
      }
    }
    return call.near() == null && call.request().matches(host.name());
  }

  private boolean fits(CompileKey key, List<TensorHandle> inputs, Site site) {
    boolean same =
        inputs.size() == key.types().size()
            && key.request().equals(site.device())
            && Objects.equals(key.near(), site.near());
    for (int i = 0; same && i < inputs.size(); i++) {
      ValueType own = key.types().get(i);
      ValueType exact = inputs.get(i).exactType();
      same =
          (own instanceof TensorType ? own.isCompatibleWith(exact) : own.equals(exact))
              && key.locations().get(i) == router.locate(inputs.get(i));
    }
    return same;
  }

  private Compiled compile(CompileKey call) {
    return compiling(call.types(), () -> placeAndCompile(call));
  }

  private <R> R compiling(List<ValueType> types, Supplier<R> work) {
    return Limits.withinMemory(
        "function " + label, () -> FlightEvents.compiling(label, types, work));
  }

  private Compiled placeAndCompile(CompileKey call) {
    Graph graph =
        router.options().checkNans() ? NanChecks.add(lower(call.types())) : lower(call.types());
    if (isOnHost(call) && staysOn(router.devices().host(), graph)) {
      // The usual case needs no placing, which spares its first call two passes.
      return onHost(call, compileOnHost(graph), graph);
    }
    Placement placed =
        Placer.place(
            graph,
            call.locations(),
            Site.NONE.on(call.request()).near(call.near()),
            router.devices());
    Schedule schedule = new Scheduler(router.services()).compile(placed.graph());
    Whole whole =
        schedule instanceof OnOneDevice one
                && !one.device().isHost()
                && placed.graph().parameters().size() == call.types().size()
                && placed.results().stream().allMatch(one.device()::equals)
            ? new Whole(one.program(), false, new HostCalls(one.device()))
            : null;
    compileCount.incrementAndGet();
    return new Compiled(call, schedule, placed.results(), placed.copies(), whole);
  }

  private static boolean staysOn(Device device, Graph graph) {
    return graph.nodes().stream()
        .allMatch(
            node ->
                node.site().device().matches(device.name())
                    && !(node.op() instanceof Collective)
                    && device.supports(node.op(), node.inputs())
                    && node.op().regions().stream().allMatch(region -> staysOn(device, region)));
  }

  /** How many compiled forms it keeps. */
  public int size() {
    return compiled.size()
        + families.values().stream()
            .flatMap(Optional::stream)
            .map(Compiled::family)
            .filter(Objects::nonNull)
            .mapToInt(Executable::size)
            .sum();
  }

  public void clear() {
    latest = null;

    families.clear();
    compiled.clear();
    graphs.clear();
  }
}
