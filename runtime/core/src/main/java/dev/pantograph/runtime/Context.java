package dev.pantograph.runtime;

import static dev.pantograph.graph.internal.Errors.failedPrecondition;
import static dev.pantograph.graph.internal.Errors.require;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.wire.FunctionFiles;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.FunctionDefLibrary;
import dev.pantograph.runtime.internal.context.CachedLambda;
import dev.pantograph.runtime.internal.context.DefaultDispatcher;
import dev.pantograph.runtime.internal.context.Engine;
import dev.pantograph.runtime.internal.context.TracedMethods;
import dev.pantograph.runtime.internal.context.TracedProxy;
import dev.pantograph.runtime.internal.context.TracedSubclass;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.Options;
import dev.pantograph.runtime.internal.device.Recorder;
import dev.pantograph.runtime.internal.routing.OpQueue;
import dev.pantograph.runtime.internal.routing.Packing;
import dev.pantograph.runtime.internal.routing.Router;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Traced;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Devices, and the functions that are registered to run on them. It is safe to share between
 * threads. Tensors and variables on the host work in any context, and outlive it.
 */
public final class Context implements AutoCloseable {
  private static final Context DEFAULT = new Context(DefaultDispatcher.ENGINE);

  private final Engine engine;

  private Context(Engine engine) {
    this.engine = engine;
  }

  /** A context with one CPU device, which uses every core. It changes no thread's state. */
  public static Context create() {
    return builder().build();
  }

  /** Starts from the defaults that {@link #create} has. */
  public static Builder builder() {
    return new Builder();
  }

  /** The context of threads that have none bound. It cannot be closed. */
  public static Context getDefault() {
    return DEFAULT;
  }

  /** Options for a new context. */
  public static final class Builder {
    private int cpuDevices = 1;
    private int threadsPerDevice;
    private boolean interpreted;
    private boolean softPlacement;
    private PlacementPolicy policy = PlacementPolicy.SILENT;
    private boolean async;
    private boolean opsAsFunctions;
    private boolean checkNans;
    private boolean fastMath;
    private Duration collectiveTimeout = Options.DEFAULT_COLLECTIVE_TIMEOUT;

    private boolean allOpenClDevices = Options.allOpenClDevicesByDefault();

    private Builder() {}

    /** How many CPU devices there are, from {@code CPU:0} on. */
    public Builder cpuDevices(int count) {
      require(count > 0, "a context needs at least one CPU device, not %d.", count);
      cpuDevices = count;
      return this;
    }

    /**
     * How many threads, the caller included, work on one kernel. By default the devices share the
     * cores equally.
     */
    public Builder threadsPerDevice(int count) {
      require(count > 0, "a device needs at least one thread, not %d.", count);
      threadsPerDevice = count;
      return this;
    }

    /**
     * Runs everything in the plain interpreter, which is slow, and is the reference for the
     * compiler.
     */
    public Builder interpreted(boolean interpreted) {
      this.interpreted = interpreted;
      return this;
    }

    /**
     * Moves an op whose device is missing, or has no kernel for it, and logs that. By default such
     * an op fails.
     */
    public Builder softPlacement(boolean allowed) {
      softPlacement = allowed;
      return this;
    }

    /**
     * The policy of threads that have none of their own; by default {@link PlacementPolicy#SILENT}.
     */
    public Builder placementPolicy(PlacementPolicy policy) {
      this.policy = requireNonNull(policy);
      return this;
    }

    /** Gives each thread an asynchronous executor of its own, in place of the synchronous one. */
    public Builder async(boolean async) {
      this.async = async;
      return this;
    }

    /**
     * Compiles every eager op as a function of one node. Small ops then round as they do in traced
     * code.
     */
    public Builder opsAsFunctions(boolean compiled) {
      opsAsFunctions = compiled;
      return this;
    }

    /**
     * For debugging: the first op to make a NaN from inputs that have none fails, with its line. It
     * slows every op.
     */
    public Builder checkNans(boolean checked) {
      checkNans = checked;
      return this;
    }

    /**
     * Lets the compiler for CPUs make rewrites that change how results are rounded. They still have
     * the same bits on every call, and no export changes.
     */
    public Builder fastMath(boolean allowed) {
      fastMath = allowed;
      return this;
    }

    /**
     * How long a collective waits for its group before it fails with DEADLINE_EXCEEDED; by default
     * five minutes.
     */
    public Builder collectiveTimeout(Duration timeout) {
      require(
          !timeout.isNegative() && !timeout.isZero(),
          "a timeout must be positive, not %s.",
          timeout);
      collectiveTimeout = timeout;
      return this;
    }

    /**
     * Lists OpenCL devices of every type as GPUs, and not just real ones. By default that is so if
     * {@code PANTOGRAPH_OPENCL_DEVICES} is {@code all}.
     */
    public Builder allOpenClDevices(boolean all) {
      allOpenClDevices = all;
      return this;
    }

    /** A new context, which its maker closes. */
    public Context build() {
      return new Context(
          new Engine(
              new Options(
                  cpuDevices,
                  threadsPerDevice,
                  interpreted,
                  softPlacement,
                  policy,
                  async,
                  opsAsFunctions,
                  collectiveTimeout,
                  allOpenClDevices,
                  checkNans,
                  fastMath)));
    }
  }

  /** The real devices: not composite or custom ones. */
  public List<DeviceName> devices() {
    return router().devices().all().stream().map(Device::name).toList();
  }

  /** Adds a custom device under a full name. */
  public <P> CustomDevice.Registration<P> addDevice(String name, CustomDevice<P> device) {
    return router().add(DeviceName.parse(name), device);
  }

  /** The first custom device that a name matches. */
  public Optional<CustomDevice.Registration<?>> findDevice(String name) {
    return router().findCustom(DeviceName.parse(name));
  }

  /**
   * One variable that stands for several of one dtype and shape, on different devices. A read
   * inside {@code onDevice} gets that device's component, and an unplaced one is an error. An
   * unplaced assignment writes every component.
   */
  public Variable pack(Variable... components) {
    return (Variable) pack(List.of(components));
  }

  /** One tensor that stands for several on different devices. */
  public Tensor pack(Tensor... components) {
    return pack(List.of(components));
  }

  /**
   * Variables give a variable. If any component is on a custom device, the first such device does
   * the packing.
   */
  public Tensor pack(List<? extends Tensor> components) {
    try {
      return Packing.pack(router(), components);
    } catch (PantographException failure) {
      throw SourceLines.locate(failure);
    }
  }

  /**
   * Runs {@code body} with this context bound to the thread, so that its eager ops use these
   * devices and functions.
   */
  public <R> R call(Supplier<R> body) {
    return router().binding().bind(body);
  }

  /** The void form of {@link #call}. */
  public void run(Runnable body) {
    call(Scoped.returning(body));
  }

  /** Like {@link #call}, with a placement policy for this thread alone. */
  public <R> R callWith(PlacementPolicy policy, Supplier<R> body) {
    return router().binding().with(requireNonNull(policy)).bind(body);
  }

  /** The void form of {@link #callWith}. */
  public void runWith(PlacementPolicy policy, Runnable body) {
    callWith(policy, Scoped.returning(body));
  }

  /** The policy that holds for this thread. */
  public PlacementPolicy placementPolicy() {
    return router().binding().policy();
  }

  /** The executor that this thread's ops go to. */
  public OpExecutor executor() {
    return new OpExecutor(router(), router().binding().executor().get());
  }

  /** An executor that runs each op before it returns. */
  public OpExecutor syncExecutor() {
    return new OpExecutor(router(), null);
  }

  /** An executor that runs ops in order in the background, with no limit on how many wait. */
  public OpExecutor newAsyncExecutor() {
    return newAsyncExecutor(0);
  }

  /** With {@code inFlightLimit} ops unfinished, dispatching another waits. 0 is no limit. */
  public OpExecutor newAsyncExecutor(int inFlightLimit) {
    require(inFlightLimit >= 0, "an in-flight limit cannot be %d.", inFlightLimit);
    return new OpExecutor(router(), new OpQueue(router(), inFlightLimit));
  }

  /**
   * Waits for what every thread's executors have been given so far. If any has an error, it is
   * cleared and thrown.
   */
  public void await() {
    router().awaitAll();
  }

  /** Fails the collectives that are waiting, and all later ones until {@link #resetCollectives}. */
  public void abortCollectives(PantographException.Code code, String message) {
    router().services().collectives().abort(new PantographException(code, message));
  }

  /** Undoes {@link #abortCollectives}. */
  public void resetCollectives() {
    router().services().collectives().reset();
  }

  private Router router() {
    engine.checkOpen();
    return engine.router();
  }

  /**
   * Makes an object whose {@link Traced} methods run compiled. Those must not be final, private or
   * static.
   */
  public <T> T instantiate(Class<T> type, @Nullable Object... constructorArguments) {
    return call(() -> TracedSubclass.instantiate(engine, type, constructorArguments));
  }

  /**
   * Puts an object that something else made behind an interface. The methods that are {@link
   * Traced}, in the interface or in the object's class, run compiled, and the others as they are.
   */
  public <T> T wrap(Class<T> type, T target) {
    engine.checkOpen();
    return TracedProxy.wrap(engine, type, target);
  }

  /**
   * Traces a method of any object, or a static method of a class. The parameter types are needed
   * only if the name is overloaded. For a traced method of an object that this context
   * instantiated, it is the function that the method calls.
   */
  public TracedFunction function(Object target, String name, Class<?>... parameterTypes) {
    engine.checkOpen();
    return TracedMethods.function(engine, target, name, parameterTypes);
  }

  /** Traces a lambda or a method reference. Keep the result: it holds the traces. */
  public <A, R> JitFunction<A, R> jit(Fn<A, R> function) {
    engine.checkOpen();
    return new CachedLambda<>(engine, function);
  }

  /**
   * Registers a function under its name. Adding the same function again counts, so that it takes
   * one more removal; a different one under a name in use is refused. Its ops and callees are
   * looked up when it is first called.
   */
  public void addFunction(FunctionDef function) {
    engine.registry().addAll(List.of(new Definition(function)));
  }

  /** Registers a graph with its branches and callees, which are removed along with it. */
  public void addFunction(GraphFunction function) {
    engine.registry().addWithCallees(((ExportedFunction) function).definitions());
  }

  /**
   * Registers a serialized FunctionDef or FunctionDefLibrary, binary or text, and gives the name of
   * its first function.
   */
  public String addFunction(byte[] serialized) {
    FunctionDefLibrary library = FunctionFiles.parse(serialized);
    addLibrary(library);
    return library.getFunction(0).getSignature().getName();
  }

  /** Registers every function of a library, or if one is refused, none. */
  public void addLibrary(FunctionDefLibrary library) {
    engine.registry().addAll(library.getFunctionList().stream().map(Definition::new).toList());
  }

  /**
   * Supplies an op that Pantograph lacks, for the functions and models of this context, and for
   * {@code Ops.op}.
   */
  public void addOp(String type, CustomOp op) {
    engine.registry().addOp(type, requireNonNull(op));
  }

  /** Whether a function is registered under this name. */
  public boolean hasFunction(String name) {
    return engine.registry().find(name) != null;
  }

  /** In alphabetical order. */
  public List<String> functionNames() {
    return engine.registry().names();
  }

  /** Undoes one addition. The last removal also drops the function's kernels. */
  public void removeFunction(String name) {
    engine.registry().remove(name);
  }

  /** Calls a registered function, as {@link #execute(String, List)} does. */
  public List<Tensor> execute(String name, Tensor... arguments) {
    return execute(name, Arrays.asList(arguments));
  }

  /** Calls a registered function. Inside a trace, the call is recorded. */
  public List<Tensor> execute(String name, List<? extends Tensor> arguments) {
    return engine.call(name, arguments);
  }

  /**
   * The bytes of GPU memory that tensors, variables and compiled constants hold, until they are
   * collected. All contexts share a GPU, and count the same bytes.
   */
  public long liveBytes() {
    return router().devices().opened().stream().mapToLong(Device::liveBytes).sum();
  }

  /**
   * Runs {@code body} with this context bound, and times every compiled kernel that the context's
   * local devices run meanwhile, for any thread. A GPU waits for each kernel, so it overlaps
   * nothing. Warm the functions up first.
   */
  public Profile profile(Runnable body) {
    try (Recorder recorder = Recorder.open(router().devices().opened())) {
      run(body);
      await();
      return new Profile(recorder);
    }
  }

  /** What the context has compiled and keeps, at this moment. */
  public CacheStats cacheStats() {
    return engine.stats();
  }

  /** Drops all kernels. Functions stay registered, and are compiled again when they are called. */
  public void clearCaches() {
    engine.clearCaches();
  }

  /**
   * Ends the context's threads. Calls that are running or queued finish; later ones fail with
   * FAILED_PRECONDITION.
   */
  @Override
  public void close() {
    if (this == DEFAULT) {
      throw failedPrecondition("the default context cannot be closed.");
    }
    engine.close();
  }
}
